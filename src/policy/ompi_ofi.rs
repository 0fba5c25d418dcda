//! `ompi-ofi`: of the entries like the list's head, the nearest, in turn by package rank.

mod distance;

use distance::Tree;

use super::upstream::{self, INT_MAX, Setting};
use super::{Choice, Rules, libfabric, mirror};
use crate::job::Rank;
use crate::model::{CpuSet, Kind, Machine};
use crate::select::offer::View;
use crate::select::offer::entries::{self, Entry};
use crate::select::pool::{Candidate, Pool, PortRef, Scene};
use crate::select::usable::{self, Check};
use crate::select::{Reason, Refusal};
use crate::settings::Environment;
use crate::{Config, Result};

pub(super) const VARIABLES: [&str; 3] = [
    "OMPI_MCA_opal_common_ofi_provider_include",
    "OMPI_MCA_opal_common_ofi_provider_exclude",
    "OMPI_MCA_opal_common_ofi_accelerator_rank",
];

#[derive(Debug)]
pub(super) struct OmpiOfi {
    include: Setting,
    exclude: Setting,
    accelerator_rank: Option<u32>,
}

/// The rule that decides for one rank.
struct Decision {
    distances: Vec<u64>,
    turn: u32,
    measure: &'static str,
}

impl OmpiOfi {
    pub(super) fn read(upstream: Environment<'_>) -> Result<Self> {
        let [include, exclude, accelerator_rank] = VARIABLES.map(|name| Setting::read(upstream, name));
        upstream::at_most_one(&[&include, &exclude])?;
        let accelerator_rank = accelerator_rank.integer(-1, -INT_MAX..=INT_MAX)?.try_into().ok();
        Ok(Self { include, exclude, accelerator_rank })
    }

    /// An item matches the start of a provider's name, in either case.
    fn permits(&self, provider: &str) -> bool {
        let starts =
            |item: &str| provider.get(..item.len()).is_some_and(|start| start.eq_ignore_ascii_case(item));
        (self.include.value.is_none() || self.include.items().any(starts))
            && !self.exclude.items().any(starts)
    }

    fn decide(&self, machine: &Machine, pool: &[Candidate<'_>], rank: &Rank<'_>) -> Decision {
        let by_gpu = || {
            let turn = rank.job.accelerator_rank.or(self.accelerator_rank)?;
            let distances = Tree::of(machine).edges_from_gpu(&machine.gpus[rank.seat.gpu?].place, pool)?;
            Some(Decision { distances, turn, measure: "to the rank's GPU" })
        };
        by_gpu().unwrap_or_else(|| {
            let cpus = rank.seat.cpus.as_ref();
            let distances = cpus.and_then(|cpus| Tree::of(machine).distances_from_cpus(cpus, pool));
            let turn = match cpus {
                Some(cpus) => package_rank(machine, rank, cpus),
                None => rank.job.local_rank.or(rank.job.job_rank),
            };
            Decision {
                distances: distances.unwrap_or_else(|| vec![0; pool.len()]),
                turn: turn.unwrap_or(0),
                measure: "to the rank's CPUs by PMIx's distance, in which a NIC with no PCI address is farthest",
            }
        })
    }
}

/// How many earlier ranks touch a package of this one. Where that cannot be told, the job-wide rank.
fn package_rank(machine: &Machine, rank: &Rank<'_>, cpus: &CpuSet) -> Option<u32> {
    let counted = || {
        let touched = machine.topology.sockets.iter().filter(|socket| socket.cpus.intersects(cpus));
        let packages = touched.fold(CpuSet::default(), |all, socket| all.union(&socket.cpus));
        let earlier = rank.peers.get(..=rank.job.local_rank? as usize)?.split_last()?.1;
        earlier.iter().map(|peer| Some(u32::from(peer.cpus.as_ref()?.intersects(&packages)))).sum()
    };
    rank.job.package_rank.or_else(counted).or(rank.job.job_rank).or(rank.job.local_rank)
}

/// Open MPI compares endpoint types as if they were masks.
fn is_like(entry: &Entry, head: &Entry) -> bool {
    entry.serves_like(head)
        && entry.fabric == head.fabric
        && entry.traits.endpoint_type & !head.traits.endpoint_type == 0
}

/// The verbs provider names a fabric after the prefix of GID 0, which on RoCE is the link-local one.
fn fabric_prefix(nic: &Candidate<'_>) -> u64 {
    let gid = nic.at.port.gid(0).filter(|_| nic.at.port.kind == Kind::InfiniBand);
    gid.map_or(0xfe80 << 48, |gid| (u128::from(gid.address) >> 64) as u64)
}

impl Rules for OmpiOfi {
    fn screen_entries(&self, config: &Config, entries: &[Entry]) -> Vec<Option<Refusal>> {
        let permitted = |entry: &Entry| entries::is_permitted(config, entry) && self.permits(&entry.provider);
        entries::screen(entries, permitted, is_like)
    }

    fn place_entries(&self, machine: &Machine, config: &Config, entries: &[Entry], view: &mut View) {
        libfabric::place_each(machine, config, entries, view);
    }

    /// Open MPI takes a listed entry on trust, and libfabric lists only ports that work.
    fn check_port(&self, scene: Scene<'_>, at: PortRef<'_>) -> Check {
        if at.device.listing.is_some() {
            return Ok(());
        }
        usable::usable(scene, at)?;
        match libfabric::provider(at) {
            provider if self.permits(provider) => Ok(()),
            provider => {
                Err(Reason::ProviderExcluded.because(format!("the provider lists leave out {provider}")))
            }
        }
    }

    fn narrow(&self, scene: Scene<'_>, pool: &mut Pool<'_>) {
        if libfabric::is_listed(pool) {
            return mirror::warn_of_unusable(scene, pool, "Open MPI");
        }
        libfabric::keep_one_provider(pool);
        let Some(head) = pool.candidates.first().cloned() else { return };
        let refusal = Reason::OtherType.because(format!(
            "its subnet prefix is not that of {}, which would head libfabric's list",
            head.at
        ));
        pool.refuse(|nic| (fabric_prefix(nic) != fabric_prefix(&head)).then(|| refusal.clone()));
    }

    fn assign(&self, scene: Scene<'_>, pool: &[Candidate<'_>], rank: &Rank<'_>) -> Vec<usize> {
        let Decision { distances, turn, .. } = self.decide(scene.machine, pool, rank);
        mirror::take_turns(&distances, turn as usize, mirror::rails(rank, 1))
    }

    fn passed_over(&self, scene: Scene<'_>, choice: Choice<'_>) -> Vec<(usize, Refusal)> {
        let Decision { distances, measure, .. } = self.decide(scene.machine, choice.pool, choice.rank);
        choice.judge_others(&|other| {
            let at = choice.pool[other].at;
            if choice.chosen.iter().any(|&given| choice.pool[given].at.key() == at.key()) {
                return Reason::Duplicate.because(format!("it is {at} again"));
            }
            mirror::farther_or_not_its_turn(choice, &distances, other, measure)
        })
    }
}
