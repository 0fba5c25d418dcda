//! On a rail-only network each rail has a subnet of its own, and a site numbers those in one run, as 172.16.0.0/24 to
//! 172.16.7.0/24. Storage is numbered elsewhere, and that shows even where its card and its slot are like the rails'.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::ops::RangeInclusive;

use super::group::{Group, by_shape, completes};
use super::{Evidence, Named, Role, name};
use crate::node::link::Link;

/// Four rails that have lost one still make a run. A run also has this many times the networks that it outweighs.
const SHORTEST_RUN: usize = 3;
/// A run may skip this many steps, as in a pod that has only some of the rails.
const LONGEST_GAP: u128 = 8;

/// Subnets that follow each other.
pub(super) struct Run {
    /// The first address of each, in order.
    starts: Vec<u128>,
    /// The least distance between two of those.
    step: u128,
    /// The addresses that are in the run or close to it.
    reach: RangeInclusive<u128>,
}

pub(super) fn outside_the_run<'a>(evidence: &Evidence<'a>) -> Vec<Named<'a>> {
    let groups = by_shape(evidence.links);
    let best = &groups[0];
    let is_pod = evidence.links.iter().filter(|link| link.is_guessed).count() > 1;
    let Some(run) = Run::of(best).filter(|_| !evidence.are_planes_declared && !is_pod) else {
        return Vec::new();
    };
    let rails: Vec<&Link<'_>> = best.links.iter().copied().filter(|link| run.has(link)).collect();

    let mut others = groups[1..].iter().flat_map(|group| &group.links);
    let shows_a_lost_rail = has_hole(&run.starts, run.step) || others.any(|link| run.is_completed_by(link));

    let mut named = Vec::new();
    for group in groups.iter().filter(|group| group.shape.family == best.shape.family) {
        let mut outside = group.links.clone();
        outside.retain(|link| {
            link.subnet.is_some() && !run.has(link) && rails.iter().all(|rail| evidence.are_apart(link, rail))
        });
        let networks: BTreeSet<_> = outside.iter().map(|link| link.network).collect();
        if SHORTEST_RUN * networks.len() > run.starts.len() || outside.len() >= rails.len() {
            continue;
        }
        let completes_rails = group.shape == best.shape && completes(rails.len(), outside.len());
        named.extend(match completes_rails {
            // The site may have numbered a rail apart, or the last rail may have vanished.
            true if !shows_a_lost_rail => name(outside, Role::Rail, true),
            true => name(outside, Role::Stray, false),
            false if 2 * group.shape.mbps <= best.shape.mbps => name(outside, Role::SlowNetwork, false),
            false => name(outside, Role::SmallNetwork, false),
        });
    }
    named
}

impl Run {
    /// The run that most networks of `group` are in, if there is one.
    pub(super) fn of(group: &Group<'_>) -> Option<Self> {
        let starts: BTreeMap<_, _> =
            group.links.iter().filter_map(|link| Some((link.network?, start(link)?))).collect();
        let mut starts: Vec<u128> = starts.into_values().collect();
        starts.sort_unstable();
        let mut steps: Vec<u128> = starts.windows(2).map(|pair| pair[1] - pair[0]).collect();
        steps.sort_unstable();
        let usual_step = steps.get(steps.len().saturating_sub(1) / 2)?;
        let gap = usual_step.saturating_mul(LONGEST_GAP);

        let run = starts.chunk_by(|earlier, later| later - earlier <= gap).max_by_key(|run| run.len())?;
        let reach = run[0].saturating_sub(gap)..=run[run.len() - 1].saturating_add(gap);
        let step = run.windows(2).map(|pair| pair[1] - pair[0]).min()?;
        let is_a_run = run.len() >= SHORTEST_RUN * (starts.len() - run.len()).max(1);
        is_a_run.then(|| Self { starts: run.into(), step, reach })
    }

    /// Whether the link's subnet is the one that the run lacks, in its middle or at an end.
    pub(super) fn is_completed_by(&self, link: &Link<'_>) -> bool {
        let Some(own) = start(link) else { return false };
        let mut starts = [&self.starts[..], &[own]].concat();
        starts.sort_unstable();
        !has_hole(&starts, self.step)
    }

    fn has(&self, link: &Link<'_>) -> bool {
        start(link).is_some_and(|start| self.reach.contains(&start))
    }
}

/// Whether the two are in different ones of 10.0.0.0/8, 172.16.0.0/12 and 192.168.0.0/16, as two planes hardly are.
pub(super) fn are_in_other_blocks(one: &Link<'_>, other: &Link<'_>) -> bool {
    let block = |link: &Link<'_>| match link.subnet?.addr() {
        IpAddr::V4(address) if address.is_private() => Some(address.octets()[0]),
        _ => None,
    };
    block(one).zip(block(other)).is_some_and(|(ours, theirs)| ours != theirs)
}

fn has_hole(starts: &[u128], step: u128) -> bool {
    starts.windows(2).any(|pair| pair[1] - pair[0] > step)
}

fn start(link: &Link<'_>) -> Option<u128> {
    Some(match link.subnet?.addr() {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    })
}
