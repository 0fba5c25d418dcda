//! The machine, as every source describes it. `None` always means that the source did not say.
//!
//! These types are also the capture format: see docs/capture-format.md before changing one.

mod cpuset;
mod detail;
mod device;
mod function;
mod gid;
mod gpu;
mod health;
mod id;
mod identity;
mod kind;
mod network;
mod numa;
mod pci;
mod topology;

use std::collections::HashSet;
use std::sync::Arc;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

pub use self::cpuset::CpuSet;
pub(crate) use self::detail::Detail;
pub use self::device::{Bond, Device, DeviceNode, NodeType, Port, PortState};
pub(crate) use self::device::{FULL_MEMBER, Slingshot, is_full_member, is_limited_member};
#[doc(hidden)]
pub use self::gid::AddressClass;
pub use self::gid::{Gid, RoceVersion};
pub(crate) use self::gpu::GpuDevice;
pub use self::gpu::{Gpu, GpuUuid, GpuVendor};
pub(crate) use self::health::{Counters, PcieHop};
pub use self::id::PortId;
pub(crate) use self::id::{DeviceIndex, GpuIndex, NumaIndex};
pub(crate) use self::identity::{DmaFunction, PciId, Vpd};
pub(crate) use self::kind::Hardware;
pub use self::kind::{Kind, LinkLayer};
pub use self::network::Interface;
pub(crate) use self::network::{Destinations, InterfaceKind, Route};
pub(crate) use self::pci::thousandths;
pub use self::pci::{PciAddress, PcieLink, Place};
pub use self::topology::{NumaNode, Socket, Topology};
use crate::base::order::{find_by_name, position_by_name};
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
    /// Shared, since every view of a machine has them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) routes: Option<Arc<[Route]>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) dma_functions: Vec<DmaFunction>,
    /// How many bytes the process that read it may lock, if that is limited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) locked_memory: Option<u64>,
    /// Whole days, over which the ports' counters have counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) uptime_days: Option<u32>,
}

impl Machine {
    /// The interface of that name.
    pub fn interface(&self, name: &str) -> Option<&Interface> {
        find_by_name(&self.interfaces, name, |interface| &interface.name)
    }

    /// The device of that name.
    pub fn device(&self, name: &str) -> Option<&Device> {
        find_by_name(&self.devices, name, |device| &device.name)
    }

    pub(crate) fn device_index(&self, name: &str) -> Option<DeviceIndex> {
        position_by_name(&self.devices, name, |device| &device.name).map(DeviceIndex::new)
    }

    pub(crate) fn known_routes(&self) -> &[Route] {
        self.routes.as_deref().unwrap_or_default()
    }

    /// The main table's.
    pub(crate) fn default_routes(&self) -> impl Iterator<Item = &Route> {
        self.known_routes().iter().filter(|route| route.is_default() && route.table == Route::MAIN_TABLE)
    }

    /// The subnets that `interface` reaches without a gateway.
    pub(crate) fn on_link<'a>(&'a self, interface: &'a Label) -> impl Iterator<Item = IpNet> {
        let routes = self
            .known_routes()
            .iter()
            .filter(move |route| route.is_on_link() && route.interface == *interface);
        routes.map(|route| route.destination)
    }

    /// Empty if the source does not say.
    pub(crate) fn addresses_of(&self, interface: &str) -> &[IpNet] {
        self.interface(interface).map_or(&[], |interface| &interface.addresses)
    }

    /// The GPUs of the commonest maker. Another maker's is for a display.
    pub(crate) fn compute_gpus(&self) -> impl Iterator<Item = &Gpu> {
        let most =
            GpuVendor::ALL.map(Some).into_iter().chain([None]).max_by_key(|&maker| self.gpus_made_by(maker));
        self.gpus.iter().filter(move |gpu| Some(gpu.vendor) == most)
    }

    pub(crate) fn gpu(&self, gpu: GpuIndex) -> &Gpu {
        &self.gpus[gpu.index()]
    }

    pub(crate) fn gpus_made_by(&self, vendor: Option<GpuVendor>) -> usize {
        self.gpus.iter().filter(|gpu| gpu.vendor == vendor).count()
    }

    pub(crate) fn gpu_indices(&self) -> impl Iterator<Item = GpuIndex> + use<> {
        (0..self.gpus.len()).map(GpuIndex::new)
    }

    /// By name, as sysfs lists them.
    pub(crate) fn sort_devices(&mut self) {
        self.devices.sort_by(|a, b| a.name.cmp(&b.name));
    }

    pub(crate) fn without_devices(&self) -> Self {
        Self {
            hostname: self.hostname.clone(),
            topology: self.topology.clone(),
            gpus: self.gpus.clone(),
            devices: Vec::new(),
            interfaces: self.interfaces.clone(),
            routes: self.routes.clone(),
            dma_functions: self.dma_functions.clone(),
            ..*self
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
            ("GPU partitions", self.gpus.iter().map(|gpu| gpu.devices.len()).sum(), limits::PORTS),
            ("DMA functions", self.dma_functions.len(), limits::DOMAINS),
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
        // Beside GPUs, another accelerator is more likely an FPGA than what the job computes on.
        if !self.gpus.iter().all(Gpu::is_other_accelerator) {
            self.gpus.retain(|gpu| !gpu.is_other_accelerator());
        }
        self.gpus.sort_by_key(|gpu| gpu.place.pci);

        let mut seen = HashSet::new();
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
