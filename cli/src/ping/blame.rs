//! Joins the nodes that have the same fault into one finding.

use std::collections::{BTreeMap, HashSet};

use nicsel::check::{Effect, Finding};
use nicsel::text::{Label, join_some};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fault<'a> {
    pub effect: Effect,
    pub cause: &'static str,
    pub ports: Vec<&'a Label>,
    pub detail: String,
}

#[derive(Default)]
pub(super) struct Blame<'a>(BTreeMap<Fault<'a>, Vec<&'a Label>>);

impl<'a> Blame<'a> {
    pub(super) fn add(&mut self, host: &'a Label, fault: Fault<'a>) {
        self.0.entry(fault).or_default().push(host);
    }

    /// The ports of the faults that break a job.
    pub(super) fn faulty_ports(&self) -> HashSet<&'a Label> {
        let breaking = self.0.keys().filter(|fault| fault.effect == Effect::Breaks);
        breaking.flat_map(|fault| fault.ports.iter().copied()).collect()
    }

    pub(super) fn findings(self) -> impl Iterator<Item = Finding> {
        self.0.into_iter().map(|(Fault { effect, cause, ports, detail }, hosts)| {
            let mut finding = Finding::new(effect, cause, detail, hosts.into_iter().cloned().collect());
            finding.nodes.dedup();
            finding.ports = ports.into_iter().cloned().collect();
            finding
        })
    }
}

/// Ports, for a sentence.
pub(super) fn list(ports: &[&Label]) -> String {
    join_some(ports, ", ", 8)
}
