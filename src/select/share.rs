//! Stages 4 and 5 together: shares the pool out among the node's ranks, by what one rank knows.

use ipnet::IpNet;

use super::balance::{Class, Demand, Lane, balance};
use super::near::{Reach, Spot, Viewpoint};
use super::pool::{Candidate, Scene};
use super::{alone, rotation};
use crate::job::{Rank, Seat};
use crate::order::Order;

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
    /// How the pool looks from the latest spot that was asked about.
    view: Option<(Spot, Vec<Reach>)>,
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
        let card = |nic: &Candidate<'_>| nic.at.device.place.card().ok_or(nic.at.device_index);
        let mut lanes: Vec<Lane> = pool
            .iter()
            .map(|nic| Lane { mbps: nic.at.port.bandwidth_mbps().unwrap_or(usual_mbps), card: 0 })
            .collect();
        for same in (0..pool.len()).collect::<Vec<_>>().grouped(|&nic| card(&pool[nic])) {
            same.iter().for_each(|&nic| lanes[nic].card = same[0]);
        }

        Self { scene, pool, lanes, rails: rails.unwrap_or(1) as usize, view: None }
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
        self.view.take_if(|(seen_from, _)| seen_from != spot);
        let (_, reaches) = self.view.get_or_insert_with(|| {
            let viewpoint = Viewpoint::new(machine, spot);
            (spot.clone(), pool.iter().map(|nic| viewpoint.reach(&nic.at.device.place)).collect())
        });
        let elsewhere = |nic: usize| hand.lost_subnet.is_some() && pool[nic].subnet != hand.lost_subnet;
        let preference = |&nic: &usize| (elsewhere(nic), reaches[nic].rank(config.spread));
        let mut free: Vec<usize> =
            (0..pool.len()).filter(|nic| live[*nic] && !hand.nics.contains(nic)).collect();
        free.order_by_key(preference);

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
                let (waiting, served): (Vec<usize>, Vec<usize>) = cast.iter().partition(|&&rank| needy[rank]);
                served.iter().flat_map(|&rank| &hands[rank].nics).for_each(|&nic| load[nic] += 1);
                waiting.iter().for_each(|&rank| needy[rank] = false);
                let (classes, members) = self.classes(waiting, &scenarios.spots, &hands, &live);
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

    /// Puts together the ranks whose demands are equal, and gives each class's ranks in order.
    fn classes(
        &mut self,
        mut ranks: Vec<usize>,
        spots: &[Spot],
        hands: &[Hand],
        live: &[bool],
    ) -> (Vec<Class>, Vec<Vec<usize>>) {
        let mut classes: Vec<(Demand, Vec<usize>)> = Vec::new();
        for alike in ranks.grouped(|&rank| (&spots[rank], &hands[rank])) {
            let demand = self.demand(&spots[alike[0]], &hands[alike[0]], live);
            match classes.iter_mut().find(|(known, _)| *known == demand) {
                Some((_, members)) => members.extend(alike),
                None => classes.push((demand, alike.to_vec())),
            }
        }
        classes.iter_mut().for_each(|(_, ranks)| ranks.order());
        classes.order_by_key(|(_, ranks)| ranks[0]);
        classes
            .into_iter()
            .map(|(demand, ranks)| (Class { demand, ranks: ranks.len() as u32 }, ranks))
            .unzip()
    }
}
