//! Stages 4 and 5 together: shares the pool out among the node's ranks, by what one rank knows.

use std::collections::BTreeMap;

use ipnet::IpNet;

use super::balance::{Class, Demand, Lane, balance};
use super::near::{Reach, Spot, Viewpoint};
use super::pool::{Candidate, Scene};
use super::{alone, rotation};
use crate::job::{Rank, Seat};

/// Which of the pool's NICs work, at each step of a history of failures.
pub(crate) type Outages<'a> = &'a [Vec<bool>];

/// The ranks that a node may hold. A rank with the same number in several scenarios is one rank
/// that cannot tell them apart, and so must do the same in all.
#[derive(Default)]
pub(super) struct Scenarios {
    /// Where each rank is.
    pub spots: Vec<Spot>,
    /// The ranks of each scenario, likeliest first.
    pub casts: Vec<Vec<usize>>,
}

/// What a rank has so far.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Hand {
    pub nics: Vec<usize>,
    /// The subnet of a NIC that it lost, where its peers expect to find it.
    lost_subnet: Option<IpNet>,
}

pub(super) struct Sharer<'a> {
    scene: Scene<'a>,
    pool: &'a [Candidate<'a>],
    pub lanes: Vec<Lane>,
    rails: usize,
    reaches: BTreeMap<Spot, Vec<Reach>>,
}

