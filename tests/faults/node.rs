//! A node that knows what each of its ports is cabled to.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::support::sysfs::Route;

#[derive(Clone, Default)]
pub struct Node {
    pub ports: Vec<Port>,
    pub gpus: Vec<Slot>,
    /// NUMA nodes without CPUs, beside the two sockets.
    pub memory_nodes: u32,
    /// Whether an interface without RDMA carries a default route.
    pub has_management: bool,
}

/// A PCI function with one RDMA device of one port.
#[derive(Clone, PartialEq)]
pub struct Port {
    pub device: String,
    pub role: Role,
    pub network: Network,
    pub slot: Slot,
    /// The second port of a card is function 1.
    pub function: u8,
    /// The card's PCI device ID.
    pub model: u16,
    pub gbps: u32,
    pub link: Link,
    pub state: State,
    pub has_device_node: bool,
    pub is_excluded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Rail,
    Storage,
    FrontEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Network {
    Plane(u8),
    Storage,
    FrontEnd,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Switch { switch: u8, slot: u8, socket: u8 },
    RootPort { bus: u8, socket: u8 },
}

#[derive(Clone, PartialEq)]
pub enum Link {
    InfiniBand {
        sm_lid: u16,
    },
    /// `routes` are those beside the route to the address's own subnet.
    Roce {
        address: IpNet,
        routes: Vec<Route>,
    },
    /// RoCE with only the link-local GIDs.
    Unaddressed,
    /// RoCE whose interface is in another network namespace, so that the port shows no GIDs.
    Foreign,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Active,
    /// The interface keeps its address and its routes.
    NoCarrier,
    /// The GIDs and the routes are gone.
    InterfaceDown,
    Unreadable,
}

pub const CONNECTX_7: u16 = 0x1021;

impl Node {
    pub fn port(&self, device: &str) -> &Port {
        self.ports.iter().find(|port| port.device == device).unwrap()
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Port> {
        self.ports.iter().filter(move |port| port.role == role)
    }

    /// The rails that can carry a job's traffic.
    pub fn live_rails(&self) -> impl Iterator<Item = &Port> {
        self.ports.iter().filter(|port| port.is_live() && matches!(port.network, Network::Plane(_)))
    }

    /// The same node with the addresses of another host.
    pub fn on_host(&self, host: u8) -> Self {
        let moved = |address: IpAddr| match address {
            IpAddr::V4(own) => IpAddr::V4((own.to_bits() + 2 * u32::from(host)).into()),
            IpAddr::V6(own) => IpAddr::V6((own.to_bits() + 2 * u128::from(host)).into()),
        };
        let mut twin = self.clone();
        for port in &mut twin.ports {
            if let Link::Roce { address, routes } = &mut port.link {
                *address = IpNet::new(moved(address.addr()), address.prefix_len()).unwrap();
                routes.iter_mut().for_each(|route| route.gateway = route.gateway.map(moved));
            }
        }
        twin
    }

    /// The settings that the node runs under.
    pub fn settings(&self) -> String {
        let excluded = self.ports.iter().find(|port| port.is_excluded);
        excluded.map(|port| format!("exclude={}", port.device)).unwrap_or_default()
    }

    /// Whether the cards, their places and their rates tell the rails from every other port.
    pub fn shows_its_rails(&self) -> bool {
        let Some(rail) = self.with_role(Role::Rail).next() else { return false };
        if matches!(rail.slot, Slot::Switch { .. }) {
            return true;
        }
        let total = |role| self.with_role(role).map(|port| self.usual_gbps(port)).sum::<u32>();
        self.ports.iter().all(|other| match (other.role, rail.is_infiniband(), other.is_infiniband()) {
            (Role::Rail, ..) | (Role::FrontEnd, true, _) => true,
            (Role::FrontEnd, false, _) => self.usual_gbps(rail) >= self.usual_gbps(other),
            // Ethernet beats a dedicated fabric only with more than twice the bandwidth.
            (Role::Storage, true, false) => total(Role::Storage) <= 2 * total(Role::Rail),
            (Role::Storage, false, true) => total(Role::Rail) > 2 * total(Role::Storage),
            (Role::Storage, ..) => self.usual_gbps(rail) >= 2 * self.usual_gbps(other),
        })
    }

    /// The rate at which cards of the port's model run on the port's fabric.
    fn usual_gbps(&self, port: &Port) -> u32 {
        let is_like =
            |other: &&Port| other.model == port.model && other.is_infiniband() == port.is_infiniband();
        self.ports.iter().filter(is_like).map(|other| other.gbps).max().unwrap()
    }
}

impl Port {
    /// A healthy ConnectX-7 that is cabled as its role demands.
    pub fn new(device: &str, network: Network, slot: Slot, gbps: u32, link: Link) -> Self {
        let role = match network {
            Network::Plane(_) => Role::Rail,
            Network::Storage => Role::Storage,
            Network::FrontEnd => Role::FrontEnd,
        };
        Self {
            device: device.into(),
            role,
            network,
            slot,
            function: 0,
            model: CONNECTX_7,
            gbps,
            link,
            state: State::Active,
            has_device_node: true,
            is_excluded: false,
        }
    }

    pub fn is_infiniband(&self) -> bool {
        matches!(self.link, Link::InfiniBand { .. })
    }

    /// Whether a rank may use the port, and the port has a LID or an address on its network.
    pub fn is_live(&self) -> bool {
        let is_endpoint = matches!(self.link, Link::InfiniBand { .. } | Link::Roce { .. });
        self.state == State::Active && self.has_device_node && !self.is_excluded && is_endpoint
    }

    pub fn interface(&self) -> String {
        self.device.replace("mlx5_", "eth")
    }
}

impl Link {
    /// `address` is like `10.0.0.2/24`.
    pub fn roce(address: &str) -> Self {
        Self::Roce { address: address.parse().unwrap(), routes: Vec::new() }
    }

    /// Adds a route by way of the subnet's gateway, which has the address after the port's.
    pub fn routed_to(mut self, destination: &str, metric: u32) -> Self {
        let Self::Roce { address, routes } = &mut self else { panic!("only an address can have routes") };
        let gateway = match address.addr() {
            IpAddr::V4(own) => IpAddr::V4((own.to_bits() + 1).into()),
            IpAddr::V6(own) => IpAddr::V6((own.to_bits() + 1).into()),
        };
        routes.push(Route { destination: destination.parse().unwrap(), gateway: Some(gateway), metric });
        self
    }

    pub fn with_default_route(self) -> Self {
        let is_ipv6 = matches!(self, Self::Roce { address: IpNet::V6(_), .. });
        self.routed_to(if is_ipv6 { "::/0" } else { "0.0.0.0/0" }, 0)
    }
}
