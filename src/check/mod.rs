//! Whether nodes are well and agree, judged from their descriptions before a job is launched.
//!
//! | Asks | Where |
//! |---|---|
//! | What is wrong with this node, taken alone? | `node` |
//! | What should a node have? | `reference` |
//! | How does this one differ? | `compare`, `counts` |
//! | Do the nodes reach each other, and GPU by GPU? | `paths`, `gpu_planes` |
//! | Is each host there, once? | `attendance` |
//! | Are the job's own settings right? | `settings` |
//! | Would a setting let the job run? | `remedy` |

mod attendance;
mod class;
mod compare;
mod counts;
mod difference;
mod finding;
mod gpu_planes;
mod gpus;
mod judge;
mod node;
mod paths;
mod profile;
mod reference;
mod remedy;
mod settings;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use serde::Serialize;

use self::attendance::Attendance;
use self::class::Class;
use self::difference::{Difference, Differences};
pub use self::finding::{Effect, Finding, Mend};
use self::profile::Profile;
use self::reference::Reference;
#[doc(hidden)]
pub use self::remedy::exclude_list;
#[doc(hidden)]
pub use self::settings::JobSettings;
use self::settings::{Judged, WrongSetting};
use crate::base::text::Label;
use crate::base::{Error, Result};
use crate::config::Config;
use crate::model::Machine;

/// With more classes of node than this, no setting is tried on them.
const MOST_SAMPLES: usize = 512;

/// Gathers nodes, keeping one record for all that are alike.
pub struct Survey<'a> {
    config: &'a Config,
    routed: bool,
    expected: Option<Machine>,
    classes: Vec<Class>,
    /// A node of each of the first classes, to try settings on.
    samples: Vec<Machine>,
    index: HashMap<Arc<Profile>, usize>,
    attendance: Attendance,
    job: JobSettings,
    /// For each class, what is wrong there with the job's settings.
    of_job: Vec<Vec<WrongSetting>>,
}

/// The outcome of a check.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// How many nodes were checked.
    pub nodes: usize,
    /// The nodes that no finding singles out.
    pub alike: Vec<Label>,
    /// What a node should have, in a phrase.
    pub usual: String,
    /// What is wrong, worst first.
    pub findings: Vec<Finding>,
    /// Where something breaks, a setting under which nothing does.
    pub setting: Option<Setting>,
    /// The nodes that were not checked, as they are not among the hosts that must be there.
    pub left_out: Vec<Label>,
}

/// A variable to set on every node.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// Such as `NICSEL_INCLUDE`.
    pub variable: &'static str,
    /// Its value.
    pub value: Label,
    /// What each node gives up for it, in a phrase.
    pub cost: String,
}

impl<'a> Survey<'a> {
    /// A check that selects with `config` on every node.
    pub fn new(config: &'a Config) -> Self {
        Self {
            config,
            routed: false,
            expected: None,
            classes: Vec::new(),
            samples: Vec::new(),
            index: HashMap::new(),
            attendance: Attendance::default(),
            job: JobSettings::default(),
            of_job: Vec::new(),
        }
    }

    /// Takes it on trust that routers join all subnets.
    pub fn routed(self, routed: bool) -> Self {
        Self { routed, ..self }
    }

    /// Takes `machine` as the node that is right. It is an error if that has no usable NIC.
    pub fn expecting(self, machine: Machine) -> Result<Self> {
        if self.config.rails(&self.config.node(machine.clone())).candidates.is_empty() {
            return Err(Error::bad_source("it has no usable NIC, so it cannot be the node that is right"));
        }
        Ok(Self { expected: Some(machine), ..self })
    }

    /// Wants each of `hosts` among the nodes that are added from now on, and leaves out any other.
    pub fn of_hosts(self, hosts: &[Label]) -> Self {
        Self { attendance: Attendance::of_hosts(hosts), ..self }
    }

    /// Which of those hosts a node is, as their list spells it.
    #[doc(hidden)]
    pub fn listed_as(&self, name: &Label, machine: &Machine) -> Option<&Label> {
        self.attendance.listed_as(name, machine.hostname.as_ref())
    }

    /// Also judges the job's own settings, on the nodes that are added from now on.
    #[doc(hidden)]
    pub fn for_job(self, job: JobSettings) -> Self {
        Self { job, ..self }
    }

    /// Adds a node.
    pub fn add(&mut self, name: Label, machine: Machine) {
        self.add_dated(name, machine, None);
    }

