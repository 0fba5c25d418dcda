//! The usual ways in which launchers place ranks on a node.

use std::str::FromStr;

use super::{GpuId, Placement, check_rank_count};
use crate::base::parse::choose;
use crate::base::{Error, Result};
use crate::model::{CpuSet, Machine, Topology};

/// A way to place ranks. A block layout gives the first domains any ranks that do not divide evenly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// One core each, in order.
    Packed,
    /// Runs of ranks, each bound to a socket.
    SocketBlock,
    /// Ranks dealt to the sockets in turn.
    SocketCyclic,
    /// Runs of ranks, each bound to a NUMA node.
    NumaBlock,
    /// Ranks dealt to the NUMA nodes in turn.
    NumaCyclic,
    /// No binding.
    Unbound,
    /// One GPU each, in PCI order, as under torchrun; runs of ranks share one if there are too few.
    Gpu,
}

impl Layout {
    /// Every layout, with its name.
    pub const NAMES: &[(&'static str, Self)] = &[
        ("packed", Self::Packed),
        ("socket-block", Self::SocketBlock),
        ("socket-cyclic", Self::SocketCyclic),
        ("numa-block", Self::NumaBlock),
        ("numa-cyclic", Self::NumaCyclic),
        ("unbound", Self::Unbound),
        ("gpu", Self::Gpu),
    ];

    /// Where each of `ranks` ranks runs on `machine`.
    pub fn place(self, machine: &Machine, ranks: u32) -> Result<Vec<Placement>> {
        check_rank_count(ranks)?;
        let ranks = ranks as usize;
        match self {
            Self::Unbound => Ok(vec![Placement::default(); ranks]),
            Self::Gpu if machine.gpus.is_empty() => {
                Err(Error::setting("the gpu layout needs a GPU, and this machine has none"))
            }
            Self::Gpu => {
                let gpus = Distribution::Block.positions(ranks, machine.gpus.len());
                Ok(gpus
                    .map(|(gpu, _)| Placement {
                        is_gpu_found: true,
                        ..Placement::on_gpu(GpuId::Index(gpu as u32))
                    })
                    .collect())
            }
            _ if self.domains(&machine.topology).iter().all(CpuSet::is_empty) => {
                Err(Error::setting("the source describes no CPUs for this layout; try unbound"))
            }
            Self::Packed => {
                Ok(self.on_cores(&machine.topology, ranks, 1).into_iter().map(Placement::on_cpus).collect())
            }
            _ => Ok(self.on_domains(&machine.topology, ranks).into_iter().map(Placement::on_cpus).collect()),
        }
    }

    /// Each rank's whole socket or NUMA node.
    pub(crate) fn on_domains(self, topology: &Topology, ranks: usize) -> Vec<CpuSet> {
        let domains = self.domains(topology);
        self.distribution()
            .positions(ranks, domains.len())
            .map(|(domain, _)| domains[domain].clone())
            .collect()
    }

    /// Each rank's next `width` cores in its domain, starting over when the domain is full.
    pub(crate) fn on_cores(self, topology: &Topology, ranks: usize, width: usize) -> Vec<CpuSet> {
        let cores: Vec<Vec<u32>> =
            self.domains(topology).iter().map(|domain| cores_in_order(topology, domain)).collect();
        let binding = |(domain, turn): (usize, usize)| {
            let cores = &cores[domain];
            (turn * width..(turn + 1) * width).map(|core| cores[core % cores.len()]).collect()
        };
        self.distribution().positions(ranks, cores.len()).map(binding).collect()
    }

    fn domains(self, topology: &Topology) -> Vec<CpuSet> {
        match self {
            Self::SocketBlock | Self::SocketCyclic => {
                topology.sockets.iter().map(|socket| socket.cpus.clone()).collect()
            }
            Self::NumaBlock | Self::NumaCyclic => topology
                .numa_nodes
                .iter()
                .map(|node| node.cpus.clone())
                .filter(|cpus| !cpus.is_empty())
                .collect(),
            _ => vec![topology.cpus()],
        }
    }

    fn distribution(self) -> Distribution {
        if matches!(self, Self::SocketCyclic | Self::NumaCyclic) {
            Distribution::Cyclic
        } else {
            Distribution::Block
        }
    }
}

/// An order in which ranks go to sockets, NUMA nodes or GPUs, as in Slurm's `--distribution`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Distribution {
    Block,
    Cyclic,
}

impl Distribution {
    /// For each rank, its domain and its position among the ranks there.
    pub(crate) fn positions(self, ranks: usize, domains: usize) -> impl Iterator<Item = (usize, usize)> {
        let ranks = if domains == 0 { 0 } else { ranks };
        (0..ranks).map(move |rank| {
            let (fewer, fuller) = (ranks / domains, ranks % domains);
            match (self, rank.checked_sub(fuller * (fewer + 1))) {
                (Self::Cyclic, _) => (rank % domains, rank / domains),
                (Self::Block, None) => (rank / (fewer + 1), rank % (fewer + 1)),
                (Self::Block, Some(later)) => (fuller + later / fewer, later % fewer),
            }
        })
    }
}

/// The bindings of `size` ranks that are packed onto a run of cores, if `cpus` can be that of `rank` in it.
pub(crate) fn packed_around(
    topology: &Topology,
    cpus: &CpuSet,
    rank: usize,
    size: usize,
) -> Option<Vec<CpuSet>> {
    let cores = cores_in_order(topology, &topology.cpus());
    let width = cpus.intersection(&topology.cores).len().max(1);
    let start = cores.iter().position(|&core| Some(core) == cpus.first())?.checked_sub(rank * width)?;
    let run = cores.get(start..start + size * width)?;
    Some(run.chunks(width).map(|cores| cores.iter().copied().collect()).collect())
}

/// A CPU of each core of `domain`: by socket, then NUMA node, then number, as launchers count them.
fn cores_in_order(topology: &Topology, domain: &CpuSet) -> Vec<u32> {
    let mut cores = topology.cores.intersection(domain);
    if cores.is_empty() {
        cores = domain.clone();
    }
    let mut ordered = Vec::new();
    for socket in topology.sockets.iter().filter(|socket| socket.cpus.intersects(&cores)) {
        let mut left = cores.intersection(&socket.cpus);
        for node in &topology.numa_nodes {
            if node.cpus.intersects(&left) {
                ordered.extend(left.intersection(&node.cpus).iter());
                left = left.difference(&node.cpus);
            }
        }
        ordered.extend(left.iter());
    }
    ordered
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose(Self::NAMES, name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_distributions_give_the_first_domains_the_remainder() {
        let domains = |distribution: Distribution, ranks| {
            distribution.positions(ranks, 3).map(|(domain, _)| domain).collect::<Vec<_>>()
        };
        assert_eq!(domains(Distribution::Block, 7), [0, 0, 0, 1, 1, 2, 2]);
        assert_eq!(domains(Distribution::Cyclic, 7), [0, 1, 2, 0, 1, 2, 0]);
        assert_eq!(domains(Distribution::Block, 2), [0, 1]);
    }
}
