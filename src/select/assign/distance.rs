//! How near each NIC is to a rank.

use std::collections::BTreeSet;

use crate::job::CheckedPlacement;
use crate::model::{CpuSet, Device, GpuIndex, Machine, NumaIndex, Place};
use crate::select::criteria::Spread;
use crate::select::selection::Locality;

/// Distances inside a PCIe tree stay below 10, which is the distance inside a NUMA node.
const FARTHEST_IN_SWITCH: u32 = 8;
const SAME_HOST_BRIDGE: u32 = 9;
/// Just worse than a NIC known to be on the rank's NUMA node.
const UNPLACED: u32 = 11;

/// Where a rank is, as exactly as matters here. Ranks at one location see every NIC alike.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RankLocation {
    /// Its GPU, or the several of which it uses some.
    pub gpus: Vec<GpuIndex>,
    /// Empty if the rank is unbound or its GPU's place unknown.
    pub nodes: Vec<NumaIndex>,
}

/// How near a NIC is to a location.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Proximity {
    pub locality: Locality,
    /// A rank uses the lowest tier that has a NIC left.
    tier: Locality,
    /// Orders NICs for one location. Between NUMA nodes it is the firmware's distance.
    pub distance: u32,
}

/// Measures the way to NICs from one location.
pub(crate) struct DistancesFrom<'a> {
    machine: &'a Machine,
    gpus: Vec<&'a Place>,
    /// The location's NUMA nodes. On a machine that has only one, even an unbound rank is there.
    nodes: Vec<NumaIndex>,
    /// The CPUs of the sockets around them.
    socket_cpus: CpuSet,
}

impl RankLocation {
    pub(crate) fn of(machine: &Machine, placement: &CheckedPlacement) -> Self {
        match (placement.gpu, &placement.cpus) {
            (Some(gpu), _) => Self::of_gpu(machine, gpu),
            _ if !placement.visible_gpus.is_empty() => Self::of_gpus(machine, &placement.visible_gpus),
            (None, Some(cpus)) => Self::of_cpus(machine, cpus),
            (None, None) => Self::default(),
        }
    }

    pub(crate) fn of_gpu(machine: &Machine, gpu: GpuIndex) -> Self {
        Self::of_gpus(machine, &[gpu])
    }

    fn of_gpus(machine: &Machine, gpus: &[GpuIndex]) -> Self {
        let mut nodes = BTreeSet::<NumaIndex>::new();
        for &gpu in gpus {
            nodes.extend(machine.topology.numa_near(&machine.gpu(gpu).place));
        }
        Self { gpus: gpus.to_vec(), nodes: nodes.into_iter().collect() }
    }

    pub(crate) fn of_cpus(machine: &Machine, cpus: &CpuSet) -> Self {
        let nodes = machine.topology.numa_touching(cpus);
        if nodes.len() == machine.topology.numa_with_cpus().count() {
            return Self::default();
        }
        Self { gpus: Vec::new(), nodes }
    }
}

impl<'a> DistancesFrom<'a> {
    pub(crate) fn new(machine: &'a Machine, location: &RankLocation) -> Self {
        let topology = &machine.topology;
        let mut nodes = location.nodes.clone();
        if nodes.is_empty() {
            nodes = topology.numa_near(&Place::default());
        }
        let gpus = location.gpus.iter().map(|&gpu| &machine.gpu(gpu).place).collect();
        Self { machine, gpus, socket_cpus: topology.socket_cpus(&nodes), nodes }
    }

    pub(crate) fn gpu(machine: &'a Machine, gpu: GpuIndex) -> Self {
        Self::new(machine, &RankLocation::of_gpu(machine, gpu))
    }

    pub(crate) fn rank(machine: &'a Machine, placement: &CheckedPlacement) -> Self {
        Self::new(machine, &RankLocation::of(machine, placement))
    }

    /// A GPU reaches a Data Direct NIC through its DMA function.
    pub(crate) fn to_device(&self, device: &Device) -> Proximity {
        if self.gpus.is_empty() {
            return self.to(&device.place);
        }
        match self.machine.place_for_gpus(device) {
            Some(place) => self.to(place),
            None => match self.by_numa(&device.place) {
                remote @ Proximity { locality: Locality::Remote, .. } => remote,
                by_numa => Proximity { locality: Locality::Unknown, ..by_numa },
            },
        }
    }

    pub(crate) fn to(&self, nic: &Place) -> Proximity {
        let by_numa = self.by_numa(nic);
        let from_gpus = self.gpus.iter().map(|gpu| Proximity::from_gpu(gpu, nic, by_numa));
        // Without a GPU, the whole socket is as good as the NUMA node.
        let from_cpus = Proximity { tier: by_numa.tier.max(Locality::Socket), ..by_numa };
        from_gpus.min_by_key(|proximity| proximity.preference(Spread::Nearest)).unwrap_or(from_cpus)
    }

    fn by_numa(&self, nic: &Place) -> Proximity {
        let topology = &self.machine.topology;
        let nic_nodes = topology.numa_near(nic);
        let pairs = self.nodes.iter().flat_map(|&ours| nic_nodes.iter().map(move |&theirs| (ours, theirs)));
        let nearest =
            pairs.map(|(ours, theirs)| (ours != theirs, topology.numa_distance(ours, theirs))).min();
        let Some((crosses_nodes, distance)) = nearest else {
            return Proximity { locality: Locality::Unknown, tier: Locality::Socket, distance: UNPLACED };
        };
        if !crosses_nodes {
            Proximity::at(Locality::NumaNode, distance)
        } else if nic_nodes.iter().any(|&node| topology.numa(node).cpus.intersects(&self.socket_cpus)) {
            Proximity::at(Locality::Socket, distance)
        } else {
            Proximity::at(Locality::Remote, distance)
        }
    }
}

impl Proximity {
    fn at(locality: Locality, distance: u32) -> Self {
        Self { locality, tier: locality, distance }
    }

    fn from_gpu(gpu: &Place, nic: &Place, by_numa: Self) -> Self {
        let shared = gpu.shared_switches(nic);
        if shared > 0 {
            let unshared = gpu.switches.len() + nic.switches.len() - 2 * shared;
            return Self::at(Locality::Switch, FARTHEST_IN_SWITCH.min(unshared as u32));
        }
        let same_bridge = gpu.host_bridge.is_some() && gpu.host_bridge == nic.host_bridge;
        match by_numa.locality {
            Locality::NumaNode if same_bridge => Self::at(Locality::HostBridge, SAME_HOST_BRIDGE),
            // A VM may hang everything from one bridge, so alone it proves no nearness.
            Locality::Unknown if same_bridge => {
                Self { tier: Locality::HostBridge, distance: SAME_HOST_BRIDGE, ..by_numa }
            }
            _ => by_numa,
        }
    }

    /// NICs for which this is less are used up before any other is touched.
    pub(crate) fn preference(self, spread: Spread) -> (Locality, u32) {
        match spread {
            Spread::Nearest => (self.tier, self.distance),
            Spread::Socket => (self.tier, 0),
            Spread::Node => (Locality::Remote, 0),
        }
    }
}
