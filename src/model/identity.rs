//! What a PCI function says about itself.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Place;
use crate::base::text::{Label, quote, serde_as_text};
use crate::base::{Error, Result};

/// A vendor and one of its products, written `15b3:1021`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PciId(pub u16, pub u16);

impl PciId {
    pub(crate) const MELLANOX: u16 = 0x15b3;
    pub(crate) const HABANA: u16 = 0x1da3;
    pub(crate) const CONNECTX_7: Self = Self(Self::MELLANOX, 0x1021);
    pub(crate) const CONNECTX_8: Self = Self(Self::MELLANOX, 0x1023);
    pub(crate) const CONNECTX_9: Self = Self(Self::MELLANOX, 0x1025);
    /// The DMA function of a Data Direct NIC.
    pub(crate) const DATA_DIRECT: Self = Self(Self::MELLANOX, 0x2100);
}

impl fmt::Display for PciId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{:04x}", self.0, self.1)
    }
}

impl FromStr for PciId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let hex = |digits| u16::from_str_radix(digits, 16).ok();
        let id = text.split_once(':').and_then(|(vendor, product)| Some(Self(hex(vendor)?, hex(product)?)));
        id.ok_or_else(|| Error::bad_source(format!("{} is not a PCI id such as 15b3:1021", quote(text))))
    }
}

serde_as_text!(PciId);

/// The vendor's own fields of a function's Vital Product Data, such as `V3`. Usually only root can read it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Vpd(pub BTreeMap<String, Label>);

impl Vpd {
    pub(super) fn mentions(&self, text: &str) -> bool {
        self.0.values().any(|value| value.contains(text))
    }

    /// Whether both functions carry the unique id of one card.
    pub(super) fn is_of_same_card(&self, other: &Self) -> bool {
        ["VU", "V3"].into_iter().any(|key| match (self.0.get(key), other.0.get(key)) {
            (Some(ours), Some(theirs)) => !ours.is_empty() && ours == theirs,
            _ => false,
        })
    }
}

/// The second PCI function through which a Data Direct NIC reaches its GPU's memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DmaFunction {
    pub place: Place,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vpd: Option<Vpd>,
}
