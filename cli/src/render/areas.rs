//! Sorts a machine's GPUs and ports into sockets, NUMA nodes and switches, for the tree and the picture.

use std::collections::BTreeMap;

use nicsel::model::{CpuSet, Gpu, Machine, PciAddress, Place, Topology};
use nicsel::text::{Label, count, join};
use nicsel::{Nic, Rejection, Selection};

use super::{numbered, run_name, runs};

/// A socket, or the sockets of a NUMA node that is larger than one.
pub struct Area<'a> {
    pub title: String,
    /// Empty for the area of devices whose place is unknown.
    pub cpus: CpuSet,
    pub groups: BTreeMap<Group, Vec<Item<'a>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    /// Set only where the area has several.
    pub numa_node: Option<u32>,
    /// The outermost one.
    pub switch: Option<PciAddress>,
}

pub enum Item<'a> {
    Gpu(usize, &'a Gpu),
    /// With its plane, on a node that has several.
    Usable(&'a Nic, Option<u32>),
    /// Ports of one device that lost alike.
    Rejected(Option<PciAddress>, &'a [Rejection]),
}

impl Item<'_> {
    pub fn name(&self) -> String {
        match self {
            Self::Gpu(index, _) => format!("GPU {index}"),
            Self::Usable(nic, _) => nic.name(),
            Self::Rejected(_, ports) => run_name(ports),
        }
    }

    pub fn pci(&self) -> Option<PciAddress> {
        match self {
            Self::Gpu(_, gpu) => gpu.place.pci,
            Self::Usable(nic, _) => nic.pci,
            Self::Rejected(pci, _) => *pci,
        }
    }
}

/// "2 sockets, 2 NUMA nodes, 8 GPUs, 9 NICs".
pub fn summary(machine: &Machine) -> String {
    let counts = [
        count(machine.topology.sockets.len(), "socket"),
        count(machine.topology.numa_nodes.len(), "NUMA node"),
        count(machine.gpus.len(), "GPU"),
        count(machine.devices.len(), "NIC"),
    ];
    format!(
        "{}{}",
        machine.hostname.as_ref().map(|host| format!("{host}: ")).unwrap_or_default(),
        join(counts, ", ")
    )
}

pub fn of<'a>(machine: &'a Machine, survey: &'a Selection) -> Vec<Area<'a>> {
    let topology = &machine.topology;
    let mut areas = cpu_areas(topology);
    areas.push(Area { title: "place unknown".into(), cpus: CpuSet::default(), groups: BTreeMap::new() });
    let mut add = |place: &Place, item| {
        let cpus = topology.cpus_of(&topology.nodes_near(place));
        let position = areas.iter().position(|area| area.cpus.intersects(&cpus)).unwrap_or(areas.len() - 1);
        let numa_node = place.numa_node.filter(|_| topology.nodes_touching(&areas[position].cpus).len() > 1);
        areas[position]
            .groups
            .entry(Group { numa_node, switch: place.switches.first().copied() })
            .or_default()
            .push(item);
    };

    let unknown = Place::default();
    let place_of = |device: &str| machine.device(device).map_or(&unknown, |device| &device.place);
    for (index, gpu) in machine.gpus.iter().enumerate() {
        add(&gpu.place, Item::Gpu(index, gpu));
    }
    let has_planes = survey.nics.iter().any(|nic| nic.plane != survey.nics[0].plane);
    for nic in &survey.nics {
        add(place_of(&nic.device), Item::Usable(nic, if has_planes { nic.plane } else { None }));
    }
    for ports in runs(&survey.rejected) {
        let place = place_of(&ports[0].device);
        add(place, Item::Rejected(place.pci, ports));
    }

    for items in areas.iter_mut().flat_map(|area| area.groups.values_mut()) {
        items.sort_by_key(|item| (!matches!(item, Item::Gpu(..)), item.pci(), Label::from(item.name())));
    }
    areas.retain(|area| !area.cpus.is_empty() || !area.groups.is_empty());
    areas
}

fn cpu_areas<'a>(topology: &Topology) -> Vec<Area<'a>> {
    let mut areas: Vec<Area<'_>> = Vec::new();
    for socket in &topology.sockets {
        if areas.iter().any(|area| area.cpus.intersects(&socket.cpus)) {
            continue;
        }
        let nodes = topology.nodes_touching(&socket.cpus);
        let cpus = topology.sockets_around(&nodes).union(&socket.cpus);
        let sockets: Vec<u32> = topology
            .sockets
            .iter()
            .filter(|other| other.cpus.intersects(&cpus))
            .map(|other| other.id)
            .collect();
        let nodes: Vec<u32> = nodes.iter().map(|&node| topology.numa_nodes[node].id).collect();
        let sockets = numbered("socket", sockets.len(), join(&sockets, ","));
        let nodes = numbered("NUMA node", nodes.len(), join(&nodes, ","));
        let title = format!("{sockets} ({nodes}, CPUs {cpus})");
        areas.push(Area { title, cpus, groups: BTreeMap::new() });
    }
    areas
}
