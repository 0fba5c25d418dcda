//! When a steered rank has to keep to one plane, and which of its ports that leaves.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::model::PortId;
use crate::steer::{JudgedList, Request};

/// The plane of each of the node's rails.
pub(super) struct RailPlanes(HashMap<PortId, Option<u32>>);

impl RailPlanes {
    pub(super) fn of(list: &JudgedList<'_>) -> Self {
        Self(list.rails.nics.iter().map(|nic| (nic.id(), nic.plane)).collect())
    }

    pub(super) fn count(&self) -> usize {
        self.0.values().collect::<BTreeSet<_>>().len()
    }

    /// Those of `ports` that are among the rails.
    pub(super) fn listed(&self, ports: &[PortId]) -> Vec<PortId> {
        ports.iter().filter(|port| self.0.contains_key(port)).cloned().collect()
    }

    /// Whether `ports` has a NIC in each plane that a rank with so many `rails` must be in.
    pub(super) fn are_covered_by(&self, ports: &[PortId], rails: Option<u32>) -> bool {
        let planes: BTreeSet<&Option<u32>> = self.0.values().collect();
        let has = |plane: &Option<u32>| ports.iter().any(|port| self.0.get(port) == Some(plane));
        !ports.is_empty() && planes.into_iter().take(rails.unwrap_or(1) as usize).all(has)
    }

    /// A policy that ignores planes may have given the rank nothing in the first, and then it keeps what it has.
    pub(super) fn keep_first(&self, ports: &mut Vec<PortId>) {
        let first = self.0.values().min();
        let is_in_first = |port: &PortId| self.0.get(port) == first;
        if self.count() > 1 && ports.iter().any(is_in_first) {
            ports.retain(is_in_first);
        }
    }
}

/// UCX joins the nearest NICs of two bound ranks unless their subnets differ, and so cannot keep within Ethernet planes
/// that share a subnet.
pub(super) fn would_cross_planes(request: Request<'_>, list: &JudgedList<'_>) -> bool {
    let mut planes = BTreeMap::new();
    let mut on_ethernet = list.rails.nics.iter().filter(|nic| nic.kind.is_ethernet() && nic.subnet.is_some());
    request.rank.placement.cpus.is_some()
        && on_ethernet.any(|nic| *planes.entry(nic.subnet).or_insert(nic.plane) != nic.plane)
}

/// Whether some plane has a NIC under every GPU's switch. On a rail-only network none has, so stock NVSHMEM, which takes
/// a nearest NIC, does not keep to one plane either.
pub(super) fn has_plane_for_all_gpus(request: Request<'_>, list: &JudgedList<'_>) -> bool {
    let machine = request.scope.inputs.machine;
    let mut switches = BTreeMap::<Option<u32>, BTreeSet<_>>::new();
    for nic in &list.rails.nics {
        let switch = machine.device(&nic.device).and_then(|device| machine.switch_for_gpus(device));
        switches.entry(nic.plane).or_default().extend(switch);
    }
    let of_gpus: BTreeSet<_> = machine.compute_gpus().filter_map(|gpu| gpu.place.outer_switch()).collect();
    switches.values().any(|of_plane| of_plane.is_superset(&of_gpus))
}
