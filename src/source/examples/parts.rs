//! The parts that the built-in machines are made of.

use std::net::Ipv6Addr;

use ipnet::Ipv4Net;

use crate::model::{
    CpuSet, Device, Gid, Gpu, GpuVendor, Interface, Kind, Machine, NumaNode, PciAddress, Place, Port,
    PortState, RoceVersion, Route, Socket,
};

pub(super) fn with_sockets(sockets: u32, cores_each: u32) -> Machine {
    let mut machine = Machine::default();
    for id in 0..sockets {
        let cpus: CpuSet = (id * cores_each..(id + 1) * cores_each).collect();
        let distances = (0..sockets).map(|other| if other == id { 10 } else { 21 }).collect();
        machine.topology.sockets.push(Socket { id, cpus: cpus.clone() });
        machine.topology.numa_nodes.push(NumaNode { id, cpus, distances });
    }
    machine
}

pub(super) fn on_node(node: u8, bus: u8, function: u8) -> Place {
    let pci = PciAddress { bus, function, ..PciAddress::default() };
    let host_bridge = Some(format!("0000:{:02x}", bus & 0xf0).into());
    Place { pci: Some(pci), numa_node: Some(node.into()), host_bridge, ..Place::default() }
}

pub(super) fn on_switch(switch: u8, switches: u8, slot: u8) -> Place {
    let root_bus = 0x10 * (switch + 1);
    let upstream = PciAddress { bus: root_bus + 1, ..PciAddress::default() };
    Place { switches: vec![upstream], ..on_node(2 * switch / switches, root_bus + slot, 0) }
}

pub(super) fn add_gpu(machine: &mut Machine, place: Place) {
    machine.gpus.push(Gpu::new(Some(GpuVendor::Nvidia), None, place));
}

pub(super) fn add_device(machine: &mut Machine, number: u8, place: Place, ports: Vec<Port>) {
    let device = Device::new(format!("mlx5_{number}"), ports);
    machine.devices.push(Device { driver: Some("mlx5_core".into()), place, ..device });
}

pub(super) fn active(kind: Kind, interface: Option<&str>) -> Port {
    Port {
        state: Some(PortState::Active),
        interface: interface.map(Into::into),
        pkeys: vec![0xffff],
        ..Port::new(1, kind)
    }
}

pub(super) fn link_local(number: u8) -> Ipv6Addr {
    Ipv6Addr::new(0xfe80, 0, 0, 0, 0x200, 0x5eff, 0xfe00, 0x5300 + u16::from(number))
}

/// A RoCE port whose address is in `first_slot` as v1 and in the next slot as v2.
pub(super) fn roce(
    machine: &mut Machine,
    interface: &str,
    rate_mbps: u32,
    address: &str,
    first_slot: u32,
) -> Port {
    let address: Ipv4Net = address.parse().expect("a built-in address");
    let entry = |index: u32, address| {
        let version = Some(if index.is_multiple_of(2) { RoceVersion::V1 } else { RoceVersion::V2 });
        Gid { version, interface: Some(interface.into()), ..Gid::new(index, address) }
    };
    let mut gids =
        [first_slot, first_slot + 1].map(|index| entry(index, address.addr().to_ipv6_mapped())).to_vec();
    let spare_slot = if first_slot == 2 { 0 } else { first_slot + 2 };
    gids.extend(
        [spare_slot, spare_slot + 1].map(|index| entry(index, link_local(machine.devices.len() as u8))),
    );
    machine.interfaces.push(Interface {
        name: interface.into(),
        addresses: vec![address.into()],
        ..Interface::default()
    });
    Port { rate_mbps: Some(rate_mbps), gids: Some(gids), ..active(Kind::Roce, Some(interface)) }
}

pub(super) fn route_to_own_subnet(interface: &Interface) -> Route {
    let (destination, interface) = (interface.addresses[0].trunc(), interface.name.clone());
    Route { destination, interface, gateway: None, table: Route::MAIN_TABLE, metric: 0 }
}

pub(super) fn infiniband(number: u8, rate_mbps: u32) -> Port {
    let gids = Some(vec![Gid::new(0, link_local(number))]);
    Port { rate_mbps: Some(rate_mbps), gids, ..active(Kind::InfiniBand, Some(&format!("ib{number}"))) }
}
