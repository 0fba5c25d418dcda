//! A port's true rate, which is not always the one that verbs reports.

use super::files::Directory;
use super::gids::note;
use super::{Sysfs, bond, net};
use crate::base::limits;
use crate::base::text::{Label, quote};
use crate::model::{Device, Kind, Port, thousandths};

/// What EFA's driver reports on every NIC, before its release 2.13.
const EFA_STAND_IN_MBPS: u32 = 100_000;
/// What mlx5 reports for a function without a link, and for a mode that the kernel does not know.
const MLX5_STAND_IN: (Option<u32>, Option<u8>) = (Some(40_000), Some(4));

pub(super) fn read(sysfs: &Sysfs, device: &mut Device, port: &mut Port, directory: &Directory) {
    read_verbs_rate(port, directory, &mut device.garbled);
    if port.kind != Kind::Efa || port.verbs_rate_mbps != Some(EFA_STAND_IN_MBPS) {
        port.rate_mbps = port.verbs_rate_mbps;
    }
    if !port.kind.is_ethernet() || !port.is_up() {
        return;
    }
    if !is_exact(device, port) {
        let entry = port.interface.as_ref().and_then(|name| net::entry(sysfs, name));
        let link = entry.filter(|entry| !entry.join("bonding").exists());
        port.rate_mbps = link.and_then(|entry| net::speed(&entry)).or(port.rate_mbps);
    }
    let best = port.gids.iter().flatten().min_by_key(|gid| gid.preference());
    if let Some(interface) = best.and_then(|gid| gid.interface.clone()) {
        bond::read(sysfs, &interface, &device.place, port);
    }
}

/// Most Ethernet drivers round the speed, at most to 100 Gb/s. Any may report a speed that the kernel
/// has no name for as 2.5 Gb/s a lane.
fn is_exact(device: &Device, port: &Port) -> bool {
    device.driver.as_ref().is_some_and(|driver| driver.starts_with("mlx"))
        && port.rate_mbps.is_some_and(|mbps| mbps > 2500 * u32::from(port.lanes.unwrap_or(1)))
        && (port.rate_mbps, port.lanes) != MLX5_STAND_IN
}

pub(super) fn read_verbs_rate(port: &mut Port, directory: &Directory, garbled: &mut Vec<Label>) {
    let Some(text) = directory.text("rate") else { return };
    port.verbs_rate_mbps =
        text.split(' ').next().and_then(thousandths).filter(|&mbps| mbps <= limits::RATE_MBPS);
    port.lanes = text.split_once('(').and_then(|(_, rest)| rest.split_once('X')?.0.parse().ok());
    if port.verbs_rate_mbps.is_none() {
        note(garbled, format!("ports/{}/rate reads {}", port.number, quote(&text)));
    }
}
