//! The user's settings, as far as they bear on selection.

use std::str::FromStr;

use super::filter::Filter;
use super::verdict::Warning;
use crate::base::parse::choose;
use crate::base::text::quote;
use crate::base::{Error, Result, limits};
use crate::model::Kind;

#[derive(Clone, Debug, Default)]
pub(crate) struct Criteria {
    pub include: Filter,
    pub exclude: Filter,
    pub provider_include: Vec<String>,
    pub provider_exclude: Vec<String>,
    pub spread: Spread,
    pub planes: Planes,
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
    pub(crate) fn declares_planes(&self) -> bool {
        !matches!(self.planes, Planes::Inferred)
    }

    /// The forced GID index, if it applies to a port of this kind. An unknown kind may be RoCE.
    pub(crate) fn gid_index_for(&self, kind: Kind) -> Option<u32> {
        match kind {
            Kind::Roce | Kind::Unknown => self.gid_index,
            _ => None,
        }
    }
}

/// What the user says of which ports reach each other.
#[derive(Clone, Debug, Default)]
pub(crate) enum Planes {
    /// Nothing, so subnets, routes and subnet managers tell.
    #[default]
    Inferred,
    One,
    /// The ports of each plane, in order.
    Listed(Vec<Filter>),
}

impl FromStr for Planes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().eq_ignore_ascii_case("one") {
            return Ok(Self::One);
        }
        if text.split([';', ',']).nth(limits::PORTS).is_some() {
            return Err(Error::setting(format!("it has more than the limit of {} items", limits::PORTS)));
        }
        let mut lists: Vec<Filter> = text.split(';').map(str::parse).collect::<Result<_>>()?;
        lists.retain(|list| !list.items.is_empty());
        if lists.is_empty() {
            let detail = "is neither \"one\" nor lists of ports such as mlx5_0,mlx5_2;mlx5_1,mlx5_3";
            return Err(Error::setting(format!("{} {detail}", quote(text))));
        }
        Ok(Self::Listed(lists))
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
