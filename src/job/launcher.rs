//! The local rank and size, from the variables that launchers set.

use super::Job;
use crate::base::limits;
use crate::base::parse::Environment;
use crate::base::text::quote;

/// A launcher, and its variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Launcher {
    pub name: &'static str,
    pub rank: &'static str,
    /// The first of these that is set counts.
    sizes: &'static [&'static str],
    job_rank: &'static str,
}

const fn row(
    name: &'static str,
    rank: &'static str,
    sizes: &'static [&str],
    job_rank: &'static str,
) -> Launcher {
    Launcher { name, rank, sizes, job_rank }
}

/// Innermost first, as far as that can be told: ranks inherit the variables of whatever started their launcher.
const LAUNCHERS: [Launcher; 11] = [
    TORCHRUN,
    DEEPSPEED,
    row("Open MPI", "OMPI_COMM_WORLD_LOCAL_RANK", &["OMPI_COMM_WORLD_LOCAL_SIZE"], "OMPI_COMM_WORLD_RANK"),
    row("MVAPICH", "MV2_COMM_WORLD_LOCAL_RANK", &["MV2_COMM_WORLD_LOCAL_SIZE"], "MV2_COMM_WORLD_RANK"),
    row("MVAPICH", "MVP_COMM_WORLD_LOCAL_RANK", &["MVP_COMM_WORLD_LOCAL_SIZE"], "MVP_COMM_WORLD_RANK"),
    row("Hydra", "MPI_LOCALRANKID", &["MPI_LOCALNRANKS"], "PMI_RANK"),
    PALS,
    row("jsrun", "JSM_NAMESPACE_LOCAL_RANK", &["JSM_NAMESPACE_LOCAL_SIZE"], "JSM_NAMESPACE_RANK"),
    FLUX,
    SLURM,
    SCRIPT,
];
const TORCHRUN: Launcher = row("torchrun", "LOCAL_RANK", &["LOCAL_WORLD_SIZE"], "RANK");
const DEEPSPEED: Launcher = row("DeepSpeed", "LOCAL_RANK", &["LOCAL_SIZE"], "RANK");
/// Slurm's plug-in for HPE Cray systems sets PALS's rank, but PMI's size.
const PALS: Launcher =
    row("PALS", "PALS_LOCAL_RANKID", &["PALS_LOCAL_SIZE", "PMI_LOCAL_SIZE"], "PALS_RANKID");
const FLUX: Launcher = row("Flux", "FLUX_TASK_LOCAL_ID", &[], "FLUX_TASK_RANK");
const SLURM: Launcher = row("Slurm", "SLURM_LOCALID", &[], "SLURM_PROCID");
/// Job scripts often export this one by hand, without a size.
const SCRIPT: Launcher = row("a script", "LOCAL_RANK", &[], "RANK");

/// Slurm numbers its batch, extern and interactive steps from here.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

/// What the launcher says of this process.
#[derive(Clone, Debug, Default)]
pub(crate) struct Launch {
    pub launcher: Option<Launcher>,
    pub job: Job,
    /// The variable that gave the local size.
    pub size_variable: &'static str,
    /// A sentence on each variable that could not be understood.
    pub warnings: Vec<String>,
}

struct Reader<'a> {
    environment: Environment<'a>,
    warnings: Vec<String>,
}

impl Launcher {
    /// Whether its rank k takes the k-th visible GPU, however many there are.
    pub(super) fn is_like_torchrun(self) -> bool {
        self == TORCHRUN || self == DEEPSPEED
    }
}

impl Launch {
    pub(crate) fn read(environment: Environment<'_>) -> Self {
        let mut reader = Reader { environment, warnings: Vec::new() };
        let mut found = LAUNCHERS.into_iter().filter_map(|launcher| reader.launch(launcher));
        let mut launch = found.next().unwrap_or_default();
        // A launcher that starts one task a node may have started another, which leaves its variables set.
        if launch.may_be_outer(environment)
            && let Some(inner) = found.find(Self::may_be_inner)
        {
            launch = inner;
        }
        if launch.launcher.is_none() {
            launch.job.job_rank = ["PMIX_RANK", "PMI_RANK"].into_iter().find_map(|name| reader.hint(name));
        }
        Self { warnings: reader.warnings, ..launch }
    }

    fn may_be_inner(&self) -> bool {
        match (self.launcher, self.job.local_size) {
            // An allocation's variables say how many tasks it has room for.
            (Some(SLURM), _) => false,
            (launcher, None) => [Some(FLUX), Some(SCRIPT)].contains(&launcher),
            (_, Some(size)) => size > 1,
        }
    }

