//! A device's place, read from the path that its sysfs link leads through.

use std::path::{Path, PathBuf};

use super::shortage::noted;
use super::{cpus, files, vpd};
use crate::model::{PciAddress, PciId, PcieHop, PcieLink, Place, Vpd};

/// The hardware behind an entry of a class or a bus.
pub(super) struct Function {
    /// Holds the PCI files. For a sub-function it is the parent's.
    directory: PathBuf,
    address: Option<PciAddress>,
    host_bridge: Option<String>,
    bridges: Vec<PciAddress>,
    is_sub_function: bool,
    /// Whether the entry leads to `devices/virtual`.
    pub is_virtual: bool,
}

impl Function {
    /// One `readlink` is enough on a real kernel. A hand-made tree may have only a `device` link.
    pub(super) fn behind(entry: &Path) -> Self {
        let target = files::link(entry).unwrap_or_default();
        let direct = Self::along(entry.parent().unwrap_or(entry), &target);
        if direct.address.is_some() {
            return direct;
        }
        let device = entry.join("device");
        let resolved = if device.exists() { noted(device.canonicalize()).ok() } else { None };
        let linked = Self::along(Path::new(""), resolved.as_deref().unwrap_or(Path::new("")));
        let directory = if linked.address.is_some() { linked.directory } else { device };
        Self { directory, is_virtual: direct.is_virtual, ..linked }
    }

    /// The function at `address`, whose entry on the PCI bus is `entry`.
    pub(super) fn on_bus(entry: &Path, address: PciAddress) -> Self {
        Self { address: Some(address), directory: entry.into(), ..Self::behind(entry) }
    }

    fn along(base: &Path, path: &Path) -> Self {
        let is_virtual = path.to_string_lossy().contains("devices/virtual/");
        let mut function = Self {
            directory: PathBuf::new(),
            address: None,
            host_bridge: None,
            bridges: Vec::new(),
            is_sub_function: false,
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
            } else if name.contains(".sf.") {
                // Such as mlx5_core.sf.2, on the auxiliary bus.
                function.is_sub_function = true;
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
            sub_function: self.is_sub_function,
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

    pub(super) fn id(&self) -> Option<PciId> {
        self.read_id("vendor", "device")
    }

    pub(super) fn subsystem_id(&self) -> Option<PciId> {
        self.read_id("subsystem_vendor", "subsystem_device")
    }

    fn read_id(&self, vendor: &str, product: &str) -> Option<PciId> {
        let read = |name| Some(files::hex(self.directory.join(name))? as u16);
        Some(PciId(read(vendor)?, read(product)?))
    }

    /// The link as negotiated.
    pub(super) fn link(&self) -> Option<PcieLink> {
        read_link(&self.directory, "current")
    }

    pub(super) fn max_link(&self) -> Option<PcieLink> {
        read_link(&self.directory, "max")
    }

    /// Its own link and each one above it, where both ends tell of theirs.
    pub(super) fn path_to_root(&self) -> Vec<PcieHop> {
        let upwards: Vec<PciAddress> =
            self.address.iter().chain(self.bridges.iter().rev()).copied().collect();
        let mut hops = Vec::new();
        let mut lower = self.directory.clone();
        for ends in upwards.chunks_exact(2) {
            let upper = lower.join("..");
            let of_both = |which| read_link(&lower, which).zip(read_link(&upper, which));
            if let (Some((link, above)), Some((most, most_above))) = (of_both("current"), of_both("max")) {
                // The ends of a real link agree. QEMU's switch ports say 2.5 GT/s x1 above any device.
                let best = if link == above { most.least(most_above) } else { most };
                hops.push(PcieHop { at: ends[0], link, best });
            }
            lower = upper.join("..");
        }
        hops
    }

    /// It takes milliseconds where it can be read at all.
    pub(super) fn vpd(&self) -> Option<Vpd> {
        vpd::read(&self.directory)
    }
}

/// `which` is `current` or `max`.
fn read_link(function: &Path, which: &str) -> Option<PcieLink> {
    let read = |what| files::text(function.join(format!("{which}_link_{what}")));
    PcieLink::parse(&read("speed")?, &read("width")?)
}
