//! The kernel's routes, in every table. Any user may ask for them.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use netlink_packet_core::{
    DecodeError, Emitable, NLM_F_DUMP, NLM_F_REQUEST, NetlinkDeserializable, NetlinkHeader, NetlinkMessage,
    NetlinkPayload, NetlinkSerializable, Parseable,
};
use netlink_packet_route::AddressFamily;
use netlink_packet_route::route::{RouteAddress, RouteAttribute, RouteMessage, RouteType, RouteVia};
use netlink_sys::Socket;
use netlink_sys::protocols::NETLINK_ROUTE;

use crate::base::text::Label;
use crate::model::Route;

/// The kernel sends no larger datagram in a dump.
const DATAGRAM_BYTES: usize = 32 * 1024;

/// Only routes: the crate's own message type would bring the parsers of all the others into every rank.
struct Message(RouteMessage);

impl NetlinkSerializable for Message {
    fn message_type(&self) -> u16 {
        libc::RTM_GETROUTE
    }

    fn buffer_len(&self) -> usize {
        self.0.header.buffer_len()
    }

    fn serialize(&self, buffer: &mut [u8]) {
        self.0.header.emit(buffer);
    }
}

impl NetlinkDeserializable for Message {
    type Error = DecodeError;

    fn deserialize(_: &NetlinkHeader, payload: &[u8]) -> Result<Self, DecodeError> {
        RouteMessage::parse(payload).map(Self)
    }
}

/// A route for each next hop of each unicast route.
pub(crate) fn routes() -> io::Result<Vec<Route>> {
    let socket = Socket::new(NETLINK_ROUTE)?;
    let mut request = NetlinkMessage::new(
        NetlinkHeader::default(),
        NetlinkPayload::InnerMessage(Message(RouteMessage::default())),
    );
    request.header.flags = NLM_F_REQUEST | NLM_F_DUMP;
    request.finalize();
    let mut datagram = vec![0; request.buffer_len()];
    request.serialize(&mut datagram);
    socket.send(&datagram, 0)?;

    let mut reader = Reader { socket: &socket, names: HashMap::new(), routes: Vec::new() };
    datagram.reserve(DATAGRAM_BYTES);
    loop {
        datagram.clear();
        socket.recv(&mut datagram, 0)?;
        let mut rest = &datagram[..];
        while !rest.is_empty() {
            let message = NetlinkMessage::<Message>::deserialize(rest).map_err(io::Error::other)?;
            match message.payload {
                NetlinkPayload::InnerMessage(Message(route)) => reader.add(&route),
                NetlinkPayload::Error(error) => return Err(error.into()),
                _ => return Ok(reader.routes),
            }
            rest = rest.get((message.header.length as usize).next_multiple_of(4)..).unwrap_or_default();
        }
    }
}

struct Reader<'a> {
    socket: &'a Socket,
    /// By interface index. `None` for one that has gone.
    names: HashMap<u32, Option<Label>>,
    routes: Vec<Route>,
}

impl Reader<'_> {
    fn add(&mut self, message: &RouteMessage) {
        let header = &message.header;
        let mut network: IpAddr = match (header.kind, header.address_family) {
            (RouteType::Unicast, AddressFamily::Inet) => Ipv4Addr::UNSPECIFIED.into(),
            (RouteType::Unicast, AddressFamily::Inet6) => Ipv6Addr::UNSPECIFIED.into(),
            _ => return,
        };
        let (mut table, mut metric, mut hops) = (header.table.into(), 0, Vec::new());
        for attribute in &message.attributes {
            match attribute {
                RouteAttribute::Destination(address) => network = ip_address(address).unwrap_or(network),
                RouteAttribute::Table(number) => table = *number,
                RouteAttribute::Priority(number) => metric = *number,
                RouteAttribute::Oif(index) => hops.push((*index, gateway(&message.attributes))),
                RouteAttribute::MultiPath(next) => {
                    hops.extend(next.iter().map(|hop| (hop.interface_index, gateway(&hop.attributes))));
                }
                _ => {}
            }
        }
        let Ok(destination) = IpNet::new(network, header.destination_prefix_length) else { return };
        for (index, gateway) in hops {
            if let Some(interface) = self.name(index) {
                self.routes.push(Route { destination, interface, gateway, table, metric });
            }
        }
    }

    fn name(&mut self, index: u32) -> Option<Label> {
        let look_up = || rustix::net::netdevice::index_to_name(self.socket, index).ok().map(Label::from);
        self.names.entry(index).or_insert_with(look_up).clone()
    }
}

fn gateway(attributes: &[RouteAttribute]) -> Option<IpAddr> {
    attributes.iter().find_map(|attribute| match attribute {
        RouteAttribute::Gateway(address) => ip_address(address),
        RouteAttribute::Via(RouteVia::Inet(address)) => Some((*address).into()),
        RouteAttribute::Via(RouteVia::Inet6(address)) => Some((*address).into()),
        _ => None,
    })
}

fn ip_address(address: &RouteAddress) -> Option<IpAddr> {
    match *address {
        RouteAddress::Inet(address) => Some(address.into()),
        RouteAddress::Inet6(address) => Some(address.into()),
        _ => None,
    }
}
