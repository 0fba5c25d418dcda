//! The pure functions, as the public API has them: each unpacks a [`Config`] for selection.

use crate::base::Result;
use crate::config::Config;
use crate::job::{Job, Knowledge, Placement};
use crate::model::Machine;
use crate::select::{Plan, Selection, engine};

/// Chooses one rank's NICs. Equal inputs give equal answers in every process.
///
/// `job` is taken as it is. [`Context::select`](super::Context::select) also fills it in from the
/// settings, the launcher and the process's affinity.
pub fn select(machine: &Machine, config: &Config, job: &Job) -> Result<Selection> {
    engine::select(config.inputs(machine), &*config.rules, job)
}

/// The ports that the node's ranks draw from, in rail order, and why the others are left out.
pub fn survey(machine: &Machine, config: &Config) -> Selection {
    engine::survey(config.inputs(machine), &*config.rules, &config.job)
}

/// Plans a node whose ranks run at `placements`.
pub fn plan(
    machine: &Machine,
    config: &Config,
    placements: &[Placement],
    knowledge: Knowledge,
) -> Result<Plan> {
    engine::plan::plan(config.inputs(machine), &*config.rules, &config.job, placements, knowledge)
}
