//! The kernel's addresses, its neighbours, and its routes in every table.
//!
//! Each request is a zeroed header of the exact size, which asks for every address family.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::time::Duration;

use ipnet::IpNet;
use libc::{NDA_CACHEINFO, NDA_DST};
use netlink_packet_core::parse_u32;
use netlink_packet_route::AddressFamily;
use netlink_packet_route::address::{AddressHeader, AddressMessageBuffer};
use netlink_packet_route::neighbour::{NeighbourHeader, NeighbourMessageBuffer, NeighbourState};
use netlink_packet_route::route::{RouteHeader, RouteMessageBuffer, RouteType};
use netlink_sys::Socket;
use netlink_sys::protocols::NETLINK_ROUTE;

use super::{attribute, dump, read_messages};
use crate::base::text::Label;
use crate::model::{Interface, Route};

/// A gateway of either family, after two bytes that say which.
const RTA_VIA: u16 = 18;
/// The number of a route's next-hop object.
const RTA_NH_ID: u16 = 30;
const RTM_GETNEXTHOP: u16 = 106;

// From linux/nexthop.h.
const NHMSG_BYTES: usize = 8;
const NEXTHOP_GRP_BYTES: usize = 8;
const NHA_ID: u16 = 1;
const NHA_GROUP: u16 = 2;
const NHA_OIF: u16 = 5;
const NHA_GATEWAY: u16 = 6;

/// The interfaces of this network namespace that have an address, with nothing else filled in.
pub(crate) fn interfaces() -> io::Result<Vec<Interface>> {
    let socket = Socket::new(NETLINK_ROUTE)?;
    let mut by_index = BTreeMap::<u32, Vec<IpNet>>::new();
    dump(&socket, libc::RTM_GETADDR, &[0; size_of::<AddressMessageBuffer>()], &mut |message| {
        if let Some((index, address)) = address(message) {
            by_index.entry(index).or_default().push(address);
        }
    })?;
    let interface = |(index, addresses)| {
        Some(Interface { name: name(&socket, index)?, addresses, ..Interface::default() })
    };
    Ok(by_index.into_iter().filter_map(interface).collect())
}

/// A route for each next hop of each unicast route.
pub(crate) fn routes() -> io::Result<Vec<Route>> {
    let socket = Socket::new(NETLINK_ROUTE)?;
    let (mut routes, mut names) = (Vec::new(), BTreeMap::new());
    let mut objects = None;
    dump(&socket, libc::RTM_GETROUTE, &[0; size_of::<RouteMessageBuffer>()], &mut |message| {
        let Some((route, via)) = route(message) else { return };
        let hops = match via {
            Via::Hops(hops) => hops,
            Via::Object(id) => match objects.get_or_insert_with(Objects::read) {
                Ok(objects) => objects.hops(id),
                Err(_) => return,
            },
        };
        for (index, gateway) in hops {
            if let Some(interface) = names.entry(index).or_insert_with(|| name(&socket, index)) {
                routes.push(Route { interface: interface.clone(), gateway, ..route });
            }
        }
    })?;
    // Without the objects some routes are missing, and a missing route would mean that there is no path.
    objects.transpose()?;
    Ok(routes)
}

/// The neighbours, by interface index and address, that the kernel has sought in vain for a time within `ages`.
pub(crate) fn unanswered_neighbours(ages: Range<Duration>) -> io::Result<Vec<(u32, IpAddr)>> {
    let unanswered = |message: &[u8]| {
        let header = NeighbourHeader::parse(message).ok()?;
        let attributes = &message[size_of::<NeighbourMessageBuffer>()..];
        // The third number of `struct nda_cacheinfo` is the time since the state changed, in hundredths of a second.
        let ticks = parse_u32(attribute(attributes, NDA_CACHEINFO)?.get(8..12)?).ok()?;
        let age = Duration::from_millis(10 * u64::from(ticks));
        let is_unanswered = match header.state {
            NeighbourState::Incomplete => ages.contains(&age),
            NeighbourState::Failed => age < ages.end,
            _ => false,
        };
        Some((header.ifindex, ip_address(attribute(attributes, NDA_DST)?)?)).filter(|_| is_unanswered)
    };
    let mut found = Vec::new();
    dump(
        &Socket::new(NETLINK_ROUTE)?,
        libc::RTM_GETNEIGH,
        &[0; size_of::<NeighbourMessageBuffer>()],
        &mut |message| found.extend(unanswered(message)),
    )?;
    Ok(found)
}

/// The kernel's next-hop objects, by number. Routing daemons such as FRR make them.
struct Objects(BTreeMap<u32, Object>);

enum Object {
    Hop(Hop),
    /// The numbers of its members, none of which is a group.
    Group(Vec<u32>),
}

impl Objects {
    /// Opens a socket of its own, since a socket carries one dump at a time.
    fn read() -> io::Result<Self> {
        let mut objects = BTreeMap::new();
        dump(&Socket::new(NETLINK_ROUTE)?, RTM_GETNEXTHOP, &[0; NHMSG_BYTES], &mut |message| {
            objects.extend(object(message))
        })?;
        Ok(Self(objects))
    }

