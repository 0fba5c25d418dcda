//! Walks the generated nodes and their faults, and lists all the cases that fail.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use crate::design::{self, Design};
use crate::fault::Fault;
use crate::node::{Node, Role};
use crate::random::Random;
use crate::support::sysfs::Tree;
use crate::tree;

const SEED: u64 = 0x6e69_6373_656c;
/// Every shape with every fabric and every wiring.
const NODES: usize = 7 * 3 * 5;

/// A node, healthy or with one fault.
pub struct Case<'a> {
    /// Counts the cases of a run.
    pub number: usize,
    pub fault: Option<Fault>,
    /// The node with the fault, as `tree` now shows it.
    pub node: &'a Node,
    pub tree: &'a Tree,
}

/// One way in which a case fails.
pub struct Failure {
    pub kind: String,
    pub detail: String,
}

impl Failure {
    pub fn new(kind: &str, detail: String) -> Self {
        Self { kind: kind.into(), detail }
    }
}

#[derive(Default)]
struct Tally {
    /// For each fault, or none: how many cases were tried, and how many failed.
    counts: BTreeMap<Option<Fault>, (usize, usize)>,
    by_kind: BTreeMap<(String, Option<Fault>), Vec<String>>,
}

/// Judges each node healthy, and then with each of its faults. Panics at the end if any case has failed.
pub fn judge_all(mut judge: impl FnMut(&Case<'_>) -> Vec<Failure>) {
    let (mut random, mut tally, mut number) = (Random(SEED), Tally::default(), 0);
    for design in design::draw(&mut random, NODES) {
        let healthy = &design.build();
        let tree = &tree::write(healthy);
        let before = tree.machine();
        let failures = judge(&Case { number, fault: None, node: healthy, tree });
        tally.add(&design, None, "the node", failures);

        for (fault, target) in faults(&mut random, healthy) {
            number += 1;
            let node = &fault.apply(healthy, target);
            tree::change(tree, healthy, node);
            let failures = judge(&Case { number, fault: Some(fault), node, tree });
            tally.add(&design, Some(fault), &describe(healthy, fault, target), failures);
            tree::change(tree, node, healthy);
        }
        assert!(tree.machine() == before, "a fault was not undone on {design:?}");
    }
    assert_eq!(tally.counts.len(), Fault::ALL.len() + 1, "some fault hit no node");
    println!("{}", tally.summary());
    assert!(tally.by_kind.is_empty(), "{}\n{}", tally.listing(), tally.summary());
}

/// Each fault hits the first rail that is in use, whose loss matters most, and one other port.
fn faults(random: &mut Random, node: &Node) -> Vec<(Fault, usize)> {
    let first_rail = node.ports.iter().position(|port| port.role == Role::Rail && port.is_live()).unwrap();
    let mut faults = Vec::new();
    for fault in Fault::ALL {
        let first = if fault == Fault::GpuGone { 0 } else { first_rail };
        let (firsts, others): (Vec<usize>, Vec<usize>) =
            fault.targets(node).into_iter().partition(|&target| target == first);
        faults.extend(firsts.into_iter().map(|target| (fault, target)));
        if !others.is_empty() {
            faults.push((fault, random.pick(&others)));
        }
    }
    faults
}

fn describe(node: &Node, fault: Fault, target: usize) -> String {
    if fault == Fault::GpuGone {
        return format!("GPU {target}");
    }
    format!("{} ({:?})", node.ports[target].device, node.ports[target].network)
}

impl Tally {
    fn add(&mut self, design: &Design, fault: Option<Fault>, target: &str, failures: Vec<Failure>) {
        let (tried, failed) = self.counts.entry(fault).or_default();
        *tried += 1;
        *failed += usize::from(!failures.is_empty());
        let mut kinds = BTreeSet::new();
        for Failure { kind, detail } in failures {
            if kinds.insert(kind.clone()) {
                let lines = format!("  {} at {target}: {detail}\n      {design:?}", name(fault));
                self.by_kind.entry((kind, fault)).or_default().push(lines);
            }
        }
    }

    fn listing(&self) -> String {
        let mut text = String::new();
        for ((kind, fault), cases) in &self.by_kind {
            writeln!(text, "\n== {kind}, {}: {}\n{}", name(*fault), cases.len(), cases.join("\n")).unwrap();
        }
        text
    }

    fn summary(&self) -> String {
        let (mut text, mut tried, mut failed) = (String::new(), 0, 0);
        for (&fault, counts) in &self.counts {
            write!(text, "{} {} of {}; ", name(fault), counts.1, counts.0).unwrap();
            if fault.is_some() {
                (tried, failed) = (tried + counts.0, failed + counts.1);
            }
        }
        format!("{text}in all, {failed} of {tried} faults fail")
    }
}

fn name(fault: Option<Fault>) -> String {
    fault.map_or("no fault".into(), |fault| format!("{fault:?}"))
}
