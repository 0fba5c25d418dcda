//! The user's settings, as far as they bear on selection.

use std::str::FromStr;

use super::filter::Filter;
use crate::base::parse::choose;
use crate::base::{Error, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Criteria {
    pub include: Filter,
    pub exclude: Filter,
    pub provider_include: Vec<String>,
    pub provider_exclude: Vec<String>,
    pub spread: Spread,
    pub gid_index: Option<u32>,
    /// Whether what a probe found counts. A capture may hold one that this run did not ask for.
    pub heed_probe: bool,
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
