//! RDMA devices and their ports.

use std::fmt;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::{Counters, Gid, Kind, LinkLayer, PciId, PcieHop, PcieLink, Place, Vpd, is_default};
use crate::base::text::Label;
use crate::base::{Error, Result, limits};

/// An RDMA device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Device {
    /// Its name, such as `mlx5_0`.
    pub name: Label,
    /// Its kernel driver.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver: Option<Label>,
    /// Its verbs node type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_type: Option<NodeType>,
    /// Whether the CPU does its work, as for rxe and siw.
    #[serde(default, skip_serializing_if = "is_default")]
    pub software: bool,
    /// Where it is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub place: Place,
    /// Whether its node under `/dev` can be used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<DeviceNode>,
    /// Why libibverbs could not open it, if that was tried and failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open_error: Option<Label>,
    /// Values that were garbled and are taken as unknown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub garbled: Vec<Label>,
    /// Its ports, by number.
    pub ports: Vec<Port>,
    /// The state of its driver's own node, where that is a way in beside verbs, as for Omni-Path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) native_node: Option<DeviceNode>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pci_id: Option<PciId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) subsystem_id: Option<PciId>,
    /// The best PCIe link that it could have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) max_link: Option<PcieLink>,
    /// What its PCIe link carries, where the source gives no speed and width.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pcie_mbps: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) vpd: Option<Vpd>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) slingshot: Slingshot,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) firmware: Option<Label>,
    /// Its own PCIe link, then each one above it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) pcie_path: Vec<PcieHop>,
}

/// What libfabric needs of a Slingshot NIC besides a link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slingshot {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_handler: Option<bool>,
    /// Whether its interface has the MAC address that the fabric routes by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fabric_address: Option<bool>,
}

/// A verbs node type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NodeType {
    /// A channel adapter: InfiniBand, RoCE or Omni-Path.
    Ca,
    /// A switch, whose one port is number 0.
    Switch,
    /// A router.
    Router,
    /// An iWARP adapter.
    Rnic,
    /// A Cisco usNIC.
    Usnic,
    /// Anything else, such as EFA.
    Unspecified,
}

/// The state of a device's node under `/dev`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DeviceNode {
    /// It can be read and written.
    Usable,
    /// The kernel has registered none.
    Unregistered,
    /// This path does not exist.
    Missing(Label),
    /// This path cannot be both read and written.
    Denied(Label),
}

/// One port of a device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Port {
    /// Its number, from 1.
    pub number: u32,
    /// Its fabric.
    #[serde(default)]
    pub kind: Kind,
    /// Why it could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Label>,
    /// Its logical state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<PortState>,
    /// The physical state of a port that is not active, in the kernel's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub physical_state: Option<Label>,
    /// Its link layer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link_layer: Option<LinkLayer>,
    /// The true rate of its link; for a bond, of one member.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_mbps: Option<u32>,
    /// The rate that verbs reports, which some drivers round or invent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verbs_rate_mbps: Option<u32>,
    /// The lanes that `verbs_rate_mbps` is the sum of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lanes: Option<u8>,
    /// The hardware bond that it stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bond: Option<Bond>,
    /// Its own network interface.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interface: Option<Label>,
    /// Its subnet, where the source says so outright.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subnet: Option<IpNet>,
    /// The slots of its GID table that are in use, by index.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gids: Option<Vec<Gid>>,
    /// The length of its GID table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gid_slots: Option<u32>,
    /// Its partition key table, without the empty slots at its end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pkeys: Vec<u16>,
    /// Its LID mask control: it answers to 2 to this power of LIDs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lmc: Option<u8>,
    /// Its active MTU in bytes, which only verbs can tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mtu: Option<u32>,
    /// The LID of its subnet manager. Ports that differ in it are on different fabrics.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sm_lid: Option<u16>,
    #[serde(default, skip_serializing_if = "Counters::is_empty")]
    pub(crate) counters: Counters,
}

/// The bit of a partition key that makes a port a full member.
pub(crate) const FULL_MEMBER: u16 = 0x8000;

/// Whether a port with this partition key can talk only to full members.
pub(crate) fn is_limited_member(pkey: u16) -> bool {
    pkey != 0 && pkey & FULL_MEMBER == 0
}

pub(crate) fn is_full_member(pkey: u16) -> bool {
    pkey > FULL_MEMBER
}

/// Links that the hardware joins into one port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bond {
    /// How many links it has.
    pub members: u32,
    /// What they carry together now.
    pub total_mbps: u32,
}

/// The logical state of a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PortState {
    /// No state.
    Nop,
    /// No link.
    Down,
    /// A link, but no subnet manager has configured it.
    Init,
    /// Configured, and about to become active.
    Armed,
    /// Ready for traffic.
    Active,
    /// Active, but recovering from a link error.
    ActiveDefer,
}

impl PortState {
    /// The state with this number in verbs, sysfs and hwloc.
    pub(crate) fn from_number(number: u32) -> Option<Self> {
        [Self::Nop, Self::Down, Self::Init, Self::Armed, Self::Active, Self::ActiveDefer]
            .get(number as usize)
            .copied()
    }
}

impl fmt::Display for PortState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["NOP", "DOWN", "INIT", "ARMED", "ACTIVE", "ACTIVE_DEFER"][*self as usize])
    }
}

impl Device {
    /// A device of which only the name and the ports are known.
    pub fn new(name: impl Into<Label>, ports: Vec<Port>) -> Self {
        Self { name: name.into(), ports, ..Self::default() }
    }
}

impl Port {
    /// A port of which only the number and the fabric are known.
    pub fn new(number: u32, kind: Kind) -> Self {
        let link_layer = match kind {
            Kind::InfiniBand | Kind::OmniPath => Some(LinkLayer::InfiniBand),
            Kind::Efa => Some(LinkLayer::Unspecified),
            _ => kind.is_ethernet().then_some(LinkLayer::Ethernet),
        };
        Self { number, kind, link_layer, ..Self::default() }
    }

    /// Whether nothing says that it cannot carry traffic now.
    #[doc(hidden)]
    pub fn is_up(&self) -> bool {
        self.fault.is_none() && self.state.is_none_or(|state| state == PortState::Active)
    }

    /// What it can carry, over all members of a bond.
    #[doc(hidden)]
    pub fn bandwidth_mbps(&self) -> Option<u32> {
        self.bond.map(|bond| bond.total_mbps).or(self.rate_mbps).filter(|&mbps| mbps > 0)
    }

    /// The entry in a slot of its GID table.
    #[doc(hidden)]
    pub fn gid(&self, index: u32) -> Option<&Gid> {
        self.gids.iter().flatten().find(|gid| gid.index == index)
    }

    pub(super) fn normalise(&mut self) -> Result<()> {
        if let Some(gids) = &mut self.gids {
            gids.retain(|gid| !Gid::is_blank(gid.address));
            gids.sort_by_key(|gid| gid.index);
            if let Some(gid) = gids.last().filter(|gid| gid.index >= limits::TABLE_SLOTS) {
                let (index, limit) = (gid.index, limits::TABLE_SLOTS);
                return Err(Error::bad_source(format!("GID index {index} is past the limit of {limit}")));
            }
        }
        let rates = [self.rate_mbps, self.verbs_rate_mbps, self.bandwidth_mbps()];
        match rates.into_iter().flatten().find(|&rate| rate > limits::RATE_MBPS) {
            Some(rate) => {
                Err(Error::bad_source(format!("{rate} Mb/s is past the limit of {}", limits::RATE_MBPS)))
            }
            None => Ok(()),
        }
    }
}
