//! How far a list may be cut, and in which case.

use std::collections::BTreeMap;
use std::fmt;

use super::Request;
use super::named::Naming;
use crate::base::Result;
use crate::base::parse::{self, Environment};
use crate::config::{Config, MODE_VARIABLE};
use crate::model::Kind;
use crate::select::{Nic, Offer, Selection};

/// The value of `NICSEL_PRELOAD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// As much is cut as is safe.
    Default,
    /// Only the rank's share stays.
    Pin,
    /// Every usable and wanted NIC stays, with the rank's best first.
    Filter,
    /// The same, in the order that they had.
    Prune,
    /// The default is logged, and not applied.
    Observe,
    /// Nothing is done.
    Off,
}

/// Who wants the list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// Any that is none of the others.
    Program,
    /// UCX.
    Ucx,
    /// NCCL, one of its kin, or one of their network plugins.
    Nccl,
    /// NVSHMEM, or one of its transports.
    Nvshmem,
    /// A user of libfabric, which takes one entry of a list.
    Libfabric,
    /// librdmacm or libfabric itself, in search of a device that a route or the program has chosen.
    Resolver,
}

/// Why a list is cut as it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Case {
    Forced(Mode),
    NamedIn(String),
    Resolver,
    CannotUse(Kind),
    Nccl,
    NoRank,
    UnknownPlanes,
    NoEvidence,
    UnknownGpu,
    Rank,
    OuterRun,
}

/// What stays of a list. Dead ports, and those that the user's lists leave out, never do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cut {
    /// All the rest, in its order.
    Prune,
    /// All the rest, with the node's rails first.
    RailsFirst,
    /// All the rest, with the rank's best first.
    BestFirst,
    /// The node's rails, in the list's order.
    Rails,
    /// The rank's share, and what else the client would have used.
    Share,
}

impl Mode {
    const NAMES: [(&str, Self); 5] = [
        ("pin", Self::Pin),
        ("filter", Self::Filter),
        ("prune", Self::Prune),
        ("observe", Self::Observe),
        ("off", Self::Off),
    ];

    /// The variable's mode, or else that of the site of `config`.
    pub fn read(environment: Environment<'_>, config: Option<&Config>) -> Result<Self> {
        let of_user = environment(MODE_VARIABLE).map(|value| (value, MODE_VARIABLE.to_owned()));
        let of_site = config.and_then(|config| config.site_mode.clone());
        match of_user.into_iter().chain(of_site).find(|(value, _)| !value.trim().is_empty()) {
            Some((value, origin)) => {
                parse::choose(&Self::NAMES, value.trim()).map_err(|error| error.about(origin))
            }
            None => Ok(Self::Default),
        }
    }
}

/// The first that applies decides.
pub(super) fn decide(
    request: Request<'_>,
    mode: Mode,
    client: Client,
    offer: &Offer,
    naming: Option<&Naming>,
    rails: &Selection,
) -> Case {
    let fabric = rails.nics.first().map(|nic| nic.kind);
    let has_own_nics = request.rank.placement.gpu.is_some() && !may_be_planes(rails);
    if matches!(mode, Mode::Pin | Mode::Filter | Mode::Prune) {
        Case::Forced(mode)
    } else if let Some(naming) = naming {
        Case::NamedIn(naming.place.clone())
    } else if client == Client::Resolver {
        Case::Resolver
    } else if let Some(kind) =
        fabric.filter(|&kind| !client.drives(kind) && !matches!(offer, Offer::Entries(_)))
    {
        // The client goes on to another fabric, which therefore has to stay.
        Case::CannotUse(kind)
    } else if client == Client::Nccl || (client == Client::Nvshmem && !has_own_nics) {
        Case::Nccl
    } else if !request.rank.is_rank {
        Case::NoRank
    } else if may_be_planes(rails) {
        Case::UnknownPlanes
    } else if !are_joined(request, rails) {
        Case::NoEvidence
    } else if !request.rank.possible_gpus.is_empty() {
        Case::UnknownGpu
    } else {
        Case::Rank
    }
}

