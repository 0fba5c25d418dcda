//! What each vendor's driver says of its GPUs: their UUIDs, their device nodes and their partitions.

use super::{Sysfs, files};
use crate::model::{DeviceNode, Gpu, GpuDevice, GpuUuid, GpuVendor, PciAddress};

pub(super) fn add(sysfs: &Sysfs, gpus: &mut [Gpu]) {
    let has_amd = gpus.iter().any(|gpu| gpu.vendor == Some(GpuVendor::Amd));
    let kfd = if has_amd { kfd_nodes(sysfs) } else { None };
    for gpu in gpus {
        let Some(pci) = gpu.place.pci else { continue };
        match (gpu.vendor, &kfd) {
            (Some(GpuVendor::Nvidia), _) => gpu.devices.extend(nvidia(sysfs, pci)),
            (Some(GpuVendor::Amd), Some(nodes)) => gpu.devices = amd(nodes, pci),
            _ => gpu.devices.extend(by_render_node(sysfs, pci)),
        }
    }
}

/// A GPU that the driver does not offer to this process: it is bound to another, or hidden by a container.
fn withheld() -> GpuDevice {
    GpuDevice { node: Some(DeviceNode::Unregistered), ..GpuDevice::default() }
}

fn node(sysfs: &Sysfs, path: String) -> Option<DeviceNode> {
    sysfs.known_device_node(path)
}

/// The value after `name` on one of the lines of `text`.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}

/// Minors are given out in the order of probing, which is not PCI order.
fn nvidia(sysfs: &Sysfs, pci: PciAddress) -> Option<GpuDevice> {
    let gpus = sysfs.root.join("proc/driver/nvidia/gpus");
    let Some(information) = files::text(gpus.join(format!("{pci}/information"))) else {
        return (gpus.is_dir() && !gpus.join(pci.to_string()).exists()).then(withheld);
    };
    if field(&information, "GPU Excluded:") == Some("Yes") {
        return Some(withheld());
    }
    let minor = field(&information, "Device Minor:").and_then(files::leading_number);
    Some(GpuDevice {
        uuid: field(&information, "GPU UUID:").and_then(GpuUuid::of_source),
        node: minor.and_then(|minor| node(sysfs, format!("/dev/nvidia{minor}"))),
        order: None,
    })
}

/// The GPUs of AMD's compute topology, whose order is the runtime's. A device cgroup hides a node's properties.
fn kfd_nodes(sysfs: &Sysfs) -> Option<Vec<(PciAddress, GpuDevice)>> {
    let homes =
        ["sys/class", "sys/devices/virtual"].map(|home| sysfs.root.join(home).join("kfd/kfd/topology/nodes"));
    let directory = homes.into_iter().find(|directory| directory.is_dir())?;
    let mut nodes = Vec::new();
    for order in files::numbered(&directory, "").ok()? {
        let properties = files::text(directory.join(format!("{order}/properties"))).unwrap_or_default();
        let number = |name: &str| field(&properties, &format!("{name} "))?.parse::<u64>().ok();
        // CPUs are nodes too.
        let (Some(location), Some(minor @ 1..)) = (number("location_id"), number("drm_render_minor")) else {
            continue;
        };
        let pci = PciAddress {
            domain: number("domain").unwrap_or(0) as u32,
            bus: (location >> 8) as u8,
            device: (location >> 3 & 0x1f) as u8,
            function: (location & 7) as u8,
        };
        let uuid = number("unique_id").and_then(|id| GpuUuid::of_source(&format!("{id:016x}")));
        nodes.push((
            pci,
            GpuDevice { uuid, node: node(sysfs, format!("/dev/dri/renderD{minor}")), order: Some(order) },
        ));
    }
    Some(nodes)
}

/// A partition has its number in place of the PCI function.
fn amd(nodes: &[(PciAddress, GpuDevice)], gpu: PciAddress) -> Vec<GpuDevice> {
    let own = nodes.iter().filter(|(pci, _)| *pci == gpu || PciAddress { function: 0, ..*pci } == gpu);
    let devices: Vec<GpuDevice> = own.map(|(_, device)| device.clone()).collect();
    if devices.is_empty() { vec![withheld()] } else { devices }
}

fn by_render_node(sysfs: &Sysfs, pci: PciAddress) -> Option<GpuDevice> {
    let minor = files::find(&sysfs.root.join(format!("sys/bus/pci/devices/{pci}/drm")), "renderD")?;
    Some(GpuDevice { node: node(sysfs, format!("/dev/dri/renderD{minor}")), ..GpuDevice::default() })
}
