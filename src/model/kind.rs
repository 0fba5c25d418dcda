//! Which fabric a port belongs to. A device's name is never evidence.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::NodeType;
use crate::base::Error;
use crate::base::parse::choose;

/// A kind of fabric. Ports of different kinds cannot talk to each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// InfiniBand.
    InfiniBand,
    /// HPE Slingshot.
    Slingshot,
    /// Omni-Path.
    OmniPath,
    /// AWS Elastic Fabric Adapter.
    Efa,
    /// RDMA over Converged Ethernet.
    Roce,
    /// iWARP.
    Iwarp,
    /// Cisco usNIC.
    Usnic,
    /// An interface without RDMA, as libfabric's `tcp` provider uses.
    Ethernet,
    /// The source does not tell.
    #[default]
    Unknown,
}

/// What a port says that its link is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LinkLayer {
    /// InfiniBand; Omni-Path says this too.
    InfiniBand,
    /// Ethernet.
    Ethernet,
    /// Neither, as EFA says.
    Unspecified,
}

/// What a source knows about the hardware behind a port.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hardware<'a> {
    pub driver: Option<&'a str>,
    /// The PCI vendor and device.
    pub pci_id: Option<(u16, u16)>,
    pub node_type: Option<NodeType>,
}

impl Kind {
    const NAMES: [(&'static str, Self); 13] = [
        ("infiniband", Self::InfiniBand),
        ("ib", Self::InfiniBand),
        ("roce", Self::Roce),
        ("iwarp", Self::Iwarp),
        ("efa", Self::Efa),
        ("omnipath", Self::OmniPath),
        ("omni-path", Self::OmniPath),
        ("opa", Self::OmniPath),
        ("slingshot", Self::Slingshot),
        ("cxi", Self::Slingshot),
        ("usnic", Self::Usnic),
        ("ethernet", Self::Ethernet),
        ("unknown", Self::Unknown),
    ];

    pub(crate) fn identify(hardware: Hardware<'_>, link_layer: Option<LinkLayer>) -> Self {
        match (hardware.driver, hardware.pci_id, hardware.node_type, link_layer) {
            (Some("efa"), ..) | (_, Some((0x1d0f, 0xefa0..=0xefaf)), ..) => Self::Efa,
            (Some("hfi1" | "hfi2"), ..) | (_, Some((0x8086, 0x24f0 | 0x24f1) | (0x434e, _)), ..) => {
                Self::OmniPath
            }
            (_, Some((0x17db, 0x0501) | (0x1590, 0x0371 | 0x0372)), ..) => Self::Slingshot,
            (_, _, Some(NodeType::Usnic), _) | (_, Some((0x1137, _)), ..) => Self::Usnic,
            (None, None, Some(NodeType::Unspecified), Some(LinkLayer::Unspecified)) => Self::Efa,
            (_, _, Some(NodeType::Rnic), Some(LinkLayer::Ethernet) | None) => Self::Iwarp,
            // Chelsio speaks only iWARP, which matters in files that give no node type.
            (_, Some((0x1425, _)), None, _) => Self::Iwarp,
            (.., Some(LinkLayer::InfiniBand)) => Self::InfiniBand,
            (.., Some(LinkLayer::Ethernet)) => Self::Roce,
            _ => Self::Unknown,
        }
    }

    /// Whether it runs over ordinary Ethernet, and so may well be a management network.
    pub(crate) fn is_ethernet(self) -> bool {
        matches!(self, Self::Roce | Self::Iwarp | Self::Usnic | Self::Ethernet)
    }

    /// What a bandwidth of this kind counts for against another kind's: Ethernet needs twice as much.
    pub(crate) fn worth(self, bandwidth: u64) -> u64 {
        if self.is_ethernet() { bandwidth } else { 2 * bandwidth }
    }

    /// Whether its ports have a GID table.
    pub(crate) fn has_gids(self) -> bool {
        !matches!(self, Self::Slingshot | Self::Ethernet)
    }

    /// Whether a subnet manager configures its ports, and gives them partitions.
    #[doc(hidden)]
    pub fn has_subnet_manager(self) -> bool {
        matches!(self, Self::InfiniBand | Self::OmniPath)
    }

    /// Whether libibverbs can open its devices.
    #[doc(hidden)]
    pub fn has_verbs_provider(self) -> bool {
        self.has_gids() && self != Self::Usnic
    }

    /// Its name in a list, after `kind=`.
    pub fn code(self) -> &'static str {
        Self::NAMES.iter().find(|(_, kind)| *kind == self).map_or("unknown", |(name, _)| name)
    }
}

impl FromStr for Kind {
    type Err = Error;

    fn from_str(name: &str) -> crate::base::Result<Self> {
        choose(&Self::NAMES, name)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::InfiniBand => "InfiniBand",
            Self::Slingshot => "Slingshot",
            Self::OmniPath => "Omni-Path",
            Self::Efa => "EFA",
            Self::Roce => "RoCE",
            Self::Iwarp => "iWARP",
            Self::Usnic => "usNIC",
            Self::Ethernet => "Ethernet",
            Self::Unknown => "an unknown fabric",
        })
    }
}