impl Client {
    /// Whether the client can use verbs devices of this kind. UCX learnt EFA in 1.19, and its version cannot be told.
    pub(crate) fn drives(self, fabric: Kind) -> bool {
        match self {
            Self::Ucx => matches!(fabric, Kind::InfiniBand | Kind::Roce | Kind::OmniPath | Kind::Unknown),
            Self::Nccl | Self::Nvshmem => {
                !matches!(fabric, Kind::Efa | Kind::Slingshot | Kind::Usnic | Kind::Ethernet)
            }
            _ => true,
        }
    }
}

fn may_be_planes(rails: &Selection) -> bool {
    let mut subnets = rails.nics.iter().filter(|nic| nic.plane.is_none()).filter_map(|nic| nic.subnet);
    let first = subnets.next();
    subnets.any(|subnet| Some(subnet) != first)
}

/// Whether the rails of each Ethernet subnet are known to reach each other. Two switches without a cable between them
/// may share a subnet, and a stock job that keeps to one switch works there.
fn are_joined(request: Request<'_>, rails: &Selection) -> bool {
    let mut first_in_subnet = BTreeMap::new();
    let mut crossings = Vec::new();
    // A host address has no subnet, and its routes have placed it in a plane.
    let is_in_doubt = |nic: &&Nic| nic.kind.is_ethernet() && (nic.subnet.is_some() || nic.plane.is_none());
    for nic in rails.nics.iter().filter(is_in_doubt) {
        let Some(interface) = &nic.interface else { continue };
        let first = *first_in_subnet.entry(nic.subnet).or_insert(interface);
        if first != interface {
            crossings.push((first.clone(), interface.clone()));
        }
    }
    crossings.is_empty() || request.config.criteria.declares_planes() || (request.are_heard)(crossings)
}

impl Case {
    pub(super) fn cut(&self, client: Client) -> Cut {
        match self {
            // NCCL numbers NICs by their place in the list, and its ranks exchange those numbers.
            Self::Forced(Mode::Filter) if !matches!(client, Client::Nccl | Client::Nvshmem) => Cut::BestFirst,
            // An unknown program's code may name any device.
            Self::UnknownGpu | Self::Rank if client == Client::Program => Cut::BestFirst,
            Self::NoEvidence if client == Client::Program => Cut::RailsFirst,
            Self::Forced(Mode::Pin) | Self::UnknownGpu | Self::Rank => Cut::Share,
            Self::Forced(_) | Self::NamedIn(_) | Self::Resolver | Self::CannotUse(_) | Self::OuterRun => {
                Cut::Prune
            }
            Self::Nccl | Self::NoEvidence => Cut::Rails,
            Self::NoRank | Self::UnknownPlanes => Cut::RailsFirst,
        }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Forced(_) => "NICSEL_PRELOAD says so",
            Self::NamedIn(place) => return write!(f, "{place} names devices"),
            Self::Resolver => "librdmacm and libfabric must find whichever device was chosen",
            Self::CannotUse(kind) => {
                return write!(f, "the rails are {kind}, which the caller may not be able to use");
            }
            Self::Nccl => "NCCL needs one list on every rank",
            Self::NoRank => "no local rank is known",
            Self::UnknownPlanes => "the ports span subnets, and no routes are known",
            Self::NoEvidence => {
                "rails of one subnet have not heard each other; if one switch joins them, set NICSEL_PLANES=one"
            }
            Self::UnknownGpu => {
                "the local rank is known, but not its GPU, so every visible GPU's NICs follow its own"
            }
            Self::Rank => "the process is a rank",
            Self::OuterRun => "an outer nicsel has set UCX_NET_DEVICES to other ports",
        })
    }
}

impl fmt::Display for Cut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Prune => "prune",
            Self::RailsFirst => "rails first",
            Self::BestFirst => "filter",
            Self::Rails => "rails only",
            Self::Share => "pin",
        })
    }
}