    fn may_be_outer(&self, environment: Environment<'_>) -> bool {
        match (self.launcher, self.job.local_rank) {
            (Some(launcher), Some(0)) if !launcher.is_like_torchrun() => {
                self.job.local_size == Some(1) || (launcher == SLURM && !is_slurm_step(environment))
            }
            _ => false,
        }
    }
}

impl Reader<'_> {
    fn launch(&mut self, launcher: Launcher) -> Option<Launch> {
        let size_variable = launcher.sizes.iter().copied().find(|name| self.text(name).is_some());
        if launcher.is_like_torchrun() && size_variable.is_none() {
            return None;
        }
        let rank = self.number(launcher.rank, 0, limits::RANKS - 1)?;
        if launcher == SLURM && rank == 0 && self.is_batch_script() {
            return None;
        }
        let size = match size_variable {
            Some(name) => self.number(name, rank + 1, limits::RANKS).map(|size| (name, size)),
            None if launcher == FLUX => self.flux_size(),
            None if [SLURM, PALS].contains(&launcher) && self.hint(SLURM.rank) == Some(rank) => {
                self.slurm_size()
            }
            None => None,
        };
        let size = size.filter(|&(_, size)| rank < size && size <= limits::RANKS);
        let (local_size, job_rank) = (size.map(|(_, size)| size), self.hint(launcher.job_rank));
        Some(Launch {
            launcher: Some(launcher),
            job: Job { local_rank: Some(rank), local_size, job_rank, ..Job::default() },
            size_variable: size.map_or("", |(name, _)| name),
            warnings: Vec::new(),
        })
    }

    fn text(&self, name: &str) -> Option<String> {
        (self.environment)(name).filter(|value| !value.trim().is_empty())
    }

    /// A number that the answer can do without.
    fn hint(&self, name: &str) -> Option<u32> {
        self.text(name)?.trim().parse().ok()
    }

    fn number(&mut self, name: &str, least: u32, most: u32) -> Option<u32> {
        let text = self.text(name)?;
        let number = self.hint(name).filter(|number| (least..=most).contains(number));
        // Training scripts use -1 for "not distributed".
        if number.is_none() && text.trim() != "-1" {
            let warning = format!(
                "{name}: {} is not a whole number from {least} to {most}, and is ignored",
                quote(&text)
            );
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        number
    }

    /// A batch script and salloc's shell have the variables of task 0, and are no task.
    fn is_batch_script(&self) -> bool {
        match self.hint("SLURM_STEP_ID").or(self.hint("SLURM_STEPID")) {
            Some(step) => step >= FIRST_SPECIAL_STEP,
            None => self.text("SLURM_JOB_ID").is_some() && !is_slurm_step(self.environment),
        }
    }

    fn slurm_size(&self) -> Option<(&'static str, u32)> {
        let names = ["SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE", "SLURM_NTASKS_PER_NODE"];
        let (name, counts) = names.into_iter().find_map(|name| Some((name, self.text(name)?)))?;
        Some((name, tasks_on_node(&counts, self.hint("SLURM_NODEID"))?))
    }

    fn flux_size(&self) -> Option<(&'static str, u32)> {
        let (tasks, nodes) = (self.hint("FLUX_JOB_SIZE")?, self.hint("FLUX_JOB_NNODES")?);
        (tasks.checked_rem(nodes)? == 0).then(|| ("FLUX_JOB_SIZE", tasks / nodes))
    }
}

fn is_slurm_step(environment: Environment<'_>) -> bool {
    let names = ["SLURM_STEP_ID", "SLURM_STEPID", "SLURM_STEP_TASKS_PER_NODE", "SLURM_STEP_NUM_TASKS"];
    names.into_iter().any(|name| environment(name).is_some())
}

/// Reads Slurm's `4(x2),3`: four tasks on each of the first two nodes, then three.
fn tasks_on_node(counts: &str, node: Option<u32>) -> Option<u32> {
    let run = |item: &str| {
        let (tasks, nodes) = item.trim().split_once("(x").unwrap_or((item.trim(), "1)"));
        Some((tasks.parse::<u32>().ok()?, nodes.strip_suffix(')')?.parse::<u32>().ok()?))
    };
    let runs: Vec<(u32, u32)> = counts.split(',').map(run).collect::<Option<_>>()?;
    if let [(tasks, _)] = runs[..] {
        return Some(tasks);
    }
    let mut skip = node?;
    for (tasks, nodes) in runs {
        let Some(rest) = skip.checked_sub(nodes) else { return Some(tasks) };
        skip = rest;
    }
    None
}
