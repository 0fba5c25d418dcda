//! The port of the default route is the node's front end, where others can be its rails.

use std::net::IpAddr;

use super::gpu_rails;
use crate::base::text::Label;
use crate::model::{Kind, Machine, PortId, Route};
use crate::select::pool::{Candidate, Inputs, Pool};
use crate::select::verdict::Reason;

/// With fewer others, the node may well have two rails of which one also leads outside.
const FEWEST_RAILS: usize = 2;

pub(super) fn stand_by(inputs: Inputs<'_>, pool: &mut Pool<'_>) {
    let node = inputs.node;
    let Some(routes) = &node.routes else { return };
    let interfaces = default_interfaces(routes);
    let (defaults, others): (Vec<&Candidate<'_>>, Vec<_>) =
        pool.candidates.iter().partition(|nic| interfaces.iter().any(|name| is_on(nic, name)));

    let mut front_ends: Vec<PortId> = Vec::new();
    for nic in defaults {
        let of_its_kind = others.iter().filter(|other| other.at.port.kind == nic.at.port.kind);
        let rails: Vec<_> = of_its_kind.filter(|other| can_replace(other, nic)).collect();
        if rails.len() >= FEWEST_RAILS
            && !rails.iter().any(|rail| may_share_subnet(node, routes, nic, rail))
            && !gpu_rails::is_rail(node, nic.at)
        {
            front_ends.push(nic.at.id());
        }
    }
    let cause = Reason::DefaultRoute.because(
        "it carries the default route and the rails are in other subnets, so it is taken for the front end; \
         include it alone to use it",
    );
    pool.refuse(|nic| front_ends.contains(&nic.at.id()).then(|| cause.clone()));
}

/// Whether [`stand_by`] could refuse a port, whatever the routes turn out to be.
pub(super) fn may_apply(pool: &Pool<'_>) -> bool {
    let ethernet: Vec<_> = pool.candidates.iter().filter(|nic| nic.at.port.kind.is_ethernet()).collect();
    ethernet.len() > FEWEST_RAILS
        && ethernet.iter().any(|nic| nic.subnet.is_none() || nic.subnet != ethernet[0].subnet)
}

/// Whether it may matter that the port of the default route is a GPU's rail.
pub(super) fn needs_gpus(pool: &Pool<'_>) -> bool {
    may_apply(pool) && pool.candidates.iter().any(|nic| !nic.at.device.place.switches.is_empty())
}

/// Where the main table sends what it has no route for: by IPv4, or on a node without that, by IPv6.
fn default_interfaces(routes: &[Route]) -> Vec<&Label> {
    let defaults = || routes.iter().filter(|route| route.is_default() && route.table == Route::MAIN_TABLE);
    let rank = |route: &Route| (route.destination.addr().is_ipv6(), route.metric);
    let best = defaults().map(rank).min();
    defaults().filter(|route| Some(rank(route)) == best).map(|route| &route.interface).collect()
}

fn is_on(nic: &Candidate<'_>, interface: &Label) -> bool {
    let of_gid = nic.roce_gid().and_then(|gid| gid.interface.as_ref());
    nic.at.port.kind.is_ethernet() && [nic.at.port.interface.as_ref(), of_gid].contains(&Some(interface))
}

/// A port at half the rate or less would not have been a rail beside this one.
fn can_replace(other: &Candidate<'_>, nic: &Candidate<'_>) -> bool {
    match (other.at.port.bandwidth_mbps(), nic.at.port.bandwidth_mbps()) {
        (Some(theirs), Some(ours)) => 2 * u64::from(theirs) > u64::from(ours),
        _ => true,
    }
}

/// A source without prefix lengths still shows a port's subnet, as a route without a gateway.
fn may_share_subnet(node: &Machine, routes: &[Route], nic: &Candidate<'_>, other: &Candidate<'_>) -> bool {
    let Some(address) = address(node, other) else { return true };
    let on_link = routes.iter().filter(|route| route.gateway.is_none() && !route.is_default());
    let mut subnets = on_link.filter(|route| is_on(nic, &route.interface)).map(|route| route.destination);
    nic.subnet.is_some_and(|subnet| subnet.contains(&address))
        || subnets.any(|subnet| subnet.contains(&address))
}

fn address(node: &Machine, nic: &Candidate<'_>) -> Option<IpAddr> {
    match nic.at.port.kind {
        Kind::Roce => nic.gid().map(|gid| gid.ip()),
        _ => {
            let addresses = nic.at.interface_addresses(node);
            addresses.iter().find(|own| Some(own.trunc()) == nic.subnet).map(|own| own.addr())
        }
    }
}
