//! NCCL's and RCCL's topology XML: a dump with names and speeds, or a vendor's hint file without.

use roxmltree::Node;

use super::xml::{self, children};
use crate::base::text::Label;
use crate::base::{Result, limits};
use crate::model::{
    CpuSet, Device, Gpu, GpuVendor, Hardware, Kind, LinkLayer, Machine, NumaNode, PciAddress, PciId,
    PcieLink, Place, Port,
};

pub(super) fn read(root: Node<'_, '_>) -> Result<Machine> {
    let mut machine = Machine::default();
    if children(root, "cpu").next().is_none() {
        return Err(xml::error_at(root, "holds no <cpu>"));
    }
    for cpu in children(root, "cpu") {
        machine.check_counts(0)?;
        let numa_node = u32::try_from(xml::required(cpu, "numaid", |text| text.parse::<i64>().ok())?).ok();
        let cpus = xml::optional(cpu, "affinity", |mask| CpuSet::from_mask(mask).ok())?.unwrap_or_default();
        // The format has no sockets, so each NUMA node comes to count as one.
        if let Some(id) = numa_node {
            machine.topology.numa_nodes.push(NumaNode { id, cpus, distances: Vec::new() });
        }
        let place = Place { numa_node, ..Place::default() };
        add_nets(&mut machine, cpu, Hardware::default(), None, &place)?;
        for top in children(cpu, "pci") {
            xml::walk(top, &place, |element, above| visit(&mut machine, element, above).map(Some))?;
        }
    }
    NumaNode::sort(&mut machine.topology.numa_nodes);
    guess_distances(&mut machine.topology.numa_nodes);
    machine.sort_devices();
    Ok(machine)
}

/// The format has no distances. Firmware numbers nodes socket by socket, so a nearer number is the
/// better guess, and of two equally near the one in the same half of the numbers.
fn guess_distances(nodes: &mut [NumaNode]) {
    const LOCAL: u16 = 10;
    const NEIGHBOUR: u32 = 20;
    // With one other node there is nothing to choose.
    if nodes.len() < 3 {
        return;
    }
    let ids: Vec<u32> = nodes.iter().map(|node| node.id).collect();
    let middle = ids[ids.len() - 1] / 2;
    for node in nodes {
        for &other in &ids {
            let Some(between) = node.id.abs_diff(other).checked_sub(1) else {
                node.distances.push(LOCAL);
                continue;
            };
            let other_half = u32::from((node.id > middle) != (other > middle));
            let distance = between.saturating_mul(2).saturating_add(NEIGHBOUR + other_half);
            node.distances.push(distance.try_into().unwrap_or(u16::MAX));
        }
    }
}

/// Gives the place that the element's children inherit.
fn visit(machine: &mut Machine, element: Node<'_, '_>, above: &Place) -> Result<Place> {
    machine.check_counts(0)?;
    let pci = xml::required(element, "busid", PciAddress::parse)?;
    let hex = |name| {
        let number = |text: &str| u32::from_str_radix(text.trim_start_matches("0x"), 16).ok();
        // NCCL writes an empty value for what it could not read.
        xml::optional(element, name, |text| if text.is_empty() { Some(0) } else { number(text) })
    };
    let class = (hex("class")?.unwrap_or(0) >> 8) as u16;
    let pci_id = hex("vendor")?.zip(hex("device")?).map(|(vendor, device)| (vendor as u16, device as u16));
    let pci_id = pci_id.filter(|&(vendor, _)| vendor != 0);
    let link = element.attribute("link_speed").zip(element.attribute("link_width"));
    let link = link.and_then(|(speed, width)| PcieLink::parse(speed, width));
    let place = Place { pci: Some(pci), link, ..above.clone() };

    let known = pci_id.and_then(|id| Gpu::identify(pci, class, PciId(id.0, id.1), || place.clone()));
    let is_unnamed_gpu = pci_id.is_none() && GpuVendor::has_class(class);
    if let Some(gpu) = known {
        machine.gpus.push(gpu);
    } else if is_unnamed_gpu || children(element, "gpu").next().is_some() {
        machine.gpus.push(Gpu::new(None, None, place.clone()));
    }

    let hardware = Hardware { pci_id, ..Hardware::default() };
    let link_layer = xml::link_layer_of_class(class);
    let named = add_nets(machine, element, hardware, link_layer, &place)?;
    if !named && (class >> 8 == 0x02 || link_layer.is_some()) {
        let port = Port::new(1, Kind::identify(hardware, link_layer));
        add_port(machine, &pci.to_string(), port, &place)?;
    }

    let mut below = above.clone();
    below.switches.push(pci);
    Ok(below)
}

