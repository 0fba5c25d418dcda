//! The kernel's list of queue pairs.

use std::io;

use netlink_packet_core::{parse_u8, parse_u32};
use netlink_sys::Socket;

use super::{attribute, attributes, dump, read_messages};
use crate::base::text::Label;

// From rdma/rdma_netlink.h.
const NLDEV: u16 = 5 << 10;
const CMD_GET: u16 = NLDEV + 1;
const CMD_RES_QP_GET: u16 = NLDEV + 10;
const DEV_INDEX: u16 = 1;
const DEV_NAME: u16 = 2;
const PORT_INDEX: u16 = 3;
const RES_QP: u16 = 19;
const RES_TYPE: u16 = 26;
const RES_STATE: u16 = 27;
const RES_PID: u16 = 28;
const RES_KERN_NAME: u16 = 29;

/// RC, UC, and the two ends of XRC.
const CONNECTED_TYPES: [u8; 4] = [2, 3, 9, 10];
const UD: u8 = 4;
const STATE_RTR: u8 = 2;

/// A queue pair of a user's process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QueuePair {
    /// The thread that made it. `None` if that thread has ended, or is in another PID namespace.
    pub thread: Option<u32>,
    /// `None` until it has been given a port.
    pub port: Option<u32>,
    /// What it shows of the port's use.
    pub sign: Sign,
}

/// The strongest sign is the greatest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// The queue pair cannot carry data yet.
    None,
    /// It takes plain datagrams. UCX has one on every port that it sees, to set up connections.
    Datagrams,
    /// It is of the driver's own type, such as DC or SRD, which needs no connection.
    Unconnected,
    /// It has been connected to a peer.
    Connected,
}

/// Gives `take` each queue pair, with the name of its device. None is kept.
pub fn for_each(mut take: impl FnMut(&Label, QueuePair)) -> io::Result<()> {
    let socket = Socket::new(libc::NETLINK_RDMA as isize)?;
    let mut devices = Vec::new();
    dump(&socket, CMD_GET, &[], &mut |message| devices.extend(device(message)))?;
    for (index, name) in devices {
        let request = [&8u16.to_ne_bytes()[..], &DEV_INDEX.to_ne_bytes(), &index.to_ne_bytes()].concat();
        let outcome = dump(&socket, CMD_RES_QP_GET, &request, &mut |message| {
            queue_pairs(message).for_each(|queue_pair| take(&name, queue_pair))
        });
        // A device that has gone since the first dump is an invalid argument.
        outcome
            .or_else(|error| if error.kind() == io::ErrorKind::InvalidInput { Ok(()) } else { Err(error) })?;
    }
    Ok(())
}

/// The queue pairs in a datagram. The fuzzer calls it.
pub fn in_datagram(datagram: &[u8]) -> io::Result<Vec<QueuePair>> {
    let mut found = Vec::new();
    read_messages(datagram, &mut |message| {
        _ = device(message);
        found.extend(queue_pairs(message));
    })?;
    Ok(found)
}

fn device(message: &[u8]) -> Option<(u32, Label)> {
    let name = attribute(message, DEV_NAME)?.split(|&byte| byte == 0).next()?;
    Some((parse_u32(attribute(message, DEV_INDEX)?).ok()?, String::from_utf8_lossy(name).into()))
}

fn queue_pairs(message: &[u8]) -> impl Iterator<Item = QueuePair> {
    attributes(attribute(message, RES_QP).unwrap_or_default()).filter_map(|(_, entry)| queue_pair(entry))
}

/// `None` for one of the kernel's own.
fn queue_pair(entry: &[u8]) -> Option<QueuePair> {
    let (mut thread, mut port, mut kind, mut state) = (None, None, 0, 0);
    for (name, value) in attributes(entry) {
        match name {
            RES_KERN_NAME => return None,
            RES_PID => thread = parse_u32(value).ok().filter(|&id| id != 0),
            PORT_INDEX => port = parse_u32(value).ok(),
            RES_TYPE => kind = parse_u8(value).ok()?,
            RES_STATE => state = parse_u8(value).ok()?,
            _ => {}
        }
    }
    let sign = match kind {
        _ if state < STATE_RTR => Sign::None,
        UD => Sign::Datagrams,
        _ if CONNECTED_TYPES.contains(&kind) => Sign::Connected,
        _ => Sign::Unconnected,
    };
    Some(QueuePair { thread, port, sign })
}
