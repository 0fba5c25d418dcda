//! Whether two ports reach each other. The answer is the same whichever is given first.

use std::fmt;
use std::net::IpAddr;

use super::{Endpoint, Routes, UNLISTED};
use crate::model::{AddressClass, FULL_MEMBER, Kind, is_full_member};

/// How two rails reach each other, surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Path {
    /// They are in one subnet, or in a plane that the user declared.
    Direct,
    /// Each has a route to the other.
    Routed,
    /// Nothing that is known stands against it.
    Assumed,
}

/// What keeps two rails apart, the most basic first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    Fabric,
    RoceVersion,
    AddressClass,
    DeclaredPlane,
    SubnetPrefix,
    SubnetManager,
    NoRoute,
    Partition,
    LimitedMembers,
}

pub(crate) fn between(a: &Endpoint, b: &Endpoint) -> Result<Path, Obstacle> {
    if a.kind == Kind::Unknown || b.kind == Kind::Unknown {
        return Ok(declared(a, b)?.unwrap_or(Path::Assumed));
    }
    if a.kind != b.kind {
        return Err(Obstacle::Fabric);
    }
    if a.kind.is_ethernet() {
        over_ethernet(a, b)
    } else if a.kind.has_subnet_manager() {
        under_subnet_manager(a, b)
    } else {
        // EFA and Slingshot are each one network.
        Ok(declared(a, b)?.unwrap_or(Path::Direct))
    }
}

/// What the `planes` setting says, if both ends have it.
fn declared(a: &Endpoint, b: &Endpoint) -> Result<Option<Path>, Obstacle> {
    match (a.declared_plane, b.declared_plane) {
        (Some(UNLISTED), Some(UNLISTED)) => Ok(None),
        (Some(ours), Some(theirs)) if ours == theirs => Ok(Some(Path::Direct)),
        (Some(_), Some(_)) => Err(Obstacle::DeclaredPlane),
        _ => Ok(None),
    }
}

fn are_known_to_differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.is_some() && b.is_some() && a != b
}

fn under_subnet_manager(a: &Endpoint, b: &Endpoint) -> Result<Path, Obstacle> {
    let share_prefix = a
        .subnet()
        .zip(b.subnet())
        .map(|(ours, theirs)| ours.prefix_len() == theirs.prefix_len() && ours.network() == theirs.network());
    let path = match (declared(a, b)?, share_prefix) {
        (Some(path), _) => path,
        (None, Some(false)) => return Err(Obstacle::SubnetPrefix),
        (None, _) if are_known_to_differ(a.sm_lid, b.sm_lid) => return Err(Obstacle::SubnetManager),
        (None, Some(true)) => Path::Direct,
        (None, None) => Path::Assumed,
    };
    match (a.pkey, b.pkey) {
        (Some(ours), Some(theirs)) if (ours ^ theirs) & !FULL_MEMBER != 0 => Err(Obstacle::Partition),
        (Some(ours), Some(theirs)) if !is_full_member(ours | theirs) => Err(Obstacle::LimitedMembers),
        _ => Ok(path),
    }
}

fn over_ethernet(a: &Endpoint, b: &Endpoint) -> Result<Path, Obstacle> {
    let sort = |end: &Endpoint| end.address.map(|address| (address.is_ipv4(), AddressClass::of(address)));
    if are_known_to_differ(a.roce_version, b.roce_version) {
        return Err(Obstacle::RoceVersion);
    }
    if are_known_to_differ(sort(a), sort(b)) {
        return Err(Obstacle::AddressClass);
    }
    if let Some(path) = declared(a, b)? {
        return Ok(path);
    }
    match (a.address, b.address) {
        (Some(ours), Some(theirs)) if ours == theirs => Ok(Path::Direct),
        // Every link has the same link-local subnet.
        (Some(ours), Some(theirs)) if AddressClass::of(ours) != AddressClass::LinkLocal => {
            Ok(one_way(a, theirs)?.max(one_way(b, ours)?))
        }
        _ => Ok(Path::Assumed),
    }
}

fn one_way(from: &Endpoint, to: IpAddr) -> Result<Path, Obstacle> {
    if from.subnet().is_some_and(|subnet| subnet.contains(&to)) {
        return Ok(Path::Direct);
    }
    let (networks, path) = match &from.routes {
        Routes::Unknown => return Ok(Path::Assumed),
        Routes::Exactly(networks) => (networks, Path::Routed),
        Routes::Within(networks) => (networks, Path::Assumed),
    };
    if networks.iter().any(|network| network.contains(&to)) { Ok(path) } else { Err(Obstacle::NoRoute) }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fabric => "they are on different fabrics",
            Self::RoceVersion => "they use different RoCE versions",
            Self::AddressClass => "they use different classes of address",
            Self::DeclaredPlane => "the planes setting puts them in different planes",
            Self::SubnetPrefix => "they have different subnet prefixes",
            Self::SubnetManager => "they have different subnet managers",
            Self::NoRoute => "they share no subnet, and have no routes to each other",
            Self::Partition => "they are in different partitions",
            Self::LimitedMembers => "both are limited members of their partition",
        })
    }
}
