//! A network with a port or two beside a large one is no plane. Every rank would need a NIC in it, and alike nodes
//! lack it.

use std::collections::{BTreeMap, BTreeSet};

use super::gpus::without_link;
use super::group::completes;
use super::{Evidence, Named, Role, name};
use crate::node::link::Link;

pub(super) fn networks<'a>(evidence: &Evidence<'a>) -> Vec<Named<'a>> {
    let mut networks = BTreeMap::<usize, Vec<&Link<'_>>>::new();
    for &link in evidence.links {
        link.network.into_iter().for_each(|network| networks.entry(network).or_default().push(link));
    }
    // A GPU's rail that is alone with the storage ports has been cabled into their switch.
    let away_from_gpus: BTreeSet<usize> =
        evidence.others.iter().filter(|link| !link.is_beside_gpu).filter_map(|link| link.segment).collect();
    let is_in_storage = |links: &[&Link<'_>]| {
        let known: Vec<_> = links.iter().filter(|link| !link.is_guessed).collect();
        matches!(known[..], [link] if link.is_beside_gpu && link.segment.is_some_and(|own| away_from_gpus.contains(&own)))
    };
    let known = |links: &[&Link<'_>]| links.iter().filter(|link| !link.is_guessed).count();
    let largest = networks.values().max_by_key(|links| (known(links), !is_in_storage(links)));
    let Some(largest) = largest.filter(|_| networks.len() > 1 && !evidence.are_planes_declared) else {
        return Vec::new();
    };

    // A pod cannot read the networks of other pods' NICs, and may not even see those NICs. Any network may have them.
    let mut hidden = evidence.links.iter().filter(|link| link.is_guessed).count();
    if largest[0].is_beside_gpu {
        hidden += without_link(evidence.machine, evidence.links).len();
    }
    let size = |links: &[&Link<'_>]| if hidden > 1 { known(links) + hidden } else { links.len() };
    // An odd number of links has lost one.
    let is_small = |size: usize| 2 * size.next_multiple_of(2) <= known(largest).next_multiple_of(2);

    let placed: usize = networks.values().map(Vec::len).sum();
    let mut named = Vec::new();
    for links in networks.values().filter(|links| evidence.are_apart(links[0], largest[0])) {
        let is_miscabled = is_in_storage(links) && !is_in_storage(largest);
        if !is_miscabled && !is_small(size(links)) {
            // Half as many links are a plane that has lost some, or else storage.
            let is_doubtful = is_small(links.len()) || 2 * links.len() <= known(largest);
            named.extend(name(links.iter().copied(), Role::Rail, is_doubtful));
            continue;
        }
        let is_a_rail =
            is_miscabled || (links[0].is_like(largest[0]) && completes(placed - links.len(), links.len()));
        // With one more link, the network would have been a plane.
        let is_doubtful = !is_a_rail && links.len() + 1 >= largest.len();
        named.extend(name(
            links.iter().copied(),
            if is_a_rail { Role::Stray } else { Role::SmallNetwork },
            is_doubtful,
        ));
    }
    named
}
