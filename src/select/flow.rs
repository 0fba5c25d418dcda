//! A minimum-cost flow whose edges cost more with each unit, built up one unit at a time.
//!
//! Each unit takes the cheapest path, which may reroute earlier units, so the flow is always the
//! cheapest of its size. The `pathfinding` crate has no such solver, and its assignment solver
//! needs time cubic in the ranks.

use std::collections::VecDeque;
use std::ops::{Add, Neg};

/// The aims of stage 5, most important first; costs compare field by field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    pub nic_load: i128,
    pub card_load: i64,
    /// Rails of one rank that share a card.
    pub shared_card: i64,
    pub distance: i64,
    /// Parts equal plans.
    pub tie: i64,
}

/// What the units on an edge cost.
#[derive(Clone, Copy)]
pub(super) enum Price {
    Fixed(Cost),
    /// A NIC that already carries `base` ranks.
    NicLoad {
        base: u32,
        mbps: u32,
        tie: u32,
    },
    CardLoad {
        base: u32,
    },
    /// A card, for `ranks` ranks that each want several rails and already have `base` on it.
    SharedCard {
        base: u32,
        ranks: u32,
    },
}

impl Price {
    /// The cost of one more unit where `flow` units are.
    pub(super) fn next(self, flow: u32) -> Cost {
        match self {
            Self::Fixed(cost) => cost,
            Self::NicLoad { base, mbps, tie } => {
                // Which loads are best depends only on the order of these costs: by the new load for
                // the bandwidth, exact as rates have 24 bits, then by the faster NIC.
                let ratio = (i128::from(base + flow + 1) << 48) / i128::from(mbps);
                Cost { nic_load: (ratio << 24) - i128::from(mbps), tie: tie.into(), ..Cost::default() }
            }
            Self::CardLoad { base } => Cost { card_load: (base + flow).into(), ..Cost::default() },
            Self::SharedCard { base, ranks } => {
                Cost { shared_card: ((base + flow) / ranks).into(), ..Cost::default() }
            }
        }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            nic_load: self.nic_load + other.nic_load,
            card_load: self.card_load + other.card_load,
            shared_card: self.shared_card + other.shared_card,
            distance: self.distance + other.distance,
            tie: self.tie + other.tie,
        }
    }
}

impl Neg for Cost {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            nic_load: -self.nic_load,
            card_load: -self.card_load,
            shared_card: -self.shared_card,
            distance: -self.distance,
            tie: -self.tie,
        }
    }
}

struct Edge {
    from: usize,
    to: usize,
    capacity: u32,
    price: Price,
    flow: u32,
    /// What one more unit costs, and what taking the last one back costs.
    forward: Cost,
    backward: Cost,
}

#[derive(Default)]
struct Node {
    edges: Vec<usize>,
    /// In the current search: the cheapest known cost, and the edge that it arrives by.
    best: Option<(Cost, usize)>,
    queued: bool,
}

pub(super) struct Network {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    reached: Vec<usize>,
}

impl Network {
    pub(super) const SINK: usize = 0;

    pub(super) fn new() -> Self {
        Self { nodes: vec![Node::default()], edges: Vec::new(), reached: Vec::new() }
    }

    pub(super) fn add_node(&mut self) -> usize {
        self.nodes.push(Node::default());
        self.nodes.len() - 1
    }

    pub(super) fn add_edge(&mut self, from: usize, to: usize, capacity: u32, price: Price) -> usize {
        let edge = self.edges.len();
        self.edges.push(Edge {
            from,
            to,
            capacity,
            price,
            flow: 0,
            forward: price.next(0),
            backward: Cost::default(),
        });
        self.nodes[from].edges.push(edge);
        self.nodes[to].edges.push(edge);
        edge
    }

    pub(super) fn flow(&self, edge: usize) -> u32 {
        self.edges[edge].flow
    }

    /// Sends one more unit from `source` to the sink, if it can get there.
    pub(super) fn send(&mut self, source: usize) {
        self.search(source);
        let mut node = Self::SINK;
        while let Some((_, edge)) = self.nodes[node].best.filter(|_| node != source) {
            let edge = &mut self.edges[edge];
            (edge.flow, node) =
                if edge.to == node { (edge.flow + 1, edge.from) } else { (edge.flow - 1, edge.to) };
            edge.forward = edge.price.next(edge.flow);
            edge.backward = -edge.price.next(edge.flow.saturating_sub(1));
        }
        for node in self.reached.drain(..) {
            self.nodes[node].best = None;
        }
    }

    /// Bellman-Ford with a queue. The flow is the cheapest of its size, so no cycle is negative.
    fn search(&mut self, source: usize) {
        self.nodes[source].best = Some((Cost::default(), usize::MAX));
        self.reached.push(source);
        let mut queue = VecDeque::from([source]);
        while let Some(node) = queue.pop_front() {
            self.nodes[node].queued = false;
            let Some((so_far, _)) = self.nodes[node].best.filter(|_| node != Self::SINK) else { continue };
            for position in 0..self.nodes[node].edges.len() {
                let index = self.nodes[node].edges[position];
                let (next, cost) = match &self.edges[index] {
                    edge if edge.from == node && edge.flow < edge.capacity => {
                        (edge.to, so_far + edge.forward)
                    }
                    edge if edge.to == node && edge.flow > 0 => (edge.from, so_far + edge.backward),
                    _ => continue,
                };
                let target = &mut self.nodes[next];
                match target.best {
                    Some((known, _)) if known <= cost => continue,
                    Some(_) => {}
                    None => self.reached.push(next),
                }
                target.best = Some((cost, index));
                if !std::mem::replace(&mut target.queued, true) {
                    queue.push_back(next);
                }
            }
        }
    }
}
