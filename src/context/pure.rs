//! The pure functions, as the public API has them: each unpacks a [`Config`] for selection.

use crate::base::Result;
use crate::config::Config;
use crate::job::{Job, Knowledge, Placement};
use crate::model::Machine;
use crate::node::Node;
use crate::select::{Offer, Plan, Selection};

/// Chooses one rank's NICs. Equal inputs give equal answers in every process.
///
/// A GPU that `job` does not name is sought among those that `config` found visible.
/// [`Context::select`](super::Context::select) also fills `job` in from the settings, the launcher and the process's
/// affinity.
pub fn select(machine: &Machine, config: &Config, job: &Job) -> Result<Selection> {
    let rank = config.surroundings.rank(job, machine, None)?;
    config.scope(&config.node(machine.clone()), job).select_from(&Offer::Machine, |rails| rails.select(&rank))
}

/// The ports that the node's ranks draw from, in rail order, and why the others are left out.
pub fn survey(machine: &Machine, config: &Config) -> Selection {
    config
        .scope(&config.node(machine.clone()), &config.job)
        .select_from(&Offer::Machine, |rails| rails.survey())
}

/// Plans a node whose ranks run at `placements`. Each rank gets what [`select`] gives a rank with that `knowledge`.
pub fn plan(
    machine: &Machine,
    config: &Config,
    placements: &[Placement],
    knowledge: Knowledge,
) -> Result<Plan> {
    plan_on(&config.node(machine.clone()), config, &config.job, placements, knowledge)
}

/// `wishes` has what all the ranks ask for.
pub(super) fn plan_on(
    node: &Node,
    config: &Config,
    wishes: &Job,
    placements: &[Placement],
    knowledge: Knowledge,
) -> Result<Plan> {
    let ranks = config.surroundings.all_ranks(wishes, &node.machine, placements, knowledge)?;
    config.scope(node, wishes).select_from(&Offer::Machine, |rails| rails.plan(&ranks))
}
