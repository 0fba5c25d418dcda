//! Rules that several of the mirrored upstreams have in common.

use std::net::{IpAddr, Ipv4Addr};

use index_vec::{Idx, IndexVec};

use super::setting::Setting;
use crate::base::text::{join_some, quote};
use crate::job::Rank;
use crate::model::{CpuSet, Gid, Machine, Place};
use crate::select::ports::gid;
use crate::select::ports::gid::GidChoice;
use crate::select::ports::items;
use crate::select::ports::usable;
use crate::select::{
    Cause, Check, Choice, Inputs, PerNic, Pool, PoolIndex, PortRef, Reason, Warning, WarningCode,
};

/// Refuses a port whose kind `upstream` cannot drive.
pub(super) fn supported(at: PortRef<'_>, is_supported: bool, upstream: &str) -> Check {
    if is_supported {
        return Ok(());
    }
    Err(Reason::Unsupported
        .because(format!("{upstream} cannot use {} ports; NICSEL_POLICY=auto can", at.port.kind)))
}

/// Upstream's `index`, unless nicsel's `gid-index` or its lists say otherwise.
pub(super) fn gid_at(inputs: Inputs<'_>, at: PortRef<'_>, allowed: &[&Gid], index: u32) -> GidChoice {
    let is_left_out = at.port.gid(index).is_some() && allowed.iter().all(|gid| gid.index != index);
    if inputs.criteria.gid_index_for(at.port.kind).is_some() || is_left_out || !at.port.kind.has_gids() {
        return gid::choose(inputs, at, allowed);
    }
    Ok(Some(index))
}

/// Whether slot `index` is known to be unused.
pub(super) fn is_empty_slot(at: PortRef<'_>, index: u32) -> bool {
    at.port.gids.is_some() && at.port.gid(index).is_none()
}

/// A GID as UCX and NCCL read it: the multicast form of a mapped address is IPv4 too.
pub(super) fn address_of(gid: &Gid) -> IpAddr {
    match gid.address.segments() {
        [0xff0e, 0, 0, 0, 0, 0xffff, ..] => Ipv4Addr::from(u128::from(gid.address) as u32).into(),
        _ => gid.ip(),
    }
}

/// Warns of each port that `upstream` accepts although it cannot carry traffic.
pub(super) fn warn_of_unusable(inputs: Inputs<'_>, pool: &mut Pool<'_>, upstream: &str) {
    for nic in &pool.candidates {
        let empty_slot = nic.gid_index.filter(|&index| is_empty_slot(nic.at, index));
        let fault = usable::usable(inputs, nic.at).err().map(|cause| cause.detail);
        if let Some(fault) = fault.or(empty_slot.map(|index| format!("its GID index {index} is empty"))) {
            let detail =
                format!("{upstream} accepts {}, which NICSEL_POLICY=auto would not: {fault}", nic.at);
            pool.warnings.push(WarningCode::UnusableNic.saying(detail));
        }
    }
}

/// The warning for those `items` of a list that match nothing, if there are any.
pub(super) fn unmatched(machine: &Machine, list: &Setting, items: &[&str]) -> Option<Warning> {
    if items.is_empty() {
        return None;
    }
    let items = join_some(items.iter().map(|item| quote(item)), ", ", 16);
    let inventory = items::inventory(machine);
    Some(list.warning(WarningCode::UnmatchedItem, &format_args!("nothing matches {items}; {inventory}")))
}

/// Whether `item` is the name of the port or of its device, as openib and UCX write them.
pub(super) fn names_port(item: &str, at: PortRef<'_>) -> bool {
    let rest = item.strip_prefix(at.device.name.as_str());
    rest.is_some_and(|rest| rest.is_empty() || rest == format!(":{}", at.port.number))
}

/// Applies an upstream include or exclude `list`, given whether it has the port.
pub(super) fn check_list(list: &Setting, excludes: bool, has_port: bool) -> Check {
    let (reason, verb) = match (excludes, has_port) {
        (true, true) => (Reason::Excluded, "excludes it"),
        (false, false) => (Reason::NotIncluded, "leaves it out"),
        _ => return Ok(()),
    };
    Err(reason.because(format!("{}={} {verb}", list.name, quote(list.text()))))
}

/// The CPUs of the object that hwloc would hang a device from.
pub(super) fn cpus_beside(machine: &Machine, place: &Place) -> Option<CpuSet> {
    let by_node = || machine.topology.numa_cpus(&machine.topology.numa_near(place));
    Some(place.cpus.clone().unwrap_or_else(by_node)).filter(|cpus| !cpus.is_empty())
}

/// Steps from a device's host bridge down to it: its root port, two for each switch, and itself.
pub(super) fn pci_depth(place: &Place) -> u64 {
    let bridge_and_bus = place.host_bridge.as_ref().zip(place.pci.map(|pci| format!(":{:02x}", pci.bus)));
    let is_on_root_bus = bridge_and_bus.is_some_and(|(bridge, bus)| bridge.ends_with(&bus));
    u64::from(!is_on_root_bus) + 2 * place.switches.len() as u64 + 1
}

pub(super) fn share_host_bridge(ours: &Place, theirs: &Place) -> bool {
    ours.host_bridge.is_some() && ours.host_bridge == theirs.host_bridge
}

/// How many NICs the rank gets at most. Its share is what upstream gives it.
pub(super) fn rails(rank: &Rank, default: usize) -> usize {
    match rank.rails {
        Some(rails) if !rank.wants_share() => rails as usize,
        _ => default,
    }
}

/// The verdict on a port that upstream would use, but `rails` has no room for.
pub(super) fn beyond_rails(choice: Choice<'_>) -> Cause {
    Reason::Balanced.because(format!(
        "the rails setting leaves this rank {}, and this port comes later",
        choice.chosen.len()
    ))
}

/// The verdict on a port that would do as well.
pub(super) fn left_to_others() -> Cause {
    Reason::Balanced.because("it is left to other ranks; NICSEL_RAILS=all adds it")
}

/// Where the least of `costs` are.
pub(super) fn least<I: Idx>(costs: &IndexVec<I, u64>) -> Vec<I> {
    let best = costs.iter().min();
    costs.indices().filter(|&index| Some(&costs[index]) == best).collect()
}

/// The first `count` NICs by cost. The cheapest start at number `turn`; other ties keep their order.
pub(super) fn round_robin(costs: &PerNic<u64>, turn: usize, count: usize) -> Vec<PoolIndex> {
    let mut order: Vec<PoolIndex> = costs.indices().collect();
    order.sort_by_key(|&nic| costs[nic]);
    let cheapest = least(costs).len();
    order[..cheapest].rotate_left(turn % cheapest.max(1));
    order.truncate(count);
    order
}

/// The verdict on `other` after [`round_robin`]. `measure` ends the sentence "mlx5_0:1 is nearer".
pub(super) fn farther_or_not_its_turn(
    choice: Choice<'_>,
    costs: &PerNic<u64>,
    other: PoolIndex,
    measure: &str,
) -> Cause {
    match choice.chosen.last().filter(|&&last| costs[last] < costs[other]) {
        Some(&last) => Reason::Far.because(format!("{} is nearer {measure}", choice.pool[last].at)),
        None => left_to_others(),
    }
}
