//! Fills in what a request leaves open, from the settings, the launcher, the affinity and the visible GPUs.

use super::gpu::{self, VisibilityVariables};
use super::launcher::Launch;
use super::{Binding, Job, Provenance, RankReport};
use crate::base::Result;
use crate::model::{CpuSet, Detail, GpuIndex, Machine};

const GIVEN: &str = "given";

/// What a process's variables say about it, besides the settings.
#[derive(Clone, Debug, Default)]
pub(crate) struct Surroundings {
    pub launch: Launch,
    pub visibility: VisibilityVariables,
    /// Whether the policy has a use for a GPU that nobody named.
    pub seeks_gpu: bool,
}

/// A request with its gaps filled.
pub(crate) struct Completed {
    pub job: Job,
    pub report: RankReport,
    /// Whether its number, its CPUs or its GPU were given. Any other process may be a launcher or a script.
    pub is_rank: bool,
    /// For a rank that has no GPU that is known, those that it may yet use.
    pub possible_gpus: Vec<GpuIndex>,
    /// A sentence on each variable that could not be understood.
    pub warnings: Vec<String>,
}

impl Surroundings {
    /// What must have been read of the machine to complete `job`.
    pub(crate) fn detail(&self, job: &Job) -> Detail {
        let mut detail = job.detail();
        if self.searches_for(job) {
            detail |= Detail::GPUS | Detail::GPU_DEVICES;
        }
        detail
    }

    fn searches_for(&self, job: &Job) -> bool {
        self.seeks_gpu && job.placements().all(|placement| placement.gpu.is_none())
    }

    /// `job` has the settings and the launcher's numbers already. `affinity` is `None` off the live machine.
    pub(crate) fn complete(
        &self,
        mut job: Job,
        machine: &Machine,
        affinity: Option<CpuSet>,
    ) -> Result<Completed> {
        let is_rank = job.local_rank.is_some() || job.placement.binding.is_some() || job.placement.has_gpu();
        let is_launchers = job.local_rank.is_some() && job.local_rank == self.launch.job.local_rank;
        let launcher = if is_launchers { self.launch.launcher } else { None };
        let mut how = Provenance {
            local_rank: match launcher {
                Some(launcher) => format!("from {} ({})", launcher.name, launcher.rank),
                None if job.local_rank.is_some() => GIVEN.into(),
                None => "no launcher gives one".into(),
            },
            local_size: match (launcher, job.local_size) {
                (Some(launcher), Some(_)) if job.local_size == self.launch.job.local_size => {
                    format!("from {} ({})", launcher.name, self.launch.size_variable)
                }
                (_, Some(_)) => GIVEN.into(),
                (_, None) => "no launcher gives one".into(),
            },
            cpus: bind(&mut job, machine, affinity).into(),
            gpu: GIVEN.into(),
        };

        let (mut warnings, mut possible_gpus) = (Vec::new(), Vec::new());
        if self.searches_for(&job) {
            let like_torchrun = launcher.is_some_and(|launcher| launcher.is_like_torchrun());
            let search = gpu::find(&mut job, machine, &self.visibility, like_torchrun);
            (how.gpu, warnings) = (search.how, search.warnings);
            job.talks_across_rails = true;
            if job.placement.gpu.is_none() {
                possible_gpus = search.possible;
            }
        } else if job.placements().all(|placement| placement.gpu.is_none()) {
            how.gpu = "this policy uses only one that is named".into();
            possible_gpus = machine.gpu_indices().collect();
        }

        let gpu = match job.placement.gpu {
            Some(gpu) => gpu.find(machine)?,
            None => None,
        };
        let report = RankReport {
            launcher: launcher.map(|launcher| launcher.name),
            local_rank: job.local_rank,
            local_size: job.local_size,
            cpus: job.placement.cpus().cloned(),
            gpu: gpu.map(GpuIndex::index),
            gpu_pci: gpu.and_then(|gpu| machine.gpu(gpu).place.pci),
            how,
        };
        Ok(Completed { job, report, is_rank, possible_gpus, warnings })
    }
}

/// Gives a rank without a binding its affinity, if that is less than the machine. Tells how it went.
fn bind(job: &mut Job, machine: &Machine, affinity: Option<CpuSet>) -> &'static str {
    if job.placement.binding.is_some() || !job.peers.is_empty() {
        return GIVEN;
    }
    let Some(affinity) = affinity else { return "the source is not this machine" };
    let all = machine.topology.cpus();
    let cpus = affinity.intersection(&all);
    if !cpus.is_empty() && cpus != all {
        job.placement.binding = Some(Binding::Cpus(cpus));
    }
    "from the process's affinity"
}
