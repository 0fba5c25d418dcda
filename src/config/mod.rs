//! Settings, and the checked form of them that the rest of the library takes.

mod misspelt;
mod request;
mod settings;
mod site;
mod table;
mod variables;

use std::sync::Arc;

pub(crate) use self::misspelt::{MARKS_VARIABLE, MODE_VARIABLE};
pub(crate) use self::request::Request;
pub use self::settings::Settings;
use self::variables::Variables;
use crate::job::Job;
use crate::job::surroundings::Surroundings;
use crate::model::{Device, Machine};
use crate::policy::{Auto, Policy};
use crate::select::{Criteria, Inputs, Pool, Rules, engine};
use crate::source::Source;

/// Settings and variables, checked and ready for selection. [`Settings::resolve`] makes one.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) source: Source,
    pub(crate) described: Vec<Device>,
    pub(crate) criteria: Criteria,
    pub(crate) policy: Policy,
    pub(crate) rules: Arc<dyn Rules>,
    pub(crate) job: Job,
    pub(crate) surroundings: Surroundings,
    pub(crate) log: LogLevel,
    /// Steering reads other libraries' from these.
    pub(crate) variables: Variables,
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

    /// The policy.
    pub fn policy(&self) -> Policy {
        self.policy
    }

    /// The GID index that the user forced.
    pub fn gid_index(&self) -> Option<u32> {
        self.criteria.gid_index
    }

    /// What the user asked to have logged.
    pub fn log_level(&self) -> LogLevel {
        self.log
    }

    /// What the settings and the launcher say about this rank.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// What selection is given to choose among the ports of `machine`.
    pub(crate) fn inputs<'a>(&'a self, machine: &'a Machine) -> Inputs<'a> {
        Inputs::new(machine, &self.criteria)
    }

    /// The ports of `machine` that are usable and wanted.
    pub(crate) fn usable_ports<'a>(&'a self, machine: &'a Machine) -> Pool<'a> {
        engine::usable_ports(self.inputs(machine), &*self.rules, &self.job)
    }

    /// The ports of `machine` that its ranks draw from.
    pub(crate) fn node_ports<'a>(&'a self, machine: &'a Machine) -> Pool<'a> {
        engine::node_ports(self.inputs(machine), &*self.rules, &self.job)
    }
}

/// The defaults, whatever the variables say.
impl Default for Config {
    fn default() -> Self {
        Self {
            source: Source::Live,
            described: Vec::new(),
            criteria: Criteria::default(),
            policy: Policy::Auto,
            rules: Arc::new(Auto),
            job: Job::default(),
            surroundings: Surroundings { seeks_gpu: true, ..Surroundings::default() },
            log: LogLevel::Off,
            variables: Variables::default(),
            site_mode: None,
        }
    }
}
