//! Look-alikes of the nodes that GPU clusters are made of.

use super::parts::{
    active, add_device, add_gpu, infiniband, link_local, on_node, on_switch, roce, with_sockets,
};
use crate::model::{Device, Gid, GpuVendor, Kind, Machine, PciId, PcieLink, Port, Route};

/// Like a DGX H100: eight InfiniBand rails, each under a GPU's switch. On each socket a further card has
/// one port on the storage fabric, at the rails' rate, and one on the front end.
pub(super) fn dgx_storage() -> Machine {
    let mut machine = with_sockets(2, 56);
    for (switch, number) in (0..).zip([0, 3, 4, 5, 6, 9, 10, 11]) {
        add_gpu(&mut machine, on_switch(switch, 8, 3));
        let port = Port { sm_lid: Some(1), ..infiniband(number, 400_000) };
        add_device(&mut machine, number, on_switch(switch, 8, 4), vec![port]);
    }
    for (socket, number) in [(0, 1), (1, 7)] {
        let bus = 0xa1 + 0x10 * socket;
        let storage = Port { sm_lid: Some(7), ..infiniband(number, 400_000) };
        add_device(&mut machine, number, on_node(socket, bus, 0), vec![storage]);
        let address = format!("192.0.2.{}/24", 10 + socket);
        let front_end = roce(&mut machine, &format!("eth{socket}"), 100_000, &address, 2);
        add_device(&mut machine, number + 1, on_node(socket, bus, 1), vec![front_end]);
    }
    machine.sort_devices();
    let (destination, gateway) = (Default::default(), Some([192, 0, 2, 1].into()));
    let default =
        Route { destination, interface: "eth0".into(), gateway, table: Route::MAIN_TABLE, metric: 0 };
    machine.routes = Some([default].into());
    machine
}

/// Like a pod on an HGX B200 that was given two of its RoCE NICs. It also sees the four InfiniBand
/// functions through which the board manages its NVSwitches.
pub(super) fn hgx_pod() -> Machine {
    let mut machine = with_sockets(2, 56);
    for number in 0..4 {
        add_device(&mut machine, number, on_node(0, 0x05, number), vec![infiniband(number, 100_000)]);
    }
    for bridge in &mut machine.devices {
        bridge.pci_id = Some(PciId::CONNECTX_7);
        bridge.subsystem_id = Some(PciId(PciId::MELLANOX, 0x0087));
        bridge.max_link = Some(PcieLink { speed_mts: 16_000, lanes: 2 });
    }
    for switch in 0..8 {
        add_gpu(&mut machine, on_switch(switch, 8, 3));
        let port = if switch < 2 {
            let address = format!("198.51.100.{}/24", 10 + switch);
            roce(&mut machine, &format!("net{switch}"), 400_000, &address, 2)
        } else {
            Port { gids: Some(Vec::new()), ..active(Kind::Roce, None) }
        };
        add_device(&mut machine, 4 + switch, on_switch(switch, 8, 4), vec![port]);
    }
    machine
}

/// Like an AWS p5: eight switches, each with a GPU and four EFA devices.
pub(super) fn efa_node() -> Machine {
    let mut machine = with_sockets(2, 48);
    for switch in 0..8 {
        add_gpu(&mut machine, on_switch(switch, 8, 8));
        for slot in 0..4 {
            let place = on_switch(switch, 8, 3 + slot);
            let name = format!("rdmap{}s0", place.pci.map_or(0, |pci| pci.bus));
            let gids = Some(vec![Gid::new(0, link_local(4 * switch + slot))]);
            let port = Port { gids, ..active(Kind::Efa, None) };
            machine.devices.push(Device {
                driver: Some("efa".into()),
                place,
                ..Device::new(name, vec![port])
            });
        }
    }
    machine
}

/// Like an HPE Cray EX255a: four sockets, each with an AMD GPU and a Slingshot NIC.
pub(super) fn slingshot_node() -> Machine {
    let mut machine = with_sockets(4, 24);
    for socket in 0..4 {
        let at = |slot| on_node(socket, 0x10 * (socket + 1) + slot, 0);
        add_gpu(&mut machine, at(2));
        let port = active(Kind::Slingshot, Some(&format!("hsn{socket}")));
        let port = Port { rate_mbps: Some(200_000), pkeys: Vec::new(), ..port };
        let device = Device::new(format!("cxi{socket}"), vec![port]);
        machine.devices.push(Device { driver: Some("cxi_ss1".into()), place: at(1), ..device });
    }
    for gpu in &mut machine.gpus {
        gpu.vendor = Some(GpuVendor::Amd);
    }
    machine
}
