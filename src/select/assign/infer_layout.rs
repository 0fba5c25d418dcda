//! For a rank that knows only its own place: the usual layouts that the node may be in.
//!
//! Every rank lists the same layouts in the same order, and stops at the first that puts a rank of its
//! number where it is. Each layout is planned around the answers of the layouts before it. A rank that
//! fits two layouts therefore has one answer in both, and ranks that guess differently still fit together.
//!
//! A rank's core alone cannot stand in for the guesses: ranks on cores 0, 8, 16 and 24 must be spread like
//! ranks on cores 0 to 3, and only the local rank shows that. docs/figures.md has the measurement.

use std::collections::BTreeMap;

use super::balance::RankIndex;
use super::distance::{DistancesFrom, RankLocation};
use super::planner::Scenarios;
use crate::job::layout::{self, Distribution};
use crate::job::{Layout, Rank, gpu};
use crate::model::{CpuSet, GpuIndex, Machine};
use crate::select::pool::Candidates;
use crate::select::selection::Locality;

/// What a rank can see of itself, and so all that its answer may depend on.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    local_rank: Option<usize>,
    location: RankLocation,
    package_rank: Option<u32>,
    /// The position of the rank's socket, if the rank is bound to that whole socket.
    socket: Option<usize>,
    /// The rank's first core. Layouts of whole sockets or NUMA nodes leave the core out, and so fit any core.
    core: Option<u32>,
}

/// A local rank, and the local size.
#[derive(Clone, Copy)]
struct Numbering {
    rank: usize,
    size: usize,
}

/// A layout that a rank tries.
#[derive(PartialEq)]
enum Guess {
    /// More ranks than GPUs, spread over all the GPUs, as with 32 ranks on a node of 8.
    OnAllGpus(Distribution),
    /// More ranks than the node has GPUs, all on this GPU, as in a job that was given only one.
    OnOneGpu(GpuIndex),
    /// A GPU each for `ranks` ranks, spread evenly over the first `among` GPUs.
    OnePerGpu { ranks: usize, among: usize },
    /// Each rank bound to a whole socket or NUMA node, as by `--bind-to socket` or `--bind-to numa`.
    OnDomains(Layout),
    /// Each rank bound to this many cores, as by `--bind-to core` or `srun -c 4`.
    OnCores(Layout, usize),
    /// The cores around this local rank's own, for a job that a scheduler gave a part of a shared node.
    Around(usize),
    /// Every rank at one location: all unbound, or all seeing the same GPUs.
    AllAt(RankLocation),
}

/// The layouts that ranks of one job have tried. Most ranks try the same layouts, in every plane,
/// so each layout is built once.
pub(super) struct Layouts<'a> {
    machine: &'a Machine,
    pub scenarios: Scenarios,
    /// Goes up whenever `scenarios` changes.
    pub version: usize,
    known: BTreeMap<Identity, RankIndex>,
    /// For each scenario, the guess, and the number of ranks in all scenarios up to that one.
    guesses: Vec<(Guess, usize)>,
    /// How many of `guesses` the present rank has tried.
    tried: usize,
}

impl Numbering {
    fn of(rank: &Rank) -> Option<Self> {
        Some(Self { rank: rank.local_rank? as usize, size: rank.local_size? as usize })
    }
}

/// Whether round-robin by package rank is the optimum in every layout: each socket has NICs of its own,
/// and is one NUMA node, as on a DGX H100.
fn round_robin_is_best(machine: &Machine, pool: &Candidates<'_>, own: &RankLocation) -> bool {
    let has_own_nics = |socket: &CpuSet| {
        let location = RankLocation::of_cpus(machine, socket);
        if location.nodes.len() != 1 || machine.topology.numa_cpus(&location.nodes) != *socket {
            return false;
        }
        let distances = DistancesFrom::new(machine, &location);
        let localities: Vec<Locality> =
            pool.iter().map(|nic| distances.to(&nic.at.device.place).locality).collect();
        localities.contains(&Locality::NumaNode) && !localities.contains(&Locality::Unknown)
    };
    own.nodes.len() == 1 && machine.topology.sockets.iter().all(|socket| has_own_nics(&socket.cpus))
}

impl Identity {
    fn on_gpu(machine: &Machine, local_rank: Option<usize>, gpu: GpuIndex) -> Self {
        Self { local_rank, location: RankLocation::of_gpu(machine, gpu), ..Self::default() }
    }

    /// Where each rank has a GPU to itself, the local rank is left out: the runtime may number GPUs in any order.
    fn of_gpu_rank(machine: &Machine, numbering: Option<Numbering>, gpu: GpuIndex) -> Self {
        let sharing = numbering.filter(|numbering| numbering.size > machine.gpus.len());
        Self::on_gpu(machine, sharing.map(|numbering| numbering.rank), gpu)
    }

