//! Selection: pure functions from a machine, a config and a job to NICs and verdicts.
//!
//! This file runs the stages. A policy supplies their rules.

mod alone;
mod balance;
pub(crate) mod fabric;
pub(crate) mod failover;
mod flow;
pub(crate) mod near;
pub(crate) mod offer;
mod plan;
pub(crate) mod pool;
mod report;
mod rotation;
mod selection;
pub(crate) mod share;
pub(crate) mod usable;
mod verdict;
pub(crate) mod wanted;

pub use plan::{Knowledge, NicLoad, Plan, RankPlan, plan};
use pool::{Candidate, Pool, PortRef, Scene};
pub use selection::{Locality, Nic, Selection};
pub(crate) use verdict::Refusal;
pub use verdict::{Reason, Rejection, Warning, WarningCode};
use wanted::Wanted;

use crate::job::Rank;
use crate::model::Machine;
use crate::{Config, Job, Result};

/// Chooses one rank's NICs. Equal inputs give equal answers in every process.
///
/// `job` is taken as it is. [`Context::select`](crate::Context::select) also fills it in from the
/// settings, the launcher and the process's affinity.
pub fn select(machine: &Machine, config: &Config, job: &Job) -> Result<Selection> {
    let (seat, peers) = job.seats(machine)?;
    let rank = Rank { job, seat: &seat, peers: &peers };
    let scene = Scene { machine, config };
    let pool = gather(scene, job);
    let chosen = if pool.candidates.is_empty() {
        Vec::new()
    } else {
        config.rules.assign(scene, &pool.candidates, &rank)
    };
    Ok(report::selection(scene, pool, &rank, &chosen))
}

/// The ports that the node's ranks draw from, in rail order, and why the others are left out.
pub fn survey(machine: &Machine, config: &Config) -> Selection {
    let scene = Scene { machine, config };
    report::survey(scene, gather(scene, &config.job))
}

/// Stages 1, 2, 3 and 6, whose outcome is the same for every rank of the node.
pub(crate) fn gather<'a>(scene: Scene<'a>, job: &Job) -> Pool<'a> {
    let mut pool = admit(scene, job);
    scene.config.rules.narrow(scene, &mut pool);
    pool
}

/// Stages 1, 2 and 6, which judge each port alone.
pub(crate) fn admit<'a>(scene: Scene<'a>, job: &Job) -> Pool<'a> {
    let rules = &scene.config.rules;
    let mut pool = Pool::default();
    let wanted = Wanted::new(scene, job.destination, &mut pool.warnings);
    for port in PortRef::all(scene.machine) {
        let gids = wanted.gids(port);
        let is_wanted = gids.is_ok();
        let gid_index =
            rules.check_port(scene, port).and(gids).and_then(|gids| rules.choose_gid(scene, port, &gids));
        match gid_index {
            Ok(gid_index) => pool.candidates.push(Candidate::new(scene.machine, port, gid_index)),
            Err(refusal) => {
                pool.broken.extend(is_wanted.then_some(port));
                pool.refused.push((port, refusal));
            }
        }
    }
    pool
}
