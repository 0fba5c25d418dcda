//! Whether a port can carry traffic.

use crate::model::{DeviceNode, Kind, PortState};
use crate::select::pool::{Inputs, PortRef};
use crate::select::verdict::{Check, Reason};

const GIVE_GUID: &str = "on the host, give the virtual function a GUID and enable its link, and have the subnet manager allow virtual ports";

/// Every test in turn. A fact that the source lacks excludes nothing.
pub(crate) fn usable(inputs: Inputs<'_>, at: PortRef<'_>) -> Check {
    carries_data(inputs, at)?;
    readable(at)?;
    active(at)?;
    // PSM2 and OPX need no verbs.
    if at.device.native_node != Some(DeviceNode::Usable) {
        openable(inputs, at)?;
    }
    has_gid_table(at)?;
    has_gid(at)?;
    ready_for_slingshot(inputs, at)
}

fn carries_data(inputs: Inputs<'_>, at: PortRef<'_>) -> Check {
    let Some(nic) = inputs.machine.nic_managed_by(at.device) else { return Ok(()) };
    let name = &nic.name;
    Err(Reason::Management
        .because(format!("it only manages the planes of {name}, and carries no data; use {name}")))
}

/// The checks that libfabric's cxi provider makes before it lists a NIC.
fn ready_for_slingshot(inputs: Inputs<'_>, at: PortRef<'_>) -> Check {
    let (name, facts) = (&at.device.name, at.device.slingshot);
    if facts.retry_handler == Some(false) && !inputs.criteria.skip_retry_handler_check {
        let detail = format!("its retry handler is not running, so libfabric skips it; start cxi_rh@{name}");
        return Err(Reason::NoRetryHandler.because(detail));
    }
    if facts.fabric_address == Some(false) && !inputs.criteria.skip_fabric_address_check {
        return Err(Reason::NoFabricAddress.because(match &at.port.interface {
            Some(interface) => format!(
                "{interface} lacks the MAC address that the fabric assigns, so libfabric skips it; configure it from LLDP"
            ),
            None => "it has no network interface here, so libfabric skips it; load cxi_eth, or share the host's network".into(),
        }));
    }
    Ok(())
}

pub(crate) fn readable(at: PortRef<'_>) -> Check {
    let Some(fault) = &at.port.fault else { return Ok(()) };
    Err(Reason::Unreadable.because(format!("{fault}; it may have been removed, or see the kernel log")))
}

pub(crate) fn active(at: PortRef<'_>) -> Check {
    let Some(state) = at.port.state.filter(|&state| state != PortState::Active) else { return Ok(()) };
    let physical = at.port.physical_state.as_ref();
    let remedy = match state {
        PortState::Init if matches!(at.port.kind, Kind::Iwarp | Kind::Usnic) => {
            "give its interface an IPv4 address"
        }
        PortState::Init | PortState::Armed if !at.port.kind.is_ethernet() => {
            "check that a subnet manager is running"
        }
        // The port of a physical function that has a link is at least INIT.
        PortState::Down if at.port.kind.has_subnet_manager() && physical.is_some_and(|it| it == "LinkUp") => {
            GIVE_GUID
        }
        _ if at.device.parent_function().is_some() => {
            "it is a virtual function, so bring its interface up, and check its link state and its card on the host"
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
    if at.port.kind.has_subnet_manager() && at.port.gids.as_ref().is_some_and(Vec::is_empty) {
        return Err(Reason::NoUsableGid.because(format!("it has no GUID; {GIVE_GUID}")));
    }
    if at.port.gids.is_none() || at.gids().any(|gid| gid.is_unicast() || at.port.kind != Kind::Roce) {
        return Ok(());
    }
    Err(Reason::NoUsableGid.because("no slot of its GID table is in use; give its interface an address here"))
}

pub(crate) fn openable(inputs: Inputs<'_>, at: PortRef<'_>) -> Check {
    carries_data(inputs, at)?;
    match (&at.device.node, &at.device.open_error) {
        (Some(DeviceNode::Unregistered), _) => {
            Err(Reason::NoDeviceNode.because("it has no uverbs device node; load the ib_uverbs module"))
        }
        (Some(DeviceNode::Missing(path)), _) => {
            Err(Reason::NoDeviceNode.because(format!("{path} does not exist; pass it into the container")))
        }
        (Some(DeviceNode::Denied(path)), _) => Err(Reason::NoAccess
            .because(format!("{path} cannot be read and written; check its mode and the device cgroup"))),
        (_, Some(error)) if inputs.criteria.heed_probe => Err(Reason::CannotOpen.because(error.to_string())),
        _ => Ok(()),
    }
}
