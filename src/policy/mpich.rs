//! `mpich`: ch4:ofi's close NICs, in turn among the ranks that have the same ones.

mod slingshot;

use super::common;
use super::libfabric::{self, listed_pci};
use super::setting::{INT_MAX, Setting};
use crate::base::Result;
use crate::base::parse::Environment;
use crate::base::text::count;
use crate::job::{CheckedPlacement, Rank};
use crate::model::{CpuSet, Machine, PciAddress};
use crate::select::listed::EntryNics;
use crate::select::listed::place::Competitor;
use crate::select::listed::screen;
use crate::select::listed::screen::Screening;
use crate::select::{
    Candidate, Candidates, Cause, Choice, Criteria, Entry, Inputs, PerNic, Pool, PoolIndex, Reason, Rules,
    WarningCode,
};
use crate::transport::constants::FI_SOCKADDR_IN6;

pub(super) const VARIABLES: [&str; 3] =
    ["MPIR_CVAR_CH4_OFI_PREF_NIC", "MPIR_CVAR_CH4_OFI_MAX_NICS", "MPIR_CVAR_OFI_SKIP_IPV6"];
const PREF_NIC: &str = VARIABLES[0];
const SKIP_IPV6: &str = VARIABLES[2];

/// A bit for each position in the pool. MPICH keeps no more NICs than it has bits.
type NicSet = u128;

#[derive(Debug)]
pub(super) struct Mpich {
    preferred: Option<usize>,
    max_nics: usize,
    skip_ipv6: bool,
}

impl Mpich {
    pub(super) fn read(upstream: Environment<'_>) -> Result<Self> {
        let [preferred, max_nics, skip_ipv6] = VARIABLES.map(|name| Setting::read(upstream, name));
        Ok(Self {
            preferred: preferred.integer(-1, -INT_MAX..=INT_MAX)?.try_into().ok(),
            max_nics: match max_nics.integer(1, -1..=INT_MAX)? {
                0 => return Err(max_nics.error(&"leaves no NIC; -1 means all")),
                most => most.try_into().unwrap_or(usize::MAX),
            },
            skip_ipv6: skip_ipv6.flag(false)?,
        })
    }

    /// The one NIC that is close to every rank, and why, if the rules name one.
    fn only_close(&self, pool: &Candidates<'_>) -> Option<(PoolIndex, &'static str)> {
        if let Some(index) = self.preferred
            && index < pool.len()
        {
            return Some((index.into(), PREF_NIC));
        }
        let has_zeros = pool.iter().any(|nic| listed_pci(nic) == Some(PciAddress::default()));
        has_zeros.then_some((0.into(), "a PCI address of all zeros"))
    }

    /// The close NICs of each placement. If none is close, all are.
    fn close_sets(
        &self,
        machine: &Machine,
        pool: &Candidates<'_>,
        placements: &[CheckedPlacement],
    ) -> Vec<NicSet> {
        if let Some((index, _)) = self.only_close(pool) {
            return vec![1 << index.index(); placements.len()];
        }
        let homes: Vec<_> =
            pool.iter().map(|nic| common::cpus_beside(machine, &nic.at.device.place)).collect();
        let served = slingshot::served_cpus(machine, pool);
        let first_of_all = machine.topology.cpus().first();
        let close_set = |placement: &CheckedPlacement| {
            let first_cpu = CpuSet::from_iter(placement.cpus.as_ref().map_or(first_of_all, CpuSet::first));
            let is_close = |&nic: &usize| match (&served, &placement.cpus, &homes[nic]) {
                (Some(served), ..) => served[nic].intersects(&first_cpu),
                (None, Some(cpus), Some(home)) => cpus.is_subset(home) || home.is_subset(cpus),
                _ => true,
            };
            match (0..pool.len()).filter(is_close).fold(0, |set, nic| set | 1 << nic) {
                0 => (0..pool.len()).fold(0, |set, nic| set | 1 << nic),
                set => set,
            }
        };
        placements.iter().map(close_set).collect()
    }

    fn open(&self, pool: &Candidates<'_>, close: NicSet, turn: usize, rank: &Rank) -> Vec<PoolIndex> {
        common::round_robin(&costs(pool, close), turn, common::rails(rank, self.max_nics))
    }
}

fn costs(pool: &Candidates<'_>, close: NicSet) -> PerNic<u64> {
    (0..pool.len()).map(|nic| u64::from(close >> nic & 1 == 0)).collect()
}

