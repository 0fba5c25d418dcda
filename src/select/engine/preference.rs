//! Which of its rails a rank should use first. The rails' own order is by plane, and the same for many ranks.

use crate::base::Result;
use crate::job::{Rank, check_rail_count};
use crate::select::assign::Outages;
use crate::select::assign::distance::DistancesFrom;
use crate::select::criteria::Spread;
use crate::select::pool::{Candidates, Inputs, PerNic, PoolIndex};
use crate::select::rules::Rules;

/// What a rank was given.
#[derive(Clone, Default)]
pub(super) struct Chosen {
    pub rails: Vec<PoolIndex>,
    /// The NIC that it would get if it asked for one. `None` if `rails` is in order of preference already.
    pub favourite: Option<PoolIndex>,
}

impl Chosen {
    /// `ranks` are one or all of a job's local ranks.
    pub(super) fn for_ranks(
        inputs: Inputs<'_>,
        rules: &dyn Rules,
        pool: &Candidates<'_>,
        ranks: &[Rank],
        outages: Outages<'_>,
    ) -> Result<Vec<Self>> {
        if pool.is_empty() {
            return Ok(vec![Self::default(); ranks.len()]);
        }
        let assign = |ranks: &[Rank]| rules.reassign(inputs, pool, ranks, outages);
        // Some policies give a rank every port unasked, so a plan that may be too large is tried on one rank first.
        if check_rail_count(ranks.len(), pool.len()).is_err() {
            check_rail_count(ranks.len(), assign(&ranks[..1])[0].len())?;
        }

        let mut all: Vec<Self> =
            assign(ranks).into_iter().map(|rails| Self { rails, favourite: None }).collect();
        if rules.goes_round_planes() && all.iter().any(|chosen| chosen.rails.len() > 1) {
            let with_one_rail: Vec<Rank> = ranks.iter().map(|rank| rank.with_rails(Some(1))).collect();
            for (chosen, only) in all.iter_mut().zip(assign(&with_one_rail)) {
                chosen.favourite = only.first().copied();
            }
        }
        Ok(all)
    }

    /// The same ports in another pool, given where each is there.
    pub(super) fn moved_to(self, positions: &PerNic<Option<PoolIndex>>) -> Self {
        let rails = self.rails.into_iter().filter_map(|nic| positions[nic]).collect();
        Self { rails, favourite: self.favourite.and_then(|nic| positions[nic]) }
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
