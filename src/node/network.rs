//! Which ports reach each other. A segment is the ports of one subnet, and a network is segments that routes join.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use ipnet::IpNet;

use super::address::{Address, Family};
use super::reach::{self, Path};
use super::{Endpoint, PortRef, Routes, Standing};
use crate::model::{Kind, Machine};

pub(super) struct Networks {
    /// The segment of each port. `None` if the port's subnet cannot be read.
    pub segment_of: Vec<Option<usize>>,
    pub segments: Vec<Segment>,
}

pub(super) struct Segment {
    pub key: SegmentKey,
    pub network: usize,
    ports: Vec<usize>,
    /// Each different way in which the segment's ports see other subnets.
    endpoints: Vec<Endpoint>,
    /// The lowest subnet of the plane that the segment is known to be a part of.
    lowest: IpNet,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SegmentKey {
    kind: Kind,
    /// A host address, such as a /32, is a subnet of its own.
    pub subnet: IpNet,
    sm_lid: Option<u16>,
    pub family: Option<Family>,
}

pub(super) fn group(
    machine: &Machine,
    ports: &[PortRef<'_>],
    addresses: &[Address<'_>],
    are_planes_declared: bool,
) -> Networks {
    let mut routes = HashMap::<&str, Vec<IpNet>>::new();
    for route in machine.known_routes() {
        routes.entry(&route.interface).or_default().push(route.destination);
    }
    let routes_of = |address: &Address<'_>| address.interface.and_then(|name| routes.get(name.as_str()));

    let managers =
        if are_planes_declared { vec![None; ports.len()] } else { subnet_managers(ports, addresses) };
    let mut members = BTreeMap::<SegmentKey, Vec<usize>>::new();
    for (port, (at, address)) in ports.iter().zip(addresses).enumerate() {
        // A host address reaches what its routes cover. An address with no route of its own may just lack its prefix.
        let has_route =
            routes_of(address).is_some_and(|routes| routes.iter().any(|route| route.prefix_len() > 0));
        let is_routable = address.family.is_some_and(|family| !family.is_link_local());
        let is_host =
            || has_route || (machine.routes.is_some() && at.address(machine, address.gid).is_some());
        let host =
            address.ip.filter(|_| is_routable && address.subnet.is_none() && is_host()).map(IpNet::from);
        if let Some(subnet) = address.subnet.or(host) {
            let key =
                SegmentKey { kind: at.port.kind, subnet, sm_lid: managers[port], family: address.family };
            members.entry(key).or_default().push(port);
        }
    }

    let mut segment_of = vec![None; ports.len()];
    let mut segments = Vec::new();
    for (key, members) in members {
        members.iter().for_each(|&port| segment_of[port] = Some(segments.len()));
        // A port that is down may have lost its routes, and so has no say.
        let live = members.iter().filter(|&&port| ports[port].port.is_up()).map(|&port| &addresses[port]);
        let routes: Vec<&[IpNet]> =
            live.map(|address| routes_of(address).map_or(&[][..], Vec::as_slice)).collect();
        let ip = addresses[members[0]].ip.unwrap_or(key.subnet.addr());
        segments.push(Segment::new(key, ip, members, &routes));
    }
    if machine.routes.is_some() {
        join(&mut segments);
    } else {
        (0..).zip(&mut segments).for_each(|(network, segment)| segment.network = network);
    }
    Networks { segment_of, segments }
}

/// Each port's subnet manager. A port that does not tell is no evidence of a second manager, and gets the lowest.
fn subnet_managers(ports: &[PortRef<'_>], addresses: &[Address<'_>]) -> Vec<Option<u16>> {
    let told = |at: &PortRef<'_>| at.port.sm_lid.filter(|_| at.port.kind.has_subnet_manager());
    let mut lowest = BTreeMap::new();
    for (at, address) in ports.iter().zip(addresses) {
        if let Some(lid) = told(at) {
            lowest
                .entry(address.subnet)
                .and_modify(|known: &mut u16| *known = lid.min(*known))
                .or_insert(lid);
        }
    }
    let manager =
        |(at, address): (_, &Address<'_>)| told(at).or_else(|| lowest.get(&address.subnet).copied());
    ports.iter().zip(addresses).map(manager).collect()
}

/// Puts each segment into the first network all of whose segments it reaches.
fn join(segments: &mut [Segment]) {
    // A default route covers every subnet. Segments with one come last, so that a front end does not claim a
    // rail that has gained one from the rail's own network.
    let mut order: Vec<usize> = (0..segments.len()).collect();
    order.sort_by_cached_key(|&segment| segments[segment].routes().any(|route| route.prefix_len() == 0));

    let mut routed: Vec<Vec<usize>> = Vec::new();
    for own in order {
        segments[own].network = own;
        if segments[own].routes().next().is_none() {
            continue;
        }
        let reaches_all =
            |network: &&mut Vec<usize>| network.iter().all(|&other| segments[own].reaches(&segments[other]));
        match routed.iter_mut().find(reaches_all) {
            Some(network) => {
                segments[own].network = network[0];
                network.push(own);
            }
            None => routed.push(vec![own]),
        }
    }
}

impl Segment {
    /// `routes` has those of each port that is up.
    fn new(key: SegmentKey, ip: IpAddr, ports: Vec<usize>, routes: &[&[IpNet]]) -> Self {
        let endpoint = |networks: Vec<IpNet>| Endpoint {
            kind: key.kind,
            address: Some(ip),
            prefix_len: Some(key.subnet.prefix_len()),
            routes: Routes::Exactly(Routes::beyond(networks, ip, Some(key.subnet))),
            ..Endpoint::default()
        };
        let mut endpoints = Vec::new();
        if key.kind.is_ethernet() {
            endpoints.extend(routes.iter().map(|routes| endpoint(IpNet::aggregate(&routes.to_vec()))));
            endpoints.dedup();
            if routes.is_empty() {
                endpoints.extend(IpNet::new(ip, 0).map(|everywhere| endpoint(vec![everywhere.trunc()])));
            }
        }

        // A route to a sibling subnet, or to a wider one around the port, shows subnets of the plane that a pod or a
        // faulty node has no port in.
        let is_of_plane = |route: &IpNet| {
            route.addr().is_ipv4() == ip.is_ipv4()
                && route.prefix_len() > 0
                && (route.contains(&ip) || route.prefix_len() == key.subnet.prefix_len())
        };
        let of_plane = routes.iter().flat_map(|routes| routes.iter().copied()).filter(is_of_plane);
        let lowest = of_plane.filter(|_| key.kind.is_ethernet()).fold(key.subnet, IpNet::min);
        Self { key, network: 0, ports, endpoints, lowest }
    }

    fn routes(&self) -> impl Iterator<Item = &IpNet> {
        self.endpoints.iter().flat_map(|endpoint| match &endpoint.routes {
            Routes::Exactly(networks) => &networks[..],
            _ => &[],
        })
    }

    /// Whether every port of this segment and every port of `other` have routes to each other.
    fn reaches(&self, other: &Self) -> bool {
        let has_path = |a, b| matches!(reach::between(a, b), Ok(Path::Direct | Path::Routed));
        self.key.family == other.key.family
            && self.endpoints.iter().all(|ours| other.endpoints.iter().all(|theirs| has_path(ours, theirs)))
    }
}

impl Networks {
    /// Each port's network. The networks of the rails come first, by address and then by subnet manager, which is
    /// the same order on alike nodes whichever ports they lack.
    pub(super) fn numbers(&self, standing: impl Fn(usize) -> Standing) -> Vec<Option<u32>> {
        let mut in_order: Vec<&Segment> = self.segments.iter().collect();
        in_order.sort_by_cached_key(|segment| {
            let tier = segment.ports.iter().map(|&port| standing(port).tier).min();
            (tier, segment.key.kind, segment.lowest, segment.key)
        });
        let mut numbers = BTreeMap::new();
        for segment in in_order {
            let next = numbers.len() as u32;
            numbers.entry(segment.network).or_insert(next);
        }
        self.segment_of.iter().map(|&segment| Some(numbers[&self.segments[segment?].network])).collect()
    }
}
