//! Settings of the host that RDMA depends on.

use std::net::IpAddr;

use ipnet::IpNet;

use super::Inspection;
use crate::check::difference::{Difference, Differences};
use crate::check::finding::Effect;
use crate::model::{AddressClass, Interface, Machine, Route};
use crate::select::Candidate;

/// The kernel's own defaults are 64 KiB and 8 MiB, and jobs register far more than this.
const LEAST_LOCKED_MEMORY: u64 = 1 << 30;

/// A rail with an IPv4 address.
struct Addressed<'a> {
    rail: &'a Candidate<'a>,
    interface: &'a Interface,
    address: IpAddr,
    subnet: IpNet,
}

pub(super) fn judge(node: &Inspection<'_>, found: &mut Differences) {
    let has_rails = !node.pool.candidates.is_empty();
    if let Some(bytes) = node.machine.locked_memory.filter(|&bytes| bytes < LEAST_LOCKED_MEMORY && has_rails)
    {
        let limit =
            if bytes < 1 << 20 { format!("{} KiB", bytes >> 10) } else { format!("{} MiB", bytes >> 20) };
        let detail = format!(
            "the limit on locked memory is {limit}, too low for the buffers of a job that lacks CAP_IPC_LOCK; set \
             memlock to unlimited for whatever starts the ranks"
        );
        found.add(Difference::of_node(Effect::MayBreak, "locked_memory", detail));
    }

    let rails: Vec<Addressed<'_>> = node.rails().filter_map(|rail| addressed(node.machine, rail)).collect();
    for own in &rails {
        let name = own.rail.at.id().label();
        let mut add = |cause, detail| {
            let difference = Difference::of_port(Effect::MayBreak, cause, &name, detail);
            found.add(difference.called(format!("{name} ({})", own.interface.name)));
        };
        let mut neighbours = rails
            .iter()
            .filter(|other| other.subnet == own.subnet && other.interface.name != own.interface.name);
        if neighbours.clone().any(|other| other.address == own.address) {
            add("duplicate_address", format!("the node has the address {} twice", own.address));
        }
        if let Some(fault) = neighbours.next().and_then(|_| arp_fault(node.machine, own)) {
            let remedy = "set arp_ignore=1, arp_announce=2, arp_filter=0 and rp_filter=2, or route by source";
            add("arp_flux", format!("in {} {fault}; {remedy}", own.subnet));
        }
    }
}

fn addressed<'a>(machine: &'a Machine, rail: &'a Candidate<'a>) -> Option<Addressed<'a>> {
    let interface = machine.interface(rail.interface().filter(|_| rail.at.port.kind.is_ethernet())?)?;
    let is_ipv4 = |address: &IpAddr| AddressClass::of(*address) == AddressClass::Ipv4;
    let address = match rail.roce_gid() {
        Some(gid) => Some(gid.ip()).filter(is_ipv4)?,
        None => interface.addresses.iter().map(IpNet::addr).find(is_ipv4)?,
    };
    Some(Addressed { rail, interface, address, subnet: rail.subnet? })
}

/// What goes wrong where another rail of the node is in the same subnet.
fn arp_fault(machine: &Machine, own: &Addressed<'_>) -> Option<&'static str> {
    let to_subnet = |route: &&Route| {
        route.is_on_link()
            && route.interface == own.interface.name
            && route.destination.contains(&own.address)
    };
    let tables: Vec<u32> = machine.known_routes().iter().filter(to_subnet).map(|route| route.table).collect();
    let has_own_table = tables.iter().any(|&table| table != Route::MAIN_TABLE);
    let Interface { arp_ignore, arp_filter, rp_filter, .. } = *own.interface;
    let answers_for_others = arp_ignore.is_some_and(|mode| ![1, 2, 8].contains(&mode));

    if has_own_table && !tables.contains(&Route::MAIN_TABLE) {
        // An interface in a VRF has its subnet in no table but the VRF's, and answers only for that.
        None
    } else if !has_own_table && !tables.is_empty() && (arp_filter == Some(1) || rp_filter == Some(1)) {
        // Both filters go by the route back, which is the first interface's for all of them.
        Some("arp_filter=1 or rp_filter=1 lets only the first answer ARP, so the others get no traffic")
    } else if answers_for_others && arp_filter.unwrap_or(0) == 0 {
        Some("each answers ARP for the others, so one may get all the traffic")
    } else {
        None
    }
}
