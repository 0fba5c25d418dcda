//! What is wrong with the job's own settings for NCCL, UCX, NVSHMEM and libfabric, read as each library reads them.
//!
//! Only a setting that the user has made is judged. What a library does untold is steering's business.

mod addresses;
mod cluster;
mod devices;
mod library;
mod partition;

pub(super) use self::cluster::Judged;
use self::library::{LIBRARIES, Library};
use super::difference::Difference;
use super::finding::{Effect, Finding, Mend};
use crate::base::text::{Label, quote};
use crate::config::Config;
use crate::model::{Detail, Machine};
use crate::node::{Node, PortRef};
use crate::policy::Auto;
use crate::select::{Criteria, Inputs, Pool, engine};
use crate::steer::{self, Client, Process, Written};

const REPAIR: &str = "repair the node's rails";
const UNDER_RUN: &str = "remove it, and start the ranks under nicsel run";

/// The settings that a job's libraries would go by.
#[derive(Clone, Debug, Default)]
pub struct JobSettings {
    values: Vec<Written>,
    /// A sentence for each of the libraries' files that cannot be read or understood.
    flaws: Vec<String>,
}

/// A node, with the rails that nicsel's own rules find there.
struct Scene<'a> {
    /// Without nicsel's lists, which no library knows of.
    inputs: Inputs<'a>,
    pool: &'a Pool<'a>,
    /// Whether the settings are those of one rank, which need not have every rail.
    is_rank: bool,
}

/// A setting that does harm on one node.
#[derive(Clone)]
pub(super) struct WrongSetting {
    given: Written,
    harm: Harm,
    remedy: &'static str,
    mend: Option<Mend>,
}

/// What a library does with a setting that is wrong.
#[derive(Clone)]
struct Harm {
    effect: Effect,
    /// The effect if other nodes do not do the same.
    if_alone: Option<Effect>,
    what: String,
    ports: Vec<Label>,
}

impl JobSettings {
    /// Those of `process`. A variable that nicsel has set is not the job's own.
    pub(crate) fn of(process: Process<'_>, flaws: Vec<String>) -> Self {
        let names = LIBRARIES.iter().flat_map(Library::variables).chain(partition::VARIABLES);
        let mut values: Vec<Written> = names.filter_map(|name| steer::users_value(process, name)).collect();
        // NVSHMEM drops its mapping beside a list.
        if values.iter().any(|given| given.name == "NVSHMEM_HCA_LIST") {
            values.retain(|given| given.name != "NVSHMEM_HCA_PE_MAPPING");
        }
        Self { values, flaws }
    }

    /// Whether there is nothing to judge.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.flaws.is_empty()
    }

    /// How much of sysfs shows what the libraries will do with them.
    pub(crate) fn needs(&self) -> Detail {
        let of_value = |given| LIBRARIES.iter().map(move |library| library.needs(given));
        let mut detail: Detail = self.values.iter().flat_map(of_value).collect();
        if detail.contains(Detail::TABLES) || self.get(partition::SLOT).is_some() {
            detail |= Detail::TABLES | Detail::ROUTES;
        }
        detail
    }

    /// What is wrong with the settings on one machine, as findings without a node.
    pub fn findings(&self, machine: Machine, config: &Config) -> Vec<Finding> {
        let found = self.differences(self.judge(&config.node(machine), config));
        found.into_iter().map(|difference| difference.on(Vec::new())).collect()
    }

    fn get(&self, name: &str) -> Option<&Written> {
        self.values.iter().find(|given| given.name == name)
    }

    /// The files' flaws, and then the settings that are `wrong`.
    pub(super) fn differences(&self, wrong: Vec<WrongSetting>) -> Vec<Difference> {
        let flaws = self.flaws.iter().map(|flaw| Difference::of_node(Effect::MayBreak, "job_file", flaw));
        flaws.chain(wrong.into_iter().map(WrongSetting::difference)).collect()
    }

    pub(super) fn judge(&self, node: &Node, config: &Config) -> Vec<WrongSetting> {
        let mut found = Vec::new();
        if self.values.is_empty() {
            return found;
        }
        let (ours, no_lists) = (Inputs::new(node, &config.criteria), Criteria::default());
        let pool = &engine::keep_rails(ours, &Auto, engine::usable_ports(ours, &Auto, None));
        let Some(fabric) = pool.candidates.first().map(|rail| rail.at.port.kind) else { return found };
        let scene =
            Scene { inputs: Inputs::new(node, &no_lists), pool, is_rank: config.job.local_rank.is_some() };
        for library in LIBRARIES.iter().filter(|library| (library.drives)(fabric)) {
            let rails = devices::judge(self, library, &scene, &mut found);
            addresses::judge(self, library, &scene, &rails, &mut found);
            if library.client == Client::Nccl {
                found.extend(partition::judge(self, &rails));
            }
        }
        found
    }
}

impl Harm {
    fn new(effect: Effect, what: String, ports: &[PortRef<'_>]) -> Self {
        Self { effect, if_alone: None, what, ports: ports.iter().map(|at| at.id().label()).collect() }
    }

    fn of(self, given: &Written, remedy: &'static str, mend: Option<Mend>) -> WrongSetting {
        WrongSetting { given: given.clone(), harm: self, remedy, mend }
    }
}

impl WrongSetting {
    /// A variable wins over a file, so only a value can mend what a file has.
    fn difference(self) -> Difference {
        let Self { given, harm, remedy, mend } = self;
        let (name, value) = (&given.name, quote(&given.value));
        let place = given.place.as_deref().map_or("the environment".into(), Label::from);
        let detail = format!("{name}={value} in {place}: {}; {remedy}", harm.what);
        let mend = mend.filter(|mend| mend.value.is_some() || given.place.is_none());
        Difference { ports: harm.ports, mend, ..Difference::of_node(harm.effect, "job_setting", detail) }
    }
}
