//! What the first pass leaves out of a device. It may have changed since, so what was read then stands.

use super::files::{self, Directory};
use super::gids::{Extent, Tables};
use super::pci::Function;
use super::{Sysfs, rate, rdma};
use crate::model::{Device, Interface, PciId, Port};

pub(super) fn add_tables(sysfs: &Sysfs, device: &mut Device, interfaces: &[Interface], extent: Extent) {
    let entry = sysfs.device(&device.name);
    device.place.link = Function::behind(&entry).link().or(device.place.link);
    let mut ports = std::mem::take(&mut device.ports);
    let is_wanted = |port: &&mut Port| port.fault.is_none() && (extent == Extent::Whole || port.is_up());
    for port in ports.iter_mut().filter(is_wanted) {
        let directory = Directory::open(entry.join(format!("ports/{}", port.number)));
        if device.is_anothers_function() && port.is_up() && port.gids.is_none() {
            // If it has vanished since, its state stands.
            _ = rdma::read_link(sysfs, interfaces, device, port, &directory);
        }
        let tables = Tables { sysfs, directory: &directory, interfaces, extent };
        let mut today = Port { interface: port.interface.clone(), ..Port::new(port.number, port.kind) };
        // Only a scan that reached the end of the table has its length.
        if port.gid_slots.is_none() {
            tables.read_gids(&mut today, &mut device.garbled);
        }
        if extent == Extent::Whole {
            tables.read_pkeys(&mut today);
        }
        add_later_slots(port, today);

        if device.software {
            rate::read_verbs_rate(port, &directory, &mut device.garbled);
        }
        let lmc = directory.text("lid_mask_count").and_then(|lmc| lmc.parse().ok());
        port.lmc = lmc.or(port.lmc);
    }
    device.ports = ports;
}

fn add_later_slots(port: &mut Port, today: Port) {
    if let Some(mut gids) = today.gids {
        gids.retain(|gid| port.gid(gid.index).is_none());
        port.gids.get_or_insert_default().extend(gids);
        port.gid_slots = today.gid_slots.filter(|&slots| slots > 0 || !port.is_up());
    }
    port.pkeys.extend(today.pkeys.iter().skip(port.pkeys.len()));
}

pub(super) fn add_subnet_managers(sysfs: &Sysfs, device: &mut Device) {
    for port in device.ports.iter_mut().filter(|port| port.kind.has_subnet_manager() && port.is_up()) {
        let lid = files::hex(sysfs.device(&device.name).join(format!("ports/{}/sm_lid", port.number)));
        port.sm_lid = lid.and_then(|lid| u16::try_from(lid).ok()).filter(|&lid| lid != 0);
    }
}

pub(super) fn add_identity(sysfs: &Sysfs, device: &mut Device) {
    if device.software || device.place.pci.is_none() {
        return;
    }
    let function = Function::behind(&sysfs.device(&device.name));
    add_ids(&function, device);
    device.vpd = device.vpd.take().or_else(|| function.vpd());
}

/// Reads as much of a device's identity as tells whether it is an NVSwitch bridge.
pub(super) fn tell_nvswitch_bridge(sysfs: &Sysfs, device: &mut Device) {
    if device.pci_id != Some(PciId::CONNECTX_7) {
        return;
    }
    let function = Function::behind(&sysfs.device(&device.name));
    add_ids(&function, device);
    if !device.is_nvswitch_bridge() {
        device.vpd = function.vpd();
    }
}

fn add_ids(function: &Function, device: &mut Device) {
    device.pci_id = device.pci_id.or_else(|| function.id());
    device.subsystem_id = device.subsystem_id.or_else(|| function.subsystem_id());
    device.max_link = device.max_link.or_else(|| function.max_link().or_else(|| function.link()));
}
