//! Divides all the rails among ranks or GPUs, so that none is idle.

use std::collections::BTreeSet;

use index_vec::index_vec;

use super::Outages;
use super::balance::RankIndex;
use super::distance::RankLocation;
use super::planner::{PerRank, Planner, Scenarios};
use crate::job::Rank;
use crate::model::Machine;
use crate::select::criteria::Spread;
use crate::select::pool::{PerNic, PoolIndex};
use crate::select::selection::Locality;

/// A rank on each GPU of the node.
pub(super) fn each_gpu(machine: &Machine) -> Scenarios {
    Scenarios::only(machine.gpu_indices().map(|gpu| RankLocation::of_gpu(machine, gpu)).collect())
}

/// Each rank's share: the one NIC that `planner` gives the rank, and its part of the NICs that stay idle in the
/// first scenario that has the rank.
pub(super) fn divide(planner: &mut Planner<'_>, scenarios: &Scenarios) -> PerRank<Vec<PoolIndex>> {
    let mut shares = planner.plan(scenarios, &[]);
    let mut is_settled: PerRank<bool> = index_vec![false; shares.len()];
    for ranks in &scenarios.scenario_ranks {
        let mut is_taken: PerNic<bool> = index_vec![false; planner.capacities.len()];
        let mut takers = Vec::new();
        for &rank in ranks {
            shares[rank].iter().for_each(|&nic| is_taken[nic] = true);
            if !is_settled[rank] {
                is_settled[rank] = true;
                takers.push(rank);
            }
        }
        let left: Vec<PoolIndex> = is_taken.indices().filter(|&nic| !is_taken[nic]).collect();
        if !left.is_empty() {
            hand_out(planner, scenarios, left, &takers, &mut shares);
        }
    }
    shares
}

/// Gives each NIC of `left` to the nearest of `ranks`, and among equally near ranks to the one with fewest NICs.
fn hand_out(
    planner: &mut Planner<'_>,
    scenarios: &Scenarios,
    mut left: Vec<PoolIndex>,
    ranks: &[RankIndex],
    shares: &mut PerRank<Vec<PoolIndex>>,
) {
    let proximities: Vec<_> =
        ranks.iter().map(|&rank| planner.proximities(&scenarios.locations[rank]).clone()).collect();
    let tier = |position: usize, nic: PoolIndex| proximities[position][nic].preference(Spread::Socket);
    left.sort_by_cached_key(|&nic| (0..ranks.len()).map(|position| tier(position, nic)).min());
    let card_of = |nic: PoolIndex| planner.capacities[nic].card;
    let mut cards: Vec<BTreeSet<PoolIndex>> =
        ranks.iter().map(|&rank| shares[rank].iter().copied().map(card_of).collect()).collect();
    for nic in left {
        let claim = |&position: &usize| {
            let has_card = cards[position].contains(&card_of(nic));
            (
                tier(position, nic),
                shares[ranks[position]].len(),
                proximities[position][nic].distance,
                !has_card,
            )
        };
        if let Some(position) = (0..ranks.len()).min_by_key(claim) {
            shares[ranks[position]].push(nic);
            cards[position].insert(card_of(nic));
        }
    }
}

/// More NICs for a rank on a socket that has none. The rank's guess may leave NICs to ranks on the other socket,
/// though the whole job is on this socket. So the rank also takes the NICs that would be its own if all NICs were
/// dealt out by local rank.
pub(super) fn if_all_are_remote(planner: &mut Planner<'_>, rank: &Rank) -> Vec<PoolIndex> {
    let (Some(local_rank), Some(size)) = (rank.local_rank, rank.local_size) else {
        return Vec::new();
    };
    let proximities = planner.proximities(&RankLocation::of(planner.inputs.machine, &rank.placement));
    if proximities.len() <= size as usize || proximities.iter().any(|nic| nic.locality != Locality::Remote) {
        return Vec::new();
    }
    proximities.indices().filter(|nic| nic.raw() % size == local_rank).collect()
}

/// The NICs of one rank's `share` that work, or if none works, the NIC that the rank is moved to.
pub(super) fn after_outages(
    planner: &mut Planner<'_>,
    scenarios: &Scenarios,
    rank: RankIndex,
    mut share: Vec<PoolIndex>,
    outages: Outages<'_>,
) -> Vec<PoolIndex> {
    share.retain(|&nic| outages.last().is_none_or(|live| live[nic]));
    if share.is_empty() {
        return planner.plan(scenarios, outages).swap_remove(rank);
    }
    share
}
