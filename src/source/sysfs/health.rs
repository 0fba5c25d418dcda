//! What only a health check needs: firmware, PCIe links, error counters, ARP settings and limits.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::pci::Function;
use super::{Sysfs, files, net};
use crate::base::text::Label;
use crate::model::{Counters, Kind, Machine, Port};

/// Under a port's directory.
const PORT_COUNTERS: [&str; 5] = [
    "counters/link_downed",
    "counters/link_error_recovery",
    "counters/symbol_error",
    "counters/port_rcv_errors",
    "counters/local_link_integrity_errors",
];
/// Under the directory of an Ethernet port's interface.
const INTERFACE_COUNTERS: [&str; 2] = ["carrier_changes", "statistics/rx_crc_errors"];

pub(super) fn add(sysfs: &Sysfs, machine: &mut Machine) {
    let mut carry_rdma = BTreeSet::<Label>::new();
    for device in &mut machine.devices {
        let is_slingshot = device.ports.iter().any(|port| port.kind == Kind::Slingshot);
        let entry =
            if is_slingshot { sysfs.class("cxi").join(&*device.name) } else { sysfs.device(&device.name) };
        if !device.software {
            device.firmware = files::text(entry.join("fw_ver")).map(Label::from);
            device.pcie_path = Function::behind(&entry).path_to_root();
        }
        for port in device.ports.iter_mut().filter(|port| port.fault.is_none() && port.gid_slots != Some(0)) {
            port.counters = counters(sysfs, entry.join(format!("ports/{}", port.number)), port);
            let of_gids = port.gids.iter().flatten().filter_map(|gid| gid.interface.clone());
            carry_rdma.extend(of_gids.chain(port.interface.clone()));
        }
    }
    for gpu in &mut machine.gpus {
        let Some(address) = gpu.place.pci else { continue };
        let entry = sysfs.root.join(format!("sys/bus/pci/devices/{address}"));
        gpu.pcie_path = Function::on_bus(&entry, address).path_to_root();
    }
    for interface in machine.interfaces.iter_mut().filter(|interface| carry_rdma.contains(&interface.name)) {
        interface.arp_ignore = ipv4_setting(sysfs, &interface.name, "arp_ignore");
        interface.arp_filter = ipv4_setting(sysfs, &interface.name, "arp_filter");
        interface.rp_filter = ipv4_setting(sysfs, &interface.name, "rp_filter");
    }
    machine.locked_memory = locked_memory(sysfs);
    machine.uptime_days = uptime_days(sysfs);
}

fn counters(sysfs: &Sysfs, directory: PathBuf, port: &Port) -> Counters {
    let mut paths = PORT_COUNTERS.map(|name| directory.join(name)).to_vec();
    let interface = port.interface.as_ref().filter(|_| !port.kind.has_subnet_manager());
    if let Some(entry) = interface.and_then(|name| net::entry(sysfs, name)) {
        paths.extend(INTERFACE_COUNTERS.map(|name| entry.join(name)));
    }
    let mut counters = Counters::new();
    for path in paths {
        let count = files::text(&path).and_then(|text| text.parse().ok()).filter(|&count| count > 0);
        if let (Some(name), Some(count)) = (path.file_name(), count) {
            counters.insert(name.to_string_lossy().into_owned(), count);
        }
    }
    counters
}

/// The kernel heeds the greater of an interface's own value and that of `all`.
fn ipv4_setting(sysfs: &Sysfs, interface: &str, name: &str) -> Option<u32> {
    let read = |scope| files::number(sysfs.root.join(format!("proc/sys/net/ipv4/conf/{scope}/{name}")));
    read("all").max(read(interface))
}

/// The soft limit in bytes, where there is one.
fn locked_memory(sysfs: &Sysfs) -> Option<u64> {
    const CAP_IPC_LOCK: u64 = 1 << 14;
    const CAP_SYS_ADMIN: u64 = 1 << 21;
    let field = |file: &str, title: &str| {
        let bytes = files::bytes(&sysfs.root.join("proc/self").join(file), 1 << 16)?;
        let text = String::from_utf8_lossy(&bytes);
        let rest = text.lines().find_map(|line| line.strip_prefix(title))?;
        rest.split_whitespace().next().map(str::to_owned)
    };
    // A container is given CAP_IPC_LOCK to lift the limit for its job. Root has it too, but root's jobs
    // run as their users, under the limit that they inherit.
    let capabilities = field("status", "CapEff:").and_then(|hex| u64::from_str_radix(&hex, 16).ok());
    if capabilities.is_some_and(|bits| bits & (CAP_IPC_LOCK | CAP_SYS_ADMIN) == CAP_IPC_LOCK) {
        return None;
    }
    field("limits", "Max locked memory")?.parse().ok()
}

fn uptime_days(sysfs: &Sysfs) -> Option<u32> {
    let seconds: u32 = files::text(sysfs.root.join("proc/uptime"))?.split('.').next()?.parse().ok()?;
    Some(seconds / (24 * 60 * 60))
}
