//! The variables of libfabric's providers.

use super::addressing::common;
use super::{Writer, has_planes};
use crate::base::text::join;
use crate::model::{AddressClass, Kind, Machine};
use crate::select::{Nic, Reason};
use crate::steer::Steering;
use crate::steer::rule::{Case, Cut};

pub(super) fn write(writer: &mut Writer<'_>, steering: &Steering) {
    let nics = steering.nics();
    if let Some(index) = writer.forced_gid_index(&nics) {
        writer.set("FI_VERBS_GID_IDX", index);
    }
    let fabric = steering.rails.nics[0].kind;
    if let Some(pkey) = writer.named_pkey(&nics) {
        let names: &[_] =
            if fabric == Kind::OmniPath { &["FI_OPX_PKEY", "PSM2_PKEY"] } else { &["PSM3_PKEY"] };
        names.iter().for_each(|name| writer.set(name, format!("{pkey:#x}")));
    }
    if matches!(steering.case, Case::NamedIn(_)) {
        return;
    }
    match fabric {
        Kind::Efa => writer.set("FI_EFA_IFACE", device_list(writer, steering)),
        Kind::Slingshot => match steering.rails.nics.iter().find(|nic| !nic.device.starts_with("cxi")) {
            Some(nic) => writer.warn(format!(
                "FI_CXI_DEVICE_NAME is not set: the source knows {} by its interface, and libfabric by a name such as cxi0",
                nic.device
            )),
            None => writer.set("FI_CXI_DEVICE_NAME", device_list(writer, steering)),
        },
        Kind::Usnic | Kind::Ethernet => {}
        _ if gets_one_device(steering, &nics) => write_one_device(writer, nics[0]),
        _ => {}
    }
}

/// The other providers take one device in the releases that are in use, so a wider share cannot be spelt.
fn gets_one_device(steering: &Steering, nics: &[&Nic]) -> bool {
    let is_one_device = common(nics.iter().map(|nic| &nic.device)).is_some();
    // Left to itself, a rank might take a device in another plane than its peers'.
    (is_one_device && is_narrowed(steering)) || (has_planes(steering) && steering.cut == Cut::Share)
}

/// Whether more than dead ports go. The one port that lives on a launcher's node may be dead on another.
fn is_narrowed(steering: &Steering) -> bool {
    let mut rejected = steering.items.iter().flat_map(|item| &item.rejected);
    steering.cut == Cut::Share
        || rejected.any(|port| !port.reason.is_fault() && port.reason != Reason::Management)
}

/// NCCL reads these variables too, so where there are accelerators they have all the node's rails.
fn device_list(writer: &Writer<'_>, steering: &Steering) -> String {
    let rails = &steering.rails.nics;
    let mut nics = steering.nics();
    nics.retain(|nic| nic.kind == rails[0].kind);
    if !writer.request.scope.inputs.machine.gpus.is_empty() {
        nics = rails.iter().collect();
    }
    join(nics.iter().map(|nic| nic.device.as_str()), ",")
}

fn write_one_device(writer: &mut Writer<'_>, nic: &Nic) {
    let (machine, device) = (writer.request.scope.inputs.machine, nic.device.as_str());
    writer.set("FI_VERBS_DEVICE_NAME", device);
    // That is a prefix to libfabric, so the interface settles mlx5_1 against mlx5_10.
    let is_prefix =
        machine.devices.iter().any(|other| other.name != nic.device && other.name.starts_with(device));
    if let Some(interface) = &nic.interface
        && is_prefix
        && has_ip_address(machine, nic)
    {
        writer.set("FI_VERBS_IFACE", interface.as_str());
    }

    if let Some(unit) = device.strip_prefix("hfi1_").and_then(|unit| unit.parse::<u32>().ok()) {
        writer.set("FI_OPX_HFI_SELECT", unit);
        writer.set("HFI_UNIT", unit);
    }
    // Over sockets, PSM3's NICs are interfaces.
    let is_over_verbs = writer.users_value("PSM3_HAL").is_none_or(|hal| !hal.eq_ignore_ascii_case("sockets"));
    if nic.kind != Kind::Iwarp && is_over_verbs {
        writer.set("PSM3_NIC", device);
    }
}

/// Naming an interface turns off native InfiniBand addressing, so one without an address has no endpoints.
fn has_ip_address(machine: &Machine, nic: &Nic) -> bool {
    let interface = nic.interface.as_ref().and_then(|name| machine.interface(name));
    let own =
        interface.filter(|interface| interface.up != Some(false)).into_iter().flat_map(|it| &it.addresses);
    let of_gid = nic.gid.filter(|_| nic.kind == Kind::Roce).map(Into::into);
    own.map(|own| own.addr())
        .chain(of_gid)
        .any(|address| AddressClass::of(address) != AddressClass::LinkLocal)
}
