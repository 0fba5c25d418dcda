//! What is wrong with one node, before the nodes that share it are gathered into a finding.

use super::finding::{Effect, Finding, Mend};
use crate::base::text::{Label, join_some};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Difference {
    pub effect: Effect,
    pub cause: &'static str,
    /// What the sentence starts with: ports, interfaces or GPUs. With none it is about the node.
    pub subjects: Vec<String>,
    pub detail: String,
    pub ports: Vec<Label>,
    pub mend: Option<Mend>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Differences(pub Vec<Difference>);

impl Difference {
    pub(super) fn of_node(effect: Effect, cause: &'static str, detail: impl Into<String>) -> Self {
        Self { effect, cause, subjects: Vec::new(), detail: detail.into(), ports: Vec::new(), mend: None }
    }

    pub(super) fn of_port(
        effect: Effect,
        cause: &'static str,
        port: &Label,
        detail: impl Into<String>,
    ) -> Self {
        Self { ports: vec![port.clone()], ..Self::of_node(effect, cause, detail) }.called(port.to_string())
    }

    pub(super) fn called(self, subject: String) -> Self {
        Self { subjects: vec![subject], ..self }
    }

    pub(super) fn on(self, nodes: Vec<Label>) -> Finding {
        let detail = match &self.subjects[..] {
            [] => self.detail,
            subjects => format!("{}: {}", join_some(subjects, ", ", 8), self.detail),
        };
        Finding { ports: self.ports, mend: self.mend, ..Finding::new(self.effect, self.cause, detail, nodes) }
    }
}

impl Differences {
    /// A port has each cause once, in the first words that it was given in.
    pub(super) fn add(&mut self, new: Difference) {
        let mut of_cause = self.0.iter().filter(|old| old.cause == new.cause);
        if !of_cause.any(|old| new.ports.iter().any(|port| old.ports.contains(port))) {
            self.0.push(new);
        }
    }

    pub(super) fn has(&self, cause: &str) -> bool {
        self.0.iter().any(|difference| difference.cause == cause)
    }

    pub(super) fn breaks(&self) -> bool {
        self.0.iter().any(|difference| difference.effect == Effect::Breaks)
    }

    /// One sentence for all the subjects of which the same is said.
    pub(super) fn merged(self) -> Vec<Difference> {
        let mut merged: Vec<Difference> = Vec::new();
        for new in self.0 {
            let says_the_same = |old: &&mut Difference| {
                (old.effect, old.cause, &old.detail) == (new.effect, new.cause, &new.detail)
            };
            match merged.iter_mut().find(says_the_same) {
                Some(old) => {
                    old.subjects.extend(new.subjects);
                    old.ports.extend(new.ports);
                }
                None => merged.push(new),
            }
        }
        for difference in &mut merged {
            difference.subjects.sort_by_cached_key(|subject| Label::from(subject));
            difference.ports.sort();
        }
        merged
    }
}
