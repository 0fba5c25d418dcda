//! Slingshot NICs, under `class/cxi`. They have no verbs device.

use std::path::Path;

use super::pci::Function;
use super::{Sysfs, files, net};
use crate::base::limits;
use crate::base::text::Label;
use crate::model::{Device, Kind, Port, PortState, Slingshot};

/// `NET_ADDR_SET`: software gave the interface its MAC address.
const ADDRESS_WAS_SET: u32 = 3;
const LOCALLY_ADMINISTERED: u32 = 0x02;

pub(super) fn devices(sysfs: &Sysfs) -> Vec<Device> {
    let names = files::names(sysfs.class("cxi")).unwrap_or_default();
    names.into_iter().map(|name| device(sysfs, name)).collect()
}

fn device(sysfs: &Sysfs, name: Label) -> Device {
    let entry = sysfs.class("cxi").join(name.as_str());
    let property = |name: &str| files::number(entry.join("device/properties").join(name));
    let interface = files::names(entry.join("device/net")).unwrap_or_default().into_iter().next();
    let (up, rate_mbps, fabric_address) = match &interface {
        Some(name) => {
            let netdev = entry.join("device/net").join(name.as_str());
            (net::is_up(&netdev), net::speed(&netdev), has_fabric_address(&netdev))
        }
        None => (
            property("link").map(|link| link != 0),
            property("speed").filter(|mbps| (1..=limits::RATE_MBPS).contains(mbps)),
            // A copy without interfaces does not say that this NIC lacks one.
            sysfs.class("net").exists().then_some(false),
        ),
    };
    let state = up.map(|up| if up { PortState::Active } else { PortState::Down });
    let port = Port { state, rate_mbps, interface, ..Port::new(1, Kind::Slingshot) };

    let function = Function::behind(&entry);
    Device {
        driver: function.driver().map(Label::from),
        place: function.place(),
        node: sysfs.known_device_node(format!("/dev/{}", name.as_str())),
        // The handler allocates this event queue when it starts.
        slingshot: Slingshot { retry_handler: property("pct_eq").map(|queue| queue != 0), fabric_address },
        ..Device::new(name, vec![port])
    }
}

fn has_fabric_address(netdev: &Path) -> Option<bool> {
    if files::number(netdev.join("addr_assign_type"))? != ADDRESS_WAS_SET {
        return Some(false);
    }
    let first_byte = files::parse_hex(files::text(netdev.join("address"))?.split(':').next()?)?;
    Some(first_byte & LOCALLY_ADMINISTERED != 0)
}