    fn on_cpus(machine: &Machine, local_rank: usize, cpus: &CpuSet) -> Self {
        let (topology, location) = (&machine.topology, RankLocation::of_cpus(machine, cpus));
        let mut socket = None;
        // A binding to whole NUMA nodes is told from other bindings by its location. A whole socket needs naming
        // only where it is a part of a NUMA node, as in a virtual machine with two sockets and one node.
        if topology.numa_cpus(&location.nodes) != *cpus {
            socket = topology.sockets.iter().position(|socket| socket.cpus == *cpus);
        }
        Self { local_rank: Some(local_rank), location, package_rank: None, socket, core: cpus.first() }
    }

    fn without_core(&self) -> Self {
        Self { core: None, ..self.clone() }
    }
}

impl<'a> Layouts<'a> {
    pub(super) fn new(machine: &'a Machine) -> Self {
        let (known, guesses) = (BTreeMap::new(), Vec::new());
        Self { machine, scenarios: Scenarios::default(), version: 0, known, guesses, tried: 0 }
    }

    /// Adds scenarios up to the first that fits this rank, and finds the rank among theirs. `None` leaves
    /// the rank to round-robin, because that is as good or because the local rank or size is unknown.
    pub(super) fn for_rails(&mut self, pool: &Candidates<'_>, rank: &Rank) -> Option<RankIndex> {
        self.tried = 0;
        let (machine, numbering) = (self.machine, Numbering::of(rank));
        if let Some(gpu) = rank.placement.gpu {
            return self.with_gpus(gpu, numbering);
        }
        let location = RankLocation::of(machine, &rank.placement);
        let are_all_placed_by_cpus = location.gpus.is_empty() && rank.assumed_gpus.is_empty();
        if rank.package_rank.is_some()
            && are_all_placed_by_cpus
            && round_robin_is_best(machine, pool, &location)
        {
            return None;
        }
        Some(self.without_gpu(rank, numbering?))
    }

    /// As [`Self::for_rails`], for a share. A GPU's share depends on the GPU alone. A rank without a GPU whose
    /// local rank or size is unknown is taken to be the node's only rank.
    pub(super) fn for_share(&mut self, rank: &Rank) -> RankIndex {
        self.tried = 0;
        let Some(gpu) = rank.placement.gpu else {
            return self.without_gpu(rank, Numbering::of(rank).unwrap_or(Numbering { rank: 0, size: 1 }));
        };
        let gpus = self.machine.gpus.len();
        self.try_one_per_gpu(gpus, gpus);
        gpu.index().into()
    }

    fn without_gpu(&mut self, rank: &Rank, numbering: Numbering) -> RankIndex {
        let location = RankLocation::of(self.machine, &rank.placement);
        if let Some(cpus) = &rank.placement.cpus
            && location.gpus.is_empty()
            && !location.nodes.is_empty()
        {
            return self.with_cpus(cpus, numbering, rank);
        }
        let at =
            |rank| Identity { local_rank: Some(rank), location: location.clone(), ..Identity::default() };
        self.try_guess(Guess::AllAt(location.clone()), &|| (0..numbering.size).map(at).collect())
            [numbering.rank]
    }

    /// The rank that is `identity`, or that an earlier scenario described without its core.
    fn find(&self, identity: &Identity) -> Option<RankIndex> {
        let get =
            |identity| self.known.get(identity).copied().filter(|rank| rank.index() < self.ranks_tried());
        get(&identity.without_core()).or_else(|| get(identity))
    }

    fn ranks_tried(&self) -> usize {
        self.guesses[..self.tried].last().map_or(0, |&(_, ranks)| ranks)
    }

    /// Makes `guess` the present rank's next scenario, and gives that scenario's ranks.
    fn try_guess(&mut self, guess: Guess, identities: &dyn Fn() -> Vec<Identity>) -> &[RankIndex] {
        if self.guesses.get(self.tried).is_none_or(|(earlier, _)| *earlier != guess) {
            self.forget_untried();
            let ranks = identities().into_iter().map(|identity| self.add_rank(identity)).collect();
            self.scenarios.scenario_ranks.push(ranks);
            self.guesses.push((guess, self.scenarios.locations.len()));
            self.version += 1;
        }
        self.tried += 1;
        &self.scenarios.scenario_ranks[self.tried - 1]
    }

    fn forget_untried(&mut self) {
        let ranks = self.ranks_tried();
        self.known.retain(|_, rank| rank.index() < ranks);
        self.scenarios.locations.truncate(ranks);
        self.scenarios.scenario_ranks.truncate(self.tried);
        self.guesses.truncate(self.tried);
    }

    fn add_rank(&mut self, identity: Identity) -> RankIndex {
        if let Some(&rank) = self.known.get(&identity.without_core()) {
            return rank;
        }
        let location = identity.location.clone();
        *self.known.entry(identity).or_insert_with(|| self.scenarios.locations.push(location))
    }

    fn try_one_per_gpu(&mut self, ranks: usize, among: usize) {
        let machine = self.machine;
        let on_gpu = |rank| Identity::on_gpu(machine, None, GpuIndex::new(rank * among / ranks));
        self.try_guess(Guess::OnePerGpu { ranks, among }, &|| (0..ranks).map(on_gpu).collect());
    }

