//! A minimum-cost flow whose edges cost more with each unit, built up one unit at a time.
//!
//! Each unit takes the cheapest path, which may reroute earlier units, so the flow is always the
//! cheapest of its size. One search serves every unit whose path costs the same, so a node with
//! thousands of ranks needs only a few searches for each NUMA node or GPU.
//!
//! The `pathfinding` crate has no such solver, and its assignment solver needs time cubic in the ranks.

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
    /// Decides between plans that are equal in all of the above: the plan on NICs that earlier scenarios
    /// used less wins.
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
    /// The best path from the source that the latest search found.
    best: Option<PathLength>,
    queued: bool,
    /// How many of `edges` have been found to start no best path to the sink since that search.
    dead_ends: usize,
}

/// Of two paths that cost the same, the one with fewer edges reroutes fewer units, and is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct PathLength {
    cost: Cost,
    edges: u32,
}

impl Edge {
    /// Where a path leads that has come `so_far` to `node` and goes on by this edge, and its length there.
    /// Against the edge's direction, a path takes a unit back.
    fn follow(&self, node: NodeId, so_far: PathLength) -> Option<(NodeId, PathLength)> {
        let (next, cost) = if self.from == node && self.flow < self.capacity {
            (self.to, self.forward)
        } else if self.to == node && self.flow > 0 {
            (self.from, self.backward)
        } else {
            return None;
        };
        Some((next, PathLength { cost: so_far.cost + cost, edges: so_far.edges + 1 }))
    }

    /// Carries a unit away from `node`.
    fn carry(&mut self, node: NodeId) {
        if self.from == node {
            self.flow += 1;
        } else {
            self.flow -= 1;
        }
        self.forward = self.price.next(self.flow);
        self.backward = -self.price.next(self.flow.saturating_sub(1));
    }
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

    /// Sends `units` more from `source` to the sink, or as many as can get there.
    pub(super) fn send(&mut self, source: NodeId, units: usize) {
        let mut sent = 0;
        while sent < units {
            self.search(source);
            if self.nodes[Self::SINK].best.is_none() {
                return;
            }
            // Sending makes no path better, so a path that is still as good as the search's best is a best one.
            while sent < units && self.send_along_best_path(source) {
                sent += 1;
            }
        }
    }

    /// Bellman-Ford with a queue. The flow is the cheapest of its size, so no cycle is negative.
    fn search(&mut self, source: NodeId) {
        for node in self.reached.drain(..) {
            self.nodes[node].best = None;
            self.nodes[node].dead_ends = 0;
        }
        self.nodes[source].best = Some(PathLength::default());
        self.reached.push(source);
        let mut queue = VecDeque::from([source]);
        while let Some(node) = queue.pop_front() {
            self.nodes[node].queued = false;
            if node == Self::SINK {
                continue;
            }
            let Some(so_far) = self.nodes[node].best else { continue };
            for position in 0..self.nodes[node].edges.len() {
                let edge = &self.edges[self.nodes[node].edges[position]];
                let Some((next, length)) = edge.follow(node, so_far) else { continue };
                let target = &mut self.nodes[next];
                match target.best {
                    Some(known) if known <= length => continue,
                    Some(_) => {}
                    None => self.reached.push(next),
                }
                target.best = Some(length);
                if !target.queued {
                    target.queued = true;
                    queue.push_back(next);
                }
            }
        }
    }

    /// Sends one unit along a path that is as good as the latest search's best, if such a path is left.
    fn send_along_best_path(&mut self, source: NodeId) -> bool {
        let mut path = Vec::new();
        let mut node = source;
        while node != Self::SINK {
            if let Some((edge, next)) = self.next_best_step(node) {
                path.push((node, edge));
                node = next;
            } else {
                let Some((previous, _)) = path.pop() else { return false };
                self.nodes[previous].dead_ends += 1;
                node = previous;
            }
        }
        for (node, edge) in path {
            self.edges[edge].carry(node);
        }
        true
    }

    /// The first edge of `node` that is no known dead end and is on a best path to its other end, and that end.
    fn next_best_step(&mut self, node: NodeId) -> Option<(EdgeId, NodeId)> {
        let so_far = self.nodes[node].best?;
        loop {
            let edge = *self.nodes[node].edges.get(self.nodes[node].dead_ends)?;
            if let Some((next, length)) = self.edges[edge].follow(node, so_far)
                && self.nodes[next].best == Some(length)
            {
                return Some((edge, next));
            }
            self.nodes[node].dead_ends += 1;
        }
    }
}
