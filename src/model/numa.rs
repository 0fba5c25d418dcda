//! Which NUMA nodes are near to what.

use super::{CpuSet, NumaIndex, NumaNode, Place, Topology};

/// The NUMA distance from a node to itself.
const LOCAL: u32 = 10;
/// Stand-ins where the source has no table of distances.
const SAME_SOCKET: u32 = 12;
const OTHER_SOCKET: u32 = 20;

impl Topology {
    pub(crate) fn numa(&self, node: NumaIndex) -> &NumaNode {
        &self.numa_nodes[node.index()]
    }

    /// The nodes that have CPUs, as those of a GPU's memory do not.
    pub(crate) fn numa_with_cpus(&self) -> impl Iterator<Item = NumaIndex> {
        self.numa_indices().filter(|&node| !self.numa(node).cpus.is_empty())
    }

    /// The nodes that have one of `cpus`.
    pub(crate) fn numa_touching(&self, cpus: &CpuSet) -> Vec<NumaIndex> {
        self.numa_indices().filter(|&node| self.numa(node).cpus.intersects(cpus)).collect()
    }

    /// The nodes whose CPUs are nearest to a device; empty if that is unknown.
    pub(crate) fn numa_near(&self, place: &Place) -> Vec<NumaIndex> {
        let named = place.numa_node.and_then(|id| self.numa_numbered(id));
        if let Some(node) = named
            && !self.numa(node).cpus.is_empty()
        {
            return vec![node];
        }
        let with_cpus: Vec<NumaIndex> = self.numa_with_cpus().collect();
        if with_cpus.len() == 1 {
            return with_cpus;
        }

        let near = match (named, &place.cpus) {
            (Some(node), _) if !self.numa(node).distances.is_empty() => self.nearest_to(node, &with_cpus),
            (_, Some(cpus)) => self.numa_touching(cpus),
            _ => Vec::new(),
        };
        // Near to every node says nothing.
        if near.len() == with_cpus.len() { Vec::new() } else { near }
    }

    /// The CPUs of these nodes.
    pub(crate) fn numa_cpus(&self, nodes: &[NumaIndex]) -> CpuSet {
        CpuSet::union_of(nodes.iter().map(|&node| &self.numa(node).cpus))
    }

    /// The CPUs of every socket that these nodes have a CPU on.
    pub(crate) fn socket_cpus(&self, nodes: &[NumaIndex]) -> CpuSet {
        self.sockets_touching(&self.numa_cpus(nodes))
    }

    /// The CPUs of every socket that has one of `cpus`.
    pub(crate) fn sockets_touching(&self, cpus: &CpuSet) -> CpuSet {
        let sockets = self.sockets.iter().map(|socket| &socket.cpus);
        CpuSet::union_of(sockets.filter(|socket| socket.intersects(cpus)))
    }

    pub(crate) fn numa_distance(&self, from: NumaIndex, to: NumaIndex) -> u32 {
        match self.numa(from).distances.get(to.index()) {
            Some(&distance) => distance.into(),
            None if from == to => LOCAL,
            None if self.share_a_socket(from, to) => SAME_SOCKET,
            None => OTHER_SOCKET,
        }
    }

    fn share_a_socket(&self, one: NumaIndex, other: NumaIndex) -> bool {
        let (one, other) = (&self.numa(one).cpus, &self.numa(other).cpus);
        self.sockets.iter().any(|socket| socket.cpus.intersects(one) && socket.cpus.intersects(other))
    }

    fn numa_indices(&self) -> impl Iterator<Item = NumaIndex> + use<> {
        (0..self.numa_nodes.len()).map(NumaIndex::new)
    }

    fn numa_numbered(&self, id: u32) -> Option<NumaIndex> {
        // A node's number is usually its position.
        if self.numa_nodes.get(id as usize).is_some_and(|node| node.id == id) {
            return Some(NumaIndex::from_raw(id));
        }
        self.numa_indices().find(|&node| self.numa(node).id == id)
    }

    fn nearest_to(&self, node: NumaIndex, others: &[NumaIndex]) -> Vec<NumaIndex> {
        let least = others.iter().map(|&other| self.numa_distance(node, other)).min();
        others.iter().copied().filter(|&other| Some(self.numa_distance(node, other)) == least).collect()
    }
}

/// For the command's drawings, to which a node is a position in `numa_nodes`.
#[doc(hidden)]
impl Topology {
    /// The positions of the nodes that have one of `cpus`.
    pub fn nodes_touching(&self, cpus: &CpuSet) -> Vec<usize> {
        positions(self.numa_touching(cpus))
    }

    /// The positions of the NUMA nodes whose CPUs are nearest to a device; empty if that is unknown.
    pub fn nodes_near(&self, place: &Place) -> Vec<usize> {
        positions(self.numa_near(place))
    }

    /// The CPUs of these nodes.
    pub fn cpus_of(&self, nodes: &[usize]) -> CpuSet {
        self.numa_cpus(&indices(nodes))
    }

    /// The CPUs of every socket that these nodes have a CPU on.
    pub fn sockets_around(&self, nodes: &[usize]) -> CpuSet {
        self.socket_cpus(&indices(nodes))
    }
}

fn positions(nodes: Vec<NumaIndex>) -> Vec<usize> {
    nodes.into_iter().map(NumaIndex::index).collect()
}

fn indices(positions: &[usize]) -> Vec<NumaIndex> {
    positions.iter().copied().map(NumaIndex::new).collect()
}
