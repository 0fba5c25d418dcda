//! A device's place, read from the path that its sysfs link leads through.

use std::fs;
use std::path::{Path, PathBuf};

use super::{cpus, files};
use crate::model::{Gpu, GpuVendor, PciAddress, PcieLink, Place};

/// The hardware behind an entry of a class or a bus.
pub(super) struct Function {
    /// Holds the PCI files. For a sub-function it is the parent's.
    directory: PathBuf,
    address: Option<PciAddress>,
    host_bridge: Option<String>,
    bridges: Vec<PciAddress>,
    /// Whether the entry leads to `devices/virtual`.
    pub is_virtual: bool,
}

impl Function {
    /// One `readlink` is enough on a real kernel. A hand-made tree may have only a `device` link.
    pub(super) fn behind(entry: &Path) -> Self {
        let target = fs::read_link(entry).unwrap_or_default();
        let direct = Self::along(entry.parent().unwrap_or(entry), &target);
        if direct.address.is_some() {
            return direct;
        }
        let device = entry.join("device");
        let resolved = device.exists().then(|| fs::canonicalize(&device).ok()).flatten();
        let linked = Self::along(Path::new(""), resolved.as_deref().unwrap_or(Path::new("")));
        let directory = if linked.address.is_some() { linked.directory } else { device };
        Self { directory, is_virtual: direct.is_virtual, ..linked }
    }

    fn along(base: &Path, path: &Path) -> Self {
        let is_virtual = path.to_string_lossy().contains("devices/virtual/");
        let mut function = Self {
            directory: PathBuf::new(),
            address: None,
            host_bridge: None,
            bridges: Vec::new(),
            is_virtual,
        };
        let mut walked = base.to_path_buf();
        for component in path {
            walked.push(component);
            let name = component.to_str().unwrap_or_default();
            if let Some(address) = PciAddress::parse(name) {
                function.bridges.extend(function.address.replace(address));
                function.directory.clone_from(&walked);
            } else if let Some(bus) = name.strip_prefix("pci").filter(|bus| bus.contains(':')) {
                (function.host_bridge, function.address) = (Some(bus.to_owned()), None);
                function.bridges.clear();
            }
        }
        function
    }

    pub(super) fn place(&self) -> Place {
        let numa_node = files::number(self.directory.join("numa_node"));
        let physical_function = self.address.and_then(|_| files::link_name(self.directory.join("physfn")));
        Place {
            pci: self.address,
            physical_function: physical_function.and_then(|name| PciAddress::parse(&name)),
            host_bridge: self.host_bridge.clone().map(Into::into),
            switches: Place::switches_among(&self.bridges),
            numa_node,
            cpus: numa_node
                .is_none()
                .then(|| cpus::cpu_list(&self.directory.join("local_cpulist")))
                .flatten(),
            link: None,
        }
    }

    pub(super) fn driver(&self) -> Option<String> {
        files::link_name(self.directory.join("driver"))
    }

    /// The PCI vendor and device.
    pub(super) fn id(&self) -> Option<(u16, u16)> {
        Some((
            files::hex(self.directory.join("vendor"))? as u16,
            files::hex(self.directory.join("device"))? as u16,
        ))
    }

    pub(super) fn link(&self) -> Option<PcieLink> {
        let speed = files::text(self.directory.join("current_link_speed"))?;
        PcieLink::parse(&speed, &files::text(self.directory.join("current_link_width"))?)
    }
}

/// `devices` is `sys/bus/pci/devices`.
pub(super) fn gpus(devices: &Path) -> Vec<Gpu> {
    let directory = files::Directory::open(devices.into());
    let mut gpus = Vec::new();
    // A card whose first function is no GPU has none, which spares most reads on a large machine.
    let mut barren_card = None;
    for name in files::names(devices).unwrap_or_default() {
        let Some(address) = PciAddress::parse(&name) else { continue };
        if barren_card == Some(PciAddress { function: 0, ..address }) {
            continue;
        }
        let class = directory.text(&format!("{address}/class")).and_then(|class| files::parse_hex(&class));
        let class = (class.unwrap_or(0) >> 8) as u16;
        if !GpuVendor::has_class(class) {
            barren_card = Some(address);
            continue;
        }
        let entry = devices.join(name.as_str());
        let function =
            Function { address: Some(address), directory: entry.clone(), ..Function::behind(&entry) };
        let vendor = function.id().and_then(|id| GpuVendor::identify(address, class, id));
        if vendor.is_some() {
            gpus.push(Gpu { vendor, place: function.place() });
        }
    }
    gpus
}
