//! The machine, as every source describes it. `None` always means that the source did not say.
//!
//! These types are also the capture format: see docs/capture-format.md before changing one.

mod cpuset;
mod detail;
mod device;
mod gid;
mod id;
mod kind;
mod numa;
mod pci;
mod topology;

use std::collections::BTreeSet;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

pub use self::cpuset::CpuSet;
pub(crate) use self::detail::Detail;
pub use self::device::{Bond, Device, DeviceNode, NodeType, Port, PortState};
pub(crate) use self::device::{FULL_MEMBER, is_limited_member};
pub use self::gid::{AddressClass, Gid, RoceVersion};
pub use self::id::PortId;
pub(crate) use self::id::{DeviceIndex, GpuIndex, NumaIndex};
pub(crate) use self::kind::Hardware;
pub use self::kind::{Kind, LinkLayer};
pub(crate) use self::pci::thousandths;
pub use self::pci::{Gpu, GpuVendor, PciAddress, PcieLink, Place};
pub use self::topology::{NumaNode, Socket, Topology};
use crate::base::text::Label;
use crate::base::{Error, Result, limits};

/// One node of a cluster.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Machine {
    /// Its host name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hostname: Option<Label>,
    /// Its CPUs.
    #[serde(default)]
    pub topology: Topology,
    /// Its GPUs, in PCI order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gpus: Vec<Gpu>,
    /// Its RDMA devices.
    pub devices: Vec<Device>,
    /// Its network interfaces.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub interfaces: Vec<Interface>,
}

/// A network interface.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interface {
    /// Its name, such as `eth0`.
    pub name: Label,
    /// Its addresses, each with its prefix length.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<IpNet>,
    /// Whether its link is up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub up: Option<bool>,
    /// Its speed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_mbps: Option<u32>,
    /// Its MTU in bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mtu: Option<u32>,
    /// Where its hardware is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub place: Place,
}

impl Machine {
    /// The interface of that name.
    pub fn interface(&self, name: &str) -> Option<&Interface> {
        self.interfaces.iter().find(|interface| interface.name == *name)
    }

    /// The device of that name.
    pub fn device(&self, name: &str) -> Option<&Device> {
        self.devices.iter().find(|device| device.name == *name)
    }

    pub(crate) fn gpu(&self, gpu: GpuIndex) -> &Gpu {
        &self.gpus[gpu.index()]
    }

    pub(crate) fn gpu_indices(&self) -> impl Iterator<Item = GpuIndex> + use<> {
        (0..self.gpus.len()).map(GpuIndex::new)
    }

    pub(crate) fn without_devices(&self) -> Self {
        Self {
            hostname: self.hostname.clone(),
            topology: self.topology.clone(),
            gpus: self.gpus.clone(),
            devices: Vec::new(),
            interfaces: self.interfaces.clone(),
        }
    }

    /// Where the network function at `pci` is. Only the address is filled in if none is known there.
    pub(crate) fn place_at(&self, pci: PciAddress) -> Place {
        let devices = self.devices.iter().map(|device| &device.place);
        let mut places = devices.chain(self.interfaces.iter().map(|interface| &interface.place));
        let known = places.find(|place| place.pci == Some(pci));
        known.cloned().unwrap_or(Place { pci: Some(pci), ..Place::default() })
    }

    /// Refuses a machine with too many parts. It is quick, so readers call it as they go.
    pub(crate) fn check_counts(&self, ports: usize) -> Result<()> {
        for (what, number, limit) in [
            ("sockets", self.topology.sockets.len(), limits::DOMAINS),
            ("NUMA nodes", self.topology.numa_nodes.len(), limits::DOMAINS),
            ("GPUs", self.gpus.len(), limits::DOMAINS),
            ("ports", ports.max(self.devices.len()), limits::PORTS),
            ("interfaces", self.interfaces.len(), limits::INTERFACES),
        ] {
            if number > limit {
                return Err(Error::bad_source(format!(
                    "it has at least {number} {what}; the limit is {limit}"
                )));
            }
        }
        Ok(())
    }

    /// Fills in what follows from the rest, and refuses what cannot be a machine.
    pub(crate) fn normalise(&mut self) -> Result<()> {
        self.check_counts(self.devices.iter().map(|device| device.ports.len()).sum())?;
        self.topology.normalise()?;
        self.gpus.sort_by_key(|gpu| gpu.place.pci);

        let mut seen = BTreeSet::new();
        for device in &mut self.devices {
            device.ports.sort_by_key(|port| port.number);
            for port in &mut device.ports {
                let id = PortId::new(&device.name, port.number);
                port.normalise().map_err(|error| error.about(&id))?;
                if let Some(id) = seen.replace(id) {
                    return Err(Error::bad_source(format!("{id} appears twice")));
                }
            }
        }
        Ok(())
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
