//! Draws nodes as real clusters build them.

use crate::node::{CONNECTX_7, Link, Network, Node, Port, Role, Slot};
use crate::random::Random;

#[derive(Debug)]
pub struct Design {
    shape: Shape,
    rails: Card,
    wiring: Wiring,
    storage: Option<Side>,
    /// Without an RDMA front end, a plain interface has the default route.
    front_end: Option<Side>,
    pod: Option<Pod>,
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    /// The rails are under the GPUs' PCIe switches.
    Server {
        gpus: u8,
        gpus_a_switch: u8,
        cards_a_switch: u8,
        ports_a_card: u8,
    },
    /// Four GPUs and four rails, each on a root port of its own.
    Grace,
    Cpu {
        rails: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fabric {
    InfiniBand,
    Ipv4,
    Ipv6,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Wiring {
    Flat,
    /// A /31 or a /127 for each rail, and a route to the other rails.
    RoutedLinks,
    /// A /24 or a /64 for each rail, and a route to the other rails.
    RoutedSubnets,
    RailOnly,
    TwoPlanes,
}

#[derive(Clone, Copy)]
struct Card {
    fabric: Fabric,
    model: u16,
    gbps: u32,
}

/// Storage or the front end.
#[derive(Clone, Copy, Debug)]
struct Side {
    card: Card,
    ports: u8,
    /// Whether the subnet, or the subnet manager's LID, is lower than the rails'.
    is_lower: bool,
    /// Whether the cards come before the rails in PCI order.
    is_first: bool,
}

/// A pod has device nodes for a run of the rails, and for no other port.
#[derive(Clone, Copy, Debug)]
struct Pod {
    first_rail: usize,
    rails: usize,
    sees_other_gids: bool,
}

/// ConnectX-5, -6, -7 and -8.
const RAIL_CARDS: [(u16, u32); 6] =
    [(0x1017, 100), (0x101b, 100), (0x101b, 200), (CONNECTX_7, 200), (CONNECTX_7, 400), (0x1023, 800)];

/// `count` designs, each of which gives a healthy node the evidence for its rails.
pub fn draw(random: &mut Random, count: usize) -> Vec<Design> {
    let mut designs = Vec::new();
    while designs.len() < count {
        let design = Design::draw(random, designs.len());
        if design.build().shows_its_rails() {
            designs.push(design);
        }
    }
    designs
}

impl Design {
    /// Shapes, fabrics and wirings take turns by `number`, so that each meets the others.
    fn draw(random: &mut Random, number: usize) -> Self {
        let (shape, is_pod) = match number % 7 {
            0 | 1 => (Shape::server(random), false),
            2 => (Shape::server(random), true),
            3 => (Shape::Grace, false),
            4 => (Shape::Cpu { rails: 1 }, false),
            5 => (Shape::Cpu { rails: 2 }, false),
            _ => (Shape::Cpu { rails: 4 }, false),
        };
        let count = shape.rail_slots().len();
        let fabric = [Fabric::InfiniBand, Fabric::Ipv4, Fabric::Ipv6][number % 3];
        let wirings =
            [Wiring::Flat, Wiring::RoutedLinks, Wiring::RoutedSubnets, Wiring::RailOnly, Wiring::TwoPlanes];
        let wiring = match wirings[number % 5] {
            Wiring::RoutedLinks | Wiring::RoutedSubnets if fabric == Fabric::InfiniBand => Wiring::Flat,
            Wiring::RailOnly | Wiring::TwoPlanes if count == 1 => Wiring::Flat,
            wiring => wiring,
        };
        let (model, gbps) = random.pick(&RAIL_CARDS);
        let rails = Card { fabric, model, gbps };

        let storage_fabric = random.pick(&[Fabric::InfiniBand, Fabric::Ipv4, fabric]);
        let storage_ports = if count >= 4 { random.pick(&[1, 2]) } else { 1 };
        let storage = Side::draw(random, rails, storage_fabric, storage_ports);
        let front_end = Side::draw(random, rails, Fabric::Ipv4, 1);
        let pod = Pod {
            first_rail: random.below(count),
            rails: random.pick(&[2, count / 2, count]),
            sees_other_gids: random.coin(),
        };
        Self {
            shape,
            rails,
            wiring,
            storage: (random.below(4) > 0).then_some(storage),
            front_end: (random.below(3) > 0).then_some(front_end),
            pod: is_pod.then_some(pod),
        }
    }

    pub fn build(&self) -> Node {
        let mut ports = Vec::new();
        for (rail, (slot, function)) in (0..).zip(self.shape.rail_slots()) {
            let (plane, link) = self.rail_link(rail);
            ports.push(Port { function, ..self.rails.port(Network::Plane(plane), slot, link) });
        }
        if let Some(storage) = self.storage {
            for number in 0..storage.ports {
                let link = storage.card.fabric.link(if storage.is_lower { 10 } else { 200 }, 2 * number, 16);
                ports.push(storage.card.port(Network::Storage, storage.slot(number), link));
            }
        }
        if let Some(front_end) = self.front_end {
            let link =
                Fabric::Ipv4.link(if front_end.is_lower { 1 } else { 250 }, 0, 24).with_default_route();
            ports.push(front_end.card.port(Network::FrontEnd, front_end.slot(2), link));
        }
        if let Some(pod) = self.pod {
            pod.confine(&mut ports);
        }
        // The kernel numbers devices in PCI order.
        ports.sort_by_key(|port| (!matches!(port.slot, Slot::RootPort { bus: ..0x10, .. }), port.slot));
        for (number, port) in ports.iter_mut().enumerate() {
            port.device = format!("mlx5_{number}");
        }
        Node {
            ports,
            gpus: self.shape.gpu_slots(),
            memory_nodes: if matches!(self.shape, Shape::Grace) { 4 } else { 0 },
            has_management: self.front_end.is_none() || self.pod.is_some(),
        }
    }

    /// A rail's plane, and its link.
    fn rail_link(&self, rail: u8) -> (u8, Link) {
        let fabric = self.rails.fabric;
        let all_rails = if fabric == Fabric::Ipv6 { "fd00:40::/27" } else { "10.64.0.0/11" };
        let routed = |length| fabric.link(64 + rail, 0, length).routed_to(all_rails, 100 + u32::from(rail));
        match self.wiring {
            Wiring::Flat => (0, fabric.link(64, rail, 16)),
            Wiring::RoutedLinks => (0, routed(31)),
            Wiring::RoutedSubnets => (0, routed(24)),
            Wiring::RailOnly => (rail, fabric.link(64 + rail, 0, 16)),
            Wiring::TwoPlanes => (rail % 2, fabric.link(64 + rail % 2, rail, 16)),
        }
    }
}

impl Shape {
    fn server(random: &mut Random) -> Self {
        let (cards_a_switch, ports_a_card) = random.pick(&[(1, 1), (1, 1), (2, 1), (1, 2)]);
        Self::Server {
            gpus: random.pick(&[4, 8]),
            gpus_a_switch: random.pick(&[1, 2]),
            cards_a_switch,
            ports_a_card,
        }
    }

    /// Each rail's card, and its function there.
    fn rail_slots(self) -> Vec<(Slot, u8)> {
        let (cards, ports_a_card) = match self {
            Self::Server { gpus, gpus_a_switch, cards_a_switch, ports_a_card } => {
                (on_switches(gpus / gpus_a_switch, 0, cards_a_switch), ports_a_card)
            }
            Self::Grace => (on_root_ports(0xa1, 4), 1),
            Self::Cpu { rails } => (on_root_ports(0xa1, rails), 1),
        };
        cards.into_iter().flat_map(|slot| (0..ports_a_card).map(move |function| (slot, function))).collect()
    }

    fn gpu_slots(self) -> Vec<Slot> {
        match self {
            Self::Server { gpus, gpus_a_switch, .. } => on_switches(gpus / gpus_a_switch, 2, gpus_a_switch),
            Self::Grace => on_root_ports(0xb1, 4),
            Self::Cpu { .. } => Vec::new(),
        }
    }
}

/// `each` slots from `first_slot` on every switch. Half of the switches are on each socket.
pub fn on_switches(switches: u8, first_slot: u8, each: u8) -> Vec<Slot> {
    let mut slots = Vec::new();
    for switch in 0..switches {
        for slot in first_slot..first_slot + each {
            slots.push(Slot::Switch { switch, slot, socket: 2 * switch / switches });
        }
    }
    slots
}

fn on_root_ports(first_bus: u8, count: u8) -> Vec<Slot> {
    (0..count).map(|card| Slot::RootPort { bus: first_bus + 2 * card, socket: 2 * card / count }).collect()
}

impl Fabric {
    /// Port `host` of network `number`, which is also the subnet manager's LID. `length` is the IPv4 prefix's.
    fn link(self, number: u8, host: u8, length: u8) -> Link {
        match self {
            Self::InfiniBand => Link::InfiniBand { sm_lid: number.into() },
            Self::Ipv4 => Link::roce(&format!("10.{number}.{host}.10/{length}")),
            Self::Ipv6 => {
                Link::roce(&format!("fd00:{number:x}::{host}:10/{}", if length == 31 { 127 } else { 64 }))
            }
        }
    }
}

impl Card {
    fn port(self, network: Network, slot: Slot, link: Link) -> Port {
        Port { model: self.model, ..Port::new("", network, slot, self.gbps, link) }
    }
}

impl std::fmt::Debug for Card {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} {}G {:#x}", self.fabric, self.gbps, self.model)
    }
}

impl Side {
    fn draw(random: &mut Random, rails: Card, fabric: Fabric, ports: u8) -> Self {
        let slowest = if fabric == Fabric::InfiniBand { 100 } else { 25 };
        let gbps = random.pick(&[rails.gbps, rails.gbps, rails.gbps / 2, 100, slowest]).clamp(slowest, 400);
        let model = match gbps {
            _ if 2 * gbps >= rails.gbps && random.coin() => rails.model,
            // BlueField-3, ConnectX-4, ConnectX-6 Dx and ConnectX-6 Lx.
            200.. => 0xa2dc,
            100.. if fabric == Fabric::InfiniBand => 0x1013,
            100.. => 0x101d,
            _ => 0x101f,
        };
        Self { card: Card { fabric, model, gbps }, ports, is_lower: random.coin(), is_first: random.coin() }
    }

    fn slot(self, number: u8) -> Slot {
        Slot::RootPort { bus: 2 * number + if self.is_first { 0x03 } else { 0xc1 }, socket: number % 2 }
    }
}

impl Pod {
    /// `ports` has the rails first.
    fn confine(self, ports: &mut [Port]) {
        let rails = ports.iter().filter(|port| port.role == Role::Rail).count();
        for (position, port) in ports.iter_mut().enumerate() {
            port.has_device_node =
                position < rails && (position + rails - self.first_rail) % rails < self.rails;
            if !port.has_device_node && !self.sees_other_gids && !port.is_infiniband() {
                port.link = Link::Foreign;
            }
        }
    }
}
