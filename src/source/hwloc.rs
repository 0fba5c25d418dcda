//! hwloc XML, formats 1 to 3: the tree of CPUs, and the PCI functions that hang from it.

mod distances;
mod ports;

use roxmltree::Node;

use super::xml::{self, children};
use crate::base::text::{Label, quote};
use crate::base::{Error, Result};
use crate::model::{
    CpuSet, DmaFunction, Gpu, GpuDevice, GpuUuid, Interface, Machine, NumaNode, PciAddress, PciId, Place,
    Socket,
};

/// A PCI function's class and subclass, and its vendor and device.
#[derive(Clone, Copy)]
struct PciType {
    class: u16,
    id: PciId,
    subsystem: Option<PciId>,
}

/// An `osdev_type`, as formats 1 and 2 write it and as format 3 does.
struct OsDeviceType {
    number: u32,
    bit: u32,
}

const NETWORK: OsDeviceType = OsDeviceType { number: 2, bit: 16 };
const OPENFABRICS: OsDeviceType = OsDeviceType { number: 3, bit: 32 };

/// What an object inherits from those above it.
#[derive(Clone, Default)]
struct Above {
    cpus: CpuSet,
    host_bridge: Option<Label>,
    bridges: Vec<PciAddress>,
}

struct Reader {
    /// From format 3 on, `osdev_type` is a mask.
    types_are_masks: bool,
    machine: Machine,
}

pub(super) fn read(root: Node<'_, '_>) -> Result<Machine> {
    let version = root.attribute("version").unwrap_or("1");
    let major = version.split('.').next().unwrap_or_default();
    if !["1", "2", "3"].contains(&major) {
        return Err(Error::bad_source(format!("hwloc XML version {} is not 1, 2 or 3", quote(version))));
    }
    let top = children(root, "object").next().ok_or_else(|| xml::error_at(root, "holds no object"))?;
    let mut reader = Reader { types_are_masks: major == "3", machine: Machine::default() };
    xml::walk(top, &Above::default(), |object, above| reader.visit(object, above))?;

    let mut machine = reader.machine;
    machine.hostname = info(top, "HostName").map(Label::from);
    machine.sort_devices();
    distances::read(root, top, &mut machine.topology.numa_nodes)?;
    name_numa_nodes(&mut machine);
    Ok(machine)
}

impl Reader {
    /// Gives what the object's children inherit, or `None` if they have been read.
    fn visit(&mut self, object: Node<'_, '_>, above: &Above) -> Result<Option<Above>> {
        let mut here = above.clone();
        if let Some(cpus) = cpus_of(object)? {
            here.cpus = cpus;
        }
        self.machine.check_counts(0)?;
        let topology = &mut self.machine.topology;
        let id =
            |or: usize| Ok(xml::optional(object, "os_index", |text| text.parse().ok())?.unwrap_or(or as u32));
        match object.attribute("type").unwrap_or_default() {
            "Package" | "Socket" => {
                topology.sockets.push(Socket { id: id(topology.sockets.len())?, cpus: here.cpus.clone() });
            }
            "NUMANode" => {
                // Memory such as HBM repeats the CPUs of the node before it.
                let own = |cpus: CpuSet, node: &NumaNode| cpus.difference(&node.cpus);
                let cpus = topology.numa_nodes.iter().fold(here.cpus.clone(), own);
                topology.numa_nodes.push(NumaNode {
                    id: id(topology.numa_nodes.len())?,
                    cpus,
                    distances: Vec::new(),
                });
            }
            "Core" => topology.cores = topology.cores.union(&here.cpus.first().into_iter().collect()),
            "Bridge" => match xml::optional(object, "pci_busid", PciAddress::parse)? {
                Some(bridge) => here.bridges.push(bridge),
                None => here.host_bridge = object.attribute("bridge_pci").and_then(host_bridge_name),
            },
            "PCIDev" => {
                let pci = xml::required(object, "pci_busid", PciAddress::parse)?;
                let pci_type = xml::optional(object, "pci_type", parse_pci_type)?;
                let place = Place { pci: Some(pci), ..here.place() };
                if let Some(PciType { class, id, .. }) = pci_type {
                    if let Some(gpu) = Gpu::identify(pci, class, id, || place.clone()) {
                        self.machine.gpus.push(Gpu { devices: gpu_devices(object), ..gpu });
                    } else if id == PciId::DATA_DIRECT {
                        self.machine.dma_functions.push(DmaFunction { place: place.clone(), vpd: None });
                    }
                }
                self.add_os_devices(object, pci_type, &place)?;
                return Ok(None);
            }
            _ => {}
        }
        self.add_os_devices(object, None, &here.place())?;
        Ok(Some(here))
    }

