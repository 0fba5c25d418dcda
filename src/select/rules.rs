//! What a policy supplies: the rules of each stage. A default is nicsel's own rule.

use std::collections::HashSet;
use std::fmt::Debug;

use super::assign::Outages;
use super::criteria::Criteria;
use super::listed::place::{self, Competitor};
use super::listed::screen::{self, Screening};
use super::listed::{Entry, EntryNics};
use super::pool::{Candidates, Inputs, PerNic, Pool, PoolIndex, PortRef};
use super::ports::gid::{self, GidChoice};
use super::ports::usable;
use super::selection::Nic;
use super::verdict::{Cause, Check};
use crate::job::Rank;
use crate::model::{Detail, Gid, Machine};

/// The methods are in the order in which they run. A pool that one is given is never empty, except in
/// `choose_fabric`.
pub(crate) trait Rules: Debug + Send + Sync {
    /// What the rules look at, beyond each port's best GID and first full partition.
    fn needs(&self) -> Detail {
        Detail::empty()
    }

    fn screen_entries(&self, criteria: &Criteria, entries: &[Entry]) -> Screening {
        screen::by_default(criteria, entries)
    }

    /// Puts the NICs that a libfabric list offers into `listed`.
    fn place_entries(&self, machine: &Machine, competitors: &[Competitor<'_>], listed: &mut EntryNics) {
        place::each_nic_once(machine, competitors, listed);
    }

    /// Whether upstream's own list of devices has a port, whatever the port's state.
    fn lists(&self, _: PortRef<'_>) -> bool {
        true
    }

    /// Whether a port is usable, and passes upstream's own lists.
    fn check_port(&self, inputs: Inputs<'_>, at: PortRef<'_>) -> Check {
        usable::usable(inputs, at)
    }

    /// A port's GID, among those that nicsel's lists allow.
    fn choose_gid(&self, inputs: Inputs<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
        gid::choose(inputs, at, allowed)
    }

    /// Leaves the node's rails. They come in the machine's order, and leave in the one that `assign` wants.
    fn choose_fabric(&self, inputs: Inputs<'_>, pool: &mut Pool<'_>);

    /// Whether `assign` orders a rank's NICs by plane. Otherwise its order is one of preference.
    fn goes_round_planes(&self) -> bool {
        false
    }

    /// The NICs of each of `ranks`, in order. The ranks are one or all of a job's local ranks.
    fn assign(&self, inputs: Inputs<'_>, pool: &Candidates<'_>, ranks: &[Rank]) -> Vec<Vec<PoolIndex>>;

    /// The same after failures. A rank keeps the NICs that work, and chooses afresh if none does.
    fn reassign(
        &self,
        inputs: Inputs<'_>,
        pool: &Candidates<'_>,
        ranks: &[Rank],
        outages: Outages<'_>,
    ) -> Vec<Vec<PoolIndex>> {
        let mut all = self.assign(inputs, pool, ranks);
        for live in outages {
            let survivors: PerNic<PoolIndex> = pool.indices().filter(|&nic| live[nic]).collect();
            let left: PerNic<_> = survivors.iter().map(|&nic| pool[nic].clone()).collect();
            for (held, afresh) in all.iter_mut().zip(self.assign(inputs, &left, ranks)) {
                held.retain(|&nic| live[nic]);
                if held.is_empty() {
                    held.extend(afresh.into_iter().map(|nic| survivors[nic]));
                }
            }
        }
        all
    }

    /// Applies any limit that spans all of a rank's NICs.
    fn apply_limits(&self, _: &mut [Nic]) {}

    /// Why the rank did not get each of the other candidates.
    fn passed_over(&self, inputs: Inputs<'_>, choice: Choice<'_>) -> Vec<(PoolIndex, Cause)>;
}

/// What one rank was given.
#[derive(Clone, Copy)]
pub(crate) struct Choice<'a> {
    pub pool: &'a Candidates<'a>,
    pub rank: &'a Rank,
    pub chosen: &'a [PoolIndex],
}

impl Choice<'_> {
    pub(crate) fn judge_others(self, judge: impl Fn(PoolIndex) -> Cause) -> Vec<(PoolIndex, Cause)> {
        let chosen: HashSet<&PoolIndex> = self.chosen.iter().collect();
        let others = self.pool.indices().filter(|nic| !chosen.contains(nic));
        others.map(|other| (other, judge(other))).collect()
    }
}
