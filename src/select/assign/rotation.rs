//! For a rank that cannot infer the layout: round-robin, as if all earlier ranks were at its location.
//!
//! This serves launchers that give a package rank, a local rank or a rank in the job, but no local size.

use index_vec::index_vec;

use super::Outages;
use super::balance::{Demand, NicCapacity};
use super::distance::RankLocation;
use super::flow::{Cost, Price};
use super::planner::{Assignment, Planner};
use crate::job::Rank;
use crate::select::pool::{PerNic, PoolIndex};

/// A job-wide rank is taken modulo this number, to bound the work. Every usual number of NICs divides it.
const PERIOD: u32 = 3360;

struct Loads {
    on_nic: PerNic<u32>,
    /// By the first NIC of each card.
    on_card: PerNic<i64>,
}

pub(super) fn assign(
    planner: &mut Planner<'_>,
    location: &RankLocation,
    rank: &Rank,
    outages: Outages<'_>,
) -> Vec<PoolIndex> {
    let mut assignments = vec![Assignment::default(); turn(rank, location) as usize + 1];
    for live in planner.history(outages) {
        // Only NICs chosen in this step count as load. A rank does not know how many ranks come after it, so the
        // NICs that those ranks keep must not change its answer.
        let mut loads = Loads { on_nic: index_vec![0; live.len()], on_card: index_vec![0; live.len()] };
        let fresh = planner.demand(location, &Assignment::default(), &live);
        for assignment in &mut assignments {
            if !planner.drop_dead(assignment, &live) {
                continue;
            }
            let kept = assignment.nics.len();
            let demand = if *assignment == Assignment::default() {
                fresh.clone()
            } else {
                planner.demand(location, assignment, &live)
            };
            assignment.nics = cheapest(demand, &planner.capacities, &loads);
            for &nic in &assignment.nics[kept..] {
                loads.on_nic[nic] += 1;
                loads.on_card[planner.capacities[nic].card] += 1;
            }
        }
    }
    assignments.pop().unwrap_or_default().nics
}

/// How many ranks choose before this one.
fn turn(rank: &Rank, location: &RankLocation) -> u32 {
    match (rank.package_rank, rank.local_rank) {
        (Some(on_socket), _) if !location.nodes.is_empty() => on_socket,
        (_, Some(rank)) | (Some(rank), None) => rank,
        (None, None) => rank.job_rank.unwrap_or(0) % PERIOD,
    }
}

/// Meets one rank's demand at the balancer's prices, without moving any earlier rank.
fn cheapest(demand: Demand, nics: &PerNic<NicCapacity>, loads: &Loads) -> Vec<PoolIndex> {
    let Demand { fixed: mut chosen, mut choices, count } = demand;
    for _ in 0..count {
        let cost = |(nic, distance): (PoolIndex, u32)| {
            let NicCapacity { mbps, card } = nics[nic];
            Cost {
                card_load: loads.on_card[card],
                shared_card: chosen.iter().filter(|&&held| nics[held].card == card).count() as i64,
                distance: distance.into(),
                ..Price::NicLoad { base: loads.on_nic[nic], mbps, tie: 0 }.next(0)
            }
        };
        let Some(best) = (0..choices.len()).min_by_key(|&choice| cost(choices[choice])) else { break };
        chosen.push(choices.remove(best).0);
    }
    chosen
}
