//! Sockets, NUMA nodes and cores.

use serde::{Deserialize, Serialize};

use super::{CpuSet, Place};
use crate::order::Order;
use crate::{Error, Result};

/// The NUMA distance from a node to itself.
const LOCAL: u32 = 10;
/// Stand-ins where the source has no table of distances.
const SAME_SOCKET: u32 = 12;
const OTHER_SOCKET: u32 = 20;

/// A machine's CPUs. It is empty if the source describes none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Topology {
    /// The sockets, by number.
    pub sockets: Vec<Socket>,
    /// The NUMA nodes, by number. Numbers may have gaps and nodes may have no CPU.
    pub numa_nodes: Vec<NumaNode>,
    /// The first CPU of each core.
    pub cores: CpuSet,
}

/// A processor package.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Socket {
    /// The operating system's number.
    pub id: u32,
    /// Its CPUs.
    pub cpus: CpuSet,
}

/// A NUMA node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NumaNode {
    /// The operating system's number.
    pub id: u32,
    /// Its CPUs.
    pub cpus: CpuSet,
    /// Its distance to each node, in the order of the list of nodes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub distances: Vec<u16>,
}

impl Topology {
    /// Every CPU.
    pub fn cpus(&self) -> CpuSet {
        self.sockets.iter().fold(CpuSet::default(), |all, socket| all.union(&socket.cpus))
    }

    /// The positions in `numa_nodes` of the nodes that have one of `cpus`.
    pub fn nodes_touching(&self, cpus: &CpuSet) -> Vec<usize> {
        (0..self.numa_nodes.len()).filter(|&node| self.numa_nodes[node].cpus.intersects(cpus)).collect()
    }

    /// The positions of the NUMA nodes whose CPUs are nearest to a device; empty if that is unknown.
    pub fn nodes_near(&self, place: &Place) -> Vec<usize> {
        let is_named =
            |node: &usize| self.numa_nodes.get(*node).is_some_and(|node| Some(node.id) == place.numa_node);
        // A node's number is usually its position.
        let named =
            place.numa_node.map(|id| id as usize).into_iter().chain(0..self.numa_nodes.len()).find(is_named);
        if let Some(node) = named.filter(|&node| !self.numa_nodes[node].cpus.is_empty()) {
            return vec![node];
        }
        let with_cpus = || (0..self.numa_nodes.len()).filter(|&node| !self.numa_nodes[node].cpus.is_empty());
        if with_cpus().count() == 1 {
            return with_cpus().collect();
        }

        let near: Vec<usize> = match (named, &place.cpus) {
            (Some(node), _) if !self.numa_nodes[node].distances.is_empty() => {
                let least = with_cpus().map(|other| self.distance(node, other)).min();
                with_cpus().filter(|&other| Some(self.distance(node, other)) == least).collect()
            }
            (_, Some(cpus)) => self.nodes_touching(cpus),
            _ => Vec::new(),
        };
        if near.len() == with_cpus().count() { Vec::new() } else { near }
    }

    /// The CPUs of these nodes.
    pub fn cpus_of(&self, nodes: &[usize]) -> CpuSet {
        nodes.iter().fold(CpuSet::default(), |all, &node| all.union(&self.numa_nodes[node].cpus))
    }

    /// The CPUs of every socket that these nodes have a CPU on.
    pub fn sockets_around(&self, nodes: &[usize]) -> CpuSet {
        let cpus = self.cpus_of(nodes);
        let touched = self.sockets.iter().filter(|socket| socket.cpus.intersects(&cpus));
        touched.fold(CpuSet::default(), |all, socket| all.union(&socket.cpus))
    }

    /// The NUMA distance between the nodes at two positions.
    pub fn distance(&self, from: usize, to: usize) -> u32 {
        match self.numa_nodes[from].distances.get(to) {
            Some(&distance) => distance.into(),
            None if from == to => LOCAL,
            None if self.sockets_around(&[from]).intersects(&self.numa_nodes[to].cpus) => SAME_SOCKET,
            None => OTHER_SOCKET,
        }
    }

    /// Lets sockets and nodes stand in for each other, so that every CPU has one of each.
    pub(super) fn normalise(&mut self) -> Result<()> {
        let count = self.numa_nodes.len();
        if let Some(node) = self.numa_nodes.iter().find(|node| ![0, count].contains(&node.distances.len())) {
            let (id, given) = (node.id, node.distances.len());
            return Err(Error::bad_source(format!("NUMA node {id} has {given} distances for {count} nodes")));
        }
        self.sockets.retain(|socket| !socket.cpus.is_empty());
        self.sockets.order_by_key(|socket| socket.id);
        for node in &self.numa_nodes {
            let cpus = node.cpus.difference(&self.cpus());
            if !cpus.is_empty() {
                let id = self.sockets.last().map_or(0, |socket| socket.id.saturating_add(1));
                self.sockets.push(Socket { id, cpus });
            }
        }
        let cpus = self.cpus();
        if self.numa_nodes.is_empty() && !cpus.is_empty() {
            self.numa_nodes.push(NumaNode { id: 0, cpus: cpus.clone(), distances: Vec::new() });
        }
        self.cores = self.cores.intersection(&cpus);
        if self.cores.is_empty() {
            self.cores = cpus;
        }
        Ok(())
    }
}
