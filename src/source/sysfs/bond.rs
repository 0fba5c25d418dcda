//! Bonds that a NIC carries in hardware.

use std::path::{Path, PathBuf};

use super::pci::Function;
use super::{Sysfs, files, net};
use crate::base::limits;
use crate::model::{Bond, Place, Port};

/// If `interface` lies on such a bond of the device at `place`, gives `port` the bond and its rate.
/// Verbs reports the first member's rate, whether that has a link or not.
pub(super) fn read(sysfs: &Sysfs, interface: &str, place: &Place, port: &mut Port) {
    let Some(bond) = bond_under(sysfs, interface) else { return };
    let names = files::text(bond.join("bonding/slaves")).unwrap_or_default();
    let entries = names.split_whitespace().filter_map(|name| net::entry(sysfs, name));
    let members: Vec<PathBuf> = entries.filter(|member| is_carried_by(place, member)).collect();
    if members.len() < 2 {
        return;
    }

    let up = members.iter().filter(|member| net::is_up(member) != Some(false));
    let speeds: Vec<u32> = up.filter_map(|member| net::speed(member).or(port.rate_mbps)).collect();
    let Some(&fastest) = speeds.iter().max() else { return };
    let mode = files::text(bond.join("bonding/mode")).unwrap_or_default();
    let sum = speeds.into_iter().fold(0, u32::saturating_add);
    let carried = if mode.starts_with("active-backup") { fastest } else { sum };
    let total_mbps = carried.min(net::speed(&bond).unwrap_or(limits::RATE_MBPS));
    port.rate_mbps = Some(fastest);
    port.bond = Some(Bond { members: members.len() as u32, total_mbps });
}

fn bond_under(sysfs: &Sysfs, interface: &str) -> Option<PathBuf> {
    let mut layers = net::stack(sysfs, &net::entry(sysfs, interface)?);
    let (bond, _) = layers.find(|(entry, has_hardware)| !has_hardware && entry.join("bonding").is_dir())?;
    Some(bond)
}

/// A device carries the members on its own card that have no RDMA device of their own.
fn is_carried_by(device: &Place, member: &Path) -> bool {
    let theirs = Function::behind(member).place();
    let has_rdma = || files::names(member.join("device/infiniband")).is_ok_and(|names| !names.is_empty());
    theirs.pci.is_none() || theirs.pci == device.pci || (theirs.card() == device.card() && !has_rdma())
}
