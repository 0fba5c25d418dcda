//! The answer for one rank.

use std::any::Any;
use std::fmt;
use std::net::Ipv6Addr;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use ipnet::IpNet;
use serde::Serialize;

use super::verdict::{Rejection, Warning};
use crate::base::text::{Label, join, join_some};
use crate::job::RankReport;
use crate::model::{DeviceIndex, Kind, PciAddress, PortId, RoceVersion};

/// A rank's NICs, and a verdict on every other port.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Selection {
    /// Its rails, in order. Empty if no port is usable.
    pub nics: Vec<Nic>,
    /// Every port that it was not given.
    pub rejected: Vec<Rejection>,
    /// What else the user should hear.
    pub warnings: Vec<Warning>,
    /// What a [`Context`](crate::Context) found out about the rank.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<RankReport>,
    /// The request, which only the context that answered it can read.
    #[serde(skip)]
    pub(crate) asked: Option<Arc<dyn Request>>,
}

/// What a context keeps of a request.
pub(crate) trait Request: Any + fmt::Debug + Send + Sync + RefUnwindSafe {}

/// Equal answers are equal, however the rank's place was learnt.
impl PartialEq for Selection {
    fn eq(&self, other: &Self) -> bool {
        (&self.nics, &self.rejected, &self.warnings) == (&other.nics, &other.rejected, &other.warnings)
    }
}

/// A port to use, and how.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Nic {
    /// Its device.
    pub device: Label,
    /// Its number.
    pub port: u32,
    /// The source GID index. `None` if its fabric has no GIDs, or the source has no table to choose from.
    pub gid_index: Option<u32>,
    /// The GID at that index.
    pub gid: Option<Ipv6Addr>,
    /// That GID's type.
    pub roce_version: Option<RoceVersion>,
    /// That GID's subnet.
    pub subnet: Option<IpNet>,
    /// Its plane, from 0. Ports of different planes do not reach each other. `None` if that cannot be told.
    pub plane: Option<u32>,
    /// Its place in the rank's order of preference, from 0 for the NIC to send on first.
    pub preference: u32,
    /// Its position among the node's rails, which is the same for every rank of the node.
    pub node_index: u32,
    /// The index of the partition key.
    pub pkey_index: u32,
    /// The partition key at that index, on a fabric that has partitions.
    pub pkey: Option<u16>,
    /// How many LIDs to use, from the port's base LID.
    pub lid_count: u32,
    /// Its fabric.
    pub kind: Kind,
    /// The network interface of the GID, or else of the port.
    pub interface: Option<Label>,
    /// Its PCI function.
    pub pci: Option<PciAddress>,
    /// Its NUMA node.
    pub numa_node: Option<u32>,
    /// Its nominal rate, over all members of a bond.
    pub bandwidth_mbps: Option<u32>,
    /// Its active MTU in bytes, known when devices are probed.
    pub mtu: Option<u32>,
    /// How near it is to the rank.
    pub locality: Locality,
    /// What it is and why it was chosen, in a sentence.
    pub detail: String,
    /// Its position in the list that the caller offered, if any.
    #[serde(skip)]
    pub list_position: Option<usize>,
    #[serde(skip)]
    pub(crate) device_index: DeviceIndex,
    #[serde(skip)]
    pub(crate) plane_origin: Origin,
}

/// How a port came to be in its plane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    #[default]
    Inferred,
    /// The user put it there.
    Declared,
    /// The user listed planes, and it is in none of them.
    Unlisted,
}

/// What a NIC shares with a rank's GPU or CPUs, nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Locality {
    /// A PCIe switch.
    Switch,
    /// A PCIe host bridge.
    HostBridge,
    /// A NUMA node.
    NumaNode,
    /// A socket.
    Socket,
    /// The rank is unbound, or the source does not place one of the two.
    Unknown,
    /// Nothing but the node.
    Remote,
}

impl Nic {
    /// Its port.
    pub fn id(&self) -> PortId {
        PortId::new(&self.device, self.port)
    }

    /// `mlx5_0:1`, ready to print.
    pub fn name(&self) -> String {
        self.id().to_string()
    }
}

/// `mlx5_0:1 gid 3`.
impl fmt::Display for Nic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.gid_index.map_or(self.name(), |index| format!("{} gid {index}", self.name())))
    }
}

impl Selection {
    /// One sentence: the NICs, or why there is none.
    pub fn summary(&self) -> String {
        self.failure().unwrap_or_else(|| format!("using {}", join(&self.nics, ", ")))
    }

    /// Why there is no NIC, if that is so.
    pub fn failure(&self) -> Option<String> {
        self.nics.is_empty().then(|| none_usable(&self.rejected))
    }

    /// A line for each NIC, for each other port, and if anything is known of the rank, for each fact about it.
    pub fn explanation(&self) -> Vec<String> {
        let chosen = self.nics.iter().map(|nic| format!("using {nic}: {}", nic.detail));
        let rejected = self.rejected.iter().map(rejection_line);
        let rank = self.rank.iter().filter(|rank| !rank.is_blank()).flat_map(RankReport::explanation);
        chosen.chain(rejected).chain(rank).collect()
    }
}

pub(super) fn rejection_line(port: &Rejection) -> String {
    format!("not {} ({}): {}", port.name(), port.reason, port.detail)
}

/// Why there is no NIC, if that is so, and every warning.
pub(crate) fn warning_lines(failure: Option<String>, warnings: &[Warning]) -> Vec<String> {
    failure.into_iter().chain(warnings.iter().map(|warning| warning.detail.clone())).collect()
}

pub(super) fn none_usable(rejected: &[Rejection]) -> String {
    if rejected.is_empty() {
        return "no usable NIC: there is no RDMA device (/sys/class/infiniband lists none); \
                load the NIC's driver, or pass the device into the container"
            .into();
    }
    // Ports that fail alike are named together.
    let mut causes: Vec<(&str, Vec<String>)> = Vec::new();
    for port in rejected {
        match causes.iter_mut().find(|(detail, _)| *detail == port.detail) {
            Some((_, names)) => names.push(port.name()),
            None => causes.push((&port.detail, vec![port.name()])),
        }
    }
    let causes = causes.iter().map(|(detail, names)| format!("{}: {detail}", join_some(names, ", ", 8)));
    format!("no usable NIC. {}", join_some(causes, ". ", 4))
}
