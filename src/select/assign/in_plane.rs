//! Shares out NICs that all reach each other, by what one rank knows of the others.
//!
//! With every rank's place, [`planner`](super::planner) finds the best plan. Without, [`infer_layout`]
//! supplies the layouts that the node may be in, and a rank that lacks the local size goes round-robin in
//! [`rotation`]. [`neighbours`] then allows for ranks that no layout shows. [`share`] hands out all rails.

use super::balance::RankIndex;
use super::distance::RankLocation;
use super::planner::{Planner, Scenarios};
use super::{Outages, infer_layout, neighbours, rotation, share};
use crate::job::{CheckedPlacement, Job, Rank};
use crate::model::Machine;
use crate::select::pool::{Candidates, Inputs, PoolIndex};

/// One rank's NICs, after each of `outages` has moved the ranks that it hit.
pub(super) fn one_rank(
    inputs: Inputs<'_>,
    pool: &Candidates<'_>,
    rank: &Rank<'_>,
    rails: u32,
    outages: Outages<'_>,
) -> Vec<PoolIndex> {
    let machine = inputs.machine;
    let mut planner = Planner::new(inputs, pool, rails);
    if rails == Job::RAILS_SHARE {
        return share_of(&mut planner, rank, outages);
    }
    if let Some((scenarios, own)) = known_layout(machine, rank) {
        return planner.plan(&scenarios, outages).swap_remove(own);
    }

    let location = RankLocation::of(machine, rank.placement);
    let inferred = infer_layout::scenarios(machine, pool, rank);
    let choose = |planner: &mut Planner<'_>, outages| match &inferred {
        Some((scenarios, own)) => planner.plan(scenarios, outages).swap_remove(*own),
        None => rotation::assign(planner, &location, rank, outages),
    };
    let planned = choose(&mut planner, &[]);
    match neighbours::step_aside(&mut planner, rank, &planned) {
        Some(alternatives) => neighbours::first_alive(&mut planner, &location, &alternatives, outages),
        None if outages.is_empty() => planned,
        None => choose(&mut planner, outages),
    }
}

/// Every rank's NICs, by local rank.
pub(super) fn all_ranks(
    inputs: Inputs<'_>,
    pool: &Candidates<'_>,
    placements: &[CheckedPlacement],
    rails: u32,
) -> Vec<Vec<PoolIndex>> {
    let mut planner = Planner::new(inputs, pool, rails);
    let scenarios = Scenarios::exactly(inputs.machine, placements);
    if rails != Job::RAILS_SHARE {
        return planner.plan(&scenarios, &[]).raw;
    }
    let mut shares = share::divide(&mut planner, &scenarios).raw;
    let by_gpu = share::divide(&mut planner, &share::each_gpu(inputs.machine)).raw;
    for (share, placement) in shares.iter_mut().zip(placements) {
        if let Some(gpu) = placement.gpu {
            share.clone_from(&by_gpu[gpu.index()]);
        }
    }
    shares
}

fn known_layout(machine: &Machine, rank: &Rank<'_>) -> Option<(Scenarios, RankIndex)> {
    let own = RankIndex::from_raw(rank.job.local_rank?);
    (!rank.peers.is_empty()).then(|| (Scenarios::exactly(machine, rank.peers), own))
}

fn share_of(planner: &mut Planner<'_>, rank: &Rank<'_>, outages: Outages<'_>) -> Vec<PoolIndex> {
    let machine = planner.inputs.machine;
    let known = match rank.placement.gpu {
        Some(gpu) => Some((share::each_gpu(machine), RankIndex::new(gpu.index()))),
        None => known_layout(machine, rank),
    };
    if let Some((scenarios, own)) = known {
        return share::of_rank(planner, &scenarios, own, outages);
    }
    let (scenarios, own) = infer_layout::likeliest(machine, rank);
    let mut nics = share::of_rank(planner, &scenarios, own, outages);
    for nic in share::if_all_are_remote(planner, rank) {
        if !nics.contains(&nic) && outages.last().is_none_or(|live| live[nic]) {
            nics.push(nic);
        }
    }
    nics
}
