//! Dumps of the kernel's tables. Any user may ask for them.
//!
//! A node may have tens of thousands of entries, so only the attributes that nicsel needs are decoded.

pub mod rdma;
pub(crate) mod route;

use std::io;

use netlink_packet_core::{
    ErrorBuffer, NLM_F_DUMP, NLM_F_REQUEST, NLMSG_DONE, NLMSG_ERROR, NetlinkBuffer, NlasIterator,
};
use netlink_sys::Socket;

/// The kernel sends no larger datagram in a dump.
const DATAGRAM_BYTES: usize = 32 * 1024;

/// Sends a request with `body`, and gives `take` the body of each message of the answer.
fn dump(socket: &Socket, request_type: u16, body: &[u8], take: &mut dyn FnMut(&[u8])) -> io::Result<()> {
    let mut datagram = [&[0; size_of::<libc::nlmsghdr>()], body].concat();
    let length = datagram.len() as u32;
    let mut request = NetlinkBuffer::new(&mut datagram);
    request.set_length(length);
    request.set_message_type(request_type);
    request.set_flags(NLM_F_REQUEST | NLM_F_DUMP);
    socket.send(&datagram, 0)?;

    datagram.reserve(DATAGRAM_BYTES);
    loop {
        datagram.clear();
        socket.recv(&mut datagram, 0)?;
        if read_messages(&datagram, take)? {
            return Ok(());
        }
    }
}

/// Gives `take` the body of each message in a datagram, and tells whether the dump has ended.
fn read_messages(mut rest: &[u8], take: &mut dyn FnMut(&[u8])) -> io::Result<bool> {
    while !rest.is_empty() {
        let message = NetlinkBuffer::new_checked(rest).map_err(io::Error::other)?;
        match message.message_type() {
            NLMSG_DONE => return Ok(true),
            NLMSG_ERROR => {
                let code = ErrorBuffer::new_checked(message.payload()).map_err(io::Error::other)?.code();
                return Err(io::Error::from_raw_os_error(code.map_or(0, |code| code.get().wrapping_neg())));
            }
            _ => take(message.payload()),
        }
        rest = rest.get((message.length() as usize).next_multiple_of(4)..).unwrap_or_default();
    }
    Ok(false)
}

/// The kind and the value of each attribute.
fn attributes(bytes: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    NlasIterator::new(bytes).map_while(|found| {
        let found = found.ok()?;
        let (kind, length) = (found.kind(), found.length().into());
        Some((kind, found.into_inner().get(size_of::<libc::nlattr>()..length)?))
    })
}

/// The value of the first attribute of that kind.
fn attribute(bytes: &[u8], kind: u16) -> Option<&[u8]> {
    attributes(bytes).find_map(|(own, value)| (own == kind).then_some(value))
}
