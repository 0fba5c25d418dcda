//! The devices under `class/infiniband`. A fault in one port or device stays in that port or device.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use super::files::Directory;
use super::gids::{Extent, Tables};
use super::pci::Function;
use super::{Sysfs, details, files, net, rate};
use crate::base::text::{Label, quote};
use crate::base::{Error, Result, limits};
use crate::model::{Device, DeviceNode, Hardware, Interface, Kind, LinkLayer, NodeType, Port, PortState};

pub(super) fn devices(sysfs: &Sysfs, interfaces: &[Interface]) -> Result<Vec<Device>> {
    let names = match files::names(sysfs.class("infiniband")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        names => {
            names.map_err(|error| Error::bad_source(format!("cannot list class/infiniband: {error}")))?
        }
    };
    // A live machine lacks this class until ib_uverbs is loaded. A copy may just have left the class out.
    let lists_nodes = sysfs.live || (sysfs.has_device_nodes() && sysfs.class("infiniband_verbs").is_dir());
    let nodes = lists_nodes.then(|| uverbs_nodes(sysfs));
    let mut room = limits::PORTS;
    let read = |name: Label| {
        let node = nodes.as_ref().and_then(|nodes| match nodes.get(name.as_str()) {
            Some(node) => sysfs.known_device_node(format!("/dev/infiniband/uverbs{node}")),
            None => Some(DeviceNode::Unregistered),
        });
        let entry = sysfs.device(&name);
        // Only Soft-RoCE has this file, and all else about its one port is the same on every device.
        let parent = files::text(entry.join("parent")).map(Label::from);
        let numbers = if parent.is_some() { Ok(vec![1]) } else { files::numbered(entry.join("ports"), "") };
        room = room.checked_sub(numbers.as_ref().map_or(1, Vec::len)).ok_or_else(|| {
            Error::bad_source(format!("it has more than the limit of {} ports", limits::PORTS))
        })?;
        let device = Device { node, ..Device::new(name, Vec::new()) };
        Ok(match numbers {
            Ok(numbers) if !numbers.is_empty() => {
                Reader::new(sysfs, interfaces, entry, parent, device).read(&numbers)
            }
            Ok(_) => unreadable(device, "it has no ports".into()),
            Err(error) => unreadable(device, format!("its ports cannot be listed: {error}")),
        })
    };
    names.into_iter().map(read).collect()
}

/// Each device, and the number of its node, which need not be the one in its name.
fn uverbs_nodes(sysfs: &Sysfs) -> BTreeMap<String, u32> {
    let class = Directory::open(sysfs.class("infiniband_verbs"));
    let pair = |number| Some((class.text(&format!("uverbs{number}/ibdev"))?, number));
    files::numbered(&class.path, "uverbs").unwrap_or_default().into_iter().rev().filter_map(pair).collect()
}

fn unreadable(device: Device, fault: String) -> Device {
    Device { ports: vec![Port { fault: Some(fault.into()), ..Port::new(1, Kind::Unknown) }], ..device }
}

struct Reader<'a> {
    sysfs: &'a Sysfs,
    interfaces: &'a [Interface],
    entry: PathBuf,
    device: Device,
    /// The interface that a software device runs on.
    parent: Option<Label>,
}

impl<'a> Reader<'a> {
    fn new(
        sysfs: &'a Sysfs,
        interfaces: &'a [Interface],
        entry: PathBuf,
        parent: Option<Label>,
        device: Device,
    ) -> Self {
        let device = Device { node_type: Some(NodeType::Ca), software: true, ..device };
        let mut reader = Self { sysfs, interfaces, entry, device, parent };
        if reader.parent.is_none() {
            reader.identify();
        }
        reader
    }

    fn identify(&mut self) {
        let Self { entry, device, .. } = self;
        let function = Function::behind(entry);
        device.node_type = files::number(entry.join("node_type")).map(node_type);
        let is_siw =
            || files::text(entry.join("node_desc")).is_some_and(|text| text.starts_with("Software iWARP"));
        device.software = function.is_virtual || (device.node_type == Some(NodeType::Rnic) && is_siw());
        if !device.software {
            device.driver = function.driver().map(Label::from);
            device.place = function.place();
            if device.driver.is_none() || !device.is_anothers_function() {
                device.pci_id = function.id();
            }
        }
    }

    fn read(mut self, numbers: &[u32]) -> Device {
        for &number in numbers {
            let mut port = Port::new(number, Kind::Unknown);
            port.fault = self.read_port(&mut port).err().map(Label::from);
            self.device.ports.push(port);
        }
        if self.device.software {
            self.borrow_from_interface();
        } else if self.device.may_be_nvswitch_bridge() {
            details::tell_nvswitch_bridge(self.sysfs, &mut self.device);
        }
        if self.device.ports[0].kind == Kind::OmniPath {
            self.device.native_node =
                self.sysfs.known_device_node(format!("/dev/{}", self.device.name.as_str()));
        }
        self.device
    }

