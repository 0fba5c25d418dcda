//! Where each GPU has a port under its own PCIe switch, the others are for storage or the front end.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::text::count;
use crate::model::{CpuSet, Gpu, Kind, Machine};
use crate::select::pool::{Inputs, Pool, PortRef};
use crate::select::verdict::Reason;

pub(super) fn stand_by(inputs: Inputs<'_>, pool: &mut Pool<'_>) {
    let node = inputs.node;
    for (kind, ports) in links_by_kind(node) {
        let Some(rails) = rail_count(node, &ports) else { continue };
        let of_kind = || pool.candidates.iter().filter(|nic| nic.at.port.kind == kind);
        if !of_kind().any(|nic| node.is_beside_gpu(nic.at.device)) {
            continue;
        }
        let cause = Reason::NotBesideGpu.because(format!(
            "it is under no GPU's PCIe switch, unlike the node's {}, so it is taken for storage or the front \
             end; include it alone to use it",
            count(rails, &format!("{kind} rail"))
        ));
        pool.refuse(|nic| {
            (nic.at.port.kind == kind && !node.is_beside_gpu(nic.at.device)).then(|| cause.clone())
        });
    }
}

/// Whether [`stand_by`] could refuse a port, whatever GPUs the node turns out to have.
pub(super) fn may_apply(node: &Machine) -> bool {
    links_by_kind(node).values().any(|ports| {
        let switches: Vec<_> = ports.iter().map(|at| at.device.place.outer_switch()).collect();
        let are_apart = switches.iter().any(|switch| *switch != switches[0]);
        ports.len() > 2 && are_apart && 2 * switches.iter().flatten().count() > ports.len()
    })
}

/// Whether it is a rail by this rule.
pub(super) fn is_rail(node: &Machine, at: PortRef<'_>) -> bool {
    node.is_beside_gpu(at.device)
        && links_by_kind(node).get(&at.port.kind).is_some_and(|ports| rail_count(node, ports).is_some())
}

/// One port for each physical link, dead or alive, so that neither a fault nor a list changes a role.
fn links_by_kind(node: &Machine) -> BTreeMap<Kind, Vec<PortRef<'_>>> {
    let (physical, others): (Vec<PortRef<'_>>, Vec<_>) =
        PortRef::all(node).partition(|at| at.device.parent_function().is_none());
    let (mut by_kind, mut seen) = (BTreeMap::<Kind, Vec<_>>::new(), BTreeSet::new());
    let mut unreadable = Vec::new();
    for at in physical.into_iter().chain(others) {
        let device = at.device;
        if device.software || device.is_nvswitch_bridge() || node.nic_managed_by(device).is_some() {
            continue;
        }
        // The hundreds of ports of a switchdev function are no links.
        if at.port.gid_slots == Some(0) && at.port.number > 1 {
            continue;
        }
        let is_new = seen.insert(at.link());
        if at.port.kind == Kind::Unknown && at.port.fault.is_some() {
            unreadable.push(at);
        } else if is_new || device.parent_function().is_none() {
            by_kind.entry(at.port.kind).or_default().push(at);
        }
    }
    for ports in by_kind.values_mut() {
        ports.extend(&unreadable);
    }
    by_kind
}

/// How many of `ports` are beside a GPU, if that makes them the rails: every GPU has one, they are most
/// of the ports, they lie on every socket that has any, and the others do not dwarf them.
fn rail_count(node: &Machine, ports: &[PortRef<'_>]) -> Option<usize> {
    let (rails, others): (Vec<PortRef<'_>>, Vec<_>) =
        ports.iter().partition(|&&at| node.is_beside_gpu(at.device));
    let served: Vec<_> = rails.iter().map(|&at| node.switch_for_gpus(at.device)).collect();
    let every_gpu_has_one = compute_gpus(node).all(|gpu| served.contains(&gpu.place.outer_switch()));
    let sockets = |ports: &[PortRef<'_>]| {
        let nodes: Vec<_> = ports.iter().flat_map(|at| node.topology.numa_near(&at.device.place)).collect();
        node.topology.socket_cpus(&nodes)
    };
    let on_every_socket = CpuSet::is_subset(&sockets(&others), &sockets(&rails));
    let are_rails = every_gpu_has_one && rails.len() > others.len() && on_every_socket;
    (are_rails && !dwarf(&others, &rails)).then_some(rails.len())
}

/// Those of the commonest maker. Another's is for a display.
fn compute_gpus(node: &Machine) -> impl Iterator<Item = &Gpu> {
    let of_its_maker = |gpu: &Gpu| node.gpus_made_by(gpu.vendor);
    let most = node.gpus.iter().map(of_its_maker).max();
    node.gpus.iter().filter(move |gpu| Some(of_its_maker(gpu)) == most)
}

/// Whether `others` have over twice the bandwidth of `rails`. A dead rail counts as the fastest.
fn dwarf(others: &[PortRef<'_>], rails: &[PortRef<'_>]) -> bool {
    let mbps = |at: &PortRef<'_>| at.port.bandwidth_mbps().map(u64::from);
    let Some(fastest) = rails.iter().filter_map(mbps).max() else { return false };
    others.iter().filter_map(mbps).sum::<u64>() > 2 * fastest * rails.len() as u64
}
