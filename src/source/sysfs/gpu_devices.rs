//! What each vendor's driver says of its GPUs: their UUIDs, their device nodes and their partitions.

use super::{Sysfs, files};
use crate::model::{DeviceNode, Gpu, GpuDevice, GpuUuid, GpuVendor, PciAddress};

pub(super) fn read(sysfs: &Sysfs, gpus: &mut [Gpu], wants_uuids: bool) {
    let made_by = |maker| gpus.iter().filter(|gpu| gpu.vendor == Some(maker)).count();
    let kfd = if made_by(GpuVendor::Amd) > 0 { kfd_nodes(sysfs) } else { None };
    let of_all_nvidias =
        if wants_uuids { None } else { common_nvidia_node(sysfs, made_by(GpuVendor::Nvidia)) };
    for gpu in gpus {
        let Some(pci) = gpu.place.pci else { continue };
        gpu.devices = match (gpu.vendor, &kfd) {
            (Some(GpuVendor::Nvidia), _) => Vec::from_iter(nvidia(sysfs, pci, of_all_nvidias.as_ref())),
            (Some(GpuVendor::Amd), Some(nodes)) => amd(nodes, pci),
            _ => Vec::from_iter(by_render_node(sysfs, pci)),
        };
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

/// The state that the nodes of all `gpus` are in, if the process may open all of them or none. It then does not matter
/// which node is whose. Only a GPU's `information` tells that, and up to driver 580 reading that file wakes the GPU and
/// takes the driver's one global lock.
fn common_nvidia_node(sysfs: &Sysfs, gpus: usize) -> Option<Option<DeviceNode>> {
    if gpus == 0 {
        return None;
    }
    let parameters = files::text(sysfs.root.join("proc/driver/nvidia/params")).unwrap_or_default();
    if field(&parameters, "ExcludedGpus:").is_some_and(|list| list != "\"\"") {
        return None;
    }
    // A container may have been given any of the host's minors.
    let present = files::numbered(sysfs.root.join("dev"), "nvidia").unwrap_or_default();
    let mut nodes: Vec<_> = present.iter().map(|minor| node(sysfs, format!("/dev/nvidia{minor}"))).collect();
    nodes.retain(|node| *node == Some(DeviceNode::Usable));
    match nodes.len() {
        0 => Some(node(sysfs, "/dev/nvidia0".into())),
        usable if usable == gpus && present.len() == gpus => Some(Some(DeviceNode::Usable)),
        _ => None,
    }
}

/// Minors are given out in the order of probing, which is not PCI order.
fn nvidia(sysfs: &Sysfs, pci: PciAddress, common_node: Option<&Option<DeviceNode>>) -> Option<GpuDevice> {
    let gpus = sysfs.root.join("proc/driver/nvidia/gpus");
    if !gpus.join(pci.to_string()).exists() {
        return gpus.is_dir().then(withheld);
    }
    if let Some(node) = common_node {
        return Some(GpuDevice { node: node.clone(), ..GpuDevice::default() });
    }
    let information = files::text(gpus.join(format!("{pci}/information")))?;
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
