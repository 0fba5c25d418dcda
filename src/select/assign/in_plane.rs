//! Shares out NICs that all reach each other, by what one rank knows of the others.
//!
//! With every rank's place, [`planner`](super::planner) finds the best plan. Without, [`Layouts`]
//! supplies the layouts that the node may be in, and a rank that lacks the local size goes round-robin in
//! [`rotation`]. [`neighbours`] then allows for ranks that no layout shows. [`share`] hands out all rails.

use super::balance::RankIndex;
use super::distance::RankLocation;
use super::infer_layout::Layouts;
use super::planner::{PerRank, Planner, Scenarios};
use super::{Outages, neighbours, rotation, share};
use crate::job::{CheckedPlacement, Job, Rank};
use crate::select::pool::{Candidates, Inputs, PoolIndex};

/// Answers for the ranks of one job, one at a time.
pub(super) struct InPlane<'a, 'machine> {
    planner: Planner<'a>,
    wants_share: bool,
    layouts: &'a mut Layouts<'machine>,
    /// A version of `layouts`, and what the ranks of that version get while every NIC works.
    first_plan: (usize, PerRank<Vec<PoolIndex>>),
    /// What the ranks get while every NIC works, where each knows the others' places.
    exact_plan: Option<PerRank<Vec<PoolIndex>>>,
}

impl<'a, 'machine> InPlane<'a, 'machine> {
    pub(super) fn new(
        inputs: Inputs<'a>,
        pool: &'a Candidates<'a>,
        rails: u32,
        layouts: &'a mut Layouts<'machine>,
    ) -> Self {
        Self {
            planner: Planner::new(inputs, pool, rails),
            wants_share: rails == Job::RAILS_SHARE,
            layouts,
            first_plan: Default::default(),
            exact_plan: None,
        }
    }

    /// One rank's NICs, after each of `outages` has moved the ranks that it hit.
    pub(super) fn one_rank(&mut self, rank: &Rank, outages: Outages<'_>) -> Vec<PoolIndex> {
        let goes_by_gpu = self.wants_share && rank.placement.gpu.is_some();
        match rank.local_rank {
            Some(own) if !rank.peers.is_empty() && !goes_by_gpu => self.among(&rank.peers, own, outages),
            _ if self.wants_share => self.share_alone(rank, outages),
            _ => self.rails_alone(rank, outages),
        }
    }

    fn among(&mut self, peers: &[CheckedPlacement], own: u32, outages: Outages<'_>) -> Vec<PoolIndex> {
        let (planner, own) = (&mut self.planner, RankIndex::from_raw(own));
        let (machine, wants_share) = (planner.inputs.machine, self.wants_share);
        let scenarios = || Scenarios::exactly(machine, peers);
        if !wants_share && !outages.is_empty() {
            return planner.plan(&scenarios(), outages).swap_remove(own);
        }
        let nics = self.exact_plan.get_or_insert_with(|| first_plan(planner, &scenarios(), wants_share))[own]
            .clone();
        if outages.is_empty() {
            nics
        } else {
            share::after_outages(planner, &scenarios(), own, nics, outages)
        }
    }

    fn share_alone(&mut self, rank: &Rank, outages: Outages<'_>) -> Vec<PoolIndex> {
        let own = self.layouts.for_share(rank);
        let share = self.first_plan_of(own);
        let mut nics = share::after_outages(&mut self.planner, &self.layouts.scenarios, own, share, outages);
        if rank.placement.gpu.is_none() {
            let more = share::if_all_are_remote(&mut self.planner, rank);
            nics.extend(more.into_iter().filter(|&nic| outages.last().is_none_or(|live| live[nic])));
            nics.sort();
            nics.dedup();
        }
        nics
    }

    fn rails_alone(&mut self, rank: &Rank, outages: Outages<'_>) -> Vec<PoolIndex> {
        let location = RankLocation::of(self.planner.inputs.machine, &rank.placement);
        let own = self.layouts.for_rails(self.planner.pool, rank);
        let planned = match own {
            Some(own) => self.first_plan_of(own),
            None => rotation::assign(&mut self.planner, &location, rank, &[]),
        };
        let planner = &mut self.planner;
        match (neighbours::step_aside(planner, rank, &planned), own) {
            (Some(alternatives), _) => neighbours::first_alive(planner, &location, &alternatives, outages),
            _ if outages.is_empty() => planned,
            (None, Some(own)) => planner.plan(&self.layouts.scenarios, outages).swap_remove(own),
            (None, None) => rotation::assign(planner, &location, rank, outages),
        }
    }

    /// A scenario never changes what the ranks of earlier scenarios get, so one plan serves many ranks.
    fn first_plan_of(&mut self, own: RankIndex) -> Vec<PoolIndex> {
        let (planner, Layouts { scenarios, version, .. }) = (&mut self.planner, &*self.layouts);
        if self.first_plan.0 != *version {
            self.first_plan = (*version, first_plan(planner, scenarios, self.wants_share));
        }
        self.first_plan.1[own].clone()
    }
}

fn first_plan(
    planner: &mut Planner<'_>,
    scenarios: &Scenarios,
    wants_share: bool,
) -> PerRank<Vec<PoolIndex>> {
    if wants_share { share::divide(planner, scenarios) } else { planner.plan(scenarios, &[]) }
}