/// Adds the RDMA ports that `parent` names, and tells whether it names any device, even a socket device.
fn add_nets(
    machine: &mut Machine,
    parent: Node<'_, '_>,
    hardware: Hardware<'_>,
    link_layer: Option<LinkLayer>,
    place: &Place,
) -> Result<bool> {
    let kind = Kind::identify(hardware, link_layer);
    let mut on_card: Vec<&str> = Vec::new();
    let address = place.pci.map(|pci| pci.to_string());
    let nets = || children(parent, "nic").flat_map(|nic| children(nic, "net"));
    for net in nets().filter(|&net| !is_socket_device(net)) {
        let names = net.attribute("name").or(address.as_deref());
        // NCCL joins the names of the ports that it merges, and adds up their speeds.
        let names: Vec<&str> = names.ok_or_else(|| xml::error_at(net, "has no name"))?.split('+').collect();
        let written = xml::optional(net, "port", |text| text.parse::<u32>().ok())?.unwrap_or(1);
        let speed = xml::optional(net, "speed", |text| text.parse::<i64>().ok())?.unwrap_or(0);
        // Some plugins write kb/s.
        let mbps = if speed > limits::RATE_MBPS.into() { speed / 1000 } else { speed };
        let rate_mbps = u32::try_from(mbps / names.len() as i64).ok().filter(|&mbps| mbps > 0);

        // `port` is the first one's verbs port, plus the number of devices before it on the card.
        let earlier = on_card.iter().take_while(|&&other| other != names[0]).count();
        let mut number = written.saturating_sub(earlier as u32).max(1);
        for (position, &name) in names.iter().enumerate() {
            if position > 0 {
                number = if name == names[position - 1] { number.saturating_add(1) } else { 1 };
            }
            add_port(machine, name, Port { rate_mbps, ..Port::new(number, kind) }, place)?;
            if !on_card.contains(&name) {
                on_card.push(name);
            }
        }
    }
    Ok(nets().next().is_some())
}

/// NCCL's socket transport lists IP interfaces such as `eth0`. Each has port 0, which no verbs NIC has, and
/// its position in the list in place of a GUID.
fn is_socket_device(net: Node<'_, '_>) -> bool {
    let is_position = |guid: &str| u16::from_str_radix(guid.trim_start_matches("0x"), 16).is_ok();
    net.attribute("port") == Some("0") && net.attribute("guid").is_none_or(is_position)
}

/// NCCL lists a Data Direct NIC as `NAME_dma`, under the PCI function through which it reaches its GPU.
/// That is the place to measure from, even if the NIC's own function is listed too.
fn add_port(machine: &mut Machine, listed_as: &str, port: Port, place: &Place) -> Result<()> {
    let name = Label::from(listed_as.strip_suffix("_dma").unwrap_or(listed_as));
    let known = machine.devices.iter().position(|device| device.name == name);
    machine.check_counts(known.map_or(0, |known| machine.devices[known].ports.len()))?;
    let Some(device) = known.map(|known| &mut machine.devices[known]) else {
        machine.devices.push(Device { place: place.clone(), ..Device::new(name, vec![port]) });
        return Ok(());
    };
    if listed_as.ends_with("_dma") {
        device.place = place.clone();
    }
    // A dump lists a port once for each network plugin that drives it.
    match device.ports.iter_mut().find(|other| other.number == port.number) {
        Some(other) if other.kind == Kind::Unknown => *other = port,
        Some(_) => {}
        None => device.ports.push(port),
    }
    Ok(())
}
