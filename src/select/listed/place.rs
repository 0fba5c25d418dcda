//! Which NIC of the machine each libfabric entry is.

use std::collections::HashMap;
use std::net::IpAddr;

use ipnet::IpNet;

use super::{Entry, EntryNics};
use crate::model::{Device, Interface, Kind, Machine, Port, PortState, Slingshot};
use crate::select::criteria::Criteria;
use crate::select::filter::Pattern;
use crate::select::pool::PortRef;
use crate::select::selection::Nic;
use crate::select::verdict::Reason;

/// An entry that competes, with its position in the caller's list.
pub(crate) type Competitor<'a> = (usize, &'a Entry);

/// Adds each NIC that a competitor stands for to `listed`, once.
pub(crate) fn each_nic_once(machine: &Machine, competitors: &[Competitor<'_>], listed: &mut EntryNics) {
    let mut nics: Vec<(Device, Vec<Competitor<'_>>)> = Vec::new();
    let mut positions = HashMap::new();
    for &competitor in competitors {
        let device = device_of(machine, competitor.1);
        let identity = (device.name.clone(), device.place.pci, device.ports[0].number);
        let position = *positions.entry(identity).or_insert(nics.len());
        if position == nics.len() {
            nics.push((device, Vec::new()));
        }
        nics[position].1.push(competitor);
    }

    let mut left = nics.len();
    for (device, entries) in nics {
        let is_loopback =
            entries.iter().all(|(_, entry)| entry.address.is_some_and(|address| address.is_loopback()));
        // Loopback reaches no other node, so it serves only alone.
        if is_loopback && left > 1 {
            let cause = Reason::Software.because("it is the loopback interface, and there are others");
            listed.rejected.push(cause.of(&device.name, 0));
            left -= 1;
        } else {
            listed.devices.push((device, entries.iter().map(|&(position, _)| position).collect()));
        }
    }
}

/// The NIC that `entry` stands for, as a device with one port.
pub(crate) fn device_of(machine: &Machine, entry: &Entry) -> Device {
    let mut device = rdma_port(machine, entry).unwrap_or_else(|| plain_nic(machine, entry));
    // These providers have just made their own checks, and libfabric lists only what passed.
    if matches!(device.ports[0].kind, Kind::OmniPath | Kind::Slingshot) {
        (device.node, device.slingshot) = (None, Slingshot::default());
    }
    let port = &mut device.ports[0];
    if entry.link_down && port.is_up() {
        port.state = Some(PortState::Down);
    }
    // verbs names a RoCE fabric after the link-local prefix, which says nothing.
    if port.kind != Kind::Roce {
        port.subnet = entry.subnet().or(port.subnet);
    }
    device
}

/// Domains are named after their device, some with a suffix such as `-dgram`.
pub(crate) fn named_device<'a>(machine: &'a Machine, entry: &Entry) -> Option<&'a Device> {
    let stem = entry.domain.rsplit_once('-').map_or("", |(stem, _)| stem);
    [entry.domain.as_str(), stem, &entry.device, &entry.fabric]
        .into_iter()
        .find_map(|name| machine.device(name))
}

/// The one port of the machine that `entry` stands for, as a device of its own.
fn rdma_port(machine: &Machine, entry: &Entry) -> Option<Device> {
    let has_address = |at: &PortRef<'_>| {
        let own =
            at.gids().map(|gid| gid.ip()).chain(at.interface_addresses(machine).iter().map(IpNet::addr));
        own.into_iter().any(|own| Some(own) == entry.address)
    };
    let by_place = || {
        if entry.uses_sockets() {
            return None;
        }
        let mut ports = PortRef::all(machine);
        let is_there = |at: &PortRef<'_>| entry.pci.is_some() && at.device.place.pci == entry.pci;
        let has_interface = |at: &PortRef<'_>| at.port.interface.as_ref() == Some(&entry.domain);
        ports.find(|at| is_there(at) || has_interface(at) || has_address(at)).map(|at| at.device)
    };
    let device = named_device(machine, entry).or_else(by_place)?;
    let ports = PortRef::of_device(machine, machine.device_index(&device.name)?);
    let port = ports.min_by_key(|at| (!has_address(at), !at.port.is_up()))?.port.clone();
    Some(Device { ports: vec![port], ..device.clone() })
}

/// A NIC that is no RDMA port of the machine: an interface, or something that only the entry describes.
fn plain_nic(machine: &Machine, entry: &Entry) -> Device {
    let is_there = |interface: &&Interface| entry.pci.is_some() && interface.place.pci == entry.pci;
    let has_address =
        |interface: &&Interface| interface.addresses.iter().any(|own| Some(own.addr()) == entry.address);
    let interface = machine
        .interface(&entry.domain)
        .or_else(|| machine.interfaces.iter().find(|it| is_there(it) || has_address(it)));
    let place = interface
        .map(|interface| interface.place.clone())
        .or(entry.pci.map(|pci| machine.place_at(pci)))
        .unwrap_or_default();
    let port = Port {
        state: interface
            .and_then(|interface| interface.up)
            .map(|up| if up { PortState::Active } else { PortState::Down }),
        rate_mbps: interface.and_then(|interface| interface.rate_mbps).or(entry.rate_mbps),
        interface: interface.map(|interface| interface.name.clone()),
        ..Port::new(1, if entry.uses_sockets() { Kind::Ethernet } else { Kind::Unknown })
    };
    let name = match interface {
        Some(interface) if entry.uses_sockets() => interface.name.clone(),
        _ => entry.name(),
    };
    // Bridges and tunnels have no hardware under them.
    Device { software: entry.uses_sockets() && place.pci.is_none(), place, ..Device::new(name, vec![port]) }
}

/// Of the entries for one NIC, the one whose address the selection or the include list points to.
pub(crate) fn best_position(
    criteria: &Criteria,
    entries: &[Entry],
    positions: &[usize],
    nic: &Nic,
) -> Option<usize> {
    let is_included = |address: IpAddr| {
        criteria
            .include
            .items
            .iter()
            .any(|item| matches!(item.pattern, Pattern::Subnet(subnet) if subnet.contains(&address)))
    };
    positions.iter().copied().min_by_key(|&position| {
        let address = entries[position].address;
        (
            address.is_none() || address != nic.gid.map(|gid| gid.to_canonical()),
            !address.is_some_and(is_included),
            // psm2 names its entry for any unit after the last one.
            entries[position].pci.is_none(),
        )
    })
}