    fn hops(&self, id: u32) -> Vec<Hop> {
        let hop = |id: &u32| match self.0.get(id)? {
            Object::Hop(hop) => Some(*hop),
            Object::Group(_) => None,
        };
        match self.0.get(&id) {
            Some(Object::Group(members)) => members.iter().filter_map(hop).collect(),
            _ => hop(&id).into_iter().collect(),
        }
    }
}

/// How many addresses and next hops a datagram has, read as each kind of dump. The fuzzer calls it.
pub fn count_in_datagram(datagram: &[u8]) -> io::Result<(usize, usize)> {
    let (mut addresses, mut next_hops) = (0, 0);
    read_messages(datagram, &mut |message| {
        addresses += usize::from(address(message).is_some());
        if let Some((_, Via::Hops(hops))) = route(message) {
            next_hops += hops.len();
        }
        // Not counted, since an address looks like a next-hop object.
        _ = object(message);
    })?;
    Ok((addresses, next_hops))
}

/// `None` for an interface that has gone.
fn name(socket: &Socket, index: u32) -> Option<Label> {
    rustix::net::netdevice::index_to_name(socket, index).ok().map(Label::from)
}

/// An address, and the index of its interface.
fn address(message: &[u8]) -> Option<(u32, IpNet)> {
    let header = AddressHeader::parse(message).ok()?;
    let attributes = &message[size_of::<AddressMessageBuffer>()..];
    // On a point-to-point link the second is the peer's.
    let own = attribute(attributes, libc::IFA_LOCAL).or_else(|| attribute(attributes, libc::IFA_ADDRESS))?;
    Some((header.index, IpNet::new(ip_address(own)?, header.prefix_len).ok()?))
}

/// An interface's index, and a gateway.
type Hop = (u32, Option<IpAddr>);

/// How a route names its next hops.
enum Via {
    Hops(Vec<Hop>),
    /// With `net.ipv4.nexthop_compat_mode=0`, a route through an object has only the object's number.
    Object(u32),
}

/// A unicast route that has no interface or gateway yet, and its next hops.
fn route(message: &[u8]) -> Option<(Route, Via)> {
    let header = RouteHeader::parse(message).ok()?;
    let everywhere: IpAddr = match (header.kind, header.address_family) {
        (RouteType::Unicast, AddressFamily::Inet) => Ipv4Addr::UNSPECIFIED.into(),
        (RouteType::Unicast, AddressFamily::Inet6) => Ipv6Addr::UNSPECIFIED.into(),
        _ => return None,
    };
    let attributes = &message[size_of::<RouteMessageBuffer>()..];
    let number = |kind| parse_u32(attribute(attributes, kind)?).ok();
    let network = attribute(attributes, libc::RTA_DST).and_then(ip_address).unwrap_or(everywhere);
    let route = Route {
        destination: IpNet::new(network, header.destination_prefix_length).ok()?,
        interface: Label::default(),
        gateway: None,
        table: number(libc::RTA_TABLE).unwrap_or(header.table.into()),
        metric: number(libc::RTA_PRIORITY).unwrap_or(0),
    };
    let via = match (number(libc::RTA_OIF), attribute(attributes, libc::RTA_MULTIPATH)) {
        (Some(index), _) => Via::Hops(vec![(index, gateway(attributes))]),
        (None, Some(hops)) => Via::Hops(next_hops(hops)),
        (None, None) => Via::Object(number(RTA_NH_ID)?),
    };
    Some((route, via))
}

/// A next-hop object and its number. `None` for an object without an interface, such as a black hole.
fn object(message: &[u8]) -> Option<(u32, Object)> {
    let attributes = message.get(NHMSG_BYTES..)?;
    let number = |kind| parse_u32(attribute(attributes, kind)?).ok();
    let id_of_member = |member: &[u8]| member.first_chunk().copied().map(u32::from_ne_bytes);
    let object = match attribute(attributes, NHA_GROUP) {
        Some(members) => {
            Object::Group(members.chunks_exact(NEXTHOP_GRP_BYTES).filter_map(id_of_member).collect())
        }
        None => Object::Hop((number(NHA_OIF)?, attribute(attributes, NHA_GATEWAY).and_then(ip_address))),
    };
    Some((number(NHA_ID)?, object))
}

/// Each is a `struct rtnexthop` and then its attributes.
fn next_hops(mut bytes: &[u8]) -> Vec<Hop> {
    const HEADER_BYTES: usize = 8;
    let mut hops = Vec::new();
    while let Some(&[length @ .., _flags, _weight, a, b, c, d]) = bytes.first_chunk::<HEADER_BYTES>()
        && let Some(attributes) = bytes.get(HEADER_BYTES..u16::from_ne_bytes(length).into())
    {
        hops.push((u32::from_ne_bytes([a, b, c, d]), gateway(attributes)));
        bytes = &bytes[HEADER_BYTES + attributes.len()..];
    }
    hops
}

fn gateway(attributes: &[u8]) -> Option<IpAddr> {
    ip_address(attribute(attributes, libc::RTA_GATEWAY).or_else(|| attribute(attributes, RTA_VIA)?.get(2..))?)
}

fn ip_address(bytes: &[u8]) -> Option<IpAddr> {
    netlink_packet_core::parse_ip(bytes).ok()
}
