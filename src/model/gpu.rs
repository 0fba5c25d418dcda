//! GPUs, and the devices that their runtimes make of them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{DeviceNode, PciAddress, PciId, PcieHop, Place};
use crate::base::Error;
use crate::base::text::{quote, serde_as_text};

/// A GPU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gpu {
    /// Who made it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vendor: Option<GpuVendor>,
    /// Where it is.
    pub place: Place,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pci_id: Option<PciId>,
    /// One, or one for each partition. Empty if the source does not say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) devices: Vec<GpuDevice>,
    /// Its own PCIe link, then each one above it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) pcie_path: Vec<PcieHop>,
}

/// What a runtime counts as one device.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct GpuDevice {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uuid: Option<GpuUuid>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<DeviceNode>,
    /// Sorts the devices into the runtime's order, where the driver sets that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub order: Option<u32>,
}

/// A GPU's UUID or the start of one, written `GPU-46f77619-68bf-...`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuUuid {
    value: u128,
    digits: u32,
}

impl Gpu {
    pub(crate) fn new(vendor: Option<GpuVendor>, pci_id: Option<PciId>, place: Place) -> Self {
        Self { vendor, place, pci_id, devices: Vec::new(), pcie_path: Vec::new() }
    }

    /// The GPU or other accelerator that a PCI function is, if it is one.
    pub(crate) fn identify(
        pci: PciAddress,
        class: u16,
        id: PciId,
        place: impl FnOnce() -> Place,
    ) -> Option<Self> {
        let vendor = GpuVendor::identify(pci, class, (id.0, id.1));
        let is_neuron = class == Self::NEURON_CLASS && id.0 == 0x1d0f && (0x7000..0x8000).contains(&id.1);
        (vendor.is_some() || class == ACCELERATOR_CLASS || is_neuron)
            .then(|| Self::new(vendor, Some(id), place()))
    }

    /// AWS's accelerators call themselves system peripherals.
    pub(crate) const NEURON_CLASS: u16 = 0x0880;

    /// Whether it is an accelerator whose runtime nicsel does not know, such as Neuron or Gaudi.
    pub(crate) fn is_other_accelerator(&self) -> bool {
        self.vendor.is_none() && self.pci_id.is_some()
    }
}

const ACCELERATOR_CLASS: u16 = 0x1200;

/// A maker of GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum GpuVendor {
    /// NVIDIA.
    Nvidia,
    /// AMD.
    Amd,
    /// Intel.
    Intel,
}

impl GpuVendor {
    pub(super) const ALL: [Self; 3] = [Self::Intel, Self::Amd, Self::Nvidia];

    /// Whether a function of this PCI class and subclass may be a GPU: a display or an accelerator.
    pub(crate) fn has_class(class: u16) -> bool {
        class >> 8 == 0x03 || class == ACCELERATOR_CLASS
    }

    /// The vendor of a GPU that computes, as opposed to a management controller's display.
    pub(crate) fn identify(pci: PciAddress, class: u16, (vendor, device): (u16, u16)) -> Option<Self> {
        let display = class >> 8 == 0x03;
        let old_server_vga = (0x4000..0x6000).contains(&device);
        let inside_the_cpu = pci.bus == 0 && pci.device == 2;
        match vendor {
            0x10de if display => Some(Self::Nvidia),
            0x1002 if Self::has_class(class) && !old_server_vga => Some(Self::Amd),
            0x8086 if display && !inside_the_cpu => Some(Self::Intel),
            _ => None,
        }
    }
}

impl fmt::Display for GpuVendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "AMD",
            Self::Intel => "Intel",
        })
    }
}

impl GpuUuid {
    const MOST_DIGITS: usize = 32;

    /// Reads hex digits, with or without `GPU-` and dashes.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let digits = text.trim().to_ascii_lowercase().trim_start_matches("gpu-").replace('-', "");
        if digits.len() > Self::MOST_DIGITS || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        Some(Self { value: u128::from_str_radix(&digits, 16).ok()?, digits: digits.len() as u32 })
    }

    /// The same for a source, which writes zeros for a UUID that it could not read.
    pub(crate) fn of_source(text: &str) -> Option<Self> {
        Self::parse(text).filter(|uuid| uuid.value != 0)
    }

    pub(crate) fn starts_with(self, start: Self) -> bool {
        self.digits >= start.digits && self.value >> (4 * (self.digits - start.digits)) == start.value
    }
}

impl FromStr for GpuUuid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text).ok_or_else(|| Error::setting(format!("{} is not a GPU's UUID", quote(text))))
    }
}

impl fmt::Display for GpuUuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = format!("{:01$x}", self.value, self.digits as usize);
        if text.len() == Self::MOST_DIGITS {
            for position in [20, 16, 12, 8] {
                text.insert(position, '-');
            }
        }
        write!(f, "GPU-{text}")
    }
}

serde_as_text!(GpuUuid);
