//! A node as the kernel shows it.

use std::path::Path;

use ipnet::IpNet;
use nicsel::model::Machine;

use crate::node::{Link, Node, Port, Slot, State};
use crate::support::sysfs::{Dir, Route, Tree};

const MANAGEMENT: &str = "mgmt0";

pub fn write(node: &Node) -> Tree {
    // On a busy disk, rewriting thousands of small directories takes minutes.
    let in_memory = Path::new("/dev/shm");
    let parent = if in_memory.is_dir() { in_memory.into() } else { std::env::temp_dir() };
    let tree = Tree::within(&parent).with_cpus(2, 1, 8, 1);
    if node.memory_nodes > 0 {
        tree.add_memory_nodes(2, node.memory_nodes);
    }
    if node.has_management {
        tree.interface(MANAGEMENT).set("operstate", "up");
    }
    tree.dir("dev/infiniband").set("rdma_cm", "");
    tree.dir("proc/sys/net/ipv4/conf/all").set("arp_ignore", 2).set("arp_filter", 0);
    change(&tree, &Node::default(), node);
    tree
}

/// Rewrites only the functions in which two nodes differ, and the routes.
pub fn change(tree: &Tree, from: &Node, to: &Node) {
    // Looking up a card's second function makes the first, so the second goes first.
    for port in from.ports.iter().rev().filter(|port| !to.ports.contains(port)) {
        function(tree, port.slot, port.function).unplug();
    }
    for &gpu in from.gpus.iter().filter(|gpu| !to.gpus.contains(gpu)) {
        function(tree, gpu, 0).unplug();
    }
    for port in to.ports.iter().filter(|port| !from.ports.contains(port)) {
        write_port(tree, port);
    }
    for &gpu in to.gpus.iter().filter(|gpu| !from.gpus.contains(gpu)) {
        function(tree, gpu, 0).gpu();
    }
    tree.set_routes(&routes(to));
}

/// The node as read live, with the prefix lengths that the `machine` of a tree lacks.
pub fn with_addresses(node: &Node, machine: &Machine) -> Machine {
    let mut machine = machine.clone();
    for interface in &mut machine.interfaces {
        let port = node.ports.iter().find(|port| port.interface() == interface.name.as_str());
        interface.addresses = port.map_or(vec![management_address()], addresses);
    }
    machine
}

fn function(tree: &Tree, slot: Slot, number: u8) -> Dir {
    let first = match slot {
        Slot::Switch { switch, slot, socket } => tree.on_switch(switch, slot, socket.into()),
        Slot::RootPort { bus, socket } => tree.slot(bus, socket.into()),
    };
    if number == 0 { first } else { first.function(number) }
}

fn write_port(tree: &Tree, port: &Port) {
    let function = function(tree, port.slot, port.function);
    let device = function.mellanox(&format!("{:#06x}", port.model)).device(&port.device);
    if !port.has_device_node {
        device.without_device_node();
    }
    let has_link = matches!(port.state, State::Active | State::Unreadable);
    let directory = if let Link::InfiniBand { sm_lid } = port.link {
        write_infiniband(&device, port, has_link.then_some(sm_lid))
    } else {
        write_roce(&function, &device, port, has_link)
    };
    if port.state == State::Unreadable {
        directory.unreadable("state");
    }
}

/// A port without a link has no subnet manager.
fn write_infiniband(device: &Dir, port: &Port, sm_lid: Option<u16>) -> Dir {
    let directory = device.port(1, "InfiniBand", port.gbps);
    directory.gid(0, &format!("fe80::2:c903:0:{:x}", serial(port)), "IB/RoCE v1", "");
    directory.set("sm_lid", format!("{:#x}", sm_lid.unwrap_or(0)));
    if sm_lid.is_some() {
        directory.set("lid", format!("{:#x}", 0x100 + serial(port)));
    } else {
        directory
            .down()
            .set("phys_state", "2: Polling")
            .set("lid", "0xffff")
            .set("rate", "10 Gb/sec (4X SDR)");
    }
    directory
}

fn write_roce(function: &Dir, device: &Dir, port: &Port, has_link: bool) -> Dir {
    let (directory, interface) = (device.port(1, "Ethernet", port.gbps), port.interface());
    directory.slots(8).set("lid", "0x0").set("sm_lid", "0x0");
    if !has_link {
        directory.down().set("rate", "40 Gb/sec (4X QDR)");
    }
    if port.link == Link::Foreign {
        return directory;
    }
    let (operstate, speed) = if has_link { ("up", i64::from(port.gbps) * 1000) } else { ("down", -1) };
    function.netdev(&interface).set("operstate", operstate).set("speed", speed).set("mtu", 9000);
    if port.state != State::InterfaceDown {
        for (pair, address) in (0..).zip(addresses(port)) {
            directory.gid_pair(2 * pair, &address.addr().to_string(), &interface);
        }
    }
    directory
}

/// The addresses of a port's interface. An interface that is set down keeps only its IPv4 address.
fn addresses(port: &Port) -> Vec<IpNet> {
    let link_local = format!("fe80::ff:fe00:{:x}/64", serial(port)).parse().unwrap();
    let mut addresses = match port.link {
        Link::Roce { address, .. } => vec![link_local, address],
        Link::Unaddressed => vec![link_local],
        Link::InfiniBand { .. } | Link::Foreign => Vec::new(),
    };
    addresses.retain(|address| port.state != State::InterfaceDown || address.addr().is_ipv4());
    addresses
}

fn routes(node: &Node) -> Vec<(String, Route)> {
    let mut table = Vec::new();
    if node.has_management {
        let gateway = Some("198.51.100.1".parse().unwrap());
        let default = Route { destination: "0.0.0.0/0".parse().unwrap(), gateway, metric: 0 };
        table.extend([default, on_link(management_address())].map(|route| (MANAGEMENT.to_owned(), route)));
    }
    for port in node.ports.iter().filter(|port| port.state != State::InterfaceDown) {
        // The kernel makes no route for an IPv4 host address.
        let subnets = addresses(port).into_iter().filter(|address| address.prefix_len() != 32);
        table.extend(subnets.map(|address| (port.interface(), on_link(address))));
        if let Link::Roce { routes, .. } = &port.link {
            table.extend(routes.iter().map(|route| (port.interface(), route.clone())));
        }
    }
    table
}

fn on_link(address: IpNet) -> Route {
    let metric = if address.addr().is_ipv6() { 256 } else { 0 };
    Route { destination: address.trunc(), gateway: None, metric }
}

fn management_address() -> IpNet {
    "198.51.100.10/24".parse().unwrap()
}

/// A number that no other port of the node has.
fn serial(port: &Port) -> u16 {
    1 + port.device.strip_prefix("mlx5_").unwrap().parse::<u16>().unwrap()
}