/// One rank's NICs, after each of `outages` has moved the ranks that it hit.
pub(crate) fn assign(
    scene: Scene<'_>,
    pool: &[Candidate<'_>],
    rank: &Rank<'_>,
    outages: Outages<'_>,
) -> Vec<usize> {
    let mut sharer = Sharer::new(scene, pool, rank.job.rails);
    let known = rank.job.local_rank.filter(|_| !rank.peers.is_empty());
    let scenarios = match known {
        Some(own) => Some((Scenarios::exactly(scene, rank.peers), own as usize)),
        None => alone::scenarios(scene, pool, rank),
    };
    match scenarios {
        Some((scenarios, own)) => sharer.settle(&scenarios, outages).swap_remove(own),
        None => rotation::assign(&mut sharer, &Spot::of(scene.machine, rank.seat), rank, outages),
    }
}

/// Every rank's NICs, where all seats are known.
pub(crate) fn assign_all(
    scene: Scene<'_>,
    pool: &[Candidate<'_>],
    seats: &[Seat],
    rails: Option<u32>,
) -> Vec<Vec<usize>> {
    Sharer::new(scene, pool, rails).settle(&Scenarios::exactly(scene, seats), &[])
}

impl Scenarios {
    fn exactly(scene: Scene<'_>, seats: &[Seat]) -> Self {
        let spots = seats.iter().map(|seat| Spot::of(scene.machine, seat)).collect();
        Self { spots, casts: vec![(0..seats.len()).collect()] }
    }
}

impl<'a> Sharer<'a> {
    fn new(scene: Scene<'a>, pool: &'a [Candidate<'a>], rails: Option<u32>) -> Self {
        let usual_mbps = pool.iter().filter_map(|nic| nic.at.port.bandwidth_mbps()).min().unwrap_or(1);
        let mut cards = BTreeMap::new();
        let lane = |(position, nic): (usize, &Candidate<'_>)| {
            let card = nic.at.device.place.card().ok_or(nic.at.device_index);
            Lane {
                mbps: nic.at.port.bandwidth_mbps().unwrap_or(usual_mbps),
                card: *cards.entry(card).or_insert(position),
            }
        };
        let lanes = pool.iter().enumerate().map(lane).collect();
        Self { scene, pool, lanes, rails: rails.unwrap_or(1) as usize, reaches: BTreeMap::new() }
    }

    /// The first plan, in which every NIC works, and then each outage.
    pub(super) fn history(&self, outages: Outages<'_>) -> Vec<Vec<bool>> {
        [vec![true; self.pool.len()]].into_iter().chain(outages.iter().cloned()).collect()
    }

    /// Takes dead NICs out of a hand, and tells whether it now needs more.
    pub(super) fn discard(&self, hand: &mut Hand, live: &[bool]) -> bool {
        let lost = hand.nics.iter().find(|&&nic| !live[nic]).copied();
        hand.lost_subnet = lost.and_then(|nic| self.pool[nic].subnet);
        hand.nics.retain(|&nic| live[nic]);
        lost.is_some() || hand.nics.is_empty()
    }

    /// Stage 4: the nearest NICs that can fill a hand.
    pub(super) fn demand(&mut self, spot: &Spot, hand: &Hand, live: &[bool]) -> Demand {
        let (Scene { machine, config }, pool) = (self.scene, self.pool);
        let reaches = self.reaches.entry(spot.clone()).or_insert_with(|| {
            let viewpoint = Viewpoint::new(machine, spot);
            pool.iter().map(|nic| viewpoint.reach(&nic.at.device.place)).collect()
        });
        let elsewhere = |nic: usize| hand.lost_subnet.is_some() && pool[nic].subnet != hand.lost_subnet;
        let preference = |&nic: &usize| (elsewhere(nic), reaches[nic].rank(config.spread));
        let mut free: Vec<usize> =
            (0..pool.len()).filter(|nic| live[*nic] && !hand.nics.contains(nic)).collect();
        free.sort_by_key(preference);

        let mut demand = Demand { fixed: hand.nics.clone(), ..Demand::default() };
        for tier in free.chunk_by(|a, b| preference(a) == preference(b)) {
            let count = self.rails.saturating_sub(demand.fixed.len());
            if tier.len() > count {
                let choices =
                    tier.iter().filter(|_| count > 0).map(|&nic| (nic, reaches[nic].distance)).collect();
                return Demand { choices, count, ..demand };
            }
            demand.fixed.extend(tier);
        }
        demand
    }

    /// Balances each scenario in turn around the answers that earlier ones fixed.
    fn settle(&mut self, scenarios: &Scenarios, outages: Outages<'_>) -> Vec<Vec<usize>> {
        let mut hands = vec![Hand::default(); scenarios.spots.len()];
        for live in self.history(outages) {
            let mut needy: Vec<bool> = hands.iter_mut().map(|hand| self.discard(hand, &live)).collect();
            // Scenarios overlap, so where it is free to, each avoids the NICs that earlier ones used.
            let mut used = vec![0; self.pool.len()];
            for cast in &scenarios.casts {
                let mut load = vec![0; self.pool.len()];
                let mut groups = BTreeMap::<(&Spot, Hand), Vec<usize>>::new();
                for &rank in cast {
                    if std::mem::take(&mut needy[rank]) {
                        groups.entry((&scenarios.spots[rank], hands[rank].clone())).or_default().push(rank);
                    } else {
                        hands[rank].nics.iter().for_each(|&nic| load[nic] += 1);
                    }
                }
                let (classes, members) = self.classes(groups, &live);
                for (ranks, dealt) in members.iter().zip(balance(&self.lanes, &classes, &load, &used)) {
                    for (&rank, nics) in ranks.iter().zip(dealt) {
                        nics.iter().for_each(|&nic| used[nic] += 1);
                        hands[rank].nics = nics;
                    }
                }
            }
        }
        hands.into_iter().map(|hand| hand.nics).collect()
    }

    /// Merges groups whose demands are equal, and gives each class's ranks in order.
    fn classes(
        &mut self,
        groups: BTreeMap<(&Spot, Hand), Vec<usize>>,
        live: &[bool],
    ) -> (Vec<Class>, Vec<Vec<usize>>) {
        let mut by_demand = BTreeMap::<Demand, Vec<usize>>::new();
        for ((spot, hand), ranks) in groups {
            by_demand.entry(self.demand(spot, &hand, live)).or_default().extend(ranks);
        }
        let mut classes: Vec<(Demand, Vec<usize>)> = by_demand.into_iter().collect();
        classes.iter_mut().for_each(|(_, ranks)| ranks.sort_unstable());
        classes.sort_by_key(|(_, ranks)| ranks[0]);
        classes
            .into_iter()
            .map(|(demand, ranks)| (Class { demand, ranks: ranks.len() as u32 }, ranks))
            .unzip()
    }
}
