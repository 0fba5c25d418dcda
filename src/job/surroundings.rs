//! Makes a [`Rank`] of a job, filling its gaps from the launcher, the affinity and the visible GPUs.

use std::sync::Arc;

use super::gpu::{Search, VisibilityVariables};
use super::launcher::Launch;
use super::rank::check_numbers;
use super::{
    CheckedPlacement, GpuId, Job, Knowledge, Placement, Provenance, Rank, RankReport, check_rank_count,
};
use crate::base::Result;
use crate::model::{CpuSet, GpuIndex, Machine};

const GIVEN: &str = "given";

/// What a process's variables say about the process, besides the settings.
#[derive(Clone, Debug, Default)]
pub(crate) struct Surroundings {
    pub launch: Launch,
    pub visibility: VisibilityVariables,
    /// Whether the policy has a use for a GPU that nobody named.
    pub seeks_gpu: bool,
}

/// What all the local ranks of one job have in common.
struct LocalRanks<'a> {
    surroundings: &'a Surroundings,
    machine: &'a Machine,
    cpus: CpuSet,
    /// `None` if the policy seeks no GPU, or the peers name theirs.
    search: Option<Search<'a>>,
    peers: Arc<[CheckedPlacement]>,
}

impl Surroundings {
    /// Whether a rank of `job` looks for its GPU.
    pub(crate) fn searches_for(&self, job: &Job) -> bool {
        self.seeks_gpu && job.placements().all(|placement| placement.gpu.is_none())
    }

    /// `job` has the settings and the launcher's numbers already. `affinity` is `None` off the live machine.
    pub(crate) fn rank(&self, job: &Job, machine: &Machine, affinity: Option<CpuSet>) -> Result<Rank> {
        check_numbers(job)?;
        let own = job.local_rank.and_then(|rank| job.peers.get(rank as usize)).unwrap_or(&job.placement);
        LocalRanks::new(self, job, machine)?.rank(job, own, affinity)
    }

    /// What [`rank`](Self::rank) gives each of the ranks at `placements`. `wishes` has what they all ask for.
    pub(crate) fn all_ranks(
        &self,
        wishes: &Job,
        machine: &Machine,
        placements: &[Placement],
        knowledge: Knowledge,
    ) -> Result<Vec<Rank>> {
        check_rank_count(placements.len().try_into().unwrap_or(u32::MAX))?;
        let Job { rails, destination, accelerator_rank, .. } = *wishes;
        let gpu = wishes.placement.gpu.filter(|&gpu| gpu == GpuId::None);
        let mut job = Job { rails, destination, accelerator_rank, ..Job::default() };
        (job.local_rank, job.local_size, job.placement.gpu) = (Some(0), Some(placements.len() as u32), gpu);
        if knowledge == Knowledge::Everyone {
            job.peers = placements.to_vec();
        }
        check_numbers(&job)?;

        let local_ranks = LocalRanks::new(self, &job, machine)?;
        let rank = |(number, own): (u32, &Placement)| {
            (job.local_rank, job.job_rank) = (Some(number), Some(number));
            local_ranks
                .rank(&job, own, None)
                .map_err(|error| error.about(format_args!("local rank {number}")))
        };
        (0..).zip(placements).map(rank).collect()
    }
}

impl<'a> LocalRanks<'a> {
    fn new(surroundings: &'a Surroundings, job: &Job, machine: &'a Machine) -> Result<Self> {
        let cpus = machine.topology.cpus();
        let mut peers = Vec::with_capacity(job.peers.len());
        for (rank, peer) in job.peers.iter().enumerate() {
            let checked = peer.check(machine, &cpus);
            peers.push(checked.map_err(|error| error.about(format_args!("local rank {rank}")))?);
        }

        let Launch { launcher, job: launched, .. } = &surroundings.launch;
        let like_torchrun =
            launcher.is_some_and(|it| it.is_like_torchrun()) && launched.local_size == job.local_size;
        let search = surroundings.searches_for(job);
        let search = search.then(|| Search::new(machine, &surroundings.visibility, job, like_torchrun));
        match &search {
            // Each peer may see another GPU.
            Some(search) if search.sees_only_one() => peers.clear(),
            Some(search) => (0..).zip(&mut peers).for_each(|(rank, peer)| _ = search.place(Some(rank), peer)),
            None => {}
        }
        Ok(Self { surroundings, machine, cpus, search, peers: peers.into() })
    }

