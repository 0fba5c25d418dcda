//! A minimum-cost flow whose edges cost more with each unit, built up one unit at a time.
//!
//! Each unit takes the cheapest path, which may reroute earlier units, so the flow is always the
//! cheapest of its size. The `pathfinding` crate has no such solver, and its assignment solver
//! needs time cubic in the ranks.

use std::collections::VecDeque;
use std::ops::{Add, Neg};

use index_vec::{IndexVec, define_index_type, index_vec};

define_index_type! { pub(super) struct NodeId = u32; }
define_index_type! { pub(super) struct EdgeId = u32; }

/// The aims of the balance, most important first; costs compare field by field.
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
    from: NodeId,
    to: NodeId,
    capacity: u32,
    price: Price,
    flow: u32,
    /// What one more unit costs, and what taking the last one back costs.
    forward: Cost,
    backward: Cost,
}

#[derive(Default)]
struct Node {
    edges: Vec<EdgeId>,
    /// In the current search: the cheapest known cost, and the edge that it arrives by.
    cost: Option<Cost>,
    via: Option<EdgeId>,
    queued: bool,
}

pub(super) struct Network {
    nodes: IndexVec<NodeId, Node>,
    edges: IndexVec<EdgeId, Edge>,
    reached: Vec<NodeId>,
}

impl Network {
    pub(super) const SINK: NodeId = NodeId::from_raw_unchecked(0);

    pub(super) fn new() -> Self {
        Self { nodes: index_vec![Node::default()], edges: IndexVec::new(), reached: Vec::new() }
    }

    pub(super) fn add_node(&mut self) -> NodeId {
        self.nodes.push(Node::default())
    }

    pub(super) fn add_edge(&mut self, from: NodeId, to: NodeId, capacity: u32, price: Price) -> EdgeId {
        let (forward, backward) = (price.next(0), Cost::default());
        let edge = self.edges.push(Edge { from, to, capacity, price, flow: 0, forward, backward });
        self.nodes[from].edges.push(edge);
        self.nodes[to].edges.push(edge);
        edge
    }

    pub(super) fn flow(&self, edge: EdgeId) -> u32 {
        self.edges[edge].flow
    }

    /// Sends one more unit from `source` to the sink, if it can get there.
    pub(super) fn send(&mut self, source: NodeId) {
        self.search(source);
        let mut node = Self::SINK;
        while node != source {
            let Some(edge) = self.nodes[node].via else { break };
            let edge = &mut self.edges[edge];
            if edge.to == node {
                edge.flow += 1;
                node = edge.from;
            } else {
                edge.flow -= 1;
                node = edge.to;
            }
            edge.forward = edge.price.next(edge.flow);
            edge.backward = -edge.price.next(edge.flow.saturating_sub(1));
        }
        for node in self.reached.drain(..) {
            self.nodes[node].cost = None;
            self.nodes[node].via = None;
        }
    }

    /// Bellman-Ford with a queue. The flow is the cheapest of its size, so no cycle is negative.
    fn search(&mut self, source: NodeId) {
        self.nodes[source].cost = Some(Cost::default());
        self.reached.push(source);
        let mut queue = VecDeque::from([source]);
        while let Some(node) = queue.pop_front() {
            self.nodes[node].queued = false;
            if node == Self::SINK {
                continue;
            }
            let Some(so_far) = self.nodes[node].cost else { continue };
            for position in 0..self.nodes[node].edges.len() {
                let via = self.nodes[node].edges[position];
                let edge = &self.edges[via];
                let (next, cost) = if edge.from == node && edge.flow < edge.capacity {
                    (edge.to, so_far + edge.forward)
                } else if edge.to == node && edge.flow > 0 {
                    (edge.from, so_far + edge.backward)
                } else {
                    continue;
                };
                let target = &mut self.nodes[next];
                match target.cost {
                    Some(known) if known <= cost => continue,
                    Some(_) => {}
                    None => self.reached.push(next),
                }
                (target.cost, target.via) = (Some(cost), Some(via));
                if !target.queued {
                    target.queued = true;
                    queue.push_back(next);
                }
            }
        }
    }
}
