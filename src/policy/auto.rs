//! `auto`: one fabric for the node, near each rank, and balanced.

use super::common::left_to_others;
use crate::job::{CheckedPlacement, Job, Rank};
use crate::select::assign;
use crate::select::assign::Outages;
use crate::select::assign::distance::DistancesFrom;
use crate::select::ports::fabric;
use crate::select::{Candidate, Candidates, Cause, Choice, Inputs, Pool, PoolIndex, Reason, Rules};

/// nicsel's own rules.
#[derive(Debug)]
pub(crate) struct Auto;

impl Rules for Auto {
    fn choose_fabric(&self, _: Inputs<'_>, pool: &mut Pool<'_>) {
        fabric::choose(pool);
        pool.candidates.sort_by_key(Candidate::pci_order);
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
    ) -> Option<Vec<Vec<PoolIndex>>> {
        let ranks = assign::all_ranks(inputs, pool, placements, job.rails);
        Some(ranks.into_iter().map(|nics| in_rail_order(pool, nics)).collect())
    }

    fn reassign(
        &self,
        inputs: Inputs<'_>,
        pool: &Candidates<'_>,
        rank: &Rank<'_>,
        outages: Outages<'_>,
    ) -> Vec<PoolIndex> {
        in_rail_order(pool, assign::one_rank(inputs, pool, rank, outages))
    }

    fn passed_over(&self, inputs: Inputs<'_>, choice: Choice<'_>) -> Vec<(PoolIndex, Cause)> {
        let Choice { pool, rank, chosen } = choice;
        let distances = DistancesFrom::rank(inputs.machine, rank.placement);
        let preference =
            |nic: PoolIndex| distances.to(&pool[nic].at.device.place).preference(inputs.criteria.spread);
        let farthest = chosen.iter().copied().max_by_key(|&nic| preference(nic));
        choice.judge_others(|other| match farthest {
            Some(own) if preference(own) < preference(other) => Reason::Far
                .because(format!("{} is nearer to this rank; --spread node allows any", pool[own].at)),
            _ => left_to_others(),
        })
    }
}

fn in_rail_order(pool: &Candidates<'_>, mut nics: Vec<PoolIndex>) -> Vec<PoolIndex> {
    nics.sort_by_key(|&nic| pool[nic].rail_order());
    nics
}
