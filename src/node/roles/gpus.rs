//! On a DGX or an HGX server the rails are under the GPUs' PCIe switches, and other links are for storage or the
//! front end.

use std::collections::BTreeSet;

use super::group::strongest;
use super::{Evidence, Named, Role, name};
use crate::model::{Gpu, Machine};
use crate::node::link::Link;

pub(super) fn not_beside<'a>(evidence: &Evidence<'a>) -> Vec<Named<'a>> {
    let Evidence { machine, links, .. } = *evidence;
    let gpus: Vec<&Gpu> = machine.compute_gpus().collect();
    let beside: Vec<&Link<'_>> = links.iter().copied().filter(|link| link.is_beside_gpu).collect();
    // A node with an odd number of GPUs has lost one, and that GPU's NIC is still like the other rails.
    let is_orphan = |link: &Link<'_>| gpus.len() % 2 == 1 && beside.iter().any(|rail| link.is_like(rail));
    let (rails, others): (Vec<&Link<'_>>, Vec<_>) =
        links.iter().partition(|link| link.is_beside_gpu || is_orphan(link));
    if beside.is_empty() || others.is_empty() {
        return Vec::new();
    }

    let unserved = without_link(machine, &beside);
    let served = gpus.len() - unserved.len();
    let (rail, rival) = (strongest(&rails), strongest(&others));
    let is_most = 2 * served > gpus.len();
    // Where the GPUs are under two switches, one lost NIC leaves half of them without.
    let is_half = 2 * served == gpus.len()
        && unserved.iter().all(|gpu| gpu.place.outer_switch().is_some())
        && rail.shape.mbps >= rival.shape.mbps
        && rails.iter().all(|link| link.default_route.is_none());
    if !is_most && !is_half {
        return Vec::new();
    }

    // One link beside the GPUs is no pattern, and neither are 25 Gb/s ports there with the fast NICs elsewhere.
    let as_built = |amount: u64| amount * gpus.len() as u64 / served as u64;
    let rail_count = as_built(rails.len() as u64);
    let worth =
        |links: &[&Link<'_>]| links.iter().map(|link| link.shape.kind.worth(link.mbps().into())).sum::<u64>();
    if rail_count < 2 || worth(&rival.links) > 2 * as_built(worth(&rails)) {
        return Vec::new();
    }

    // On a server of PCIe GPUs, the slots beside them may hold the front end and storage, and the faster NIC be elsewhere.
    let has_front_end = rails.len() == 2
        && evidence.are_apart(rails[0], rails[1])
        && rails.iter().any(|link| link.default_route.is_some());
    if has_front_end && rival.shape.mbps > rail.shape.mbps {
        return name(rails, Role::Rail, true);
    }

    // A link that may be in the rails' own network does no harm, and is a rail where the node needs it: on a socket
    // without GPUs, or where such links are as many as the rails.
    let (mut spare, same_network): (Vec<&Link<'_>>, Vec<_>) =
        others.iter().partition(|link| rails.iter().all(|rail| evidence.are_apart(link, rail)));
    if is_most && rail_count > same_network.len() as u64 && are_on_gpus_sockets(machine, &gpus, &same_network)
    {
        spare.extend(same_network);
    }
    let named = |link: &'a Link<'a>| {
        let is_doubtful = is_half && link.shape.mbps == rail.shape.mbps;
        Named { link, role: Role::NotBesideGpu, is_doubtful }
    };
    spare.into_iter().map(named).collect()
}

/// The GPUs that have none of `links` under their outermost switch.
pub(super) fn without_link<'a>(machine: &'a Machine, links: &[&Link<'_>]) -> Vec<&'a Gpu> {
    let switches: BTreeSet<_> =
        links.iter().filter_map(|link| machine.switch_for_gpus(link.at.device)).collect();
    let has_link = |gpu: &Gpu| gpu.place.outer_switch().is_some_and(|switch| switches.contains(&switch));
    machine.compute_gpus().filter(|gpu| !has_link(gpu)).collect()
}

fn are_on_gpus_sockets(machine: &Machine, gpus: &[&Gpu], links: &[&Link<'_>]) -> bool {
    let topology = &machine.topology;
    let of_gpus: BTreeSet<_> = gpus.iter().flat_map(|gpu| topology.numa_near(&gpu.place)).collect();
    let of_links: BTreeSet<_> =
        links.iter().flat_map(|link| topology.numa_near(&link.at.device.place)).collect();
    let sockets = |nodes: BTreeSet<_>| topology.socket_cpus(&Vec::from_iter(nodes));
    sockets(of_links).is_subset(&sockets(of_gpus))
}
