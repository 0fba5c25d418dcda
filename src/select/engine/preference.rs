//! Which of its rails a rank should use first. Their own order is by plane, and the same for many ranks.

use crate::job::{Job, Rank};
use crate::select::assign::distance::DistancesFrom;
use crate::select::criteria::Spread;
use crate::select::pool::{Candidates, PoolIndex};
use crate::select::rules::Rules;

/// What a rank was given.
#[derive(Clone, Default)]
pub(super) struct Chosen {
    pub rails: Vec<PoolIndex>,
    /// The NIC that it would get if it asked for one. `None` if `rails` is in order of preference already.
    pub favourite: Option<PoolIndex>,
}

impl Chosen {
    pub(super) fn by(
        rules: &dyn Rules,
        rank: &Rank<'_>,
        assign: impl Fn(&Rank<'_>) -> Vec<PoolIndex>,
    ) -> Self {
        let rails = assign(rank);
        let mut favourite = None;
        if needs_favourite(rules, &rails) {
            favourite = assign(&Rank { job: &with_one_rail(rank.job), ..*rank }).first().copied();
        }
        Self { rails, favourite }
    }

    /// Each rail's place in the order of preference: the favourite, and then the others by nearness.
    /// Equals are taken from the favourite on, so that ranks differ in their second choices too.
    pub(super) fn preferences(&self, pool: &Candidates<'_>, distances: &DistancesFrom<'_>) -> Vec<u32> {
        let mut order: Vec<usize> = (0..self.rails.len()).collect();
        if let Some(favourite) = self.favourite.map(|nic| &pool[nic]) {
            let key = |&nic: &PoolIndex| {
                let nic = &pool[nic];
                let nearness = distances.to_device(nic.at.device).preference(Spread::Nearest);
                (
                    nic.node_index != favourite.node_index,
                    nearness,
                    nic.node_index.wrapping_sub(favourite.node_index),
                )
            };
            let keys: Vec<_> = self.rails.iter().map(key).collect();
            order.sort_by_key(|&rail| keys[rail]);
            // A rank may not have been given its favourite. Its best rail must still reach every other rank's.
            if let Some(best) = order.iter().position(|&rail| pool[self.rails[rail]].plane == favourite.plane)
            {
                order[..=best].rotate_right(1);
            }
        }
        let mut preferences = vec![0; order.len()];
        for (preference, rail) in (0..).zip(order) {
            preferences[rail] = preference;
        }
        preferences
    }
}

pub(super) fn needs_favourite(rules: &dyn Rules, rails: &[PoolIndex]) -> bool {
    rules.goes_round_planes() && rails.len() > 1
}

pub(super) fn with_one_rail(job: &Job) -> Job {
    Job { rails: Some(1), ..job.clone() }
}
