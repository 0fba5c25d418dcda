//! `all`: every port that works and that the lists allow, in the order of the caller's list. It is for a transport that
//! opens all its NICs and pairs them with each peer's, as Open MPI's usnic BTL does.

use super::common;
use crate::job::Rank;
use crate::select::ports::standby;
use crate::select::{Candidates, Cause, Choice, Inputs, Pool, PoolIndex, Rules};

#[derive(Debug)]
pub(super) struct All;

impl Rules for All {
    fn choose_fabric(&self, inputs: Inputs<'_>, pool: &mut Pool<'_>) {
        pool.refuse(|nic| standby::leads_nowhere(inputs.node.facts(nic.at).role()));
    }

    fn assign(&self, _: Inputs<'_>, pool: &Candidates<'_>, ranks: &[Rank]) -> Vec<Vec<PoolIndex>> {
        ranks.iter().map(|rank| pool.indices().take(common::rails(rank, usize::MAX)).collect()).collect()
    }

    fn passed_over(&self, _: Inputs<'_>, choice: Choice<'_>) -> Vec<(PoolIndex, Cause)> {
        choice.judge_others(|_| common::beyond_rails(choice))
    }
}
