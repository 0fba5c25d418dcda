//! RDMA devices from hwloc's OS devices, which carry no link layer, rate or GID type.

use roxmltree::Node;

use super::{PciType, info, infos, name_of};
use crate::base::text::quote;
use crate::base::{Result, limits};
use crate::model::{
    Device, Gid, Hardware, Kind, LinkLayer, Place, Port, PortState, RoceVersion, thousandths,
};
use crate::source::xml;

/// What the file says about one port.
#[derive(Default)]
struct Facts {
    number: u32,
    state: Option<PortState>,
    has_lid: Option<bool>,
    lmc: Option<u8>,
    gids: Vec<Gid>,
}

/// The devices of one PCI function.
pub(super) fn devices(
    rdma: &[Node<'_, '_>],
    netdevs: &[Node<'_, '_>],
    pci_type: Option<PciType>,
    place: &Place,
) -> Result<Vec<Device>> {
    let pci_id = pci_type.map(|pci_type| pci_type.id);
    let hardware = Hardware { pci_id: pci_id.map(|id| (id.0, id.1)), ..Hardware::default() };
    // Slingshot has no verbs device, so its interface stands for it.
    let slingshot = Kind::identify(hardware, None) == Kind::Slingshot && rdma.is_empty();
    let objects = if slingshot { &netdevs[..netdevs.len().min(1)] } else { rdma };

    let device = |&object: &Node<'_, '_>| {
        let port = |facts: Facts| {
            let port_of = |netdev| info(netdev, "Port").map_or(Some(1), |port| port.parse().ok());
            let netdev = netdevs.iter().copied().find(|&netdev| port_of(netdev) == Some(facts.number));
            let kind = Kind::identify(hardware, link_layer(netdev, pci_type, facts.has_lid));
            Ok(Port {
                state: facts.state,
                lmc: facts.lmc,
                interface: netdev.map(name_of).transpose()?,
                gids: Some(with_versions(facts.gids, kind)).filter(|gids| !gids.is_empty()),
                ..Port::new(facts.number, kind)
            })
        };
        let ports = port_facts(object)?.into_iter().map(port).collect::<Result<_>>()?;
        // In gigabytes a second, and 0 if hwloc could not read it.
        let link = object.parent().and_then(|function| thousandths(function.attribute("pci_link_speed")?));
        Ok(Device {
            place: place.clone(),
            pci_id,
            subsystem_id: pci_type.and_then(|pci_type| pci_type.subsystem),
            pcie_mbps: link.filter(|&megabytes| megabytes > 0).map(|megabytes| 8 * u64::from(megabytes)),
            ..Device::new(name_of(object)?, ports)
        })
    };
    objects.iter().map(device).collect()
}

/// Gathers `Port1State`, `Port1GID0` and the like. A file trimmed of them all has a port 1.
fn port_facts(object: Node<'_, '_>) -> Result<Vec<Facts>> {
    let mut ports = Vec::<Facts>::new();
    for (name, value) in infos(object) {
        let Some(rest) = name.strip_prefix("Port") else { continue };
        let field = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let Ok(number) = rest[..rest.len() - field.len()].parse() else { continue };
        let position = ports.iter().rposition(|facts| facts.number == number).unwrap_or(ports.len());
        if position == limits::PORTS {
            return Err(xml::error_at(object, format_args!("is past the limit of {position} ports")));
        }
        if position == ports.len() {
            ports.push(Facts { number, ..Facts::default() });
        }
        let facts = &mut ports[position];
        let bad = || xml::error_at(object, format_args!("has a bad {name}: {}", quote(value)));
        match field {
            "State" => {
                facts.state = Some(value.parse().ok().and_then(PortState::from_number).ok_or_else(bad)?)
            }
            "LID" => facts.has_lid = Some(value != "0x0"),
            "LMC" => facts.lmc = value.parse().ok(),
            _ => {
                let Some(Ok(index)) = field.strip_prefix("GID").map(str::parse) else { continue };
                facts.gids.push(Gid::new(index, value.parse().map_err(|_| bad())?));
            }
        }
    }
    if ports.is_empty() {
        ports.push(Facts { number: 1, ..Facts::default() });
    }
    Ok(ports)
}

/// The best evidence is the length of the interface's address, then the PCI class, then a LID.
fn link_layer(
    netdev: Option<Node<'_, '_>>,
    pci_type: Option<PciType>,
    has_lid: Option<bool>,
) -> Option<LinkLayer> {
    let address_bytes =
        netdev.and_then(|netdev| info(netdev, "Address")).map(|address| address.split(':').count());
    let by_address = match address_bytes {
        Some(20) => Some(LinkLayer::InfiniBand),
        Some(6) => Some(LinkLayer::Ethernet),
        _ => None,
    };
    let by_class = pci_type.and_then(|pci_type| xml::link_layer_of_class(pci_type.class));
    let by_lid = has_lid.map(|has_lid| if has_lid { LinkLayer::InfiniBand } else { LinkLayer::Ethernet });
    by_address.or(by_class).or(by_lid)
}

/// The kernel enters each address once for each RoCE version, v1 first.
fn with_versions(mut gids: Vec<Gid>, kind: Kind) -> Vec<Gid> {
    gids.sort_by_key(|gid| (gid.address, gid.index));
    for same in gids.chunk_by_mut(|a, b| a.address == b.address) {
        if let (Kind::Roce, [first, second, ..]) = (kind, same) {
            (first.version, second.version) = (Some(RoceVersion::V1), Some(RoceVersion::V2));
        }
    }
    gids
}
