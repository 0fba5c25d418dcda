//! Entries of a port's GID table.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};

use serde::{Deserialize, Serialize};

use super::is_default;
use crate::base::text::Label;

/// A slot of a GID table that is in use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gid {
    /// The slot.
    pub index: u32,
    /// The GID.
    pub address: Ipv6Addr,
    /// Its type, on a RoCE port.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<RoceVersion>,
    /// The interface that it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interface: Option<Label>,
    /// Whether that interface is missing here, as when it is another container's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub foreign: bool,
    /// Whether that interface is a tunnel, or lies on one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) tunnel: bool,
}

/// A RoCE version; the better one sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RoceVersion {
    /// Over UDP, so it can cross routers.
    V2,
    /// Directly over Ethernet.
    V1,
}

/// What sort of address a GID is; the better one sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum AddressClass {
    /// An IPv4 address, public or private.
    Ipv4,
    /// An IPv6 address that can be routed.
    Ipv6,
    /// An address in `fe80::/10` or `169.254.0.0/16`.
    LinkLocal,
}

impl AddressClass {
    /// The class of an address; an IPv4-mapped one counts as IPv4.
    pub fn of(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) if !address.is_link_local() => Self::Ipv4,
            IpAddr::V6(address) if !address.is_unicast_link_local() => Self::Ipv6,
            _ => Self::LinkLocal,
        }
    }
}

impl Gid {
    /// An entry of unknown type and interface.
    pub fn new(index: u32, address: Ipv6Addr) -> Self {
        Self { index, address, version: None, interface: None, foreign: false, tunnel: false }
    }

    /// Whether a slot that reads like this is unused: all zeros, or the default prefix alone.
    pub(crate) fn is_blank(address: Ipv6Addr) -> bool {
        matches!(address.segments(), [0 | 0xfe80, 0, 0, 0, 0, 0, 0, 0])
    }

    /// The GID as an IP address.
    pub fn ip(&self) -> IpAddr {
        self.address.to_canonical()
    }

    /// What sort of address it is.
    #[doc(hidden)]
    pub fn class(&self) -> AddressClass {
        AddressClass::of(self.ip())
    }

    /// Whether a peer can send to it. Gaudi's internal ports have a GID of all ones.
    pub(crate) fn is_unicast(&self) -> bool {
        !self.ip().is_multicast()
    }

    /// Of a RoCE port's entries, the one for which this is least serves best.
    pub(crate) fn preference(&self) -> (bool, bool, bool, AddressClass) {
        (self.foreign, self.tunnel, self.version != Some(RoceVersion::V2), self.class())
    }

    /// Whether a connection can have this at one end and `other` at the other.
    pub(crate) fn can_talk_to(&self, other: &Self) -> bool {
        let versions_differ =
            self.version.is_some() && other.version.is_some() && self.version != other.version;
        !versions_differ && self.class() == other.class() && self.ip().is_ipv4() == other.ip().is_ipv4()
    }
}

impl fmt::Display for RoceVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::V2 => "RoCE v2",
            Self::V1 => "RoCE v1",
        })
    }
}

impl fmt::Display for AddressClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ipv4 => "IPv4",
            Self::Ipv6 => "IPv6",
            Self::LinkLocal => "link-local",
        })
    }
}
