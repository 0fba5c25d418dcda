//! Distances in hwloc's tree, of which only the order matters.

use crate::model::{CpuSet, Machine, Place};
use crate::policy::common::{cpus_beside, pci_depth, share_host_bridge};
use crate::policy::libfabric::listed_pci;
use crate::select::{Candidate, Candidates, PerNic};

const UNKNOWN: u64 = u64::MAX;
const ACROSS_THE_MACHINE: u64 = UNKNOWN - 1;

/// The objects below the machine that can part two devices: packages, NUMA nodes, and whatever a
/// device hangs from. Each is known by its CPUs.
pub(super) struct Tree<'a> {
    machine: &'a Machine,
    objects: Vec<&'a CpuSet>,
}

impl<'a> Tree<'a> {
    pub(super) fn of(machine: &'a Machine) -> Self {
        let (topology, all) = (&machine.topology, machine.topology.cpus());
        let nics = machine.devices.iter().map(|device| &device.place);
        let places = nics.chain(machine.gpus.iter().map(|gpu| &gpu.place));
        let nodes = topology.numa_nodes.iter().map(|node| &node.cpus);
        let parts = nodes.chain(places.filter_map(|place| place.cpus.as_ref())).filter(|&cpus| *cpus != all);
        let mut objects: Vec<&CpuSet> =
            topology.sockets.iter().map(|socket| &socket.cpus).chain(parts).collect();
        objects.sort();
        objects.dedup();
        Self { machine, objects }
    }

    /// PMIx's rule: the smaller the object that holds both the binding and a NIC, the nearer the NIC.
    /// There are no distances if only the machine holds the binding.
    pub(super) fn distances_from_cpus(&self, binding: &CpuSet, pool: &Candidates<'_>) -> Option<PerNic<u64>> {
        let above: Vec<&CpuSet> =
            self.objects.iter().copied().filter(|object| binding.is_subset(object)).collect();
        let distance = |nic: &Candidate<'_>| {
            let cpus = listed_pci(nic).and_then(|_| cpus_beside(self.machine, &nic.at.device.place))?;
            let sizes =
                above.iter().filter(|object| cpus.is_subset(object)).map(|object| object.len() as u64);
            Some(sizes.min().unwrap_or(ACROSS_THE_MACHINE))
        };
        (!above.is_empty()).then(|| pool.iter().map(|nic| distance(nic).unwrap_or(UNKNOWN)).collect())
    }

    /// The accelerator rule. It has no answer if no NIC has a PCI address, or the tree lacks one of them.
    pub(super) fn edges_from_gpu(&self, gpu: &Place, pool: &Candidates<'_>) -> Option<PerNic<u64>> {
        let edges = |nic: &Candidate<'_>| {
            listed_pci(nic).map_or(Some(UNKNOWN), |_| self.edges(gpu, &nic.at.device.place))
        };
        let edges: PerNic<u64> = pool.iter().map(edges).collect::<Option<_>>()?;
        edges.iter().any(|&edges| edges != UNKNOWN).then_some(edges)
    }

    fn edges(&self, gpu: &Place, nic: &Place) -> Option<u64> {
        let to_host_bridges = pci_depth(gpu) + pci_depth(nic);
        let shared = gpu.shared_switches(nic) as u64;
        if shared > 0 || share_host_bridge(gpu, nic) {
            return Some(to_host_bridges.saturating_sub(4 * shared));
        }
        let (ours, theirs) = (cpus_beside(self.machine, gpu)?, cpus_beside(self.machine, nic)?);
        let crossed = self.objects.iter().filter(|object| ours.is_subset(object) != theirs.is_subset(object));
        Some(to_host_bridges + 2 + crossed.count() as u64)
    }
}
