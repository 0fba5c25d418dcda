//! Which of a port's GIDs to use.

use crate::base::text::join_some;
use crate::model::{Gid, Kind};
use crate::select::criteria::Criteria;
use crate::select::pool::{Candidate, Inputs, Pool, PortRef};
use crate::select::verdict::{Cause, Check, Reason};

/// A GID index, or why there is none to use. `None` where there is no table to choose from.
pub(crate) type GidChoice = Result<Option<u32>, Cause>;

/// The forced index, or else the best of `allowed`.
pub(crate) fn choose(inputs: Inputs<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
    let Some(index) = inputs.criteria.gid_index_for(at.port.kind) else { return Ok(best(at, allowed)) };
    require(at, allowed, index)?;
    Ok(Some(index))
}

pub(crate) fn best(at: PortRef<'_>, allowed: &[&Gid]) -> Option<u32> {
    match (at.port.kind, allowed.first()) {
        (kind, _) if !kind.has_gids() => None,
        (Kind::Roce, _) => allowed.iter().min_by_key(|gid| gid.preference()).map(|gid| gid.index),
        (_, Some(first)) => Some(first.index),
        (Kind::Unknown, None) => None,
        (_, None) => Some(0),
    }
}

/// Gives each RoCE port its best GID until [`require_forced`], so that its role is as without a forced index.
pub(super) fn ignore_forced(inputs: Inputs<'_>, pool: &mut Pool<'_>) {
    for nic in &mut pool.candidates {
        if inputs.criteria.gid_index_for(nic.at.port.kind).is_some()
            && let Some(gid) = best(nic.at, &nic.allowed_gids).and_then(|index| nic.at.port.gid(index))
        {
            nic.use_gid(inputs.machine, gid);
        }
    }
}

/// Gives each port the forced index, and refuses those on which it cannot be used.
pub(crate) fn require_forced(inputs: Inputs<'_>, pool: &mut Pool<'_>) {
    pool.refuse_as_broken(|nic| check_forced(inputs.criteria, nic).err());
    for nic in &mut pool.candidates {
        if let Some(gid) =
            inputs.criteria.gid_index_for(nic.at.port.kind).and_then(|index| nic.at.port.gid(index))
        {
            nic.use_gid(inputs.machine, gid);
        }
    }
}

/// Whether it has the forced index, if there is one.
pub(super) fn check_forced(criteria: &Criteria, nic: &Candidate<'_>) -> Check {
    match criteria.gid_index_for(nic.at.port.kind) {
        Some(index) => require(nic.at, &nic.allowed_gids, index),
        None => Ok(()),
    }
}

/// Whether slot `index` is among `allowed`, as far as the source can tell.
fn require(at: PortRef<'_>, allowed: &[&Gid], index: u32) -> Check {
    let has_own = allowed.iter().any(|gid| !gid.foreign);
    let usable: Vec<u32> =
        allowed.iter().filter(|gid| !(has_own && gid.foreign)).map(|gid| gid.index).collect();
    if at.port.gids.is_none() || usable.contains(&index) {
        return Ok(());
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
