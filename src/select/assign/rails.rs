//! A rank's rails, in order. They go round the planes, so that rail n is the same plane for every rank.

use std::collections::BTreeMap;

use super::Outages;
use super::in_plane::{self, InPlane};
use super::infer_layout::Layouts;
use crate::base::order::go_round;
use crate::job::{CheckedPlacement, Job, Knowledge, Rank};
use crate::select::pool::{Candidate, Candidates, Inputs, PerNic, PoolIndex};

/// NICs that are shared out among themselves.
struct Plane<'a> {
    nics: PerNic<Candidate<'a>>,
    /// Where each of those is in the whole pool.
    positions: PerNic<PoolIndex>,
    /// How many of them each rank gets, or [`Job::RAILS_SHARE`].
    rails: u32,
}

/// One rank's rails, after each of `outages` has moved the ranks that it hit.
pub(crate) fn one_rank(
    inputs: Inputs<'_>,
    pool: &Candidates<'_>,
    rank: &Rank<'_>,
    outages: Outages<'_>,
) -> Vec<PoolIndex> {
    let planes = planes(pool, rank.job, rank.job.keeps_to_planes(rank.placement));
    let in_use = planes.iter().filter(|plane| plane.rails > 0);
    let layouts = &mut Layouts::new(inputs.machine);
    let mut rails =
        go_round(in_use.map(|plane| plane.of_rank(inputs, layouts, rank, plane.rails, &[])).collect());
    for known in 1..=outages.len() {
        rails = replace_dead(inputs, layouts, &planes, rank, &rails, &outages[..known]);
    }
    rails
}

/// Every rank's rails, by local rank.
pub(crate) fn all_ranks(
    inputs: Inputs<'_>,
    pool: &Candidates<'_>,
    placements: &[CheckedPlacement],
    job: &Job,
    knowledge: Knowledge,
) -> Vec<Vec<PoolIndex>> {
    let mut all = vec![Vec::new(); placements.len()];
    let layouts = &mut Layouts::new(inputs.machine);
    for keeps_to_planes in [true, false] {
        let ranks =
            (0..placements.len()).filter(|&rank| job.keeps_to_planes(&placements[rank]) == keeps_to_planes);
        let ranks: Vec<usize> = ranks.collect();
        if ranks.is_empty() {
            continue;
        }
        let mut planes = planes(pool, job, keeps_to_planes);
        planes.retain(|plane| plane.rails > 0);
        let plans: Vec<_> =
            planes.iter().map(|plane| plane.of_all(inputs, layouts, placements, job, knowledge)).collect();
        for rank in ranks {
            all[rank] =
                go_round(planes.iter().zip(&plans).map(|(plane, plan)| plane.in_pool(&plan[rank])).collect());
        }
    }
    all
}

/// The pool's planes in order, with a rank's rails dealt out to them. For a rank that need not keep to
/// them, and where they are unknown, the pool is one plane.
fn planes<'a>(pool: &Candidates<'a>, job: &Job, keeps_to_planes: bool) -> Vec<Plane<'a>> {
    let mut members = BTreeMap::<_, PerNic<PoolIndex>>::new();
    for (position, nic) in pool.iter_enumerated() {
        members.entry(if keeps_to_planes { nic.plane } else { None }).or_default().push(position);
    }
    let mut planes = Vec::new();
    for (number, mut positions) in members.into_values().enumerate() {
        // Ties go to a plane's first NIC. On dual-port cards with a port in each of two planes, a rank would
        // then have both its rails on the first card. So every second plane starts from the last card.
        if number % 2 == 1 {
            positions.reverse();
        }
        let nics = positions.iter().map(|&position| pool[position].clone()).collect();
        planes.push(Plane { nics, positions, rails: if job.wants_share() { Job::RAILS_SHARE } else { 0 } });
    }

    let mut left = if job.wants_share() { 0 } else { job.rails.unwrap_or(1).min(pool.len() as u32) };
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
    rank: &Rank<'_>,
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
            let mut spares = plane.of_rank(inputs, layouts, rank, wanted, outages);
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

    fn all(&self) -> Vec<PoolIndex> {
        self.nics.indices().collect()
    }

    /// Whether a rank that wants so many `rails` gets every NIC, wherever it is.
    fn leaves_no_choice(&self, rails: u32) -> bool {
        self.nics.len() == 1 || (rails != Job::RAILS_SHARE && rails as usize >= self.nics.len())
    }

    fn of_rank(
        &self,
        inputs: Inputs<'_>,
        layouts: &mut Layouts<'_>,
        rank: &Rank<'_>,
        rails: u32,
        outages: Outages<'_>,
    ) -> Vec<PoolIndex> {
        if outages.is_empty() && self.leaves_no_choice(rails) {
            return self.in_pool(&self.all());
        }
        let here = |live: &PerNic<bool>| self.positions.iter().map(|&position| live[position]).collect();
        let outages: Vec<PerNic<bool>> = outages.iter().map(here).collect();
        self.in_pool(&InPlane::new(inputs, &self.nics, rails, layouts).one_rank(rank, &outages))
    }

    fn of_all(
        &self,
        inputs: Inputs<'_>,
        layouts: &mut Layouts<'_>,
        placements: &[CheckedPlacement],
        job: &Job,
        knowledge: Knowledge,
    ) -> Vec<Vec<PoolIndex>> {
        if self.leaves_no_choice(self.rails) {
            return vec![self.all(); placements.len()];
        }
        if knowledge == Knowledge::Everyone {
            return in_plane::all_ranks(inputs, &self.nics, placements, self.rails);
        }
        let mut in_plane = InPlane::new(inputs, &self.nics, self.rails, layouts);
        let alone = |(local_rank, placement)| {
            in_plane.one_rank(&Rank { job: &job.of_rank(local_rank), placement, peers: &[] }, &[])
        };
        (0..).zip(placements).map(alone).collect()
    }

    /// Some of its NICs, as positions in the whole pool and in rail order.
    fn in_pool(&self, nics: &[PoolIndex]) -> Vec<PoolIndex> {
        let mut nics = nics.to_vec();
        nics.sort_by_key(|&nic| self.nics[nic].node_index);
        nics.into_iter().map(|nic| self.positions[nic]).collect()
    }
}
