//! `ompi-ofi`: of the entries like the list's head, the nearest, in turn by package rank.

mod distance;

use distance::Tree;
use index_vec::index_vec;

use super::setting::{self, INT_MAX, Setting};
use super::{common, libfabric};
use crate::base::Result;
use crate::base::parse::Environment;
use crate::job::Rank;
use crate::model::{CpuSet, Kind, Machine};
use crate::select::listed::EntryNics;
use crate::select::listed::place::Competitor;
use crate::select::listed::screen;
use crate::select::listed::screen::Screening;
use crate::select::ports::usable;
use crate::select::{
    Candidate, Candidates, Cause, Check, Choice, Criteria, Entry, Inputs, PerNic, Pool, PoolIndex, PortRef,
    Reason, Rules,
};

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
    distances: PerNic<u64>,
    turn: u32,
    measure: &'static str,
}

impl OmpiOfi {
    pub(super) fn read(upstream: Environment<'_>) -> Result<Self> {
        let [include, exclude, accelerator_rank] = VARIABLES.map(|name| Setting::read(upstream, name));
        setting::at_most_one(&[&include, &exclude])?;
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

    fn decide(&self, machine: &Machine, pool: &Candidates<'_>, rank: &Rank) -> Decision {
        let by_gpu = || {
            let turn = rank.accelerator_rank.or(self.accelerator_rank)?;
            let distances =
                Tree::of(machine).edges_from_gpu(&machine.gpu(rank.placement.gpu?).place, pool)?;
            Some(Decision { distances, turn, measure: "to the rank's GPU" })
        };
        by_gpu().unwrap_or_else(|| {
            let cpus = rank.placement.cpus.as_ref();
            let distances = cpus.and_then(|cpus| Tree::of(machine).distances_from_cpus(cpus, pool));
            let turn = match cpus {
                Some(cpus) => package_rank(machine, rank, cpus),
                None => rank.local_rank.or(rank.job_rank),
            };
            Decision {
                distances: distances.unwrap_or_else(|| index_vec![0; pool.len()]),
                turn: turn.unwrap_or(0),
                measure: "to the rank's CPUs by PMIx's distance, in which a NIC with no PCI address is farthest",
            }
        })
    }
}

/// How many earlier ranks touch a package of this one. Where that cannot be told, the job-wide rank.
fn package_rank(machine: &Machine, rank: &Rank, cpus: &CpuSet) -> Option<u32> {
    let counted = || {
        let packages = machine.topology.sockets_touching(cpus);
        let earlier = rank.peers.get(..=rank.local_rank? as usize)?.split_last()?.1;
        earlier.iter().map(|peer| Some(u32::from(peer.cpus.as_ref()?.intersects(&packages)))).sum()
    };
    rank.package_rank.or_else(counted).or(rank.job_rank).or(rank.local_rank)
}

/// Open MPI's test. It compares endpoint types and tag formats as if they were masks.
fn is_like(entry: &Entry, head: &Entry) -> bool {
    let (ours, heads) = (entry.caps, head.caps);
    let adds_no_bit = |bits: u64, to: u64| bits & !to == 0;
    (&entry.provider, &entry.fabric) == (&head.provider, &head.fabric)
        && (ours.addr_format, ours.contexts) == (heads.addr_format, heads.contexts)
        && (ours.inject_size, ours.max_msg_size) == (heads.inject_size, heads.max_msg_size)
        && adds_no_bit(heads.caps, ours.caps)
        && adds_no_bit(heads.mode, ours.mode)
        && adds_no_bit(ours.endpoint_type.into(), heads.endpoint_type.into())
        && adds_no_bit(ours.tag_format, heads.tag_format)
        && (0..2).all(|side| {
            adds_no_bit(ours.msg_order[side], heads.msg_order[side])
                && adds_no_bit(ours.op_flags[side], heads.op_flags[side])
        })
}

/// The verbs provider names a fabric after the prefix of GID 0, which on RoCE is the link-local one.
fn fabric_prefix(nic: &Candidate<'_>) -> u64 {
    match (nic.at.port.kind, nic.at.port.gid(0)) {
        (Kind::InfiniBand, Some(gid)) => (u128::from(gid.address) >> 64) as u64,
        _ => 0xfe80 << 48,
    }
}

impl Rules for OmpiOfi {
    fn screen_entries(&self, criteria: &Criteria, entries: &[Entry]) -> Screening {
        let permitted =
            |entry: &Entry| screen::is_permitted(criteria, entry) && self.permits(&entry.provider);
        screen::like_head(entries, permitted, is_like)
    }

    fn place_entries(&self, machine: &Machine, competitors: &[Competitor<'_>], listed: &mut EntryNics) {
        libfabric::place_each(machine, competitors, listed);
    }

    /// Open MPI takes a listed entry on trust, and libfabric lists only ports that work.
    fn check_port(&self, inputs: Inputs<'_>, at: PortRef<'_>) -> Check {
        if inputs.listing(at).is_some() {
            return Ok(());
        }
        usable::usable(inputs, at)?;
        match libfabric::provider(at) {
            provider if self.permits(provider) => Ok(()),
            provider => {
                Err(Reason::ProviderExcluded.because(format!("the provider lists leave out {provider}")))
            }
        }
    }

    fn choose_fabric(&self, inputs: Inputs<'_>, pool: &mut Pool<'_>) {
        if libfabric::is_listed(pool) {
            return common::warn_of_unusable(inputs, pool, "Open MPI");
        }
        libfabric::keep_one_provider(pool);
        let Some(head) = pool.candidates.first().cloned() else { return };
        let cause = Reason::OtherType.because(format!(
            "its subnet prefix is not that of {}, which would head libfabric's list",
            head.at
        ));
        pool.refuse(|nic| (fabric_prefix(nic) != fabric_prefix(&head)).then(|| cause.clone()));
    }

    fn assign(&self, inputs: Inputs<'_>, pool: &Candidates<'_>, ranks: &[Rank]) -> Vec<Vec<PoolIndex>> {
        let of_rank = |rank: &Rank| {
            let Decision { distances, turn, .. } = self.decide(inputs.machine, pool, rank);
            common::round_robin(&distances, turn as usize, common::rails(rank, 1))
        };
        ranks.iter().map(of_rank).collect()
    }

    fn passed_over(&self, inputs: Inputs<'_>, choice: Choice<'_>) -> Vec<(PoolIndex, Cause)> {
        let Decision { distances, measure, .. } = self.decide(inputs.machine, choice.pool, choice.rank);
        choice.judge_others(|other| {
            let at = choice.pool[other].at;
            if choice.chosen.iter().any(|&given| choice.pool[given].at.id() == at.id()) {
                return Reason::Duplicate.because(format!("it is {at} again"));
            }
            common::farther_or_not_its_turn(choice, &distances, other, measure)
        })
    }
}
