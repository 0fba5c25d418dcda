//! Network interfaces: their addresses, their kind, their speed and what they lie on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::pci::Function;
use super::shortage::noted;
use super::{Sysfs, files};
use crate::base::limits;
use crate::base::text::Label;
use crate::model::{Interface, InterfaceKind, Place};
use crate::sys::netlink;

/// VLANs and macvlans stack no deeper than this on a bond in practice.
const STACKING: usize = 3;

/// The interfaces that have an address, with nothing else filled in.
pub(super) fn live_interfaces() -> Vec<Interface> {
    let mut interfaces = noted(netlink::route::interfaces()).unwrap_or_default();
    interfaces.sort_by(|a, b| a.name.cmp(&b.name));
    interfaces
}

pub(super) fn add_details(sysfs: &Sysfs, interfaces: &mut Vec<Interface>) {
    let mut by_name: BTreeMap<Label, Interface> =
        interfaces.drain(..).map(|interface| (interface.name.clone(), interface)).collect();
    for name in files::names(sysfs.class("net")).unwrap_or_default() {
        let Some(entry) = entry(sysfs, &name).filter(|entry| entry.is_dir()) else { continue };
        let interface = by_name.entry(name.clone()).or_insert(Interface { name, ..Interface::default() });
        (interface.up, interface.rate_mbps) = (is_up(&entry), speed(&entry));
        interface.mtu = files::number(entry.join("mtu"));
        interface.place = place(sysfs, &entry);
        interface.kind = Some(kind(&entry));
    }
    interfaces.extend(by_name.into_values());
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

/// The hardware under `interface` and all that lies on that, which are the interfaces that can have GIDs on
/// one port. `None` if the hardware is in another namespace, and `own` does not stand in for it.
pub(super) fn family(sysfs: &Sysfs, interface: &str, own: Option<&Label>) -> Option<Vec<String>> {
    let name = |entry: &Path| entry.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_own = |entry: &Path| own.is_some_and(|own| entry.ends_with(own.as_str()));
    let (root, _) =
        stack(sysfs, &entry(sysfs, interface)?).find(|(entry, is_hardware)| *is_hardware || is_own(entry))?;
    let mut family = vec![name(&root)];
    let mut searched = 0;
    while let Some(lower) = family.get(searched) {
        family.extend(files::after_prefix(&entry(sysfs, lower)?, "upper_")?);
        searched += 1;
    }
    Some(family)
}

/// Where the hardware under an interface is.
fn place(sysfs: &Sysfs, entry: &Path) -> Place {
    let hardware = stack(sysfs, entry).find(|(_, has_hardware)| *has_hardware);
    hardware.map(|(entry, _)| Function::behind(&entry).place()).unwrap_or_default()
}

/// The interface of a port, among those of its PCI function.
pub(super) fn of_port(device: &Path, port: u32) -> Option<Label> {
    let netdevs = device.join("device/net");
    let names = files::names(&netdevs).ok()?;
    if let ([only], 1) = (&names[..], port) {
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