    fn add_os_devices(
        &mut self,
        parent: Node<'_, '_>,
        pci_type: Option<PciType>,
        place: &Place,
    ) -> Result<()> {
        let (mut netdevs, mut rdma) = (Vec::new(), Vec::new());
        for object in children(parent, "object").filter(|object| object.attribute("type") == Some("OSDev")) {
            let osdev_type = xml::required(object, "osdev_type", |text| text.parse().ok())?;
            if self.is_of_type(osdev_type, OPENFABRICS) {
                rdma.push(object);
            } else if self.is_of_type(osdev_type, NETWORK) {
                netdevs.push(object);
            }
        }
        self.machine.check_counts(rdma.len())?;
        for &netdev in &netdevs {
            let interface =
                Interface { name: name_of(netdev)?, place: place.clone(), ..Interface::default() };
            self.machine.interfaces.push(interface);
            self.machine.check_counts(0)?;
        }
        // Objects without a PCI function are siblings by chance, so they say nothing of each other.
        let siblings = if place.pci.is_some() { &netdevs[..] } else { &[] };
        self.machine.devices.extend(ports::devices(&rdma, siblings, pci_type, place)?);
        Ok(())
    }

    fn is_of_type(&self, osdev_type: u32, wanted: OsDeviceType) -> bool {
        if self.types_are_masks { osdev_type & wanted.bit != 0 } else { osdev_type == wanted.number }
    }
}

impl Above {
    fn place(&self) -> Place {
        Place {
            host_bridge: self.host_bridge.clone(),
            switches: Place::switches_among(&self.bridges),
            cpus: Some(self.cpus.clone()).filter(|cpus| !cpus.is_empty()),
            ..Place::default()
        }
    }
}

/// A file written inside a cgroup has an empty `cpuset` on the sockets that were out of reach.
fn cpus_of(object: Node<'_, '_>) -> Result<Option<CpuSet>> {
    // "0xf...f" stands for every CPU above the listed ones, which no machine has.
    let mask =
        |name| xml::optional(object, name, |text| CpuSet::from_mask(text.trim_start_matches("0xf...f")).ok());
    match mask("cpuset")? {
        Some(cpus) if cpus.is_empty() => Ok(mask("complete_cpuset")?.or(Some(cpus))),
        cpus => Ok(cpus),
    }
}

/// What the vendors' management libraries said of a GPU. CUDA's own numbers depend on the variables of
/// whoever wrote the file.
fn gpu_devices(function: Node<'_, '_>) -> Vec<GpuDevice> {
    let mut devices = Vec::new();
    for object in children(function, "object") {
        let name = object.attribute("name").unwrap_or_default();
        let uuid = |key| info(object, key).and_then(GpuUuid::of_source);
        if name.starts_with("nvml") {
            devices.push(GpuDevice { uuid: uuid("NVIDIAUUID"), ..GpuDevice::default() });
        } else if let Some(number) = name.strip_prefix("rsmi") {
            devices.push(GpuDevice { uuid: uuid("AMDUUID"), node: None, order: number.parse().ok() });
        }
    }
    devices
}

fn name_numa_nodes(machine: &mut Machine) {
    let devices = machine.devices.iter_mut().map(|device| &mut device.place);
    let gpus = machine.gpus.iter_mut().map(|gpu| &mut gpu.place);
    for place in
        devices.chain(gpus).chain(machine.interfaces.iter_mut().map(|interface| &mut interface.place))
    {
        let holds = |node: &&NumaNode| place.cpus.as_ref().is_some_and(|cpus| cpus.is_subset(&node.cpus));
        place.numa_node = machine.topology.numa_nodes.iter().find(holds).map(|node| node.id);
    }
}

fn name_of(object: Node<'_, '_>) -> Result<Label> {
    xml::required(object, "name", |name| Some(name.into()))
}

fn infos<'a>(object: Node<'a, 'a>) -> impl Iterator<Item = (&'a str, &'a str)> {
    children(object, "info").filter_map(|info| Some((info.attribute("name")?, info.attribute("value")?)))
}

fn info<'a>(object: Node<'a, 'a>, name: &str) -> Option<&'a str> {
    infos(object).find(|(key, _)| *key == name).map(|(_, value)| value)
}

/// `0000:[3a-3f]` is the bridge to bus `0000:3a`.
fn host_bridge_name(buses: &str) -> Option<Label> {
    let (domain, range) = buses.split_once(":[")?;
    Some(format!("{domain}:{}", range.split_once('-')?.0).into())
}

/// Reads `0207 [15b3:1021] [15b3:0087] 00`.
fn parse_pci_type(text: &str) -> Option<PciType> {
    let mut numbers = text.split([' ', '[', ':', ']']).filter(|field| !field.is_empty());
    let mut next = || u16::from_str_radix(numbers.next()?, 16).ok();
    let (class, id) = (next()?, PciId(next()?, next()?));
    let subsystem = next().zip(next()).map(|(vendor, product)| PciId(vendor, product));
    Some(PciType { class, id, subsystem })
}
