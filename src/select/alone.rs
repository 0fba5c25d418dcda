//! For a rank that knows only its own place: the usual layouts that the node may be in.
//!
//! Every rank lists the same scenarios in the same order, and stops at the first that has it where
//! it is. What ranks cannot tell apart they answer alike, so the answers fit together.

use std::collections::BTreeMap;

use super::Locality;
use super::near::{Spot, Viewpoint};
use super::pool::{Candidate, Scene};
use super::share::Scenarios;
use crate::job::{Rank, Seat};
use crate::layout::{Deal, Layout};
use crate::model::{CpuSet, Machine};

/// What a rank can see of itself, and so all that its answer may depend on.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    local_rank: Option<usize>,
    spot: Spot,
    package_rank: Option<u32>,
    /// Its socket, if it is bound to the whole of one.
    socket: Option<usize>,
    /// Its first core. Only layouts that say which cores ranks get can use it.
    core: Option<u32>,
}

#[derive(Default)]
struct Builder {
    scenarios: Scenarios,
    known: BTreeMap<Identity, usize>,
}

/// The scenarios up to the first that fits this rank, and which of their ranks it is.
pub(super) fn scenarios(
    scene: Scene<'_>,
    pool: &[Candidate<'_>],
    rank: &Rank<'_>,
) -> Option<(Scenarios, usize)> {
    let machine = scene.machine;
    let spot = Spot::of(machine, rank.seat);
    let numbering =
        rank.job.local_rank.zip(rank.job.local_size).map(|(rank, size)| (rank as usize, size as usize));
    let mut builder = Builder::default();
    let own = match (rank.seat.gpu, &rank.seat.cpus) {
        (Some(gpu), _) => builder.with_gpus(machine, gpu, numbering),
        (None, Some(cpus)) if !spot.nodes.is_empty() => {
            if rank.job.package_rank.is_some() && turns_suffice(machine, pool, &spot) {
                return None;
            }
            builder.with_cpus(machine, cpus, numbering?, rank.job.package_rank)
        }
        _ => {
            let (own, size) = numbering?;
            return Some((Scenarios { spots: vec![spot; size], casts: vec![(0..size).collect()] }, own));
        }
    };
    Some((builder.scenarios, own?))
}

/// Whether taking turns by package rank is the optimum in every layout: each socket has NICs of its
/// own, and is one NUMA node.
fn turns_suffice(machine: &Machine, pool: &[Candidate<'_>], spot: &Spot) -> bool {
    let has_own_nics = |cpus: &CpuSet| {
        let spot = Spot::of_cpus(machine, cpus);
        let viewpoint = Viewpoint::new(machine, &spot);
        let mut localities = pool.iter().map(|nic| viewpoint.reach(&nic.at.device.place).locality);
        let is_node = spot.nodes.len() == 1 && machine.topology.cpus_of(&spot.nodes) == *cpus;
        is_node
            && localities.clone().all(|near| near != Locality::Unknown)
            && localities.any(|near| near == Locality::NumaNode)
    };
    spot.nodes.len() == 1 && machine.topology.sockets.iter().all(|socket| has_own_nics(&socket.cpus))
}

impl Builder {
    /// The rank that is `identity`, or that an earlier scenario described without its core.
    fn find(&self, identity: &Identity) -> Option<usize> {
        self.known
            .get(&Identity { core: None, ..identity.clone() })
            .or_else(|| self.known.get(identity))
            .copied()
    }

    /// Adds a scenario, and finds `own` in those so far.
    fn add(&mut self, cast: impl IntoIterator<Item = Identity>, own: &Identity) -> Option<usize> {
        let mut ranks = Vec::new();
        for identity in cast {
            ranks.push(self.find(&identity).unwrap_or_else(|| {
                self.scenarios.spots.push(identity.spot.clone());
                *self.known.entry(identity).or_insert(self.scenarios.spots.len() - 1)
            }));
        }
        self.scenarios.casts.push(ranks);
        self.find(own)
    }

    fn with_gpus(
        &mut self,
        machine: &Machine,
        gpu: usize,
        numbering: Option<(usize, usize)>,
    ) -> Option<usize> {
        let gpus = machine.gpus.len();
        let identity = |local_rank, gpu| Identity {
            local_rank,
            spot: Spot::of(machine, &Seat { cpus: None, gpu: Some(gpu) }),
            ..Identity::default()
        };
        match numbering {
            Some((own, size)) if size > gpus => [Deal::Block, Deal::Cyclic].into_iter().find_map(|deal| {
                let cast =
                    deal.positions(size, gpus).enumerate().map(|(rank, (gpu, _))| identity(Some(rank), gpu));
                self.add(cast, &identity(Some(own), gpu))
            }),
            // With a GPU each, the GPU is identity enough, whatever order the runtime gave them in.
            // The ranks may be on the first GPUs, spread evenly, or on any.
            _ => {
                let size = numbering.map_or(gpus, |(_, size)| size);
                [(size, size), (size, gpus), (gpus, gpus)].into_iter().find_map(|(ranks, among)| {
                    self.add(
                        (0..ranks).map(|rank| identity(None, rank * among / ranks)),
                        &identity(None, gpu),
                    )
                })
            }
        }
    }

    fn with_cpus(
        &mut self,
        machine: &Machine,
        cpus: &CpuSet,
        (own, size): (usize, usize),
        package_rank: Option<u32>,
    ) -> Option<usize> {
        let topology = &machine.topology;
        let identity = |local_rank, cpus: &CpuSet, package_rank, exact: bool| {
            let spot = Spot::of_cpus(machine, cpus);
            // Elsewhere the NUMA nodes already show whether a binding is a whole socket.
            let in_larger_node = |socket: &CpuSet| socket == cpus && topology.cpus_of(&spot.nodes) != *cpus;
            let socket = topology.sockets.iter().position(|socket| in_larger_node(&socket.cpus));
            Identity {
                local_rank: Some(local_rank),
                spot,
                package_rank,
                socket,
                core: cpus.first().filter(|_| exact),
            }
        };
        let cast = |bindings: Vec<CpuSet>, exact| {
            let mut on_socket = vec![0; topology.sockets.len()];
            let mut next = |cpus: &CpuSet| {
                let socket = topology.sockets.iter().position(|socket| socket.cpus.intersects(cpus));
                let ranks = &mut on_socket[socket.unwrap_or(0)];
                std::mem::replace(ranks, *ranks + 1)
            };
            let ranks = bindings.iter().enumerate();
            ranks
                .map(|(rank, cpus)| identity(rank, cpus, package_rank.map(|_| next(cpus)), exact))
                .collect::<Vec<_>>()
        };
        let own = identity(own, cpus, package_rank, true);
        let width = cpus.intersection(&topology.cores).len().max(1);

        let even = [Layout::NumaBlock, Layout::NumaCyclic, Layout::SocketBlock, Layout::SocketCyclic];
        let by_core = [Layout::SocketCyclic, Layout::SocketBlock, Layout::Packed];
        even.into_iter()
            .find_map(|layout| self.add(cast(layout.on_domains(topology, size), false), &own))
            .or_else(|| {
                by_core
                    .into_iter()
                    .find_map(|layout| self.add(cast(layout.on_cores(topology, size, width), true), &own))
            })
            .or_else(|| {
                let on_other_core = |other: &Identity| Identity { core: own.core, ..other.clone() } == own;
                self.known.iter().filter(|(other, _)| on_other_core(other)).map(|(_, &rank)| rank).max()
            })
    }
}
