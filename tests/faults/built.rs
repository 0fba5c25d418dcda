//! Parts for the nodes that tests build by hand.

use nicsel::check::{Report, Survey};
use nicsel::model::Machine;

use crate::design::on_switches;
use crate::node::{Link, Network, Node, Port, Slot};
use crate::{support, tree};

/// The root port of card `number`.
pub fn on_socket(number: u8, socket: u8) -> Slot {
    Slot::RootPort { bus: 0xa1 + 2 * number, socket }
}

pub fn infiniband(sm_lid: u8) -> Link {
    Link::InfiniBand { sm_lid: sm_lid.into() }
}

/// A rail's plane and link where nothing joins the rails' subnets.
pub fn subnet_each(rail: u8) -> (u8, Link) {
    (rail, Link::roce(&format!("10.{}.0.10/16", 64 + rail)))
}

pub fn rail(number: u8, plane: u8, slot: Slot, gbps: u32, link: Link) -> Port {
    Port::new(&format!("mlx5_{number}"), Network::Plane(plane), slot, gbps, link)
}

pub fn storage(number: u8, socket: u8, gbps: u32, link: Link) -> Port {
    Port::new(&format!("mlx5_{number}"), Network::Storage, on_socket(number, socket), gbps, link)
}

pub fn front_end(gbps: u32) -> Port {
    let link = Link::roce("10.0.0.10/24").with_default_route();
    Port::new("mlx5_9", Network::FrontEnd, on_socket(9, 0), gbps, link)
}

/// A switch for each GPU, with a 400G rail. `cable` gives each rail's plane and link.
pub fn gpu_server(gpus: u8, cable: impl Fn(u8) -> (u8, Link)) -> Node {
    let mut node = Node { gpus: on_switches(gpus, 1, 1), has_management: true, ..Node::default() };
    for (number, slot) in (0..).zip(on_switches(gpus, 0, 1)) {
        let (plane, link) = cable(number);
        node.ports.push(rail(number, plane, slot, 400, link));
    }
    node
}

/// The node as read live.
pub fn machine(node: &Node) -> Machine {
    tree::with_addresses(node, &tree::write(node).machine())
}

/// What `check` finds on this node alone.
pub fn check(machine: &Machine) -> Report {
    let config = support::config("");
    let mut survey = Survey::new(&config);
    survey.add("node".into(), machine.clone());
    survey.report()
}
