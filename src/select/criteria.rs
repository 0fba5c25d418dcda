//! The user's settings, as far as they bear on selection.

use std::str::FromStr;

use super::filter::Filter;
use super::verdict::Warning;
use crate::base::parse::choose;
use crate::base::{Error, Result};
use crate::model::Kind;

#[derive(Clone, Debug, Default)]
pub(crate) struct Criteria {
    pub include: Filter,
    pub exclude: Filter,
    pub provider_include: Vec<String>,
    pub provider_exclude: Vec<String>,
    pub spread: Spread,
    pub gid_index: Option<u32>,
    /// A partition key, without its membership bit.
    pub partition: Option<u16>,
    /// Whether what a probe found counts. A capture may hold one that this run did not ask for.
    pub heed_probe: bool,
    /// What libfabric's cxi provider has been told not to check.
    pub skip_retry_handler_check: bool,
    pub skip_fabric_address_check: bool,
    /// What was odd about the settings.
    pub warnings: Vec<Warning>,
}

impl Criteria {
    /// The forced GID index, if it applies to a port of this kind. An unknown kind may be RoCE.
    pub(crate) fn gid_index_for(&self, kind: Kind) -> Option<u32> {
        match kind {
            Kind::Roce | Kind::Unknown => self.gid_index,
            _ => None,
        }
    }
}

/// How far from a rank its NICs may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spread {
    /// Only the nearest NICs.
    Nearest,
    /// Any on its socket, or beside its GPU.
    #[default]
    Socket,
    /// Any in the node.
    Node,
}

impl Spread {
    /// Every spread, with its name.
    pub const NAMES: &[(&'static str, Self)] =
        &[("nearest", Self::Nearest), ("socket", Self::Socket), ("node", Self::Node)];
}

impl FromStr for Spread {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose(Self::NAMES, name)
    }
}
