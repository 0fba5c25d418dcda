//! MPICH's rule for Slingshot nodes with 8 or 16 NUMA nodes, which goes by a rank's first CPU.

use std::collections::BTreeSet;

use super::domain_name;
use crate::model::{CpuSet, Kind, Machine, Place};
use crate::policy::common;
use crate::select::Candidates;

/// The CPUs that each NIC is close to, or `None` on a machine that the rule is not for.
pub(super) fn served_cpus(machine: &Machine, pool: &Candidates<'_>) -> Option<Vec<CpuSet>> {
    let topology = &machine.topology;
    let first = pool.first()?;
    let is_slingshot = first.at.port.kind == Kind::Slingshot || domain_name(first).contains("cxi");
    if !is_slingshot || pool.len() < 2 || ![8, 16].contains(&topology.numa_nodes.len()) {
        return None;
    }

    // MPICH finds a rank's socket through hwloc's group around its NUMA node, and a whole socket has none.
    let nodes = topology.numa_with_cpus().map(|node| &topology.numa(node).cpus);
    let groups: Vec<&CpuSet> = nodes.filter(|&cpus| *cpus != topology.sockets_touching(cpus)).collect();
    let grouped = CpuSet::union_of(groups.iter().copied());

    let mut homes = Vec::new();
    for nic in pool {
        let home = common::cpus_beside(machine, &nic.at.device.place);
        if !homes.contains(&home) {
            homes.push(home);
        }
    }
    let served = |place: &Place| {
        let home = common::cpus_beside(machine, place)?;
        let socket = topology.sockets_touching(&home).intersection(&grouped);
        if homes.len() != 4 {
            return Some(socket);
        }
        // Of the pair on a node, the first serves the node before and the second its own.
        let own = groups.iter().position(|&group| *group == home)?;
        let group = match nics_before(machine, place, &home) {
            0 => own.checked_sub(1)?,
            1 => own,
            _ => return None,
        };
        Some(groups[group].intersection(&socket))
    };
    Some(pool.iter().map(|nic| served(&nic.at.device.place).unwrap_or_default()).collect())
}

/// How many NICs beside the CPUs `home`, usable or not, come before `place` in PCI order.
fn nics_before(machine: &Machine, place: &Place, home: &CpuSet) -> usize {
    let mut before = BTreeSet::new();
    for other in machine.devices.iter().map(|device| &device.place) {
        if other.pci.is_some()
            && other.pci < place.pci
            && common::cpus_beside(machine, other).as_ref() == Some(home)
        {
            before.insert(other.pci);
        }
    }
    before.len()
}
