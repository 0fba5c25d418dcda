//! Ways to point at a part of a machine.

use std::fmt;

use index_vec::define_index_type;

use crate::base::text::{Label, join};

define_index_type! {
    /// A position in `Machine::devices`.
    pub(crate) struct DeviceIndex = u32;
}

define_index_type! {
    /// A position in `Machine::gpus`, which are in PCI order.
    pub(crate) struct GpuIndex = u32;
    DISPLAY_FORMAT = "{}";
}

define_index_type! {
    /// A position in `Topology::numa_nodes`, which need not be the node's number.
    pub(crate) struct NumaIndex = u32;
}

/// Names a port in every reading of a machine, and in every list. It prints as `mlx5_0:1`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct PortId {
    /// Its device.
    pub device: Label,
    /// Its number.
    pub port: u32,
}

impl PortId {
    /// Port `port` of `device`.
    pub fn new(device: &Label, port: u32) -> Self {
        Self { device: device.clone(), port }
    }

    /// `mlx5_0:1`, with nothing in the name escaped.
    #[doc(hidden)]
    pub fn label(&self) -> Label {
        format!("{}:{}", self.device.as_str(), self.port).into()
    }

    /// `mlx5_0:1,mlx5_1:1`: the one form that every release of UCX, NCCL and NVSHMEM reads.
    pub(crate) fn list(ports: impl Iterator<Item = Self>) -> String {
        join(ports.map(|port| port.label().as_str().to_owned()), ",")
    }
}

impl fmt::Display for PortId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.label().fmt(f)
    }
}
