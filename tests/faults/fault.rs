//! The single faults, and what each does to a node.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::node::{Link, Network, Node, Port, Role, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    LinkDown,
    InterfaceDown,
    AddressLost,
    HalfRate,
    NicGone,
    GpuGone,
    Excluded,
    NoDeviceNode,
    DefaultRoute,
    CabledToStorage,
    Unreadable,
}

impl Fault {
    pub const ALL: [Self; 11] = [
        Self::LinkDown,
        Self::InterfaceDown,
        Self::AddressLost,
        Self::HalfRate,
        Self::NicGone,
        Self::GpuGone,
        Self::Excluded,
        Self::NoDeviceNode,
        Self::DefaultRoute,
        Self::CabledToStorage,
        Self::Unreadable,
    ];

    /// The positions of the ports, or of the GPUs, that can have this fault.
    pub fn targets(self, node: &Node) -> Vec<usize> {
        if self == Self::GpuGone {
            return (0..node.gpus.len()).collect();
        }
        (0..node.ports.len()).filter(|&position| self.can_hit(node, &node.ports[position])).collect()
    }

    fn can_hit(self, node: &Node, port: &Port) -> bool {
        let has_address = matches!(port.link, Link::Roce { .. });
        match self {
            Self::InterfaceDown | Self::AddressLost => has_address,
            Self::HalfRate => port.gbps >= 50,
            Self::NoDeviceNode => port.has_device_node,
            Self::DefaultRoute => port.role == Role::Rail && has_address,
            Self::CabledToStorage => {
                let mut storage = node.with_role(Role::Storage);
                port.role == Role::Rail
                    && port.link != Link::Foreign
                    && storage.any(|storage| storage.is_infiniband() == port.is_infiniband())
            }
            _ => true,
        }
    }

    /// The node with this fault at `target`.
    pub fn apply(self, healthy: &Node, target: usize) -> Node {
        let mut node = healthy.clone();
        let ports = &mut node.ports;
        match self {
            Self::LinkDown => ports[target].state = State::NoCarrier,
            Self::InterfaceDown => ports[target].state = State::InterfaceDown,
            Self::AddressLost => ports[target].link = Link::Unaddressed,
            Self::HalfRate => ports[target].gbps /= 2,
            Self::NicGone => ports.retain(|port| port.slot != healthy.ports[target].slot),
            Self::GpuGone => _ = node.gpus.remove(target),
            Self::Excluded => ports[target].is_excluded = true,
            Self::NoDeviceNode => ports[target].has_device_node = false,
            Self::DefaultRoute => ports[target].link = ports[target].link.clone().with_default_route(),
            Self::CabledToStorage => {
                ports[target].network = Network::Storage;
                ports[target].link = storage_link(healthy);
            }
            Self::Unreadable => ports[target].state = State::Unreadable,
        }
        node
    }
}

/// What the storage fabric's subnet manager or DHCP server gives a new port.
fn storage_link(node: &Node) -> Link {
    match &node.with_role(Role::Storage).next().unwrap().link {
        Link::Roce { address, .. } => {
            let lease = match address.addr() {
                IpAddr::V4(known) => IpAddr::V4((known.to_bits() + 100).into()),
                IpAddr::V6(known) => IpAddr::V6((known.to_bits() + 100).into()),
            };
            Link::Roce { address: IpNet::new(lease, address.prefix_len()).unwrap(), routes: Vec::new() }
        }
        Link::Foreign | Link::Unaddressed => Link::roce("10.10.0.110/16"),
        infiniband => infiniband.clone(),
    }
}