    fn with_gpus(&mut self, gpu: GpuIndex, numbering: Option<Numbering>) -> Option<RankIndex> {
        let (machine, gpus) = (self.machine, self.machine.gpus.len());
        let own = Identity::of_gpu_rank(machine, numbering, gpu);
        let size = numbering.map_or(gpus, |numbering| numbering.size);
        if own.local_rank.is_none() {
            // The ranks may be on the first GPUs, spread evenly, or on any.
            return [(size, size), (size, gpus), (gpus, gpus)].into_iter().find_map(|(ranks, among)| {
                self.try_one_per_gpu(ranks, among);
                self.find(&own)
            });
        }

        let on_gpu = |rank, gpu| Identity::on_gpu(machine, Some(rank), gpu);
        for distribution in [Distribution::Block, Distribution::Cyclic] {
            self.try_guess(Guess::OnAllGpus(distribution), &|| {
                let ranks = distribution.positions(size, gpus).enumerate();
                ranks.map(|(rank, (gpu, _))| on_gpu(rank, gpu.into())).collect()
            });
            if let Some(own) = self.find(&own) {
                return Some(own);
            }
        }
        // The job has only some of the GPUs, perhaps just this one.
        self.try_guess(Guess::OnOneGpu(gpu), &|| (0..size).map(|rank| on_gpu(rank, gpu)).collect());
        self.find(&own)
    }

    fn with_cpus(&mut self, cpus: &CpuSet, numbering: Numbering, asker: &Rank) -> RankIndex {
        let (machine, topology) = (self.machine, &self.machine.topology);
        let Numbering { rank, size } = numbering;
        let own = Identity { package_rank: asker.package_rank, ..Identity::on_cpus(machine, rank, cpus) };
        let ranks_at = |bindings: &[CpuSet]| bound_ranks(machine, bindings, asker);

        // Peers that assume a GPU plan among the GPUs alone, so their answers are fixed first.
        for (rank, &gpu) in asker.assumed_gpus.iter().take(size).enumerate() {
            let peer = Some(Numbering { rank, size });
            if self.find(&Identity::of_gpu_rank(machine, peer, gpu)).is_none() {
                self.with_gpus(gpu, peer);
            }
        }

        for layout in [Layout::NumaBlock, Layout::NumaCyclic, Layout::SocketBlock, Layout::SocketCyclic] {
            self.try_guess(Guess::OnDomains(layout), &|| {
                ranks_at(&layout.on_domains(topology, size)).iter().map(Identity::without_core).collect()
            });
            if let Some(own) = self.find(&own) {
                return own;
            }
        }
        let width = cpus.intersection(&topology.cores).len().max(1);
        // Launchers may put several ranks on one core, but do not overlap wider bindings. So 8 ranks that have 56
        // cores each, on a node of 112, all share one mask, as a container or `taskset` gives.
        let has_room = width == 1 || size * width <= topology.cores.len();
        let by_core =
            if has_room { &[Layout::SocketCyclic, Layout::SocketBlock, Layout::Packed][..] } else { &[] };
        for &layout in by_core {
            self.try_guess(Guess::OnCores(layout, width), &|| {
                ranks_at(&layout.on_cores(topology, size, width))
            });
            if let Some(own) = self.find(&own) {
                return own;
            }
        }

        // The job has only a part of the node: a run of cores, or else one mask for all its ranks.
        self.try_guess(Guess::Around(rank), &|| {
            let run = layout::packed_around(topology, cpus, rank, size);
            let mut ranks = ranks_at(&run.unwrap_or_else(|| vec![cpus.clone(); size]));
            ranks[rank] = own.clone();
            ranks
        })[rank]
    }
}

/// What each rank of `asker`'s job would see of itself, if the ranks had these bindings.
fn bound_ranks(machine: &Machine, bindings: &[CpuSet], asker: &Rank) -> Vec<Identity> {
    let sockets = &machine.topology.sockets;
    let mut on_socket = vec![0; sockets.len()];
    let mut ranks = Vec::with_capacity(bindings.len());
    for (local_rank, cpus) in bindings.iter().enumerate() {
        let mut identity = Identity::on_cpus(machine, local_rank, cpus);
        if asker.package_rank.is_some() {
            let socket = sockets.iter().position(|socket| socket.cpus.intersects(cpus)).unwrap_or(0);
            identity.package_rank = Some(on_socket[socket]);
            on_socket[socket] += 1;
        }
        if let Some(&gpu) = asker.assumed_gpus.get(local_rank)
            && gpu::is_nearest(machine, cpus, gpu, &asker.assumed_gpus)
        {
            identity = Identity::of_gpu_rank(
                machine,
                Some(Numbering { rank: local_rank, size: bindings.len() }),
                gpu,
            );
        }
        ranks.push(identity);
    }
    ranks
}