    /// The same, with the time at which its description was written.
    #[doc(hidden)]
    pub fn add_dated(&mut self, name: Label, machine: Machine, written: Option<SystemTime>) {
        if !self.attendance.admit(&name, machine.hostname.as_ref()) {
            return;
        }
        let node = self.config.node(machine);
        let pool = self.config.rails(&node);
        self.attendance.add(name.clone(), &node.machine, &pool, written);
        let profile = Profile::new(&node, &pool);
        if let Some(&position) = self.index.get(&profile) {
            self.classes[position].nodes.push(name);
            return;
        }
        self.of_job.push(self.job.judge(&node, self.config));
        let profile = Arc::new(profile);
        self.index.insert(profile.clone(), self.classes.len());
        self.classes.push(Class::new(profile, &node, self.config, vec![name]));
        if self.samples.len() < MOST_SAMPLES {
            self.samples.push(node.machine);
        }
    }

    /// Notes a node whose description cannot be read. Tells whether it would have been checked.
    pub fn add_unreadable(&mut self, name: &Label) -> bool {
        self.attendance.admit(name, None)
    }

    /// Judges the nodes.
    pub fn report(&self) -> Report {
        let expected = self.expected_under(self.config);
        let reference = Reference::new(&self.classes, expected.as_ref(), self.routed);
        let mut findings = self.attendance.findings();
        let breaks = |findings: &[Finding]| findings.iter().any(|finding| finding.effect == Effect::Breaks);
        // No setting brings a host back, or changes its address.
        let may_have_remedy = !breaks(&findings);
        let of_nodes = judge::differences(&self.classes, &reference);
        let of_job = self.differences_of_job(&of_nodes);
        findings.extend(self.gather(of_nodes.into_iter().map(Differences::merged)));
        let setting =
            if may_have_remedy && breaks(&findings) { remedy::find(self, &reference) } else { None };
        findings.extend(self.gather(of_job.into_iter()));
        Finding::sort(&mut findings);

        let nodes: Vec<&Label> = self.classes.iter().flat_map(|class| &class.nodes).collect();
        Report {
            nodes: nodes.len(),
            alike: alike(&nodes, &findings),
            usual: reference.describe(),
            findings,
            setting,
            left_out: self.attendance.left_out.clone(),
        }
    }

    /// `of_nodes` and the result have an entry for each class.
    fn differences_of_job(&self, of_nodes: &[Differences]) -> Vec<Vec<Difference>> {
        let judged = |(position, own): (usize, &Differences)| Judged {
            wrong: self.of_job[position].clone(),
            is_sound: !own.breaks(),
            sample: self.samples.get(position),
        };
        let mut classes: Vec<Judged<'_>> = of_nodes.iter().enumerate().map(judged).collect();
        self.job.compare(&mut classes, self.config);
        classes.into_iter().map(|class| self.job.differences(class.wrong)).collect()
    }

    /// One finding for all the nodes that share a difference. `found` has an entry for each class.
    fn gather(&self, found: impl Iterator<Item = Vec<Difference>>) -> Vec<Finding> {
        let mut causes = BTreeMap::<_, Vec<Label>>::new();
        for (class, differences) in self.classes.iter().zip(found) {
            for difference in differences {
                causes.entry(difference).or_default().extend(class.nodes.iter().cloned());
            }
        }
        causes.into_iter().map(|(difference, nodes)| difference.on(nodes)).collect()
    }

    fn expected_under(&self, config: &Config) -> Option<Class> {
        self.expected.as_ref().map(|machine| Class::of(machine, config, vec![Label::default()]))
    }
}

impl Report {
    /// Whether any finding [fails](Effect::fails) the check.
    pub fn fails(&self, strict: bool) -> bool {
        self.findings.iter().any(|finding| finding.effect.fails(strict))
    }
}

/// The nodes that no finding singles out, in order.
fn alike(nodes: &[&Label], findings: &[Finding]) -> Vec<Label> {
    let singles_out = |finding: &&Finding| match finding.effect {
        Effect::Breaks => true,
        Effect::DependsOnRouting => false,
        _ => finding.nodes.len() < nodes.len(),
    };
    let odd: HashSet<&Label> = findings.iter().filter(singles_out).flat_map(|it| &it.nodes).collect();
    let mut alike: Vec<Label> = nodes.iter().copied().filter(|node| !odd.contains(node)).cloned().collect();
    alike.sort();
    alike
}

/// Each value once, least first.
fn distinct<T: Ord>(values: impl Iterator<Item = T>) -> Vec<T> {
    Vec::from_iter(BTreeSet::from_iter(values))
}
