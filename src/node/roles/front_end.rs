//! The subnet of the default route is the front end, where another network is as fast. A cloud node with a 100 Gb/s
//! VPC NIC beside its rails is the usual case.

use std::collections::{BTreeMap, BTreeSet};

use super::group::{Group, by_shape, completes};
use super::{Evidence, Named, Role, name};
use crate::node::link::Link;

pub(super) fn with_default_route<'a>(evidence: &Evidence<'a>) -> Vec<Named<'a>> {
    // A link whose subnet is unknown is judged alone.
    let subnet_of = |link: &Link<'_>| link.segment.ok_or(link.port);
    let mut subnets = BTreeMap::new();
    for link in evidence.links.iter().filter(|link| link.default_route.is_some()) {
        subnets.insert(subnet_of(link), Vec::new());
    }
    if subnets.is_empty() {
        return Vec::new();
    }
    for &link in evidence.links {
        subnets.entry(subnet_of(link)).and_modify(|links| links.push(link));
    }

    let mut groups = by_shape(evidence.links);
    let best_worth = groups[0].worth();
    let best_shapes: Vec<_> =
        groups.iter().filter(|group| group.worth() == best_worth).map(|group| group.shape).collect();
    let is_of_best = |links: &Vec<&Link<'_>>| best_shapes.contains(&links[0].shape);
    // Two subnets that are as good as each other, each with a default route: nothing tells which is the front end.
    let is_toss_up = subnets.len() == 2 && subnets.values().all(is_of_best);
    let mut named = Vec::new();
    for links in subnets.into_values() {
        let own = Group { shape: links[0].shape, links };
        let Some(twins) = groups.iter().position(|group| group.shape == own.shape) else { continue };
        if is_of_best(&own.links) && is_a_rail_all_the_same(evidence, &own, &groups[twins]) {
            let is_doubtful = is_toss_up && !own.links[0].is_beside_gpu;
            named.extend(name(own.links, Role::Rail, is_doubtful));
            continue;
        }

        // The subnet is measured against the links that are left without it.
        let all_twins = groups[twins].links.clone();
        groups[twins].links.retain(|link| subnet_of(link) != subnet_of(own.links[0]));
        let mut rivals = groups.iter().filter(|group| group.worth() > 0);
        let is_outdone = rivals.clone().any(|rival| is_as_fast(rival, &own));
        if is_outdone || rivals.any(|rival| may_be_as_fast(rival, &own)) {
            named.extend(name(own.links, Role::FrontEnd, !is_outdone || is_toss_up));
        } else {
            groups[twins].links = all_twins;
        }
    }
    named
}

/// Whether a subnet that would be the node's best has merely gained a default route, as from DHCP.
fn is_a_rail_all_the_same(evidence: &Evidence<'_>, own: &Group<'_>, twins: &Group<'_>) -> bool {
    let is_beside_gpus = twins.len() > 1 && twins.links.iter().all(|link| link.is_beside_gpu);
    // Four rails with a subnet each are likelier than three and a front end that is just like them.
    let subnets: BTreeSet<_> = twins.links.iter().map(|link| link.segment.ok_or(link.port)).collect();
    let is_one_of_a_set =
        twins.len() > 3 && subnets.len() > 2 && own.len() == 1 && completes(twins.len() - 1, 1);

    // Of two twins with a default route, the rail is the one that is routed to a further twin without such a route.
    let is_routed = |link: &Link<'_>| {
        let mut plain = twins.links.iter().filter(|twin| twin.default_route.is_none());
        plain.any(|twin| {
            twin.segment != link.segment && twin.network.is_some() && twin.network == link.network
        })
    };
    let mut rivals = twins.links.iter().filter(|twin| twin.default_route.is_some());
    if !is_beside_gpus && rivals.any(|rival| is_routed(rival) != is_routed(own.links[0])) {
        return is_routed(own.links[0]);
    }

    // Of two subnets with a default route, the rails' is the one in which only some links have it.
    let shares_with_plain = |link: &Link<'_>| {
        let mut plain = twins.links.iter().filter(|twin| twin.default_route.is_none());
        link.segment.is_some() && plain.any(|twin| twin.segment == link.segment)
    };
    let mut rivals = twins.links.iter().filter(|twin| twin.default_route.is_some());
    if !is_beside_gpus && !shares_with_plain(own.links[0]) && rivals.any(|rival| shares_with_plain(rival)) {
        return false;
    }

    let routes = |links: &[&Link<'_>]| links.iter().filter_map(|link| link.default_route).collect::<Vec<_>>();
    let (own_routes, twins_routes) = (routes(&own.links), routes(&twins.links));
    let Some(&rank) = own_routes.iter().min() else { return false };
    // The node's real way out is another: through a link of another shape, through a plain interface, or through a
    // twin whose route is as good.
    let of_family = |routes: &[(bool, u32)]| routes.iter().filter(|other| other.0 <= rank.0).count();
    let all_routes: Vec<_> = evidence.machine.default_routes().map(|route| route.rank()).collect();
    let as_good = |routes: &[(bool, u32)]| routes.iter().filter(|&&other| other <= rank).count();
    let has_other_way_out =
        of_family(&all_routes) > of_family(&twins_routes) || as_good(&twins_routes) > as_good(&own_routes);

    is_beside_gpus || is_one_of_a_set || has_other_way_out
}

/// In all, or link by link with one link lost.
fn is_as_fast(rival: &Group<'_>, own: &Group<'_>) -> bool {
    rival.worth() >= own.mbps()
        || (!rival.is_link_local() && rival.shape.mbps >= own.shape.mbps && rival.len() + 1 >= own.len())
}

/// A node's only rail may be running at half the rate that its like, the front end, shows it could.
fn may_be_as_fast(rival: &Group<'_>, own: &Group<'_>) -> bool {
    (rival.len(), own.len()) == (1, 1)
        && !rival.is_link_local()
        && rival.links[0].is_like(own.links[0])
        && 2 * rival.shape.mbps >= own.shape.mbps
}
