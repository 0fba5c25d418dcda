//! `auto`: one fabric for the node, near each rank, and balanced.

use std::cmp;
use std::collections::BTreeMap;

use super::common::left_to_others;
use crate::job::{CheckedPlacement, Job, Knowledge, Rank};
use crate::model::{Detail, Gid};
use crate::select::PortRef;
use crate::select::assign;
use crate::select::assign::Outages;
use crate::select::assign::distance::DistancesFrom;
use crate::select::ports::gid::{self, GidChoice};
use crate::select::ports::rails;
use crate::select::{Candidates, Cause, Choice, Inputs, Pool, PoolIndex, Reason, Rules};

/// nicsel's own rules.
#[derive(Debug)]
pub(crate) struct Auto;

impl Rules for Auto {
    fn detail_for(&self, inputs: Inputs<'_>, pool: &Pool<'_>) -> Detail {
        rails::detail(inputs, pool)
    }

    /// A port that lacks the forced index stays in until the rails are known.
    fn choose_gid(&self, inputs: Inputs<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
        Ok(gid::choose(inputs, at, allowed).unwrap_or_else(|_| gid::best(at, allowed)))
    }

    fn choose_fabric(&self, inputs: Inputs<'_>, pool: &mut Pool<'_>) {
        rails::choose(inputs, pool);
        // Of equal ports the first is taken, which should be one that is known to have a GID.
        pool.candidates.raw.sort_by_key(|nic| (nic.at.port.gids.is_none(), nic.pci_order()));
    }

    fn goes_round_planes(&self) -> bool {
        true
    }

    fn assign(&self, inputs: Inputs<'_>, pool: &Candidates<'_>, rank: &Rank<'_>) -> Vec<PoolIndex> {
        self.reassign(inputs, pool, rank, &[])
    }

    fn assign_all(
        &self,
        inputs: Inputs<'_>,
        pool: &Candidates<'_>,
        placements: &[CheckedPlacement],
        job: &Job,
        knowledge: Knowledge,
    ) -> Option<Vec<Vec<PoolIndex>>> {
        Some(assign::all_ranks(inputs, pool, placements, job, knowledge))
    }

    fn reassign(
        &self,
        inputs: Inputs<'_>,
        pool: &Candidates<'_>,
        rank: &Rank<'_>,
        outages: Outages<'_>,
    ) -> Vec<PoolIndex> {
        assign::one_rank(inputs, pool, rank, outages)
    }

    fn passed_over(&self, inputs: Inputs<'_>, choice: Choice<'_>) -> Vec<(PoolIndex, Cause)> {
        let Choice { pool, rank, chosen } = choice;
        let distances = DistancesFrom::rank(inputs.machine, rank.placement);
        let preference =
            |nic: PoolIndex| distances.to_device(pool[nic].at.device).preference(inputs.criteria.spread);
        // A NIC is measured against the farthest that the rank has in its plane.
        let keeps_to_planes = rank.job.keeps_to_planes(rank.placement);
        let plane = |nic: PoolIndex| pool[nic].plane.filter(|_| keeps_to_planes);
        let mut farthest = BTreeMap::new();
        for &nic in chosen {
            let so_far = farthest.entry(plane(nic)).or_insert(nic);
            *so_far = cmp::max_by_key(*so_far, nic, |&nic| preference(nic));
        }
        choice.judge_others(|other| {
            match farthest.get(&plane(other)).copied() {
                None => Reason::OtherPlane.because(
                    "it is in a later plane than this rank has rails, and ranks must meet; ask for more rails to use it",
                ),
                Some(own) if preference(own) < preference(other) => Reason::Far
                    .because(format!("{} is nearer to this rank; --spread node allows any", pool[own].at)),
                Some(_) => left_to_others(),
            }
        })
    }
}
