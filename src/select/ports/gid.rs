//! Which of a port's GIDs to use.

use crate::base::text::join_some;
use crate::model::{Gid, Kind};
use crate::node::best_gid;
use crate::select::criteria::Criteria;
use crate::select::pool::{Inputs, Pool, PortRef};
use crate::select::verdict::{Cause, Reason};

/// A GID index, or why there is none to use. `None` where there is no table to choose from.
pub(crate) type GidChoice = Result<Option<u32>, Cause>;

/// The forced index, or else the best of `allowed`.
pub(crate) fn choose(inputs: Inputs<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
    Ok(forced(inputs.criteria, at, allowed)?.or_else(|| best(at, allowed)))
}

/// The GID that goes with the node's other ports, if `allowed` has that GID. A port that lacks a forced index gets
/// another GID until [`require_forced`], so that the index cannot move the node to another network.
pub(crate) fn of_node(inputs: Inputs<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> Option<u32> {
    let usual = inputs.node.facts(at).gid_index.filter(|&index| allowed.iter().any(|gid| gid.index == index));
    usual.or_else(|| choose(inputs, at, allowed).unwrap_or_else(|_| best(at, allowed)))
}

fn best(at: PortRef<'_>, allowed: &[&Gid]) -> Option<u32> {
    match (at.port.kind, best_gid(at, allowed)) {
        (kind, _) if !kind.has_gids() => None,
        (_, Some(gid)) => Some(gid.index),
        (Kind::Roce | Kind::Unknown, None) => None,
        (_, None) => Some(0),
    }
}

/// Refuses the ports on which the forced index cannot be used.
pub(crate) fn require_forced(inputs: Inputs<'_>, pool: &mut Pool<'_>) {
    pool.refuse_as_broken(|nic| forced(inputs.criteria, nic.at, &nic.allowed_gids).err());
}

/// The forced index, if one applies to the port. It has to be among `allowed`, as far as the source can tell.
pub(super) fn forced(criteria: &Criteria, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
    let Some(index) = criteria.gid_index_for(at.port.kind) else { return Ok(None) };
    let has_own = allowed.iter().any(|gid| !gid.foreign);
    let usable: Vec<u32> =
        allowed.iter().filter(|gid| !(has_own && gid.foreign)).map(|gid| gid.index).collect();
    if at.port.gids.is_none() || usable.contains(&index) {
        return Ok(Some(index));
    }
    let fault = match at.port.gid(index) {
        Some(gid) if gid.foreign => "is another container's",
        Some(_) => "is left out by the lists",
        None => "is empty",
    };
    let usable = join_some(usable, ", ", 8);
    Err(Reason::BadGidIndex.because(format!(
        "GID index {index} {fault} on this port, which has {usable}; leave the index unset"
    )))
}