    /// A software device has the place and the rate of the hardware under its interface, if any.
    fn borrow_from_interface(&mut self) {
        let Device { ports, place, .. } = &mut self.device;
        for port in ports {
            let entry = port.interface.as_ref().and_then(|name| net::entry(self.sysfs, name));
            let Some(entry) = entry.filter(|entry| entry.join("device").exists()) else { continue };
            *place = Function::behind(&entry).place();
            port.rate_mbps = net::speed(&entry);
        }
    }

    fn read_port(&mut self, port: &mut Port) -> std::result::Result<(), String> {
        let path = self.entry.join(format!("ports/{}", port.number));
        let is_anothers = self.device.is_anothers_function();
        let directory = if is_anothers { Directory::unopened(path) } else { Directory::open(path) };
        let link_layer = match self.parent.is_none().then(|| directory.read("link_layer")) {
            None => Some(LinkLayer::Ethernet),
            // Old kernels have no such file.
            Some(Err(error)) if error.kind() == ErrorKind::NotFound => None,
            Some(text) => Some(parse("link_layer", text, parse_link_layer)?),
        };
        let (driver, node_type) = (self.device.driver.as_deref(), self.device.node_type);
        let pci_id = self.device.pci_id.filter(|_| driver.is_none()).map(|id| (id.0, id.1));
        port.kind = Kind::identify(Hardware { driver, pci_id, node_type }, link_layer);
        port.link_layer = link_layer;
        port.state = Some(read_state(&directory)?);
        if !port.is_up() {
            let physical = directory.text("phys_state");
            port.physical_state = physical.and_then(|text| Some(text.split_once(": ")?.1.into()));
        } else if is_anothers && port.kind == Kind::Roce {
            // The rest comes with `Detail::TABLES`.
            return Ok(());
        }
        port.interface = self.parent.clone();
        read_link(self.sysfs, self.interfaces, &mut self.device, port, &directory)
    }
}

/// Reads a port's interface, its true rate and, if the port is up, the start of its tables. The RoCE table of a device
/// that is another pod's is left out, since every slot of such a table would have to be tried.
pub(super) fn read_link(
    sysfs: &Sysfs,
    interfaces: &[Interface],
    device: &mut Device,
    port: &mut Port,
    directory: &Directory,
) -> std::result::Result<(), String> {
    let of_function = |port: &Port| net::of_port(&sysfs.device(&device.name), port.number);
    if port.number == 1 && !device.software {
        port.interface = of_function(port);
    }
    if port.is_up() && !(port.kind == Kind::Roce && device.is_shut_hardware()) {
        let tables = Tables { sysfs, directory, interfaces, extent: Extent::Best };
        tables.read_gids(port, &mut device.garbled);
        if !device.software {
            tables.read_pkeys(port);
        }
        if port.gids.as_ref().is_none_or(Vec::is_empty) {
            // Tells a port without GIDs from one that vanished while it was read.
            read_state(directory)?;
        }
    }
    // A switchdev function has hundreds of ports without GIDs, which need nothing more.
    if port.gid_slots == Some(0) {
        port.interface = None;
    } else if port.number != 1 && !device.software {
        port.interface = of_function(port);
    }
    port.interface = port.interface.take().or_else(|| interface_by_gid(sysfs, port));
    if !device.software {
        rate::read(sysfs, device, port, directory);
    }
    Ok(())
}

fn interface_by_gid(sysfs: &Sysfs, port: &Port) -> Option<Label> {
    let gids = port.gids.as_ref()?;
    let own = gids.iter().filter(|gid| !gid.foreign).min_by_key(|gid| gid.tunnel);
    let named = own.and_then(|gid| gid.interface.clone());
    if named.is_some() || port.kind != Kind::Iwarp {
        return named;
    }
    // Soft-iWARP names no interface, but its GID starts with the MAC address.
    net::with_mac(sysfs, &gids.first()?.address.octets()[..6])
}

fn parse<T>(
    file: &str,
    text: std::io::Result<String>,
    read: fn(&str) -> Option<T>,
) -> std::result::Result<T, String> {
    let text = text.map_err(|error| format!("its {file} cannot be read: {error}"))?;
    read(&text).ok_or_else(|| format!("its {file} reads {}", quote(&text)))
}

fn read_state(port: &Directory) -> std::result::Result<PortState, String> {
    parse("state", port.read("state"), |text| PortState::from_number(files::leading_number(text)?))
}

fn parse_link_layer(text: &str) -> Option<LinkLayer> {
    match text {
        "InfiniBand" | "IB" => Some(LinkLayer::InfiniBand),
        "Ethernet" => Some(LinkLayer::Ethernet),
        "Unknown" | "Unspecified" => Some(LinkLayer::Unspecified),
        _ => None,
    }
}

fn node_type(number: u32) -> NodeType {
    match number {
        1 => NodeType::Ca,
        2 => NodeType::Switch,
        3 => NodeType::Router,
        4 => NodeType::Rnic,
        5 | 6 => NodeType::Usnic,
        _ => NodeType::Unspecified,
    }
}
