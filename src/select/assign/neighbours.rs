//! Allows for ranks that no layout shows: another job's ranks on the same socket, and other ranks on the
//! same GPU.
//!
//! A rank moves only among NICs that are alike in distance, rate and subnet, and only so that its own job
//! is as well balanced as before.

use super::Outages;
use super::distance::RankLocation;
use super::planner::{Assignment, Planner};
use super::share;
use crate::job::Rank;
use crate::model::{CpuSet, GpuIndex};
use crate::select::criteria::Spread;
use crate::select::pool::PoolIndex;

/// If the rank should leave the NICs that were `planned` for it, the NICs to use instead, best first.
pub(super) fn step_aside(
    planner: &mut Planner<'_>,
    rank: &Rank,
    planned: &[PoolIndex],
) -> Option<Vec<PoolIndex>> {
    let (local_rank, size) = (rank.local_rank? as usize, rank.local_size.map(|size| size as usize));
    let location = RankLocation::of(planner.inputs.machine, &rank.placement);
    let (mut alike, turn) = match (rank.placement.gpu, &rank.placement.cpus) {
        (Some(gpu), _) => on_one_gpu(planner, gpu, local_rank, size, planned)?,
        (None, Some(cpus)) if location.gpus.is_empty() && rank.assumed_gpus.is_empty() => {
            beside_other_jobs(planner, &location, cpus, local_rank, size?, planned)?
        }
        _ => return None,
    };
    let start = turn * planner.rails % alike.len();
    alike.rotate_left(start);
    Some(alike)
}

/// The first of `alternatives` that work, and if those are too few, the nearest other NICs that work.
pub(super) fn first_alive(
    planner: &mut Planner<'_>,
    location: &RankLocation,
    alternatives: &[PoolIndex],
    outages: Outages<'_>,
) -> Vec<PoolIndex> {
    let mut held = Assignment::default();
    for live in planner.history(outages) {
        planner.drop_dead(&mut held, &live);
        for &nic in alternatives {
            if live[nic] && held.nics.len() < planner.rails && !held.nics.contains(&nic) {
                held.nics.push(nic);
            }
        }
        let demand = planner.demand(location, &held, &live);
        held.nics = demand.fixed;
        held.nics.extend(demand.choices.iter().take(demand.count).map(|&(nic, _)| nic));
    }
    held.nics
}

/// Ranks that may share a GPU go round the NICs that are that GPU's alone, as four ranks on one GPU of an AWS p5
/// do its four EFA devices. Rank k on GPU k probably has the GPU to itself, and stays put.
///
/// Gives those NICs, and the rank's turn among them.
fn on_one_gpu(
    planner: &mut Planner<'_>,
    gpu: GpuIndex,
    local_rank: usize,
    size: Option<usize>,
    planned: &[PoolIndex],
) -> Option<(Vec<PoolIndex>, usize)> {
    let (inputs, pool) = (planner.inputs, planner.pool);
    // With more ranks than GPUs, the layouts already put several ranks on each GPU.
    if size.is_some_and(|size| size == 1 || size > inputs.machine.gpus.len()) || local_rank == gpu.index() {
        return None;
    }
    let shares = share::divide(&mut Planner::new(inputs, pool, 1), &share::each_gpu(inputs.machine));
    let alike = like(planner, &RankLocation::of_gpu(inputs.machine, gpu), *planned.first()?);
    let mut own: Vec<PoolIndex> =
        shares.raw[gpu.index()].iter().copied().filter(|nic| alike.contains(nic)).collect();
    let turns = own.len() / planner.rails;
    if turns < 2 || !planned.iter().all(|nic| own.contains(nic)) {
        return None;
    }
    own.sort_by_key(|nic| (!planned.contains(nic), *nic));
    let turn = (skewed(local_rank, turns) + turns - skewed(gpu.index(), turns)) % turns;
    (turn > 0).then_some((own, turn))
}

/// The sum of the digits of `rank` in base `turns`, modulo `turns`. Like `rank % turns`, the sum differs for
/// ranks 0 to 3 of 4 turns. It also differs for ranks 0, 4, 8 and 12, which share a GPU when ranks are dealt out
/// to four GPUs.
fn skewed(mut rank: usize, turns: usize) -> usize {
    let mut sum = 0;
    while rank > 0 {
        sum += rank % turns;
        rank /= turns;
    }
    sum % turns
}

/// A job with at most half as many ranks as its socket has NICs takes a block of those NICs, by where its cores
/// are. Otherwise four one-rank jobs on a socket of a shared DGX would all take the first of its four NICs. Each
/// rank has its own place in every block, so the ranks need not agree on the block.
///
/// Gives the socket's NICs, and the rank's turn among them.
fn beside_other_jobs(
    planner: &mut Planner<'_>,
    location: &RankLocation,
    cpus: &CpuSet,
    local_rank: usize,
    size: usize,
    planned: &[PoolIndex],
) -> Option<(Vec<PoolIndex>, usize)> {
    let (topology, spread) = (&planner.inputs.machine.topology, planner.inputs.criteria.spread);
    let first = *planned.first()?;
    let alike = like(planner, location, first);
    let blocks = alike.len() / (size * planner.rails);
    let proximities = planner.proximities(location);
    let near = proximities
        .iter()
        .filter(|other| other.preference(spread) <= proximities[first].preference(spread))
        .count();
    let mut cards: Vec<PoolIndex> = alike.iter().map(|&nic| planner.capacities[nic].card).collect();
    cards.sort();
    cards.dedup();
    // Where the near NICs differ or share cards, only the layouts can settle which rank should have which NIC.
    let is_free = size * planner.rails == 1 || (alike.len() == near && cards.len() == near);
    if blocks < 2 || !is_free || location.nodes.is_empty() {
        return None;
    }

    let cores = topology.cores.intersection(&topology.numa_cpus(&location.nodes));
    let width = cpus.intersection(&cores).len().max(1);
    let slot = cores.iter().take_while(|&core| Some(core) < cpus.first()).count() / width;
    // A slot is a run of cores as wide as the binding. A job takes a slot for each rank, unless the binding looks
    // like one mask for the whole job: wide enough for all ranks, and not where this rank's slot would be.
    let is_one_mask = width >= size && slot % size != local_rank;
    let block = if is_one_mask { slot } else { slot / size } % blocks;
    (block > 0).then_some((alike, block * size + local_rank))
}

/// The NICs that would serve a rank at `location` just as `nic` does.
fn like(planner: &mut Planner<'_>, location: &RankLocation, nic: PoolIndex) -> Vec<PoolIndex> {
    let pool = planner.pool;
    let proximities = planner.proximities(location);
    let traits = |nic: PoolIndex| {
        let candidate = &pool[nic];
        let port = candidate.at.port;
        (
            proximities[nic].preference(Spread::Nearest),
            port.bandwidth_mbps(),
            candidate.subnet,
            candidate.plane,
        )
    };
    pool.indices().filter(|&other| traits(other) == traits(nic)).collect()
}
