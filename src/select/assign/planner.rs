//! Plans for ranks whose locations are given: each gets the nearest NICs, and the load is balanced.

use std::collections::BTreeMap;

use index_vec::{IndexVec, index_vec};
use ipnet::IpNet;

use super::Outages;
use super::balance::{Class, Demand, NicCapacity, RankIndex, balance};
use super::distance::{DistancesFrom, Proximity, RankLocation};
use crate::job::{CheckedPlacement, Job};
use crate::model::Machine;
use crate::select::pool::{Candidates, Inputs, PerNic, PoolIndex};

pub(super) type PerRank<T> = IndexVec<RankIndex, T>;

/// The layouts that a node may be in. A rank that is in several layouts cannot tell those layouts apart,
/// and so must take the same NICs in all.
#[derive(Default)]
pub(super) struct Scenarios {
    pub locations: PerRank<RankLocation>,
    /// The ranks of each scenario, likeliest first.
    pub scenario_ranks: Vec<Vec<RankIndex>>,
}

/// What a rank has so far.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Assignment {
    pub nics: Vec<PoolIndex>,
    /// The subnet of a NIC that the rank lost. Peers expect to find the rank in that subnet.
    lost_subnet: Option<IpNet>,
}

pub(super) struct Planner<'a> {
    pub inputs: Inputs<'a>,
    pub pool: &'a Candidates<'a>,
    pub capacities: PerNic<NicCapacity>,
    pub rails: usize,
    /// The way to each NIC from the latest location that was asked about.
    measured: Option<(RankLocation, PerNic<Proximity>)>,
}

impl Scenarios {
    /// The one layout in which the ranks are at `locations`.
    pub(super) fn only(locations: PerRank<RankLocation>) -> Self {
        Self { scenario_ranks: vec![locations.indices().collect()], locations }
    }

    pub(super) fn exactly(machine: &Machine, placements: &[CheckedPlacement]) -> Self {
        Self::only(placements.iter().map(|placement| RankLocation::of(machine, placement)).collect())
    }
}

impl<'a> Planner<'a> {
    pub(super) fn new(inputs: Inputs<'a>, pool: &'a Candidates<'a>, rails: u32) -> Self {
        let slowest_mbps = pool.iter().filter_map(|nic| nic.at.port.bandwidth_mbps()).min().unwrap_or(1);
        let mut first_on_card = BTreeMap::new();
        let mut capacities = PerNic::with_capacity(pool.len());
        for (index, nic) in pool.iter_enumerated() {
            // A device without a PCI address is a card of its own.
            let card = nic.at.device.place.card().ok_or(nic.at.device_index);
            capacities.push(NicCapacity {
                mbps: nic.at.port.bandwidth_mbps().unwrap_or(slowest_mbps),
                card: *first_on_card.entry(card).or_insert(index),
            });
        }
        // A share starts from one NIC.
        let rails = if rails == Job::RAILS_SHARE { 1 } else { rails as usize };
        Self { inputs, pool, capacities, rails, measured: None }
    }

    /// Balances each scenario in turn around the answers that earlier scenarios fixed.
    pub(super) fn plan(&mut self, scenarios: &Scenarios, outages: Outages<'_>) -> PerRank<Vec<PoolIndex>> {
        let mut assignments: PerRank<_> = index_vec![Assignment::default(); scenarios.locations.len()];
        for live in self.history(outages) {
            let mut needs_nics: PerRank<bool> =
                assignments.iter_mut().map(|assignment| self.drop_dead(assignment, &live)).collect();
            // Ranks of one job may stop at different scenarios. So between equal plans, a scenario avoids the
            // NICs that earlier scenarios used.
            let mut used: PerNic<u32> = index_vec![0; self.pool.len()];
            for ranks in &scenarios.scenario_ranks {
                let mut load: PerNic<u32> = index_vec![0; self.pool.len()];
                let mut waiting = Vec::new();
                for &rank in ranks {
                    if needs_nics[rank] {
                        waiting.push(rank);
                    } else {
                        assignments[rank].nics.iter().for_each(|&nic| load[nic] += 1);
                    }
                }
                let classes = self.classes(&waiting, &scenarios.locations, &assignments, &live);
                for (rank, nics) in balance(&self.capacities, &classes, load, &used) {
                    nics.iter().for_each(|&nic| used[nic] += 1);
                    assignments[rank].nics = nics;
                    needs_nics[rank] = false;
                }
            }
        }
        assignments.into_iter().map(|assignment| assignment.nics).collect()
    }

