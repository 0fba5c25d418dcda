//! Facts that only tell whether a node is well. Selection never looks at them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{PciAddress, PcieLink};

/// One PCIe link on the way from a device to its root port.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PcieHop {
    /// The function at its lower end: the device, or a switch's upstream port.
    pub at: PciAddress,
    pub link: PcieLink,
    /// What both of its ends can do.
    pub best: PcieLink,
}

/// What has gone wrong on a port since boot, by the kernel's names. Those at zero are left out.
pub(crate) type Counters = BTreeMap<String, u64>;

impl PcieLink {
    /// The lower speed and the lesser width of the two.
    pub(crate) fn least(self, other: Self) -> Self {
        Self { speed_mts: self.speed_mts.min(other.speed_mts), lanes: self.lanes.min(other.lanes) }
    }
}
