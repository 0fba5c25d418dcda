//! Sockets, NUMA nodes and cores, in a few reads for each socket and node rather than for each CPU.

use std::path::Path;

use super::files;
use crate::base::limits;
use crate::model::{CpuSet, NumaNode, Socket, Topology};

/// `system` is `sys/devices/system`. What cannot be read is left out.
pub(super) fn topology(system: &Path) -> Topology {
    let numa_nodes = numa_nodes(&system.join("node"));
    let cpu = system.join("cpu");
    let in_nodes = CpuSet::union_of(numa_nodes.iter().map(|node| &node.cpus));
    let listed =
        || files::numbered(&cpu, "cpu").unwrap_or_default().into_iter().filter(|&cpu| cpu < limits::CPUS);
    let online = cpu_list(&cpu.join("online"))
        .or(Some(in_nodes).filter(|cpus| !cpus.is_empty()))
        .unwrap_or_else(|| listed().collect());
    let sockets = sockets(&cpu, &online);
    let cores = sockets.iter().fold(CpuSet::default(), |all, socket| all.union(&cores(&cpu, &socket.cpus)));
    Topology { sockets, numa_nodes, cores }
}

pub(super) fn cpu_list(path: &Path) -> Option<CpuSet> {
    files::text(path)?.parse().ok()
}

/// A set from its list file, or from the mask file that is all an old kernel has.
fn list_or_mask(directory: &Path, list: &str, mask: &str) -> Option<CpuSet> {
    cpu_list(&directory.join(list)).or_else(|| CpuSet::from_mask(&files::text(directory.join(mask))?).ok())
}

fn numa_nodes(directory: &Path) -> Vec<NumaNode> {
    let ids = files::numbered(directory, "node").unwrap_or_default();
    let node = |&id: &u32| {
        let directory = directory.join(format!("node{id}"));
        let row = (ids.len() > 1).then(|| files::text(directory.join("distance"))).flatten();
        let distances: Option<Vec<u16>> =
            row.and_then(|row| row.split_whitespace().map(|d| d.parse().ok()).collect());
        NumaNode {
            id,
            cpus: list_or_mask(&directory, "cpulist", "cpumap").unwrap_or_default(),
            distances: distances.filter(|row| row.len() == ids.len()).unwrap_or_default(),
        }
    };
    ids.iter().take(limits::DOMAINS + 1).map(node).collect()
}

fn sockets(directory: &Path, online: &CpuSet) -> Vec<Socket> {
    let mut sockets = Vec::<Socket>::new();
    let mut left = online.clone();
    while let Some(cpu) = left.first() {
        let topology = directory.join(format!("cpu{cpu}/topology"));
        let id = files::number(topology.join("physical_package_id"));
        let siblings = list_or_mask(&topology, "core_siblings_list", "core_siblings")
            .or_else(|| cpu_list(&topology.join("package_cpus_list")));
        let found = siblings.as_ref().map(|siblings| siblings.intersection(&left)).unwrap_or_default();
        let found = found.union(&[cpu].into_iter().collect());
        left = left.difference(&found);
        // Some firmware numbers every package -1.
        let Some(id) = id.or(siblings.map(|_| sockets.len() as u32)) else { continue };
        match sockets.iter_mut().find(|socket| socket.id == id) {
            Some(socket) => socket.cpus = socket.cpus.union(&found),
            None => sockets.push(Socket { id, cpus: found }),
        }
    }
    sockets
}

/// Extends the pattern of a socket's first core: its threads are adjacent, or far apart.
fn cores(directory: &Path, cpus: &CpuSet) -> CpuSet {
    let Some(first) = cpus.first() else { return CpuSet::default() };
    let topology = directory.join(format!("cpu{first}/topology"));
    let threads = list_or_mask(&topology, "thread_siblings_list", "thread_siblings").unwrap_or_default();
    match threads.iter().nth(1) {
        Some(second) if second == first + 1 => cpus.iter().step_by(threads.len()).collect(),
        Some(second) => cpus.iter().filter(|&cpu| cpu < second).collect(),
        None => cpus.clone(),
    }
}