    /// Which NICs work at each step: all of them for the first plan, and then those left by each outage.
    pub(super) fn history(&self, outages: Outages<'_>) -> Vec<PerNic<bool>> {
        let mut history = vec![index_vec![true; self.pool.len()]];
        history.extend_from_slice(outages);
        history
    }

    /// Takes dead NICs from a rank, and tells whether the rank now needs more.
    pub(super) fn drop_dead(&self, assignment: &mut Assignment, live: &PerNic<bool>) -> bool {
        let lost = assignment.nics.iter().find(|&&nic| !live[nic]).copied();
        assignment.lost_subnet = lost.and_then(|nic| self.pool[nic].subnet);
        assignment.nics.retain(|&nic| live[nic]);
        lost.is_some() || assignment.nics.is_empty()
    }

    /// The nearest NICs that can give a rank all its rails.
    pub(super) fn demand(
        &mut self,
        location: &RankLocation,
        held: &Assignment,
        live: &PerNic<bool>,
    ) -> Demand {
        let (pool, spread, rails) = (self.pool, self.inputs.criteria.spread, self.rails);
        let proximities = self.proximities(location);
        let preference = |&nic: &PoolIndex| {
            let is_in_other_subnet = held.lost_subnet.is_some() && pool[nic].subnet != held.lost_subnet;
            (is_in_other_subnet, proximities[nic].preference(spread))
        };
        let mut free: Vec<PoolIndex> =
            pool.indices().filter(|nic| live[*nic] && !held.nics.contains(nic)).collect();
        free.sort_by_key(preference);

        let mut demand = Demand { fixed: held.nics.clone(), ..Demand::default() };
        for tier in free.chunk_by(|a, b| preference(a) == preference(b)) {
            let missing = rails.saturating_sub(demand.fixed.len());
            if missing == 0 {
                break;
            }
            if tier.len() > missing {
                demand.choices = tier.iter().map(|&nic| (nic, proximities[nic].distance)).collect();
                demand.count = missing;
                break;
            }
            demand.fixed.extend(tier);
        }
        demand
    }

    pub(super) fn proximities(&mut self, location: &RankLocation) -> &PerNic<Proximity> {
        self.measured.take_if(|(from, _)| from != location);
        let (_, proximities) = self.measured.get_or_insert_with(|| {
            let distances = DistancesFrom::new(self.inputs.machine, location);
            (location.clone(), self.pool.iter().map(|nic| distances.to_device(nic.at.device)).collect())
        });
        proximities
    }

    /// Puts together the ranks whose demands are equal. Classes and their ranks are in rank order.
    fn classes(
        &mut self,
        ranks: &[RankIndex],
        locations: &PerRank<RankLocation>,
        assignments: &PerRank<Assignment>,
        live: &PerNic<bool>,
    ) -> Vec<Class> {
        let mut alike = BTreeMap::<_, Vec<RankIndex>>::new();
        for &rank in ranks {
            alike.entry((&locations[rank], &assignments[rank])).or_default().push(rank);
        }
        let mut classes: Vec<Class> = Vec::new();
        for ((location, assignment), ranks) in alike {
            let demand = self.demand(location, assignment, live);
            match classes.iter_mut().find(|class| class.demand == demand) {
                Some(class) => class.ranks.extend(ranks),
                None => classes.push(Class { demand, ranks }),
            }
        }
        for class in &mut classes {
            class.ranks.sort();
        }
        classes.sort_by_key(|class| class.ranks[0]);
        classes
    }
}
