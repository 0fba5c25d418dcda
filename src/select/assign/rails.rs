//! A rank's rails, in order. They go round the planes, so that rail n is the same plane for every rank.

use std::collections::BTreeMap;

use super::Outages;
use super::in_plane::InPlane;
use super::infer_layout::Layouts;
use crate::base::order::go_round;
use crate::job::{Job, Rank};
use crate::select::pool::{Candidate, Candidates, Inputs, PerNic, PoolIndex};

/// NICs that are shared out among themselves.
struct Plane<'a> {
    nics: PerNic<Candidate<'a>>,
    /// Where each of those is in the whole pool.
    positions: PerNic<PoolIndex>,
    /// How many of them each rank gets, or [`Job::RAILS_SHARE`].
    rails: u32,
}

/// The rails of each of `ranks`, after each of `outages` has moved the ranks that the outage hit. The ranks are one or
/// all of a job's local ranks, and a rank gets the same either way.
pub(crate) fn for_ranks(
    inputs: Inputs<'_>,
    pool: &Candidates<'_>,
    ranks: &[Rank],
    outages: Outages<'_>,
) -> Vec<Vec<PoolIndex>> {
    let mut all = vec![Vec::new(); ranks.len()];
    let layouts = &mut Layouts::new(inputs.machine);
    for keeps_to_planes in [true, false] {
        let (positions, ranks): (Vec<usize>, Vec<&Rank>) =
            ranks.iter().enumerate().filter(|(_, rank)| rank.keeps_to_planes == keeps_to_planes).unzip();
        let Some(first) = ranks.first() else { continue };
        let planes = planes(pool, first);
        let in_use = planes.iter().filter(|plane| plane.rails > 0);
        let mut plans: Vec<_> = in_use
            .map(|plane| plane.of_ranks(inputs, layouts, &ranks, plane.rails, &[]).into_iter())
            .collect();
        for (position, rank) in positions.into_iter().zip(ranks) {
            let mut rails = go_round(plans.iter_mut().filter_map(Iterator::next).collect());
            for known in 1..=outages.len() {
                rails = replace_dead(inputs, layouts, &planes, rank, &rails, &outages[..known]);
            }
            all[position] = rails;
        }
    }
    all
}

/// The pool's planes in order, with a rank's rails dealt out to them. For a rank that need not keep to
/// them, and where they are unknown, the pool is one plane.
fn planes<'a>(pool: &Candidates<'a>, rank: &Rank) -> Vec<Plane<'a>> {
    let mut members = BTreeMap::<_, PerNic<PoolIndex>>::new();
    for (position, nic) in pool.iter_enumerated() {
        members.entry(if rank.keeps_to_planes { nic.plane } else { None }).or_default().push(position);
    }
    let mut planes = Vec::new();
    for (number, mut positions) in members.into_values().enumerate() {
        // Ties go to a plane's first NIC. On dual-port cards with a port in each of two planes, a rank would
        // then have both its rails on the first card. So every second plane starts from the last card.
        if number % 2 == 1 {
            positions.reverse();
        }
        let nics = positions.iter().map(|&position| pool[position].clone()).collect();
        planes.push(Plane { nics, positions, rails: if rank.wants_share() { Job::RAILS_SHARE } else { 0 } });
    }

    let mut left = if rank.wants_share() { 0 } else { rank.rails.unwrap_or(1).min(pool.len() as u32) };
    while left > 0 {
        for plane in &mut planes {
            if left > 0 && (plane.rails as usize) < plane.nics.len() {
                plane.rails += 1;
                left -= 1;
            }
        }
    }
    planes
}

/// Puts another NIC in the place of each rail that the last of `outages` killed: one of its own plane, or
/// if that has none left, of the first that has. Only where there is none at all do later rails move up.
fn replace_dead(
    inputs: Inputs<'_>,
    layouts: &mut Layouts<'_>,
    planes: &[Plane<'_>],
    rank: &Rank,
    rails: &[PoolIndex],
    outages: Outages<'_>,
) -> Vec<PoolIndex> {
    let live = &outages[outages.len() - 1];
    let mut slots: Vec<Option<PoolIndex>> = rails.iter().map(|&nic| live[nic].then_some(nic)).collect();
    for is_own_plane in [true, false] {
        for plane in planes {
            let is_hole = |&slot: &usize| slots[slot].is_none() && plane.has(rails[slot]) == is_own_plane;
            let holes: Vec<usize> = (0..slots.len()).filter(is_hole).collect();
            let is_spare = |nic: &PoolIndex| live[*nic] && !slots.contains(&Some(*nic));
            if holes.is_empty() || !plane.positions.iter().any(is_spare) {
                continue;
            }
            let held = slots.iter().flatten().filter(|&&nic| plane.has(nic)).count();
            let wanted = plane.rails.max((held + holes.len()) as u32);
            let mut spares = plane.of_ranks(inputs, layouts, &[rank], wanted, outages).concat();
            spares.retain(is_spare);
            for (slot, nic) in holes.into_iter().zip(spares) {
                slots[slot] = Some(nic);
            }
        }
    }
    slots.into_iter().flatten().collect()
}

impl Plane<'_> {
    fn has(&self, position: PoolIndex) -> bool {
        self.positions.contains(&position)
    }

    /// Whether a rank that wants so many `rails` gets every NIC, wherever it is.
    fn leaves_no_choice(&self, rails: u32) -> bool {
        self.nics.len() == 1 || (rails != Job::RAILS_SHARE && rails as usize >= self.nics.len())
    }

    fn of_ranks(
        &self,
        inputs: Inputs<'_>,
        layouts: &mut Layouts<'_>,
        ranks: &[&Rank],
        rails: u32,
        outages: Outages<'_>,
    ) -> Vec<Vec<PoolIndex>> {
        if outages.is_empty() && self.leaves_no_choice(rails) {
            return vec![self.in_pool(self.nics.indices().collect()); ranks.len()];
        }
        let here = |live: &PerNic<bool>| self.positions.iter().map(|&position| live[position]).collect();
        let outages: Vec<PerNic<bool>> = outages.iter().map(here).collect();
        let mut in_plane = InPlane::new(inputs, &self.nics, rails, layouts);
        ranks.iter().map(|rank| self.in_pool(in_plane.one_rank(rank, &outages))).collect()
    }

    /// Some of its NICs, as positions in the whole pool and in rail order.
    fn in_pool(&self, mut nics: Vec<PoolIndex>) -> Vec<PoolIndex> {
        nics.sort_by_key(|&nic| self.nics[nic].node_index);
        nics.into_iter().map(|nic| self.positions[nic]).collect()
    }
}
