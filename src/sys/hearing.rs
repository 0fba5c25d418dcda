//! Whether one of this node's interfaces hears another over the wire. Any user may ask.
//!
//! A UDP datagram for an IPv6 link-local address leaves by the interface that the sender names, even where the address
//! is the node's own. IPv4 would drop the datagram, which comes from a local address.

use std::io;
use std::net::{IpAddr, Ipv6Addr, SocketAddr, SocketAddrV6, UdpSocket};
use std::time::{Duration, Instant};

use super::netlink;
use crate::base::text::Label;
use crate::model::Machine;

/// A switch takes microseconds. Emulated nodes on a busy host have taken a tenth of a second.
const PATIENCE: Duration = Duration::from_millis(400);
/// For so long, a neighbour that has left another process unanswered is not asked again.
const MEMORY: Duration = Duration::from_secs(10);

/// Whether the second interface of each pair hears the first. A host without IPv6, or with a firewall, hears nothing.
pub(crate) fn are_heard(machine: &Machine, pairs: &[(Label, Label)]) -> bool {
    ask(machine, pairs).unwrap_or(false)
}

fn ask(machine: &Machine, pairs: &[(Label, Label)]) -> io::Result<bool> {
    let socket = UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0))?;
    let port = socket.local_addr()?.port();
    let end = |name: &Label| -> io::Result<(u32, Ipv6Addr)> {
        let link_local = machine.addresses_of(name).iter().find_map(|own| match own.addr() {
            IpAddr::V6(address) if address.is_unicast_link_local() => Some(address),
            _ => None,
        });
        let index = rustix::net::netdevice::name_to_index(&socket, name)?;
        Ok((index, link_local.ok_or(io::ErrorKind::AddrNotAvailable)?))
    };

    // The kernel's table of neighbours spares the node's later processes the wait.
    let unanswered = netlink::route::unanswered_neighbours(PATIENCE..MEMORY)?;
    let mut awaited = Vec::new();
    for (sender, receiver) in pairs {
        let ((out, from), (arrival, to)) = (end(sender)?, end(receiver)?);
        if unanswered.contains(&(out, to.into())) {
            return Ok(false);
        }
        socket.send_to(b"nicsel", SocketAddrV6::new(to, port, 0, out))?;
        awaited.push((from, port, arrival));
    }

    let deadline = Instant::now() + PATIENCE;
    while !awaited.is_empty() {
        // No time left is an error, and so is the time-out.
        socket.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
        match socket.recv_from(&mut [0; 8]) {
            Ok((_, SocketAddr::V6(from))) => {
                awaited.retain(|&own| own != (*from.ip(), from.port(), from.scope_id()))
            }
            Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
    }
    Ok(true)
}
