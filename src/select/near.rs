//! Stage 4: how near each NIC is to a rank.

use super::Locality;
use crate::Spread;
use crate::job::Seat;
use crate::model::{CpuSet, Machine, Place};

/// Where a rank is, as exactly as matters here. Ranks at one spot see every NIC alike.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Spot {
    pub gpu: Option<usize>,
    /// Positions of NUMA nodes; empty if the rank is unbound or its GPU's place unknown.
    pub nodes: Vec<usize>,
}

/// How a NIC stands to a spot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    pub locality: Locality,
    /// A rank uses the lowest tier that has a NIC left.
    tier: Locality,
    /// Orders NICs for one spot. Between NUMA nodes it is the firmware's distance.
    pub distance: u32,
}

/// Looks at NICs from one spot.
pub(crate) struct Viewpoint<'a> {
    machine: &'a Machine,
    spot: &'a Spot,
    /// The spot's NUMA nodes. On a machine that has only one, even an unbound rank is there.
    nodes: Vec<usize>,
    /// The CPUs of the sockets around them.
    home: CpuSet,
}

/// Distances inside a PCIe tree stay below 10, which is the distance inside a NUMA node.
const FARTHEST_IN_SWITCH: u32 = 8;
const SAME_HOST_BRIDGE: u32 = 9;
/// Just worse than a NIC known to be on the rank's NUMA node.
const UNPLACED: u32 = 11;

impl Spot {
    pub(crate) fn of(machine: &Machine, seat: &Seat) -> Self {
        match (seat.gpu, &seat.cpus) {
            (Some(gpu), _) => {
                Self { gpu: Some(gpu), nodes: machine.topology.nodes_near(&machine.gpus[gpu].place) }
            }
            (None, Some(cpus)) => Self::of_cpus(machine, cpus),
            (None, None) => Self::default(),
        }
    }

    pub(crate) fn of_cpus(machine: &Machine, cpus: &CpuSet) -> Self {
        let nodes = machine.topology.nodes_touching(cpus);
        let with_cpus = machine.topology.numa_nodes.iter().filter(|node| !node.cpus.is_empty()).count();
        Self { gpu: None, nodes: if nodes.len() == with_cpus { Vec::new() } else { nodes } }
    }
}

impl<'a> Viewpoint<'a> {
    pub(crate) fn new(machine: &'a Machine, spot: &'a Spot) -> Self {
        let topology = &machine.topology;
        let nodes =
            if spot.nodes.is_empty() { topology.nodes_near(&Place::default()) } else { spot.nodes.clone() };
        Self { machine, spot, home: topology.sockets_around(&nodes), nodes }
    }

    pub(crate) fn reach(&self, nic: &Place) -> Reach {
        let topology = &self.machine.topology;
        let nic_nodes = topology.nodes_near(nic);
        let pairs = self.nodes.iter().flat_map(|&ours| nic_nodes.iter().map(move |&theirs| (ours, theirs)));
        let by_numa =
            match pairs.map(|(ours, theirs)| (ours != theirs, topology.distance(ours, theirs))).min() {
                None => Reach { locality: Locality::Unknown, tier: Locality::Socket, distance: UNPLACED },
                Some((false, distance)) => Reach::at(Locality::NumaNode, distance),
                Some((true, distance)) if topology.cpus_of(&nic_nodes).intersects(&self.home) => {
                    Reach::at(Locality::Socket, distance)
                }
                Some((true, distance)) => Reach::at(Locality::Remote, distance),
            };
        let Some(gpu) = self.spot.gpu.map(|gpu| &self.machine.gpus[gpu].place) else {
            // Without a GPU, the whole socket is as good as the NUMA node.
            return Reach { tier: by_numa.tier.max(Locality::Socket), ..by_numa };
        };

        let shared = gpu.shared_switches(nic);
        let same_bridge = gpu.host_bridge.is_some() && gpu.host_bridge == nic.host_bridge;
        match by_numa.locality {
            _ if shared > 0 => {
                let unshared = gpu.switches.len() + nic.switches.len() - 2 * shared;
                Reach::at(Locality::Switch, FARTHEST_IN_SWITCH.min(unshared as u32))
            }
            Locality::NumaNode if same_bridge => Reach::at(Locality::HostBridge, SAME_HOST_BRIDGE),
            // A VM may hang everything from one bridge, so alone it proves no nearness.
            Locality::Unknown if same_bridge => {
                Reach { tier: Locality::HostBridge, distance: SAME_HOST_BRIDGE, ..by_numa }
            }
            _ => by_numa,
        }
    }
}

impl Reach {
    fn at(locality: Locality, distance: u32) -> Self {
        Self { locality, tier: locality, distance }
    }

    /// NICs of a lower rank are used up before any of a higher one is touched.
    pub(crate) fn rank(self, spread: Spread) -> (Locality, u32) {
        match spread {
            Spread::Nearest => (self.tier, self.distance),
            Spread::Socket => (self.tier, 0),
            Spread::Node => (Locality::Remote, 0),
        }
    }
}