/// Each rank's position among those with the same set; its local rank if two sets partly overlap.
fn turns(sets: &[NicSet]) -> Vec<usize> {
    let mut seen: Vec<(NicSet, usize)> = Vec::new();
    let mut turns = Vec::new();
    for &set in sets {
        match seen.iter_mut().find(|(earlier, _)| earlier & set != 0) {
            Some((earlier, _)) if *earlier != set => return (0..sets.len()).collect(),
            Some((_, turn)) => {
                *turn += 1;
                turns.push(*turn);
            }
            None => {
                seen.push((set, 0));
                turns.push(0);
            }
        }
    }
    turns
}

/// Keeps the first entry for each PCI address, or the first of all if none has one.
fn keep_distinct_functions(pool: &mut Pool<'_>) {
    let has_pci = pool.candidates.iter().any(|nic| listed_pci(nic).is_some());
    let mut kept = Vec::new();
    pool.refuse(|nic| {
        let pci = listed_pci(nic);
        let cause = match (pci, kept.iter().find(|(earlier, _)| *earlier == pci)) {
            (None, _) if has_pci => {
                Reason::Unsupported.because("it has no PCI address, and MPICH keeps those that do")
            }
            (None, Some((_, first))) => Reason::Unsupported.because(format!(
                "no entry has a PCI address, so MPICH uses {first} alone; NICSEL_POLICY=auto uses all"
            )),
            (Some(_), Some((_, first))) => {
                Reason::Duplicate.because(format!("it has the PCI address of {first}"))
            }
            _ if kept.len() == NicSet::BITS as usize => {
                Reason::OverLimit.because("MPICH keeps 128 NICs at most")
            }
            _ => {
                kept.push((pci, nic.at));
                return None;
            }
        };
        Some(cause)
    });
}

fn domain_name<'a>(nic: &Candidate<'a>) -> &'a str {
    nic.listing.map_or(&nic.at.device.name, |listing| &listing.domain)
}

impl Rules for Mpich {
    fn screen_entries(&self, criteria: &Criteria, entries: &[Entry]) -> Screening {
        let permitted = |entry: &Entry| screen::is_permitted(criteria, entry);
        let mut causes = screen::like_head(entries, permitted, |entry, head| entry.provider == head.provider);
        for (entry, cause) in entries.iter().zip(&mut causes) {
            if self.skip_ipv6 && entry.caps.addr_format == FI_SOCKADDR_IN6 {
                cause.get_or_insert(Reason::Excluded.because(format!("{SKIP_IPV6} excludes its address")));
            }
        }
        causes
    }

    fn place_entries(&self, machine: &Machine, competitors: &[Competitor<'_>], listed: &mut EntryNics) {
        libfabric::place_each(machine, competitors, listed);
    }

    fn choose_fabric(&self, _: Inputs<'_>, pool: &mut Pool<'_>) {
        if !libfabric::is_listed(pool) {
            libfabric::keep_one_provider(pool);
        }
        keep_distinct_functions(pool);
        pool.candidates.raw.sort_by(|a, b| domain_name(a).cmp(domain_name(b)));
        if let Some(index) = self.preferred.filter(|&index| index >= pool.candidates.len()) {
            let nics = count(pool.candidates.len(), "NIC");
            let detail = format!("{PREF_NIC}: {index} is ignored, as MPICH counts {nics} from 0");
            pool.warnings.push(WarningCode::SurprisingSetting.saying(detail));
        }
    }

    fn assign(&self, inputs: Inputs<'_>, pool: &Candidates<'_>, ranks: &[Rank]) -> Vec<Vec<PoolIndex>> {
        let placements: Vec<CheckedPlacement> = ranks.iter().map(|rank| rank.placement.clone()).collect();
        let turns = turns(&self.close_sets(inputs.machine, pool, &ranks[0].peers));
        let of_rank = |(rank, close): (&Rank, NicSet)| {
            let local_rank = rank.local_rank.or(rank.job_rank).unwrap_or(0) as usize;
            self.open(pool, close, turns.get(local_rank).copied().unwrap_or(local_rank), rank)
        };
        ranks.iter().zip(self.close_sets(inputs.machine, pool, &placements)).map(of_rank).collect()
    }

    fn passed_over(&self, inputs: Inputs<'_>, choice: Choice<'_>) -> Vec<(PoolIndex, Cause)> {
        let Choice { pool, rank, .. } = choice;
        let costs =
            costs(pool, self.close_sets(inputs.machine, pool, std::slice::from_ref(&rank.placement))[0]);
        choice.judge_others(|other| match self.only_close(pool) {
            Some((index, why)) => {
                Reason::NotIncluded.because(format!("{why} puts {} first for every rank", pool[index].at))
            }
            None => {
                common::farther_or_not_its_turn(choice, &costs, other, "to the rank's CPUs by MPICH's rule")
            }
        })
    }
}
