//! Stages 1 and 6: whether a port can carry traffic, and with which GID.

use super::pool::{PortRef, Scene};
use super::{Reason, Refusal};
use crate::model::{DeviceNode, Gid, Kind, PortState};
use crate::text::join_some;

pub(crate) type Check = Result<(), Refusal>;

/// Stage 1, whole. A fact that the source lacks excludes nothing.
pub(crate) fn usable(scene: Scene<'_>, at: PortRef<'_>) -> Check {
    readable(at)?;
    active(at)?;
    has_gid_table(at)?;
    has_gid(at)?;
    openable(scene, at)
}

pub(crate) fn readable(at: PortRef<'_>) -> Check {
    let Some(fault) = &at.port.fault else { return Ok(()) };
    Err(Reason::Unreadable.because(format!("{fault}; it may have been removed, or see the kernel log")))
}

pub(crate) fn active(at: PortRef<'_>) -> Check {
    let Some(state) = at.port.state.filter(|&state| state != PortState::Active) else { return Ok(()) };
    let physical = at.port.physical_state.as_ref();
    let remedy = match state {
        PortState::Init if at.port.kind == Kind::Iwarp => "give its interface an IPv4 address",
        PortState::Init | PortState::Armed if !at.port.kind.is_ethernet() => {
            "check that a subnet manager is running"
        }
        _ if physical.is_some_and(|physical| physical == "Disabled") => {
            "check the cable and bring the link up"
        }
        _ => "check the cable and the switch port",
    };
    let physical = physical.map(|physical| format!(" ({physical})")).unwrap_or_default();
    Err(Reason::PortDown.because(format!("the port is {state}{physical}; {remedy}")))
}

pub(crate) fn has_gid_table(at: PortRef<'_>) -> Check {
    if at.port.gid_slots != Some(0) {
        return Ok(());
    }
    let detail =
        "its GID table is empty, as on a switchdev function; use a sub-function or a VF, or enable RoCE";
    Err(Reason::NoGids.because(detail))
}

pub(crate) fn has_gid(at: PortRef<'_>) -> Check {
    if at.port.gids.as_ref().is_none_or(|gids| !gids.is_empty()) {
        return Ok(());
    }
    Err(Reason::NoUsableGid.because("no slot of its GID table is in use; give its interface an address here"))
}

pub(crate) fn openable(scene: Scene<'_>, at: PortRef<'_>) -> Check {
    match (&at.device.node, &at.device.open_error) {
        (Some(DeviceNode::Unregistered), _) => {
            Err(Reason::NoDeviceNode.because("it has no uverbs device node; load the ib_uverbs module"))
        }
        (Some(DeviceNode::Missing(path)), _) => {
            Err(Reason::NoDeviceNode.because(format!("{path} does not exist; pass it into the container")))
        }
        (Some(DeviceNode::Denied(path)), _) => Err(Reason::NoAccess
            .because(format!("{path} cannot be read and written; check its mode and the device cgroup"))),
        // A capture may hold the outcome of a probe that this run did not ask for.
        (_, Some(error)) if scene.config.probe => Err(Reason::CannotOpen.because(error.to_string())),
        _ => Ok(()),
    }
}

/// Stage 6: the forced index, or the best of `allowed`.
pub(crate) fn choose_gid(
    scene: Scene<'_>,
    at: PortRef<'_>,
    allowed: &[&Gid],
) -> Result<Option<u32>, Refusal> {
    let kind = at.port.kind;
    match scene.config.gid_index {
        _ if !kind.has_gids() => Ok(None),
        Some(index) => require_gid(at, allowed, index).map(|()| Some(index)),
        None if kind == Kind::Roce => {
            Ok(allowed.iter().min_by_key(|gid| gid.demerits()).map(|gid| gid.index))
        }
        None => Ok(allowed.first().map(|gid| gid.index).or((kind != Kind::Unknown).then_some(0))),
    }
}

/// Whether slot `index` is among `allowed`, as far as the source can tell.
pub(crate) fn require_gid(at: PortRef<'_>, allowed: &[&Gid], index: u32) -> Check {
    let has_own = allowed.iter().any(|gid| !gid.foreign);
    let usable = || allowed.iter().filter(|gid| !(has_own && gid.foreign)).map(|gid| gid.index);
    let fault = match at.port.gid(index) {
        _ if at.port.gids.is_none() || usable().any(|usable| usable == index) => return Ok(()),
        Some(gid) if gid.foreign => "is another container's",
        Some(_) => "is left out by the lists",
        None => "is empty",
    };
    let usable = join_some(usable(), ", ", 8);
    Err(Reason::BadGidIndex.because(format!(
        "GID index {index} {fault} on this port, which has {usable}; leave the index unset"
    )))
}
