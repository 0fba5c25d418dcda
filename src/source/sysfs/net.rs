//! Network interfaces: their addresses, their kind, their speed and what they lie on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ipnet::IpNet;

use super::pci::Function;
use super::shortage::noted;
use super::{Sysfs, files};
use crate::base::limits;
use crate::base::text::Label;
use crate::model::{Interface, InterfaceKind, Place};
use crate::sys::os;

/// VLANs and macvlans stack no deeper than this on a bond in practice.
const STACKING: usize = 3;

/// The interfaces that have an address, with nothing else filled in.
pub(super) fn live_interfaces() -> Vec<Interface> {
    let mut by_name = BTreeMap::<String, Vec<IpNet>>::new();
    for (name, address) in noted(os::interface_addresses()).unwrap_or_default() {
        by_name.entry(name).or_default().push(address);
    }
    let interface =
        |(name, addresses)| Interface { name: Label::from(name), addresses, ..Interface::default() };
    by_name.into_iter().map(interface).collect()
}

pub(super) fn add_details(sysfs: &Sysfs, interfaces: &mut Vec<Interface>) {
    for name in files::names(sysfs.class("net")).unwrap_or_default() {
        let Some(entry) = entry(sysfs, &name).filter(|entry| entry.is_dir()) else { continue };
        let position = interfaces.iter().position(|known| known.name == name).unwrap_or(interfaces.len());
        if position == interfaces.len() {
            interfaces.push(Interface { name, ..Interface::default() });
        }
        let interface = &mut interfaces[position];
        (interface.up, interface.rate_mbps) = (is_up(&entry), speed(&entry));
        interface.mtu = files::number(entry.join("mtu"));
        interface.place = place(sysfs, &entry);
        interface.kind = Some(kind(&entry));
    }
    interfaces.sort_by(|a, b| a.name.cmp(&b.name));
}

/// The directory of an interface whose name came out of a file.
pub(super) fn entry(sysfs: &Sysfs, name: &str) -> Option<PathBuf> {
    (!name.contains('/') && !["", ".", ".."].contains(&name)).then(|| sysfs.class("net").join(name))
}

pub(super) fn is_up(entry: &Path) -> Option<bool> {
    match files::text(entry.join("operstate"))?.as_str() {
        "unknown" => None,
        state => Some(state == "up"),
    }
}

pub(super) fn speed(entry: &Path) -> Option<u32> {
    files::number(entry.join("speed")).filter(|mbps| (1..=limits::RATE_MBPS).contains(mbps))
}

/// The interface and those under it: a VLAN, then its bond, then the bond's first member. Each comes
/// with whether it has hardware, and so nothing under it.
pub(super) fn stack<'a>(sysfs: &'a Sysfs, top: &Path) -> impl Iterator<Item = (PathBuf, bool)> + use<'a> {
    let layer = |entry: PathBuf| {
        let has_hardware = entry.join("device").exists();
        (entry, has_hardware)
    };
    let lower = move |(upper, has_hardware): &(PathBuf, bool)| {
        if *has_hardware {
            return None;
        }
        entry(sysfs, &files::find(upper, "lower_")?).map(layer)
    };
    std::iter::successors(Some(layer(top.into())), lower).take(STACKING + 1)
}

fn kind(entry: &Path) -> InterfaceKind {
    /// `ARPHRD_` numbers: IPIP, IP6TNL, SIT, GRE, IP6GRE, and the one of tun devices.
    const TUNNEL_TYPES: [u32; 6] = [768, 769, 776, 778, 823, 0xfffe];
    if entry.join("device").exists() {
        return InterfaceKind::Hardware;
    }
    let uevent = files::text(entry.join("uevent")).unwrap_or_default();
    match uevent.lines().find_map(|line| line.strip_prefix("DEVTYPE=")).map(str::trim) {
        Some("bond") => InterfaceKind::Bond,
        Some("vlan") => InterfaceKind::Vlan,
        Some("bridge") => InterfaceKind::Bridge,
        Some("vxlan" | "geneve" | "gretap" | "erspan" | "bareudp" | "wireguard" | "macsec") => {
            InterfaceKind::Tunnel
        }
        _ if files::number(entry.join("type")).is_some_and(|number| TUNNEL_TYPES.contains(&number)) => {
            InterfaceKind::Tunnel
        }
        _ => InterfaceKind::Virtual,
    }
}

/// Whether what is sent on `interface` goes through a tunnel: it is one, or is a VLAN or the like on one.
pub(super) fn is_tunnelled(sysfs: &Sysfs, interface: &str) -> bool {
    let Some(top) = entry(sysfs, interface) else { return false };
    for (layer, has_hardware) in stack(sysfs, &top) {
        match if has_hardware { InterfaceKind::Hardware } else { kind(&layer) } {
            InterfaceKind::Tunnel => return true,
            InterfaceKind::Hardware | InterfaceKind::Bond | InterfaceKind::Bridge => return false,
            InterfaceKind::Vlan | InterfaceKind::Virtual => {}
        }
    }
    false
}

/// Where the hardware under an interface is.
fn place(sysfs: &Sysfs, entry: &Path) -> Place {
    let hardware = stack(sysfs, entry).find(|(_, has_hardware)| *has_hardware);
    hardware.map(|(entry, _)| Function::behind(&entry).place()).unwrap_or_default()
}

/// The interface of a port, among those of its PCI function.
pub(super) fn of_port(netdevs: &Path, names: &[Label], port: u32) -> Option<Label> {
    if let ([only], 1) = (names, port) {
        return Some(only.clone());
    }
    // Kernels before 3.15 count ports in `dev_id`.
    let index = |name: &Label| {
        let entry = netdevs.join(name.as_str());
        files::number(entry.join("dev_port")).or_else(|| files::hex(entry.join("dev_id"))).unwrap_or(0)
    };
    names.iter().find(|name| index(name).checked_add(1) == Some(port)).cloned()
}

/// The interface with this MAC address.
pub(super) fn with_mac(sysfs: &Sysfs, mac: &[u8]) -> Option<Label> {
    let mac = crate::base::text::join(mac.iter().map(|byte| format!("{byte:02x}")), ":");
    let matches = |name: &Label| {
        entry(sysfs, name).and_then(|entry| files::text(entry.join("address"))) == Some(mac.clone())
    };
    files::names(sysfs.class("net")).ok()?.into_iter().find(matches)
}
