//! `auto`: one fabric for the node, near each rank, and balanced.

use super::{Choice, Rules, left_to_others};
use crate::Job;
use crate::job::{Rank, Seat};
use crate::select::near::{Spot, Viewpoint};
use crate::select::pool::{Candidate, Pool, Scene};
use crate::select::share::{self, Outages};
use crate::select::{Reason, Refusal, fabric};

/// nicsel's own rules.
#[derive(Debug)]
pub(crate) struct Auto;

impl Rules for Auto {
    fn narrow(&self, _: Scene<'_>, pool: &mut Pool<'_>) {
        fabric::narrow(pool);
        pool.candidates.sort_by_key(Candidate::pci_order);
    }

    fn assign(&self, scene: Scene<'_>, pool: &[Candidate<'_>], rank: &Rank<'_>) -> Vec<usize> {
        self.reassign(scene, pool, rank, &[])
    }

    fn assign_all(
        &self,
        scene: Scene<'_>,
        pool: &[Candidate<'_>],
        seats: &[Seat],
        job: &Job,
    ) -> Option<Vec<Vec<usize>>> {
        Some(
            share::assign_all(scene, pool, seats, job.rails)
                .into_iter()
                .map(|nics| in_rail_order(pool, nics))
                .collect(),
        )
    }

    fn reassign(
        &self,
        scene: Scene<'_>,
        pool: &[Candidate<'_>],
        rank: &Rank<'_>,
        outages: Outages<'_>,
    ) -> Vec<usize> {
        in_rail_order(pool, share::assign(scene, pool, rank, outages))
    }

    fn passed_over(&self, scene: Scene<'_>, choice: Choice<'_>) -> Vec<(usize, Refusal)> {
        let spot = Spot::of(scene.machine, choice.rank.seat);
        let viewpoint = Viewpoint::new(scene.machine, &spot);
        let rank = |nic: usize| viewpoint.reach(&choice.pool[nic].at.device.place).rank(scene.config.spread);
        let farthest = choice.chosen.iter().copied().max_by_key(|&nic| rank(nic));
        choice.judge_others(&|other| match farthest.filter(|&nic| rank(nic) < rank(other)) {
            Some(nearer) => Reason::Far.because(format!(
                "{} is nearer to this rank; --spread node allows any",
                choice.pool[nearer].at
            )),
            None => left_to_others(),
        })
    }
}

fn in_rail_order(pool: &[Candidate<'_>], mut nics: Vec<usize>) -> Vec<usize> {
    nics.sort_by_key(|&position| pool[position].rail_order());
    nics
}
