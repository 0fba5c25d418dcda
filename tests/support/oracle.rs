//! The measure of a plan, and the best that any plan can do, found by trying them all.
//!
//! It is written from the rules in docs/selection.md and shares no code with the balancer.

use std::collections::BTreeMap;

use nicsel::model::{CpuSet, Machine, Place};
use nicsel::{Binding, GpuId, Placement};

/// Ranks and NICs. A rank's hand is a list of positions in `nics`.
pub struct Problem {
    nics: Vec<Nic>,
    /// For each rank and NIC, the tier of nearness and the distance.
    ranks: Vec<Vec<(u32, u32)>>,
    rails: usize,
}

struct Nic {
    mbps: u64,
    card: usize,
}

/// Lower is better, field by field.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score {
    /// Ranks that were given a NIC while a nearer tier had one left.
    pub strays: usize,
    /// Ranks for the bandwidth, busiest NIC first, in units that keep them whole.
    pub pressure: Vec<u64>,
    pub card_crowding: u32,
    pub rails_on_one_card: u32,
    pub distance: u32,
}

impl Problem {
    /// `nics` are the places and rates of the ports that the node uses.
    pub fn new(
        machine: &Machine,
        nics: &[(Place, Option<u32>)],
        placements: &[Placement],
        rails: usize,
    ) -> Self {
        let card = |place: &Place| place.pci.map(|pci| pci.to_string().split('.').next().unwrap().to_owned());
        let nic = |(position, (place, mbps)): (usize, &(Place, Option<u32>))| Nic {
            mbps: mbps.unwrap_or(1000).into(),
            card: nics
                .iter()
                .position(|(other, _)| place.pci.is_some() && card(other) == card(place))
                .unwrap_or(position),
        };
        let rank = |placement| nics.iter().map(|(place, _)| nearness(machine, placement, place)).collect();
        Self {
            nics: nics.iter().enumerate().map(nic).collect(),
            ranks: placements.iter().map(rank).collect(),
            rails: rails.min(nics.len()),
        }
    }

    pub fn score(&self, hands: &[Vec<usize>]) -> Score {
        let mut loads = vec![0; self.nics.len()];
        hands.iter().flatten().for_each(|&nic| loads[nic] += 1);
        let costs = hands.iter().enumerate().map(|(rank, hand)| self.hand_cost(rank, hand));
        let strays = hands.iter().enumerate().filter(|(rank, hand)| !self.is_near(*rank, hand)).count();
        Score { strays, ..self.score_loads(&loads, costs.fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1))) }
    }

    /// Tries every hand for every rank, merging partial plans that load the NICs alike. Plans whose
    /// busiest NIC is busier than that of `bound`, a plan without strays, cannot win and are dropped.
    pub fn best(&self, bound: &Score) -> Score {
        let mut plans = BTreeMap::from([(vec![0u32; self.nics.len()], (0, 0))]);
        for rank in 0..self.ranks.len() {
            let hands: Vec<Vec<usize>> = subsets(self.nics.len(), self.rails)
                .into_iter()
                .filter(|hand| self.is_near(rank, hand))
                .collect();
            let mut longer = BTreeMap::new();
            for ((loads, cost), hand) in
                plans.iter().flat_map(|plan| hands.iter().map(move |hand| (plan, hand)))
            {
                let mut loads = loads.clone();
                hand.iter().for_each(|&nic| loads[nic] += 1);
                if hand.iter().all(|&nic| self.pressure(nic, loads[nic]) <= bound.pressure[0]) {
                    let added = self.hand_cost(rank, hand);
                    let cost = (cost.0 + added.0, cost.1 + added.1);
                    longer
                        .entry(loads)
                        .and_modify(|known: &mut (u32, u32)| *known = cost.min(*known))
                        .or_insert(cost);
                }
            }
            plans = longer;
        }
        plans.iter().map(|(loads, &cost)| self.score_loads(loads, cost)).min().unwrap()
    }

    fn is_near(&self, rank: usize, hand: &[usize]) -> bool {
        let tier = |nic: usize| self.ranks[rank][nic].0;
        let farthest = hand.iter().map(|&nic| tier(nic)).max().unwrap();
        hand.len() == self.rails
            && (0..self.nics.len()).all(|nic| hand.contains(&nic) || tier(nic) >= farthest)
    }

    fn hand_cost(&self, rank: usize, hand: &[usize]) -> (u32, u32) {
        let pairs = hand
            .iter()
            .flat_map(|&a| hand.iter().filter(move |&&b| a < b && self.nics[a].card == self.nics[b].card));
        (pairs.count() as u32, hand.iter().map(|&nic| self.ranks[rank][nic].1).sum())
    }

    fn pressure(&self, nic: usize, load: u32) -> u64 {
        // Every rate that the tests use divides this.
        u64::from(load) * 8_400_000_000 / self.nics[nic].mbps
    }

    fn score_loads(&self, loads: &[u32], (rails_on_one_card, distance): (u32, u32)) -> Score {
        let mut pressure: Vec<u64> =
            loads.iter().enumerate().map(|(nic, &load)| self.pressure(nic, load)).collect();
        pressure.sort_by(|a, b| b.cmp(a));
        let mut cards = vec![0; self.nics.len()];
        self.nics.iter().zip(loads).for_each(|(nic, load)| cards[nic.card] += load);
        Score {
            strays: 0,
            pressure,
            card_crowding: cards.iter().map(|load| load * load).sum(),
            rails_on_one_card,
            distance,
        }
    }
}

