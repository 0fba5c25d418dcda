//! Settings, and the checked form of them that the rest of the library takes.

mod misspelt;
mod settings;
mod site;
mod table;
mod variables;

use std::sync::Arc;

pub(crate) use self::misspelt::{MARKS_VARIABLE, MODE_VARIABLE};
pub use self::settings::Settings;
use self::variables::Variables;
use crate::job::Job;
use crate::job::surroundings::Surroundings;
use crate::model::{AddressClass, Device, Kind, Machine};
use crate::node::{Node, PortRef, Role};
use crate::policy::{Auto, Policy};
use crate::select::engine::{self, Scope};
use crate::select::{Criteria, Inputs, Pool, Reason, Rules, WarningCode, ports};
use crate::source::Source;

/// Settings and variables, checked and ready for selection. [`Settings::resolve`] makes one.
#[derive(Clone, Debug)]
pub struct Config {
    /// What it was made from.
    pub(crate) settings: Settings,
    pub(crate) source: Source,
    pub(crate) described: Vec<Device>,
    pub(crate) criteria: Criteria,
    pub(crate) policy: Policy,
    pub(crate) rules: Arc<dyn Rules>,
    pub(crate) job: Job,
    pub(crate) surroundings: Surroundings,
    pub(crate) log: LogLevel,
    /// The process's variables, in which steering looks up those of other libraries.
    pub(crate) variables: Variables,
    /// For each library that steering leaves alone, a variable that names its devices.
    pub(crate) unsteered: Vec<&'static str>,
    /// The site's `NICSEL_PRELOAD`, and where that is. Only steering reads it, so a bad value stops nothing else.
    pub(crate) site_mode: Option<(String, String)>,
}

/// What `NICSEL_LOG` asks to see on standard error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum LogLevel {
    /// Nothing.
    #[default]
    Off,
    /// Warnings.
    Warning,
    /// The whole explanation.
    Info,
}

#[doc(hidden)]
impl Config {
    /// Where the machine's description comes from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// What the user asked to have logged.
    pub fn log_level(&self) -> LogLevel {
        self.log
    }

    /// What the settings and the launcher say about this rank.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// Whether the user has given a GID index.
    pub fn is_gid_forced(&self) -> bool {
        self.criteria.gid_index.is_some()
    }

    /// A slip in the settings that could make `machine` look faulty although it is sound.
    pub fn slip(&self, machine: &Machine) -> Option<String> {
        let misspelt =
            self.criteria.warnings.iter().find(|warning| warning.code == WarningCode::UnknownVariable);
        let unmatched = ports::items::misnamed_include(&self.criteria.include, machine);
        misspelt.map(|warning| warning.detail.clone()).or(unmatched).or_else(|| self.fits_no_rail(machine))
    }

    /// Why the GID index or the partition that was asked for leaves no rail, though the node has one that would work.
    fn fits_no_rail(&self, machine: &Machine) -> Option<String> {
        let node = self.node(machine.clone());
        let Pool { candidates, refused, .. } = self.rails(&node);
        let has_address = |at: PortRef<'_>| {
            at.port.kind != Kind::Roce || at.gids().any(|gid| gid.class() != AddressClass::LinkLocal)
        };
        let (at, cause) = refused.iter().find(|(at, cause)| {
            matches!(cause.reason, Reason::BadGidIndex | Reason::NoPkey)
                && has_address(*at)
                && node.facts(*at).role() == Role::Rail
        })?;
        candidates.is_empty().then(|| format!("the settings fit no rail. {at}: {}", cause.detail))
    }

    /// The node that `machine` is, with the addresses that the settings point to.
    pub(crate) fn node(&self, machine: Machine) -> Node {
        ports::node(machine, &self.criteria)
    }

    /// All that an answer for `job` on `node` depends on.
    pub(crate) fn scope<'a>(&'a self, node: &'a Node, job: &Job) -> Scope<'a> {
        let inputs = Inputs::new(node, &self.criteria);
        Scope { inputs, rules: &*self.rules, earlier: None, resting: &[], destination: job.destination }
    }

    /// The ports of `node` that are usable and wanted.
    pub(crate) fn usable_ports<'a>(&'a self, node: &'a Node) -> Pool<'a> {
        engine::usable_ports(Inputs::new(node, &self.criteria), &*self.rules, self.job.destination)
    }

    /// The ports of `node` that its ranks draw from.
    pub(crate) fn rails<'a>(&'a self, node: &'a Node) -> Pool<'a> {
        engine::keep_rails(Inputs::new(node, &self.criteria), &*self.rules, self.usable_ports(node))
    }
}

/// The defaults, whatever the variables say.
impl Default for Config {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            source: Source::Live,
            described: Vec::new(),
            criteria: Criteria::default(),
            policy: Policy::Auto,
            rules: Arc::new(Auto),
            job: Job::default(),
            surroundings: Surroundings { seeks_gpu: true, ..Surroundings::default() },
            log: LogLevel::Off,
            variables: Variables::default(),
            unsteered: Vec::new(),
            site_mode: None,
        }
    }
}
