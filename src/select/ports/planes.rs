//! Which of the node's rails reach one another, and so which of another node's they are taken to reach.

use std::collections::BTreeMap;

use ipnet::IpNet;

use super::items::{self, Rule};
use crate::base::text::join_some;
use crate::model::{AddressClass, Destinations, Detail, Kind, Machine};
use crate::select::criteria::Planes;
use crate::select::filter::Filter;
use crate::select::pool::{Candidate, Inputs, Plane, Pool, PoolIndex, PortRef};
use crate::select::selection::Origin;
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
                nic.plane = Some(Plane { number: 0, origin: Origin::Declared });
            }
        }
        Planes::Listed(lists) => as_listed(inputs, lists, pool),
        Planes::Inferred => {
            let all: Vec<PoolIndex> = pool.candidates.indices().collect();
            let planes = infer(inputs, pool, &all).unwrap_or_default();
            number_from(0, Origin::Inferred, planes, pool);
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
            Some(number) => nic.plane = Some(Plane { number: number as u32, origin: Origin::Declared }),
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
    number_from(lists.len() as u32, Origin::Unlisted, rest, pool);
}

fn number_from(first: u32, origin: Origin, planes: Vec<Vec<PoolIndex>>, pool: &mut Pool<'_>) {
    for (number, members) in (first..).zip(planes) {
        for nic in members {
            pool.candidates[nic].plane = Some(Plane { number, origin });
        }
    }
}

/// The planes of `nics`, in order.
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
        let reachable = if segment.destinations.is_empty() { &mut [] } else { &mut planes[..] };
        match reachable.iter_mut().find(|plane| plane.iter().all(is_joined)) {
            Some(plane) => plane.push(segment),
            None => planes.push(vec![segment]),
        }
    }
    sort(inputs.node, &mut planes);
    let members = |plane: Vec<Segment>| plane.into_iter().flat_map(|segment| segment.members).collect();
    Some(planes.into_iter().map(members).collect())
}

/// By lowest address, and as they came by subnet manager. A plane with less than half the ports of the largest
/// is more likely for storage, and goes last. Dead ports count where their interfaces tell their subnets, so
/// that a node with one agrees with the others.
fn sort(node: &Machine, planes: &mut [Vec<Segment>]) {
    let dead = PortRef::all(node).filter(|at| at.port.kind.is_ethernet() && !at.port.is_up());
    let dead: Vec<&[IpNet]> = dead.map(|at| at.interface_addresses(node)).collect();
    let subnet_of_each_port = |plane: &[Segment]| -> Vec<IpNet> {
        let is_within = |subnet: &IpNet| {
            let has = |segment: &Segment| segment.subnet == *subnet || segment.leads_to(subnet);
            AddressClass::of(subnet.addr()) != AddressClass::LinkLocal && plane.iter().all(has)
        };
        let live = plane.iter().flat_map(|segment| vec![segment.subnet; segment.members.len()]);
        live.chain(dead.iter().filter_map(|addresses| addresses.iter().map(IpNet::trunc).find(is_within)))
            .collect()
    };
    let largest = planes.iter().map(|plane| subnet_of_each_port(plane).len()).max().unwrap_or(0);
    planes.sort_by_cached_key(|plane| {
        let subnets = subnet_of_each_port(plane);
        (2 * subnets.len() < largest, plane[0].kind, subnets.into_iter().min())
    });
}

/// `None` if a port's subnet is unknown.
fn segments(pool: &Pool<'_>, nics: &[PoolIndex]) -> Option<Vec<Segment>> {
    // A port whose subnet manager is unknown is no evidence of a second one.
    let mut lowest = BTreeMap::new();
    for nic in &pool.candidates {
        if let Some(lid) = nic.at.port.sm_lid {
            lowest.entry(nic.subnet).and_modify(|known: &mut u16| *known = lid.min(*known)).or_insert(lid);
        }
    }
    let manager = |nic: &Candidate<'_>| nic.at.port.sm_lid.or_else(|| lowest.get(&nic.subnet).copied());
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
        self.kind == other.kind && self.leads_to(&other.subnet)
    }

    /// Whether each of its ports has a route to all of `subnet`.
    fn leads_to(&self, subnet: &IpNet) -> bool {
        let covers = |networks: &Vec<IpNet>| networks.iter().any(|network| network.contains(subnet));
        !self.destinations.is_empty() && self.destinations.iter().all(covers)
    }
}