fn subsets(of: usize, size: usize) -> Vec<Vec<usize>> {
    if size == 0 {
        return vec![Vec::new()];
    }
    (0..of)
        .flat_map(|last| subsets(last, size - 1).into_iter().map(move |rest| [rest, vec![last]].concat()))
        .collect()
}

/// Tiers: 0 the GPU's switch, 1 its host bridge, 2 its NUMA node, 3 the socket, 4 the node.
fn nearness(machine: &Machine, placement: &Placement, nic: &Place) -> (u32, u32) {
    let topology = &machine.topology;
    let node =
        |place: &Place| topology.numa_nodes.iter().position(|node| Some(node.id) == place.numa_node).unwrap();
    let gpu = placement.gpu.map(|gpu| match gpu {
        GpuId::Index(index) => &machine.gpus[index as usize].place,
        _ => &machine.gpus.iter().find(|known| known.place.pci.map(GpuId::Pci) == Some(gpu)).unwrap().place,
    });
    let cpus: &CpuSet = match (gpu, &placement.binding) {
        (Some(gpu), _) => &topology.numa_nodes[node(gpu)].cpus,
        (None, Some(Binding::Cpus(cpus))) => cpus,
        _ => return (3, 10),
    };
    let nic_cpus = &topology.numa_nodes[node(nic)].cpus;
    let on_socket = topology
        .sockets
        .iter()
        .any(|socket| socket.cpus.intersects(cpus) && socket.cpus.intersects(nic_cpus));
    let on_node = cpus.intersects(nic_cpus);
    let unlisted = if on_node {
        10
    } else if on_socket {
        12
    } else {
        20
    };
    let touched = topology.numa_nodes.iter().filter(|own| own.cpus.intersects(cpus));
    let distance = touched
        .map(|own| own.distances.get(node(nic)).map_or(unlisted, |&distance| distance.into()))
        .min()
        .unwrap();
    match gpu {
        Some(gpu) if !gpu.switches.is_empty() && gpu.switches.first() == nic.switches.first() => {
            let apart = |a: &Place, b: &Place| {
                a.switches.iter().filter(|switch| !b.switches.contains(switch)).count()
            };
            (0, (apart(gpu, nic) + apart(nic, gpu)) as u32)
        }
        Some(gpu) if gpu.host_bridge.is_some() && gpu.host_bridge == nic.host_bridge && on_node => (1, 9),
        Some(_) if on_node => (2, distance),
        _ => (if on_socket || on_node { 3 } else { 4 }, distance),
    }
}

/// The problem that `plan` answers, and its answer.
pub fn of_plan(
    machine: &Machine,
    placements: &[Placement],
    plan: &nicsel::Plan,
    rails: usize,
) -> (Problem, Vec<Vec<usize>>) {
    let nics: Vec<_> = plan
        .loads
        .iter()
        .map(|load| (machine.device(&load.device).unwrap().place.clone(), load.bandwidth_mbps))
        .collect();
    (Problem::new(machine, &nics, placements, rails), hands(plan, plan))
}

/// The hands of `plan`, as positions among the NICs of `reference`.
pub fn hands(plan: &nicsel::Plan, reference: &nicsel::Plan) -> Vec<Vec<usize>> {
    let position = |nic: &nicsel::Nic| {
        reference.loads.iter().position(|load| (&load.device, load.port) == (&nic.device, nic.port)).unwrap()
    };
    plan.ranks.iter().map(|rank| rank.nics.iter().map(position).collect()).collect()
}

/// The problem of each plane that `plan` answers, with its answer; or `None` if a rank's rails do not go
/// round the planes. Here a plane is the ports of one subnet.
pub fn of_planes(
    machine: &Machine,
    placements: &[Placement],
    plan: &nicsel::Plan,
    rails: usize,
) -> Option<Vec<(Problem, Vec<Vec<usize>>)>> {
    let plane_of = |device: &str| machine.device(device).unwrap().ports[0].subnet;
    let mut sizes = BTreeMap::new();
    plan.loads.iter().for_each(|load| *sizes.entry(plane_of(&load.device)).or_insert(0) += 1);
    // The first rank's order of planes has to be that of every rank.
    let mut planes: Vec<_> = sizes.iter().collect();
    let first = &plan.ranks.first()?.nics;
    planes.sort_by_key(|(plane, _)| {
        first.iter().position(|nic| plane_of(&nic.device) == **plane).unwrap_or(rails)
    });
    let rounds = (0..rails).flat_map(|round| planes.iter().filter(move |&&(_, &size)| round < size));
    let order: Vec<_> = rounds.map(|&(&plane, _)| plane).take(rails).collect();
    if !plan
        .ranks
        .iter()
        .all(|rank| rank.nics.iter().map(|nic| plane_of(&nic.device)).eq(order.iter().copied()))
    {
        return None;
    }
    let within = |&plane: &_| {
        let mut part = plan.clone();
        part.loads.retain(|load| plane_of(&load.device) == plane);
        part.ranks.iter_mut().for_each(|rank| rank.nics.retain(|nic| plane_of(&nic.device) == plane));
        of_plan(machine, placements, &part, part.ranks[0].nics.len())
    };
    Some(sizes.keys().filter(|plane| order.contains(plane)).map(within).collect())
}
