//! Sockets, NUMA nodes and cores.

use serde::{Deserialize, Serialize};

use super::CpuSet;
use crate::base::{Error, Result};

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

impl NumaNode {
    pub(crate) fn sort(nodes: &mut [Self]) {
        nodes.sort_by_key(|node| node.id);
    }
}

impl Topology {
    /// Every CPU.
    #[doc(hidden)]
    pub fn cpus(&self) -> CpuSet {
        CpuSet::union_of(self.sockets.iter().map(|socket| &socket.cpus))
    }

    /// Lets sockets and nodes stand in for each other, so that every CPU has one of each.
    pub(super) fn normalise(&mut self) -> Result<()> {
        let count = self.numa_nodes.len();
        if let Some(node) = self.numa_nodes.iter().find(|node| ![0, count].contains(&node.distances.len())) {
            let (id, given) = (node.id, node.distances.len());
            return Err(Error::bad_source(format!("NUMA node {id} has {given} distances for {count} nodes")));
        }
        self.sockets.retain(|socket| !socket.cpus.is_empty());
        self.sockets.sort_by_key(|socket| socket.id);
        let mut cpus = self.cpus();
        for node in &self.numa_nodes {
            let outside = node.cpus.difference(&cpus);
            if !outside.is_empty() {
                cpus = cpus.union(&outside);
                let id = self.sockets.last().map_or(0, |socket| socket.id.saturating_add(1));
                self.sockets.push(Socket { id, cpus: outside });
            }
        }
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
