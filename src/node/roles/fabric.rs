//! Of the networks that are left, the rails are on the one with most bandwidth, and on its twins.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::group::{Group, by_shape, completes, strongest};
use super::numbering::{Run, are_in_other_blocks};
use super::{Evidence, Named, Role, name};
use crate::model::Kind;
use crate::node::link::{Link, Shape};

/// Within each kind of fabric, the networks that are no match for the best: a CPU node's 25 Gb/s storage ports, say.
pub(super) fn lesser_networks<'a>(evidence: &Evidence<'a>) -> Vec<Named<'a>> {
    let mut named = Vec::new();
    for links in by_kind(evidence.links).into_values() {
        let mut groups = by_shape(&links);
        // A lone port that is merely up, however fast, does not displace one that someone has given an address.
        let is_configured =
            |group: &Group<'_>| group.worth() > 0 && (!group.is_link_local() || group.len() > 1);
        let best = groups.remove(groups.iter().position(is_configured).unwrap_or(0));
        if let Some((position, may_be_storage)) = odd_rails(&groups, &best) {
            let rails = groups.remove(position);
            let is_doubtful = may_be_storage && is_apart(evidence, &rails, &best);
            named.extend(name(rails.links, Role::Rail, is_doubtful));
        }

        // A spare port, which has no rate, is no network.
        for group in groups.into_iter().filter(|group| group.shape.mbps > 0) {
            if let Some(role) = role_beside(evidence, &group, &best) {
                let may_have_been_first = may_be_slowed(&group, &best)
                    && is_apart(evidence, &group, &best)
                    && best.links.iter().all(|rail| group.links[0].segment < rail.segment);
                let is_doubtful = could_have_won(&group, &best) || may_have_been_first;
                named.extend(name(group.links, role, is_doubtful));
            }
        }
    }
    named
}

/// Rails that have a subnet each can show a slow link or a replaced card only by being one short without it. Gives the
/// position of such a group, and whether storage could look the same.
fn odd_rails(groups: &[Group<'_>], best: &Group<'_>) -> Option<(usize, bool)> {
    let run = Run::of(best);
    let is_in_run = |group: &Group<'_>| run.as_ref().is_some_and(|run| run.is_completed_by(group.links[0]));
    let has_half_the_rate = |group: &Group<'_>| 2 * group.shape.mbps >= best.shape.mbps;

    let is_slowed = |group| may_be_slowed(group, best) && (has_half_the_rate(group) || is_in_run(group));
    if let Some(slowed) = groups.iter().position(is_slowed) {
        return Some((slowed, !has_half_the_rate(&groups[slowed]) || !is_in_run(&groups[slowed])));
    }
    let replaced = groups.iter().position(|group| may_be_replaced(group, best))?;
    Some((replaced, best.len() > 1 && !is_in_run(&groups[replaced])))
}

/// Whether `group` is the one link that `best` lacks, at another rate.
fn may_be_slowed(group: &Group<'_>, best: &Group<'_>) -> bool {
    group.len() == 1
        && completes(best.len(), 1)
        && Shape { mbps: best.shape.mbps, ..group.shape } == best.shape
        && !best.links.iter().all(|rail| are_in_other_blocks(group.links[0], rail))
}

/// Whether `group` has the links that `best` lacks, on another model of card.
fn may_be_replaced(group: &Group<'_>, best: &Group<'_>) -> bool {
    Shape { model: best.shape.model, ..group.shape } == best.shape && completes(best.len(), group.len())
}

fn is_apart(evidence: &Evidence<'_>, group: &Group<'_>, best: &Group<'_>) -> bool {
    best.links.iter().all(|rail| evidence.are_apart(group.links[0], rail))
}

fn role_beside(evidence: &Evidence<'_>, group: &Group<'_>, best: &Group<'_>) -> Option<Role> {
    // An odd number of rails has lost one.
    let as_built = if best.len() == 1 { 1 } else { best.len().next_multiple_of(2) };
    if group.shape.family.zip(best.shape.family).is_some_and(|(own, usual)| own != usual) {
        Some(Role::OtherAddress)
    } else if 2 * group.shape.mbps <= best.shape.mbps {
        Some(Role::SlowNetwork)
    } else if 2 * group.len() <= as_built && !evidence.are_planes_declared && is_apart(evidence, group, best)
    {
        Some(Role::SmallNetwork)
    } else {
        None
    }
}

/// Whether `group` would match `best` with one more link, or with its only link twice as fast.
fn could_have_won(group: &Group<'_>, best: &Group<'_>) -> bool {
    if group.is_link_local() {
        return group.shape.mbps > best.shape.mbps;
    }
    group.mbps() + u64::from(group.shape.mbps) >= best.mbps()
}

/// A job runs on one kind of fabric. InfiniBand and the like win over Ethernet with half the bandwidth.
pub(super) fn other_kinds<'a>(evidence: &Evidence<'a>) -> Vec<Named<'a>> {
    let kinds = by_kind(evidence.links);
    let worth = |links: &[&Link<'_>]| by_shape(links).iter().map(Group::worth).sum::<u64>();
    // Dedicated kinds sort first, and so win a tie.
    let Some(best) = kinds.iter().map(|(&kind, links)| (worth(links), Reverse(kind))).max() else {
        return Vec::new();
    };

    let mut named = Vec::new();
    for (kind, links) in kinds.into_iter().filter(|&(kind, _)| Reverse(kind) != best.1) {
        let group = strongest(&links);
        let with_one_more = worth(&links) + group.worth() / group.len() as u64;
        named.extend(name(links, Role::OtherFabric, (with_one_more, Reverse(kind)) > best));
    }
    named
}

fn by_kind<'a>(links: &[&'a Link<'a>]) -> BTreeMap<Kind, Vec<&'a Link<'a>>> {
    let mut kinds = BTreeMap::<Kind, Vec<_>>::new();
    for &link in links {
        kinds.entry(link.shape.kind).or_default().push(link);
    }
    kinds
}