    /// The rank that has the numbers of `job`, and runs at `own`.
    fn rank(&self, job: &Job, own: &Placement, affinity: Option<CpuSet>) -> Result<Rank> {
        let machine = self.machine;
        let Job {
            local_rank, local_size, package_rank, accelerator_rank, job_rank, destination, rails, ..
        } = *job;
        let mut rank = Rank {
            local_rank,
            local_size,
            package_rank,
            accelerator_rank,
            job_rank,
            destination,
            rails,
            placement: own.check(machine, &self.cpus)?,
            peers: self.peers.clone(),
            keeps_to_planes: destination.is_none() && (!own.has_gpu() || own.is_gpu_found),
            is_rank: local_rank.is_some() || own.binding.is_some() || own.has_gpu(),
            ..Rank::default()
        };
        rank.report = self.numbers(job);

        let how = &mut rank.report.how;
        how.cpus = match affinity {
            _ if own.binding.is_some() || !job.peers.is_empty() => GIVEN.into(),
            Some(affinity) => {
                let cpus = affinity.intersection(&self.cpus);
                rank.placement.cpus = Some(cpus).filter(|cpus| !cpus.is_empty() && *cpus != self.cpus);
                "from the process's affinity".into()
            }
            None => "the source is not this machine".into(),
        };

        how.gpu = GIVEN.into();
        if let (Some(search), None) = (&self.search, own.gpu) {
            (how.gpu, rank.assumed_gpus) = search.place(local_rank, &mut rank.placement);
            rank.warnings.clone_from(&search.warnings);
            rank.is_rank |= rank.placement.gpu.is_some();
            if rank.placement.gpu.is_none() {
                rank.possible_gpus.clone_from(&search.possible);
            }
        } else if !self.surroundings.seeks_gpu && own.gpu.or(job.placement.gpu).is_none() {
            how.gpu = "this policy uses only one that is named".into();
            rank.possible_gpus = machine.gpu_indices().collect();
        }

        rank.report.cpus = own.cpus().or(rank.placement.cpus.as_ref()).cloned();
        rank.report.gpu = rank.placement.gpu.map(GpuIndex::index);
        rank.report.gpu_pci = rank.placement.gpu.and_then(|gpu| machine.gpu(gpu).place.pci);
        Ok(rank)
    }

    /// The part of a rank's report that is about its local rank and the local size.
    fn numbers(&self, job: &Job) -> RankReport {
        const UNKNOWN: &str = "no launcher gives one";
        let launch = &self.surroundings.launch;
        let launcher =
            launch.launcher.filter(|_| job.local_rank.is_some() && job.local_rank == launch.job.local_rank);
        let how = Provenance {
            local_rank: match (launcher, job.local_rank) {
                (Some(launcher), _) => format!("from {} ({})", launcher.name, launcher.rank),
                (None, Some(_)) => GIVEN.into(),
                (None, None) => UNKNOWN.into(),
            },
            local_size: match (launcher, job.local_size) {
                (Some(launcher), Some(_)) if job.local_size == launch.job.local_size => {
                    format!("from {} ({})", launcher.name, launch.size_variable)
                }
                (_, Some(_)) => GIVEN.into(),
                (_, None) => UNKNOWN.into(),
            },
            ..Provenance::default()
        };
        let launcher = launcher.map(|launcher| launcher.name);
        RankReport {
            launcher,
            local_rank: job.local_rank,
            local_size: job.local_size,
            how,
            ..RankReport::default()
        }
    }
}
