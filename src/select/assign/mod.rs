//! Shares the pool out among the node's ranks, by what one rank knows of the others.
//!
//! With every rank's place, [`planner`] finds the best plan. Without, [`infer_layout`] supplies the
//! layouts that the node may be in, and if none fits, the ranks go round-robin in [`rotation`].

mod balance;
pub(crate) mod distance;
mod flow;
mod infer_layout;
mod planner;
mod rotation;

use self::distance::RankLocation;
use self::planner::{Planner, Scenarios};
use crate::job::{CheckedPlacement, Rank};
use crate::select::pool::{Candidates, Inputs, PerNic, PoolIndex};

/// Which of the pool's NICs work, at each step of a history of failures.
pub(crate) type Outages<'a> = &'a [PerNic<bool>];

/// One rank's NICs, after each of `outages` has moved the ranks that it hit.
pub(crate) fn one_rank(
    inputs: Inputs<'_>,
    pool: &Candidates<'_>,
    rank: &Rank<'_>,
    outages: Outages<'_>,
) -> Vec<PoolIndex> {
    let machine = inputs.machine;
    let mut planner = Planner::new(inputs, pool, rank.job.rails);
    if let Some(own) = rank.job.local_rank
        && !rank.peers.is_empty()
    {
        let scenarios = Scenarios::exactly(machine, rank.peers);
        return planner.plan(&scenarios, outages).raw.swap_remove(own as usize);
    }
    match infer_layout::scenarios(machine, pool, rank) {
        Some((scenarios, own)) => planner.plan(&scenarios, outages).swap_remove(own),
        None => rotation::assign(&mut planner, &RankLocation::of(machine, rank.placement), rank, outages),
    }
}

/// Every rank's NICs, by local rank.
pub(crate) fn all_ranks(
    inputs: Inputs<'_>,
    pool: &Candidates<'_>,
    placements: &[CheckedPlacement],
    rails: Option<u32>,
) -> Vec<Vec<PoolIndex>> {
    Planner::new(inputs, pool, rails).plan(&Scenarios::exactly(inputs.machine, placements), &[]).raw
}
