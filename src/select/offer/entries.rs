//! libfabric entries: which of them compete, and which NIC each one is.

use std::net::{IpAddr, Ipv6Addr};

use ipnet::IpNet;

use super::View;
use crate::Config;
use crate::model::{Device, Interface, Kind, Machine, PciAddress, Port, PortState};
use crate::select::pool::PortRef;
use crate::select::{Nic, Reason, Refusal};
use crate::settings::list::Pattern;
use crate::source::Scope;
use crate::text::Label;

/// What selection reads of one `struct fi_info`. A NULL name reads as empty.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// `fabric_attr->prov_name`.
    pub provider: Label,
    /// `fabric_attr->name`.
    pub fabric: Label,
    /// `domain_attr->name`.
    pub domain: Label,
    /// `nic->device_attr->name`.
    pub device: Label,
    /// The PCI address in `nic->bus_attr`.
    pub pci: Option<PciAddress>,
    /// Whether `nic->link_attr` says that the link is down.
    pub link_down: bool,
    /// The speed in `nic->link_attr`.
    pub rate_mbps: Option<u32>,
    /// `src_addr`, if it is an IP address.
    pub address: Option<IpAddr>,
    pub(crate) traits: Traits,
}

/// The fields that decide whether one entry can stand in for another.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Traits {
    pub addr_format: u32,
    pub endpoint_type: u32,
    /// `caps` and `mode`, of which a stand-in needs every bit.
    pub needed: [u64; 2],
    /// The orderings, default flags and tag format, to which a stand-in may add no bit.
    pub promised: [u64; 5],
    /// The inject and message sizes and the context counts, which must be equal.
    pub sizes: [usize; 4],
}

impl Entry {
    /// What a verdict calls it.
    pub(crate) fn name(&self) -> Label {
        [&self.domain, &self.device, &self.fabric, &self.provider]
            .into_iter()
            .find(|name| !name.is_empty())
            .cloned()
            .unwrap_or("(unnamed)".into())
    }

    /// `verbs` for `verbs;ofi_rxm`.
    pub fn core_provider(&self) -> &str {
        self.provider.split(';').next().unwrap_or_default()
    }

    /// Whether it runs over the kernel's sockets, so that its NIC is an interface and not an RDMA port.
    fn uses_sockets(&self) -> bool {
        matches!(self.core_provider(), "tcp" | "udp" | "net" | "sockets")
    }

    /// The part of the type test that every policy shares: all but the fabric name and endpoint type.
    pub(crate) fn serves_like(&self, head: &Self) -> bool {
        let (ours, heads) = (self.traits, head.traits);
        self.provider == head.provider
            && (ours.addr_format, ours.sizes) == (heads.addr_format, heads.sizes)
            && ours.needed.iter().zip(heads.needed).all(|(ours, heads)| heads & !ours == 0)
            && ours.promised.iter().zip(heads.promised).all(|(ours, heads)| ours & !heads == 0)
    }

    /// The subnet that the fabric is named after: `IB-0x` and a prefix for verbs, a network for tcp.
    fn subnet(&self) -> Option<IpNet> {
        let Some(prefix) = self.fabric.strip_prefix("IB-0x") else { return self.fabric.parse().ok() };
        IpNet::new(Ipv6Addr::from(u128::from(u64::from_str_radix(prefix, 16).ok()?) << 64).into(), 64).ok()
    }
}

/// For each entry, why it does not compete. The head is the first that `permitted` accepts.
pub(crate) fn screen(
    entries: &[Entry],
    permitted: impl Fn(&Entry) -> bool,
    same_type: impl Fn(&Entry, &Entry) -> bool,
) -> Vec<Option<Refusal>> {
    let head = entries.iter().find(|entry| permitted(entry));
    let judge = |entry: &Entry| match head {
        Some(head) if permitted(entry) && same_type(entry, head) => None,
        Some(head) if permitted(entry) => Some(Reason::OtherType.because(format!(
            "this {} entry is not of the type of the list's head, {} on {}",
            entry.provider,
            head.provider,
            head.name()
        ))),
        _ => {
            Some(Reason::ProviderExcluded.because(format!("the provider lists leave out {}", entry.provider)))
        }
    };
    entries.iter().map(judge).collect()
}

