//! Which of the node's rails reach one another, and so which of another node's they are taken to reach.

use std::collections::BTreeMap;

use ipnet::IpNet;

use super::items::{self, Rule};
use crate::base::text::join_some;
use crate::model::{Destinations, Detail, Kind};
use crate::select::criteria::Planes;
use crate::select::filter::Filter;
use crate::select::pool::{Candidate, Inputs, Plane, Pool, PoolIndex};
use crate::select::verdict::WarningCode;

/// Ports of one subnet.
struct Segment {
    kind: Kind,
    subnet: IpNet,
    members: Vec<PoolIndex>,
    /// For each member, the networks that its interface has a route to.
    destinations: Vec<Vec<IpNet>>,
}

/// Gives each rail its plane, where that can be told, and its index on the node.
pub(crate) fn label(inputs: Inputs<'_>, pool: &mut Pool<'_>) {
    match &inputs.criteria.planes {
        Planes::One => {
            for nic in &mut pool.candidates {
                nic.plane = Some(Plane { number: 0, is_declared: true });
            }
        }
        Planes::Listed(lists) => as_listed(inputs, lists, pool),
        Planes::Inferred => {
            let all: Vec<PoolIndex> = pool.candidates.indices().collect();
            let planes = infer(inputs, pool, &all).unwrap_or_default();
            number_from(0, planes, pool);
        }
    }
    let mut order: Vec<PoolIndex> = pool.candidates.indices().collect();
    order.sort_by_key(|&nic| pool.candidates[nic].rail_order());
    for (node_index, nic) in (0..).zip(order) {
        pool.candidates[nic].node_index = node_index;
    }
}

/// What [`label`] needs beyond the first pass over sysfs, on a node whose usable ports are `pool`.
pub(crate) fn detail(pool: &Pool<'_>) -> Detail {
    let ethernet = pool.candidates.iter().filter(|nic| nic.at.port.kind.is_ethernet());
    let subnets: Vec<IpNet> = ethernet.filter_map(|nic| nic.subnet).collect();
    let managed = pool.candidates.iter().filter(|nic| nic.at.port.kind.has_subnet_manager());

    let mut detail = Detail::empty();
    detail.set(Detail::ROUTES, subnets.iter().any(|subnet| *subnet != subnets[0]));
    detail.set(Detail::SUBNET_MANAGERS, managed.count() > 1);
    detail
}

/// A port is in the first list that has it. Ports that none has come after, in planes of their own.
fn as_listed(inputs: Inputs<'_>, lists: &[Filter], pool: &mut Pool<'_>) {
    let planes: Vec<Vec<Rule<'_>>> = lists.iter().map(|list| items::rules(list, inputs.node)).collect();
    pool.warnings.extend(items::unmatched(inputs.node, "the planes", planes.iter().flatten()));

    let mut unlisted = Vec::new();
    for (index, nic) in pool.candidates.iter_mut_enumerated() {
        let has_nic = |rule: &Rule<'_>| {
            rule.matches_port(inputs.machine, nic.at)
                || nic.gid().is_some_and(|gid| rule.matches_gid(nic.at, gid))
        };
        match planes.iter().position(|rules| rules.iter().any(has_nic)) {
            Some(number) => nic.plane = Some(Plane { number: number as u32, is_declared: true }),
            None => unlisted.push(index),
        }
    }
    if unlisted.is_empty() {
        return;
    }
    let names = join_some(unlisted.iter().map(|&nic| pool.candidates[nic].at), ", ", 8);
    let detail = format!(
        "no list of the planes has {names}, so none of their ports is taken to reach those; add them"
    );
    pool.warnings.push(WarningCode::UnlistedPort.saying(detail));
    let rest = infer(inputs, pool, &unlisted).unwrap_or_else(|| vec![unlisted]);
    number_from(lists.len() as u32, rest, pool);
}

fn number_from(first: u32, planes: Vec<Vec<PoolIndex>>, pool: &mut Pool<'_>) {
    for (number, members) in (first..).zip(planes) {
        for nic in members {
            pool.candidates[nic].plane = Some(Plane { number, is_declared: false });
        }
    }
}

/// The planes of `nics`, by address and subnet manager, so that a dead port does not change their order.
fn infer(inputs: Inputs<'_>, pool: &Pool<'_>, nics: &[PoolIndex]) -> Option<Vec<Vec<PoolIndex>>> {
    let mut segments = segments(pool, nics)?;
    if segments.iter().filter(|segment| segment.kind.is_ethernet()).count() > 1 {
        let destinations = Destinations::new(inputs.node.routes.as_ref()?);
        for segment in segments.iter_mut().filter(|segment| segment.kind.is_ethernet()) {
            for &nic in &segment.members {
                segment.destinations.push(destinations.out_of(pool.candidates[nic].interface()?));
            }
        }
    }

    let mut planes: Vec<Vec<Segment>> = Vec::new();
    for segment in segments {
        let is_joined = |other: &Segment| segment.has_route_to(other) && other.has_route_to(&segment);
        match planes.iter_mut().find(|plane| plane.iter().all(is_joined)) {
            Some(plane) => plane.push(segment),
            None => planes.push(vec![segment]),
        }
    }
    let members = |plane: Vec<Segment>| plane.into_iter().flat_map(|segment| segment.members).collect();
    Some(planes.into_iter().map(members).collect())
}

/// `None` if a port's subnet is unknown.
fn segments(pool: &Pool<'_>, nics: &[PoolIndex]) -> Option<Vec<Segment>> {
    // A port whose subnet manager is unknown is no evidence of a second one.
    let manager = |nic: &Candidate<'_>| {
        let neighbours = pool.candidates.iter().filter(|other| other.subnet == nic.subnet);
        nic.at.port.sm_lid.or_else(|| neighbours.filter_map(|other| other.at.port.sm_lid).min())
    };
    let mut members = BTreeMap::<_, Vec<PoolIndex>>::new();
    for &index in nics {
        let nic = &pool.candidates[index];
        let kind = nic.at.port.kind;
        let manager = if kind.has_subnet_manager() { manager(nic) } else { None };
        members.entry((kind, nic.subnet?, manager)).or_default().push(index);
    }
    let segment = |((kind, subnet, _), members)| Segment { kind, subnet, members, destinations: Vec::new() };
    Some(members.into_iter().map(segment).collect())
}

impl Segment {
    fn has_route_to(&self, other: &Self) -> bool {
        let covers = |networks: &Vec<IpNet>| networks.iter().any(|network| network.contains(&other.subnet));
        self.kind.is_ethernet() && self.kind == other.kind && self.destinations.iter().all(covers)
    }
}
