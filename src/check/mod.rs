//! Whether the nodes of a job agree, judged from their descriptions before it is launched.

mod compare;
mod finding;
mod majority;
mod profile;
mod remedy;

use std::collections::{BTreeMap, HashMap};

pub use finding::{Effect, Finding};
use majority::Majority;
use profile::Profile;
use serde::Serialize;

use crate::base::text::Label;
use crate::config::Config;
use crate::model::Machine;

/// With more classes of node than this, no setting is tried on them.
const MOST_SAMPLES: usize = 512;

/// Gathers nodes, keeping one record for all that are alike.
pub struct Survey<'a> {
    config: &'a Config,
    routed: bool,
    classes: Vec<NodeClass>,
    index: HashMap<Profile, usize>,
}

/// Nodes that no setting could tell apart.
struct NodeClass {
    profile: Profile,
    nodes: Vec<Label>,
    /// One of them, to try settings on.
    sample: Option<Machine>,
}

/// The outcome of a check.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// How many nodes were checked.
    pub nodes: usize,
    /// The nodes that no finding singles out.
    pub alike: Vec<Label>,
    /// What those have, in a phrase.
    pub usual: String,
    /// What is wrong, worst first.
    pub findings: Vec<Finding>,
    /// A setting under which nothing breaks, as its variable and its value.
    pub setting: Option<Setting>,
}

/// A variable to set on every node.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// Such as `NICSEL_INCLUDE`.
    pub variable: &'static str,
    /// Its value.
    pub value: Label,
}

impl<'a> Survey<'a> {
    /// A check that selects with `config` on every node.
    pub fn new(config: &'a Config) -> Self {
        Self { config, routed: false, classes: Vec::new(), index: HashMap::new() }
    }

    /// Takes it on trust that routers join all subnets.
    pub fn routed(self, routed: bool) -> Self {
        Self { routed, ..self }
    }

    /// Adds a node.
    pub fn add(&mut self, name: Label, machine: Machine) {
        let profile = Profile::new(&machine, self.config);
        let position = *self.index.entry(profile).or_insert_with_key(|profile| {
            let sample = (self.classes.len() < MOST_SAMPLES).then_some(machine);
            self.classes.push(NodeClass { profile: profile.clone(), nodes: Vec::new(), sample });
            self.classes.len() - 1
        });
        self.classes[position].nodes.push(name);
    }

    /// Compares the nodes with each other.
    pub fn report(&self) -> Report {
        let census: Vec<(&Profile, usize)> =
            self.classes.iter().map(|class| (&class.profile, class.nodes.len())).collect();
        let majority = Majority::new(&census, self.routed);
        let mut alike = Vec::new();
        let mut causes = BTreeMap::<_, Vec<Label>>::new();
        for class in &self.classes {
            let found = compare::differences(&class.profile, &majority);
            if found.iter().all(|difference| difference.effect == Effect::DependsOnRouting) {
                alike.extend(class.nodes.iter().cloned());
            }
            found.into_iter().for_each(|difference| {
                causes.entry(difference).or_default().extend(class.nodes.iter().cloned())
            });
        }
        let finding = |(difference, nodes): (compare::Difference, Vec<Label>)| {
            Finding::new(difference.effect, difference.cause, difference.detail, nodes)
        };
        let mut findings: Vec<Finding> = causes.into_iter().map(finding).collect();
        Finding::sort(&mut findings);
        alike.sort();

        let nodes = census.iter().map(|(_, nodes)| nodes).sum();
        let report = Report { nodes, alike, usual: majority.describe(), findings, setting: None };
        Report { setting: report.breaks().then(|| remedy::find(self, &majority)).flatten(), ..report }
    }
}

impl Report {
    /// Whether the job would fail.
    pub fn breaks(&self) -> bool {
        self.findings.iter().any(|finding| finding.effect == Effect::Breaks)
    }
}