/// Whether `provider-include` and `provider-exclude` allow it. They hold whole names.
pub(crate) fn is_permitted(config: &Config, entry: &Entry) -> bool {
    let names = |list: &[String]| {
        list.iter().any(|name| {
            name.eq_ignore_ascii_case(&entry.provider) || name.eq_ignore_ascii_case(entry.core_provider())
        })
    };
    (config.provider_include.is_empty() || names(&config.provider_include))
        && !names(&config.provider_exclude)
}

/// The default rules, which take any fabric name.
pub(crate) fn screen_by_default(config: &Config, entries: &[Entry]) -> Vec<Option<Refusal>> {
    let permitted = |entry: &Entry| is_permitted(config, entry);
    screen(entries, permitted, |entry, head| {
        entry.serves_like(head) && entry.traits.endpoint_type == head.traits.endpoint_type
    })
}

pub(super) fn scope(machine: &Machine, config: &Config, entries: &[Entry]) -> Scope {
    let competing = entries
        .iter()
        .zip(config.rules.screen_entries(config, entries))
        .filter(|(_, refusal)| refusal.is_none());
    competing.fold(Scope::default(), |scope, (entry, _)| {
        let device = named_device(machine, entry);
        let tables = !entry.uses_sockets()
            && entry.address.is_some()
            && device.is_none_or(|device| device.ports.len() > 1);
        scope | Scope { tables, gpus: false, interfaces: device.is_none() }
    })
}

/// Adds each NIC that a competing entry stands for to `view`, once.
pub(crate) fn place(machine: &Machine, config: &Config, entries: &[Entry], view: &mut View) {
    for ((position, entry), refusal) in entries.iter().enumerate().zip(screen_by_default(config, entries)) {
        if let Some(refusal) = refusal {
            view.rejected.push(refusal.of(&entry.name(), 0));
            continue;
        }
        let device = device_of(machine, entry);
        let is_same =
            |other: &Device| other.name == device.name && other.ports[0].number == device.ports[0].number;
        match view.machine.devices.iter().position(is_same) {
            Some(earlier) => view.positions[earlier].push(position),
            None => view.add(device, vec![position]),
        }
    }
    // Loopback reaches no other node, so it serves only alone.
    let is_loopback = |positions: &Vec<usize>| {
        positions
            .iter()
            .all(|&position| entries[position].address.is_some_and(|address| address.is_loopback()))
    };
    while let Some(index) = view.positions.iter().position(is_loopback).filter(|_| view.positions.len() > 1) {
        view.positions.remove(index);
        let refusal = Reason::Software.because("it is the loopback interface, and there are others");
        view.rejected.push(refusal.of(&view.machine.devices.remove(index).name, 0));
    }
}

/// The NIC that `entry` stands for, as a device with one port.
pub(crate) fn device_of(machine: &Machine, entry: &Entry) -> Device {
    let mut device = rdma_port(machine, entry).unwrap_or_else(|| plain_nic(machine, entry));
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
fn named_device<'a>(machine: &'a Machine, entry: &Entry) -> Option<&'a Device> {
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
        let mut ports = PortRef::all(machine).filter(|_| !entry.uses_sockets());
        let is_there = |at: &PortRef<'_>| entry.pci.is_some() && at.device.place.pci == entry.pci;
        let has_interface = |at: &PortRef<'_>| at.port.interface.as_ref() == Some(&entry.domain);
        ports.find(|at| is_there(at) || has_interface(at) || has_address(at)).map(|at| at.device)
    };
    let device = named_device(machine, entry).or_else(by_place)?;
    let ports = device.ports.iter().map(|port| PortRef { device_index: 0, device, port });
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
    let name =
        interface.filter(|_| entry.uses_sockets()).map_or(entry.name(), |interface| interface.name.clone());
    // Bridges and tunnels have no hardware under them.
    Device { software: entry.uses_sockets() && place.pci.is_none(), place, ..Device::new(name, vec![port]) }
}

/// Of the entries for one NIC, the one whose address the selection or the include list points to.
pub(super) fn best_position(
    config: &Config,
    entries: &[Entry],
    positions: &[usize],
    nic: &Nic,
) -> Option<usize> {
    let is_included = |address: IpAddr| {
        config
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
        )
    })
}
