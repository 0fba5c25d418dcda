//! Ports that the caller describes itself.

use std::ffi::c_char;
use std::net::Ipv6Addr;

use super::config::nicsel_config;
use super::guard;
use super::pointer::{Extensible, exclusive, optional_str, read_struct, required_str};
use super::status::nicsel_status::{self, NICSEL_OK};
use crate::base::text::{Label, quote};
use crate::base::{Error, Result, limits};
use crate::model::{Device, Gid, Kind, PciAddress, Place, Port, PortState, RoceVersion};

/// A kind of fabric.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum nicsel_kind {
    /// Not known. Such a port serves only where no other hardware does.
    NICSEL_KIND_UNKNOWN = 0,
    /// InfiniBand.
    NICSEL_KIND_INFINIBAND = 1,
    /// RDMA over Converged Ethernet.
    NICSEL_KIND_ROCE = 2,
    /// iWARP.
    NICSEL_KIND_IWARP = 3,
    /// AWS Elastic Fabric Adapter.
    NICSEL_KIND_EFA = 4,
    /// Omni-Path.
    NICSEL_KIND_OMNIPATH = 5,
    /// HPE Slingshot.
    NICSEL_KIND_SLINGSHOT = 6,
    /// Cisco usNIC.
    NICSEL_KIND_USNIC = 7,
    /// An interface without RDMA, as libfabric's tcp provider uses.
    NICSEL_KIND_ETHERNET = 8,
}

const KINDS: [(nicsel_kind, Kind); 9] = [
    (nicsel_kind::NICSEL_KIND_UNKNOWN, Kind::Unknown),
    (nicsel_kind::NICSEL_KIND_INFINIBAND, Kind::InfiniBand),
    (nicsel_kind::NICSEL_KIND_ROCE, Kind::Roce),
    (nicsel_kind::NICSEL_KIND_IWARP, Kind::Iwarp),
    (nicsel_kind::NICSEL_KIND_EFA, Kind::Efa),
    (nicsel_kind::NICSEL_KIND_OMNIPATH, Kind::OmniPath),
    (nicsel_kind::NICSEL_KIND_SLINGSHOT, Kind::Slingshot),
    (nicsel_kind::NICSEL_KIND_USNIC, Kind::Usnic),
    (nicsel_kind::NICSEL_KIND_ETHERNET, Kind::Ethernet),
];

impl From<Kind> for nicsel_kind {
    fn from(kind: Kind) -> Self {
        KINDS.iter().find(|(_, ours)| *ours == kind).map_or(Self::NICSEL_KIND_UNKNOWN, |(theirs, _)| *theirs)
    }
}

/// In nicsel_port_info.flags: `numa_node` is set.
pub const NICSEL_PORT_HAS_NUMA_NODE: u32 = 1;
/// In nicsel_port_info.flags: the device is software, as rxe and siw are.
pub const NICSEL_PORT_SOFTWARE: u32 = 2;

/// An entry of a GID table. This struct will never grow.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct nicsel_gid_info {
    /// As in `union ibv_gid`. All zeros is an empty slot.
    pub gid: [u8; 16],
    /// Its slot.
    pub index: u32,
    /// 1 or 2; 0 if unknown or not RoCE.
    pub roce_version: u32,
    /// Its network interface, or NULL.
    pub netdev: *const c_char,
}

/// A port that the caller has discovered. Zero it first: zero and NULL mean unknown, which excludes nothing.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct nicsel_port_info {
    /// Set to `sizeof(nicsel_port_info)`.
    pub struct_size: u32,
    /// NICSEL_PORT_* bits.
    pub flags: u32,
    /// The device's name. Required.
    pub device: *const c_char,
    /// Its PCI address, such as "0000:3b:00.0". Without one, its place is sought by `device` or `netdev`.
    pub pci_address: *const c_char,
    /// The port's network interface.
    pub netdev: *const c_char,
    /// Its GID table; NULL if unknown. Not NULL with a `gid_count` of 0, the table is empty.
    pub gids: *const nicsel_gid_info,
    /// The length of `gids`.
    pub gid_count: u32,
    /// The port's number; 0 stands for 1.
    pub port: u32,
    /// A nicsel_kind.
    pub kind: i32,
    /// An `enum ibv_port_state`.
    pub state: u32,
    /// Its rate in megabits a second.
    pub bandwidth_mbps: u32,
    /// Its NUMA node, where that is not the one that the machine's description gives.
    pub numa_node: u32,
}

