//! `auto`: one fabric for the node, near each rank, and balanced.

use std::cmp;
use std::collections::BTreeMap;

use super::common::left_to_others;
use crate::job::Rank;
use crate::model::Gid;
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
    fn choose_gid(&self, inputs: Inputs<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
        Ok(gid::of_node(inputs, at, allowed))
    }

    fn choose_fabric(&self, inputs: Inputs<'_>, pool: &mut Pool<'_>) {
        rails::choose(inputs, pool);
        // Of equal ports the first is taken, which should be one that is known to have a GID.
        pool.candidates.raw.sort_by_key(|nic| (nic.at.port.gids.is_none(), nic.at.pci_order()));
    }

    fn goes_round_planes(&self) -> bool {
        true
    }

    fn assign(&self, inputs: Inputs<'_>, pool: &Candidates<'_>, ranks: &[Rank]) -> Vec<Vec<PoolIndex>> {
        assign::for_ranks(inputs, pool, ranks, &[])
    }

    fn reassign(
        &self,
        inputs: Inputs<'_>,
        pool: &Candidates<'_>,
        ranks: &[Rank],
        outages: Outages<'_>,
    ) -> Vec<Vec<PoolIndex>> {
        assign::for_ranks(inputs, pool, ranks, outages)
    }

    fn passed_over(&self, inputs: Inputs<'_>, choice: Choice<'_>) -> Vec<(PoolIndex, Cause)> {
        let Choice { pool, rank, chosen } = choice;
        let distances = DistancesFrom::rank(inputs.machine, &rank.placement);
        let preference =
            |nic: PoolIndex| distances.to_device(pool[nic].at.device).preference(inputs.criteria.spread);
        // A NIC is measured against the farthest that the rank has in its plane.
        let plane = |nic: PoolIndex| pool[nic].plane.filter(|_| rank.keeps_to_planes);
        let mut farthest = BTreeMap::new();
        for &nic in chosen {
            let so_far = farthest.entry(plane(nic)).or_insert(nic);
            *so_far = cmp::max_by_key(*so_far, nic, |&nic| preference(nic));
        }
        choice.judge_others(|other| {
            match farthest.get(&plane(other)).copied() {
                None => Reason::OtherPlane.because(
                    "every rank starts in the first plane so that all can meet, and it is in a later one; NICSEL_RAILS=all adds it",
                ),
                Some(own) if preference(own) < preference(other) => Reason::Far
                    .because(format!("{} is nearer to this rank; NICSEL_SPREAD=node allows any", pool[own].at)),
                Some(_) => left_to_others(),
            }
        })
    }
}
