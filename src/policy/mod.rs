//! Policies. Each is a choice of rules for the shared stages; the defaults are those of `auto`.

mod auto;
mod libfabric;
mod mirror;
mod mpich;
mod nccl;
mod ompi_ofi;
mod ompi_openib;
mod tensorpipe;
mod ucx;
mod upstream;

use std::fmt::{self, Debug};
use std::str::FromStr;
use std::sync::Arc;

pub(crate) use auto::Auto;

use crate::job::{Rank, Seat};
use crate::model::{Gid, Machine};
use crate::select::offer::View;
use crate::select::offer::entries::{self, Entry};
use crate::select::pool::{Candidate, Pool, PortRef, Scene};
use crate::select::share::Outages;
use crate::select::{Nic, Reason, Refusal, usable};
use crate::settings::Environment;
use crate::source::Scope;
use crate::text::choose;
use crate::{Config, Error, Job, Result};

/// Whose rules to follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// nicsel's own.
    #[default]
    Auto,
    /// Open MPI's choice among libfabric entries, as on its main branch.
    OmpiOfi,
    /// The port scan of Open MPI 4.1's openib BTL.
    OmpiOpenib,
    /// UCX 1.22's port checks, GID choice and bandwidth estimate.
    Ucx,
    /// TensorPipe's first working device, or its GPU's.
    TensorPipe,
    /// NCCL 2.30's port filters, GID choice and local NIC.
    Nccl,
    /// The close NICs of MPICH's ch4:ofi, in rotation.
    Mpich,
}

impl Policy {
    /// Every policy, with its name.
    pub const NAMES: &[(&'static str, Self)] = &[
        ("auto", Self::Auto),
        ("ompi-ofi", Self::OmpiOfi),
        ("ompi-openib", Self::OmpiOpenib),
        ("ucx", Self::Ucx),
        ("tensorpipe", Self::TensorPipe),
        ("nccl", Self::Nccl),
        ("mpich", Self::Mpich),
    ];

    /// Reads the upstream settings that the policy honours.
    pub(crate) fn rules(self, upstream: Environment<'_>) -> Result<Arc<dyn Rules>> {
        Ok(match self {
            Self::Auto => Arc::new(Auto),
            Self::OmpiOfi => Arc::new(ompi_ofi::OmpiOfi::read(upstream)?),
            Self::OmpiOpenib => Arc::new(ompi_openib::Openib::read(upstream)?),
            Self::Ucx => Arc::new(ucx::Ucx::read(upstream)?),
            Self::TensorPipe => Arc::new(tensorpipe::TensorPipe),
            Self::Nccl => Arc::new(nccl::Nccl::read(upstream)),
            Self::Mpich => Arc::new(mpich::Mpich::read(upstream)?),
        })
    }

    /// The variable behind an upstream setting that some policy honours.
    pub(crate) fn upstream_variable(name: &str) -> Option<&'static str> {
        let honoured: [&[&str]; 5] = [
            &ompi_ofi::VARIABLES,
            &ompi_openib::VARIABLES,
            &ucx::VARIABLES,
            &nccl::VARIABLES,
            &mpich::VARIABLES,
        ];
        upstream::variable(name, &honoured.concat())
    }
}

/// The rules of the stages. Positions are those in the pool, which is never empty.
pub(crate) trait Rules: Debug + Send + Sync {
    /// What the rules read beyond the first pass over sysfs.
    fn scope(&self) -> Scope {
        Scope::default()
    }

    /// For each entry of a libfabric list, why it does not compete.
    fn screen_entries(&self, config: &Config, entries: &[Entry]) -> Vec<Option<Refusal>> {
        entries::screen_by_default(config, entries)
    }

    /// Puts the NICs that a libfabric list offers into `view`.
    fn place_entries(&self, machine: &Machine, config: &Config, entries: &[Entry], view: &mut View) {
        entries::place(machine, config, entries, view);
    }

    /// Stage 1, and upstream's own lists.
    fn check_port(&self, scene: Scene<'_>, at: PortRef<'_>) -> usable::Check {
        usable::usable(scene, at)
    }

    /// Stage 6, among the GIDs that stage 2 left.
    fn choose_gid(
        &self,
        scene: Scene<'_>,
        at: PortRef<'_>,
        allowed: &[&Gid],
    ) -> std::result::Result<Option<u32>, Refusal> {
        usable::choose_gid(scene, at, allowed)
    }

    /// Stage 3. The pool comes in the machine's order, and leaves in the order that `assign` wants.
    fn narrow(&self, scene: Scene<'_>, pool: &mut Pool<'_>);

    /// Stages 4 and 5: a rank's NICs, in order.
    fn assign(&self, scene: Scene<'_>, pool: &[Candidate<'_>], rank: &Rank<'_>) -> Vec<usize>;

    /// What `assign` gives every rank that knows all seats, where that is quicker to work out at once.
    fn assign_all(&self, _: Scene<'_>, _: &[Candidate<'_>], _: &[Seat], _: &Job) -> Option<Vec<Vec<usize>>> {
        None
    }

    /// A rank's NICs after failures. It keeps those that work, and chooses afresh if none does.
    fn reassign(
        &self,
        scene: Scene<'_>,
        pool: &[Candidate<'_>],
        rank: &Rank<'_>,
        outages: Outages<'_>,
    ) -> Vec<usize> {
        outages.iter().fold(self.assign(scene, pool, rank), |mut held, live| {
            held.retain(|&position| live[position]);
            if held.is_empty() {
                let (positions, left): (Vec<usize>, Vec<_>) =
                    pool.iter().cloned().enumerate().filter(|(position, _)| live[*position]).unzip();
                held.extend(self.assign(scene, &left, rank).iter().map(|&chosen| positions[chosen]));
            }
            held
        })
    }

    /// Lowers the LID counts of a rank's NICs, where a limit spans them all.
    fn limit_lids(&self, _: &mut [Nic]) {}

    /// Why the rank did not get each of the other candidates.
    fn passed_over(&self, scene: Scene<'_>, choice: Choice<'_>) -> Vec<(usize, Refusal)>;
}

/// What one rank was given.
#[derive(Clone, Copy)]
pub(crate) struct Choice<'a> {
    pub pool: &'a [Candidate<'a>],
    pub rank: &'a Rank<'a>,
    pub chosen: &'a [usize],
}

impl Choice<'_> {
    fn judge_others(self, judge: &dyn Fn(usize) -> Refusal) -> Vec<(usize, Refusal)> {
        let others = (0..self.pool.len()).filter(|position| !self.chosen.contains(position));
        others.map(|other| (other, judge(other))).collect()
    }
}

fn left_to_others() -> Refusal {
    Reason::Balanced.because("it is left to other ranks; --rails gives this rank more")
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose(Self::NAMES, name).map_err(Error::setting)
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES.iter().find(|(_, policy)| policy == self).map_or("", |(name, _)| name))
    }
}