// SAFETY: it is `repr(C)`, and holds only integers and raw pointers.
unsafe impl Extensible for nicsel_port_info {
    const FIRST_SIZE: usize = std::mem::offset_of!(Self, numa_node) + size_of::<u32>();
}

/// Describe a port by hand. Once any is added, only added ports are chosen from; CPUs, GPUs and the
/// PCI tree still come from sysfs, "from" or nicsel_config_set_topology(). A refresh does not
/// change added ports. nicsel_context_new() refuses one that is added twice.
///
/// @param port Copied. Of several ports of one device, the first gives the device's place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_config_add_port(
    config: *mut nicsel_config,
    port: *const nicsel_port_info,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        unsafe { exclusive(config, "config")?.settings.describe(read_struct(port, "port")?.device()?) };
        Ok(NICSEL_OK)
    })
}

fn unknown(field: &str, value: impl std::fmt::Display) -> Error {
    Error::argument(format!("port->{field} is {value}, which this library does not know"))
}

impl nicsel_port_info {
    /// # Safety
    /// Its pointers are as the header describes them.
    unsafe fn device(&self) -> Result<Device> {
        // SAFETY: the caller's promise.
        let (name, pci, netdev, gids) = unsafe {
            let pci = optional_str(self.pci_address, "port->pci_address")?;
            (
                required_str(self.device, "port->device")?,
                pci,
                optional_str(self.netdev, "port->netdev")?,
                self.gids()?,
            )
        };
        // nicsel_nic has "" for these two where it has none.
        let [pci, netdev] = [pci, netdev].map(|text| text.filter(|text| !text.is_empty()));
        if name.is_empty() {
            return Err(Error::argument("port->device is empty"));
        }
        if self.flags & !(NICSEL_PORT_HAS_NUMA_NODE | NICSEL_PORT_SOFTWARE) != 0 {
            return Err(unknown("flags", self.flags));
        }
        let kind = KINDS
            .iter()
            .find(|(kind, _)| *kind as i32 == self.kind)
            .ok_or_else(|| unknown("kind", self.kind))?
            .1;
        let state = PortState::from_number(self.state).ok_or_else(|| unknown("state", self.state))?;
        let bad_pci =
            |text| Error::argument(format!("port->pci_address {} is not like 0000:3b:00.0", quote(text)));
        let place = Place {
            pci: pci.map(|text| PciAddress::parse(text).ok_or_else(|| bad_pci(text))).transpose()?,
            numa_node: super::request::flagged(
                self.numa_node,
                self.flags & NICSEL_PORT_HAS_NUMA_NODE,
                "port->numa_node",
            )?,
            ..Place::default()
        };
        let port = Port {
            state: Some(state).filter(|&state| state != PortState::Nop),
            rate_mbps: Some(self.bandwidth_mbps).filter(|&mbps| mbps > 0),
            interface: netdev.map(Label::from),
            gid_slots: gids
                .as_ref()
                .map(|gids| gids.iter().map(|gid| gid.index.saturating_add(1)).max().unwrap_or(0)),
            gids,
            ..Port::new(self.port.max(1), kind)
        };
        Ok(Device {
            software: self.flags & NICSEL_PORT_SOFTWARE != 0,
            place,
            ..Device::new(name, vec![port])
        })
    }

    /// # Safety
    /// As for [`device`](Self::device).
    unsafe fn gids(&self) -> Result<Option<Vec<Gid>>> {
        match (self.gids.is_null(), self.gid_count) {
            (true, 0) => return Ok(None),
            (true, count) => {
                return Err(Error::argument(format!("port->gids is NULL, but gid_count is {count}")));
            }
            (_, count) if count > limits::TABLE_SLOTS => {
                return Err(Error::argument(format!(
                    "port->gid_count {count} is past the limit of {}",
                    limits::TABLE_SLOTS
                )));
            }
            _ => {}
        }
        let gid = |entry: &nicsel_gid_info| {
            let version = [None, Some(RoceVersion::V1), Some(RoceVersion::V2)]
                .get(entry.roce_version as usize)
                .copied();
            let version = version.ok_or_else(|| unknown("gids[].roce_version", entry.roce_version))?;
            // SAFETY: the caller's promise.
            let interface = unsafe { optional_str(entry.netdev, "port->gids[].netdev") }?.map(Label::from);
            Ok(Gid { version, interface, ..Gid::new(entry.index, Ipv6Addr::from(entry.gid)) })
        };
        // SAFETY: not NULL, and the caller says that it has this many entries.
        unsafe { std::slice::from_raw_parts(self.gids, self.gid_count as usize) }
            .iter()
            .map(gid)
            .collect::<Result<_>>()
            .map(Some)
    }
}
