//! Built-in machines, constructed to show the rules. None is a recording.

mod clusters;
mod parts;

use self::parts::{
    add_device, add_gpu, infiniband, on_node, on_switch, roce, route_to_own_subnet, with_sockets,
};
use crate::base::Result;
use crate::base::parse::choose;
use crate::model::{DeviceNode, Gid, Kind, Machine, Port, PortState, RoceVersion};

type Build = fn() -> Machine;

const MACHINES: [(&str, Build); 8] = [
    ("gpu-node", gpu_node),
    ("bluefield2", bluefield2),
    ("roce-pod", roce_pod),
    ("two-planes", two_planes),
    ("dgx-storage", clusters::dgx_storage),
    ("hgx-pod", clusters::hgx_pod),
    ("efa-node", clusters::efa_node),
    ("slingshot-node", clusters::slingshot_node),
];

/// The names of the built-in machines.
pub const EXAMPLES: &[&str] = &{
    let mut names = [""; MACHINES.len()];
    let mut position = 0;
    while position < names.len() {
        names[position] = MACHINES[position].0;
        position += 1;
    }
    names
};

/// The name, as [`EXAMPLES`] spells it.
pub(crate) fn check_name(name: &str) -> Result<String> {
    choose(&MACHINES.map(|(name, _)| (name, name)), name.trim()).map(String::from)
}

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
        let mut port = infiniband(number, 200_000);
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
    machine.routes = Some(machine.interfaces.iter().map(route_to_own_subnet).collect());
    machine
}
