//! Where a device sits: its PCI address, the switches above it and the CPUs beside it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{CpuSet, is_default};
use crate::base::Error;
use crate::base::text::{Label, quote, serde_as_text};

/// A PCI function, written `0000:3b:00.0`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PciAddress {
    pub(crate) domain: u32,
    pub(crate) bus: u8,
    pub(crate) device: u8,
    pub(crate) function: u8,
}

impl PciAddress {
    /// Reads `[domain:]bus:device.function`, in hex of either case.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let hex = |digits: &str, most: u32| {
            let plain = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
            u32::from_str_radix(digits, 16).ok().filter(|&value| plain && value <= most)
        };
        let (rest, function) = text.rsplit_once('.')?;
        let (rest, device) = rest.rsplit_once(':')?;
        let (domain, bus) = rest.split_once(':').unwrap_or(("0", rest));
        Some(Self {
            domain: hex(domain, u32::MAX)?,
            bus: hex(bus, 0xff)? as u8,
            device: hex(device, 0x1f)? as u8,
            function: hex(function, 7)? as u8,
        })
    }
}

impl FromStr for PciAddress {
    type Err = Error;

    fn from_str(text: &str) -> crate::base::Result<Self> {
        Self::parse(text.trim()).ok_or_else(|| {
            Error::setting(format!("{} is not a PCI address such as 0000:3b:00.0", quote(text)))
        })
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{:02x}:{:02x}.{:x}", self.domain, self.bus, self.device, self.function)
    }
}

serde_as_text!(PciAddress);

/// Where a device is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Place {
    /// Its PCI function; for a sub-function, that of its parent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pci: Option<PciAddress>,
    /// The physical function, if `pci` is a virtual one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub physical_function: Option<PciAddress>,
    /// Whether it is a sub-function of `pci`.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) sub_function: bool,
    /// The domain and bus of its host bridge, such as `0000:3a`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_bridge: Option<Label>,
    /// The upstream port of each PCIe switch above it, outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub switches: Vec<PciAddress>,
    /// The number of its NUMA node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub numa_node: Option<u32>,
    /// The CPUs beside it, where the source names no NUMA node or is more exact than one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpus: Option<CpuSet>,
    /// Its PCIe link, as negotiated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<PcieLink>,
}

impl Place {
    /// What the functions of one card share.
    #[doc(hidden)]
    pub fn card(&self) -> Option<PciAddress> {
        self.physical_function.or(self.pci).map(|pci| PciAddress { function: 0, ..pci })
    }

    /// The switch nearest to the host bridge.
    pub(crate) fn outer_switch(&self) -> Option<PciAddress> {
        self.switches.first().copied()
    }

    /// How many of the switches above it are also above `other`.
    #[doc(hidden)]
    pub fn shared_switches(&self, other: &Self) -> usize {
        self.switches.iter().zip(&other.switches).take_while(|(ours, theirs)| ours == theirs).count()
    }

    /// The switches in a chain of bridges: a root port, then each switch's upstream and downstream port.
    pub(crate) fn switches_among(bridges: &[PciAddress]) -> Vec<PciAddress> {
        bridges.iter().skip(1).step_by(2).copied().collect()
    }
}

/// The speed and width of a PCIe link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PcieLink {
    /// Million transfers a second on each lane.
    pub speed_mts: u32,
    /// Its width.
    pub lanes: u8,
}

impl PcieLink {
    /// Reads the kernel's spellings, such as `16.0 GT/s PCIe` and `16`.
    pub(crate) fn parse(speed: &str, width: &str) -> Option<Self> {
        let speed_mts = thousandths(speed.split_once("GT/s")?.0)?;
        Some(Self { speed_mts, lanes: width.trim().parse().ok()? }).filter(|link| link.raw_mbps() > 0)
    }

    /// Its signalling rate over all lanes.
    pub(crate) fn raw_mbps(self) -> u64 {
        u64::from(self.speed_mts) * u64::from(self.lanes)
    }
}

impl fmt::Display for PcieLink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tenths = self.speed_mts / 100;
        write!(f, "{}.{} GT/s x{}", tenths / 10, tenths % 10, self.lanes)
    }
}

/// A thousand times a decimal number: 2500 for `2.5`.
pub(crate) fn thousandths(number: &str) -> Option<u32> {
    let (whole, fraction) = number.trim().split_once('.').unwrap_or((number.trim(), ""));
    let digits = fraction.bytes().all(|byte| byte.is_ascii_digit()) && !whole.is_empty();
    format!("{whole}{fraction:0<3.3}").parse().ok().filter(|_| digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_in_every_usual_spelling() {
        for text in ["0000:3b:00.1", "3b:00.1", "00000000:3B:00.1"] {
            assert_eq!(PciAddress::parse(text).unwrap().to_string(), "0000:3b:00.1");
        }
        for text in ["3b:00", "0000:3b:20.0", "0000:3b:00.8", "0:0:3b:00.0", "+3b:00.0", "eth0:1.1"] {
            assert_eq!(PciAddress::parse(text), None, "{text}");
        }
    }

    #[test]
    fn links_are_read_in_both_kernel_spellings() {
        assert_eq!(PcieLink::parse("16 GT/s", "8").unwrap().to_string(), "16.0 GT/s x8");
        assert_eq!(PcieLink::parse("2.5 GT/s PCIe", "16").unwrap().raw_mbps(), 40_000);
        assert_eq!(PcieLink::parse("Unknown", "16"), None);
        assert_eq!(PcieLink::parse("8.0 GT/s PCIe", "0"), None);
    }
}
