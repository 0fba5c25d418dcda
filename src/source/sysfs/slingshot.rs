//! Slingshot NICs, under `class/cxi`. They have no verbs device, so their interface gives their state.

use super::pci::Function;
use super::{Sysfs, files, net};
use crate::base::text::Label;
use crate::model::{Device, Kind, Port, PortState};

pub(super) fn devices(sysfs: &Sysfs) -> Vec<Device> {
    let device = |name: Label| {
        let entry = sysfs.class("cxi").join(name.as_str());
        let function = Function::behind(&entry);
        let interface = files::names(entry.join("device/net")).unwrap_or_default().into_iter().next();
        let netdev = interface.as_ref().map(|name| entry.join("device/net").join(name.as_str()));
        let up = netdev.as_deref().and_then(net::is_up);
        let port = Port {
            state: up.map(|up| if up { PortState::Active } else { PortState::Down }),
            rate_mbps: netdev.as_deref().and_then(net::speed),
            interface,
            ..Port::new(1, Kind::Slingshot)
        };
        Device {
            driver: function.driver().map(Label::from),
            place: function.place(),
            node: sysfs.has_device_nodes().then(|| sysfs.device_node(format!("/dev/{}", name.as_str()))),
            ..Device::new(name, vec![port])
        }
    };
    files::names(sysfs.class("cxi")).unwrap_or_default().into_iter().map(device).collect()
}
