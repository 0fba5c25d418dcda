//! Built-in machines, constructed to show the rules. None is a recording.

use std::net::Ipv6Addr;

use ipnet::Ipv4Net;

use crate::base::Result;
use crate::base::parse::choose;
use crate::model::{
    CpuSet, Device, DeviceNode, Gid, Gpu, GpuVendor, Interface, Kind, Machine, NumaNode, PciAddress, Place,
    Port, PortState, RoceVersion, Socket,
};

type Build = fn() -> Machine;

const MACHINES: [(&str, Build); 4] =
    [("gpu-node", gpu_node), ("bluefield2", bluefield2), ("roce-pod", roce_pod), ("two-planes", two_planes)];

/// The names of the built-in machines.
pub const EXAMPLES: &[&str] = &[MACHINES[0].0, MACHINES[1].0, MACHINES[2].0, MACHINES[3].0];

pub(super) fn build(name: &str) -> Result<Machine> {
    let build = choose(&MACHINES, name).map_err(|error| error.about("example"))?;
    Ok(Machine { hostname: Some(name.into()), ..build() })
}

/// Two sockets and four switches, each with two GPUs and two InfiniBand NICs. The first NIC has no
/// cable, and a 25 Gb/s management NIC sits on socket 0.
fn gpu_node() -> Machine {
    let mut machine = with_sockets(2, 32);
    for number in 0..8 {
        let (switch, slot) = (number / 2, number % 2);
        add_gpu(&mut machine, on_switch(switch, 4, 3 + slot));
        let mut port = Port { rate_mbps: Some(200_000), ..active(Kind::InfiniBand, format!("ib{number}")) };
        port.gids = Some(vec![Gid::new(0, link_local(number))]);
        if number == 0 {
            (port.state, port.physical_state) = (Some(PortState::Down), Some("Polling".into()));
        }
        add_device(&mut machine, number, on_switch(switch, 4, 5 + slot), vec![port]);
    }
    let port = roce(&mut machine, "eth0", 25_000, "192.0.2.10/24", 2);
    add_device(&mut machine, 8, on_node(0, 0x01, 0), vec![port]);
    machine
}

/// The Arm side of a BlueField-2 in switchdev mode: only the scalable functions can do RDMA.
fn bluefield2() -> Machine {
    let mut machine = with_sockets(1, 8);
    for function in 0..2 {
        let representor = |number| Port {
            state: Some(PortState::Active),
            rate_mbps: Some(100_000),
            gids: Some(Vec::new()),
            gid_slots: Some(0),
            ..Port::new(number, Kind::Roce)
        };
        add_device(&mut machine, function, on_node(0, 0x03, function), (1..=4).map(representor).collect());
    }
    for function in 0..2 {
        let (interface, address) = (format!("enp3s0f{function}s0"), format!("192.0.2.{}/24", 20 + function));
        let mut port = roce(&mut machine, &interface, 100_000, &address, 0);
        port.gids.iter_mut().for_each(|gids| gids.truncate(2));
        add_device(&mut machine, 2 + function, on_node(0, 0x03, function), vec![port]);
    }
    machine
}

/// A pod that was given two of its host's four NICs. Other pods' addresses share the GID tables.
fn roce_pod() -> Machine {
    let mut machine = with_sockets(2, 16);
    for (number, first_slot) in [(0, 2), (1, 2), (2, 6), (3, 2)] {
        let address = format!("198.51.100.{}/24", 10 + number);
        let mut port = roce(&mut machine, &format!("net{number}"), 100_000, &address, first_slot);
        if number == 2 {
            let address = std::net::Ipv4Addr::new(203, 0, 113, 7).to_ipv6_mapped();
            let (version, interface) = (Some(RoceVersion::V2), Some("net7".into()));
            port.gids.get_or_insert_default().push(Gid {
                version,
                interface,
                foreign: true,
                ..Gid::new(3, address)
            });
        }
        add_device(&mut machine, number, on_node(number / 2, 0x10 + 0x40 * number, 0), vec![port]);
    }
    for number in [0, 3] {
        let path = format!("/dev/infiniband/uverbs{number}");
        machine.devices[number].node = Some(DeviceNode::Missing(path.into()));
    }
    machine
}

/// Eight GPUs, each beside two RoCE NICs, one in each of two networks that no route joins.
fn two_planes() -> Machine {
    let mut machine = with_sockets(2, 32);
    for switch in 0..8 {
        add_gpu(&mut machine, on_switch(switch, 8, 3));
        for plane in 0..2 {
            let (number, address) = (2 * switch + plane, format!("10.{}.{switch}.1/13", 64 + 8 * plane));
            let port = roce(&mut machine, &format!("eth{number}"), 200_000, &address, 2);
            add_device(&mut machine, number, on_switch(switch, 8, 4 + plane), vec![port]);
        }
    }
    machine
}

fn with_sockets(sockets: u32, cores_each: u32) -> Machine {
    let mut machine = Machine::default();
    for id in 0..sockets {
        let cpus: CpuSet = (id * cores_each..(id + 1) * cores_each).collect();
        let distances = (0..sockets).map(|other| if other == id { 10 } else { 21 }).collect();
        machine.topology.sockets.push(Socket { id, cpus: cpus.clone() });
        machine.topology.numa_nodes.push(NumaNode { id, cpus, distances });
    }
    machine
}

fn on_node(node: u8, bus: u8, function: u8) -> Place {
    let pci = PciAddress { bus, function, ..PciAddress::default() };
    let host_bridge = Some(format!("0000:{:02x}", bus & 0xf0).into());
    Place { pci: Some(pci), numa_node: Some(node.into()), host_bridge, ..Place::default() }
}

fn on_switch(switch: u8, switches: u8, slot: u8) -> Place {
    let root_bus = 0x10 * (switch + 1);
    let upstream = PciAddress { bus: root_bus + 1, ..PciAddress::default() };
    Place { switches: vec![upstream], ..on_node(2 * switch / switches, root_bus + slot, 0) }
}

fn add_gpu(machine: &mut Machine, place: Place) {
    machine.gpus.push(Gpu { vendor: Some(GpuVendor::Nvidia), place });
}

fn add_device(machine: &mut Machine, number: u8, place: Place, ports: Vec<Port>) {
    let device = Device::new(format!("mlx5_{number}"), ports);
    machine.devices.push(Device { driver: Some("mlx5_core".into()), place, ..device });
}

fn active(kind: Kind, interface: String) -> Port {
    Port {
        state: Some(PortState::Active),
        interface: Some(interface.into()),
        pkeys: vec![0xffff],
        ..Port::new(1, kind)
    }
}

fn link_local(number: u8) -> Ipv6Addr {
    Ipv6Addr::new(0xfe80, 0, 0, 0, 0x200, 0x5eff, 0xfe00, 0x5300 + u16::from(number))
}

/// A RoCE port whose address is in `first_slot` as v1 and in the next slot as v2.
fn roce(machine: &mut Machine, interface: &str, rate_mbps: u32, address: &str, first_slot: u32) -> Port {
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
    Port { rate_mbps: Some(rate_mbps), gids: Some(gids), ..active(Kind::Roce, interface.to_owned()) }
}
