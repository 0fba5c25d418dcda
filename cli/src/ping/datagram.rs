//! Unreliable datagrams through libibverbs.

mod abi;
mod queue;

use std::io;
use std::net::Ipv6Addr;

use anyhow::{Result, anyhow};
use nicsel::Nic;
use nicsel::edge::ping::DeviceList;
use nicsel::model::Kind;
use parking_lot::Mutex;

use self::abi::{ibv_ah_attr, ibv_global_route};
use self::queue::{Domain, Functions, Owned, Queue};
use super::Endpoint;

/// Packets wait here between two calls of [`Socket::receive`].
const RECEIVE_DEPTH: usize = 64;
/// Enough for any routed fabric.
const HOP_LIMIT: u8 = 64;
const IBV_QPF_GRH_REQUIRED: u8 = 1;

/// libibverbs, and its devices.
pub struct Verbs {
    devices: DeviceList,
    functions: Functions,
}

/// Sends and receives on one rail.
pub struct Socket<'verbs> {
    /// Apart from the receiver, since a failed send stops its whole queue pair.
    sender: Mutex<Queue>,
    receiver: Mutex<Queue>,
    /// Dropped after the queues.
    domain: Domain<'verbs>,
    gid_index: u8,
    endpoint: Endpoint,
}

/// The way from one socket to an endpoint.
pub struct Route<'socket> {
    socket: &'socket Socket<'socket>,
    handle: Owned,
    queue_pair: u32,
}

/// Why a fabric cannot be pinged, if that is so.
pub fn obstacle(kind: Kind) -> Option<String> {
    match kind {
        Kind::Iwarp => Some("iWARP has no verbs datagrams, which ping sends".into()),
        _ if !kind.has_verbs_provider() => Some(format!("{kind} has no verbs, which ping needs")),
        _ => None,
    }
}

impl Verbs {
    /// Loads libibverbs.
    pub fn load() -> Result<Self> {
        let devices = DeviceList::new()?;
        let functions =
            Functions::find(devices.library()).map_err(|error| anyhow!("cannot use libibverbs: {error}"))?;
        Ok(Self { devices, functions })
    }

    /// Opens a rail, with its GID and its partition. From now on it takes packets.
    pub fn open(&self, nic: &Nic) -> io::Result<Socket<'_>> {
        let unlisted =
            || io::Error::other("libibverbs does not list it, so its provider may not be installed");
        let device =
            self.devices.open(&nic.device).ok_or_else(unlisted)?.map_err(failed("ibv_open_device"))?;
        let (Ok(port), Ok(gid_index), Ok(pkey_index)) =
            (nic.port.try_into(), nic.gid_index.unwrap_or(0).try_into(), nic.pkey_index.try_into())
        else {
            return Err(io::Error::other(
                "its number, GID index or partition is beyond what verbs can address",
            ));
        };
        let attributes = device.attributes(port).map_err(failed("ibv_query_port"))?;
        let mtu = attributes.active_mtu_bytes().ok_or_else(|| io::Error::other("its MTU is unknown"))?;

        let domain = Domain::new(self.functions, device, port, pkey_index)?;
        let sender = Queue::new(&domain, 1, mtu as usize)?;
        let mut receiver = Queue::new(&domain, RECEIVE_DEPTH, mtu as usize)?;
        receiver.listen()?;
        let endpoint = Endpoint {
            gid: nic.gid.unwrap_or(Ipv6Addr::UNSPECIFIED),
            lid: if nic.kind.has_subnet_manager() { attributes.lid } else { 0 },
            queue_pair: receiver.number(),
            mtu,
            needs_global_header: attributes.flags & IBV_QPF_GRH_REQUIRED != 0,
        };
        Ok(Socket { sender: sender.into(), receiver: receiver.into(), domain, gid_index, endpoint })
    }
}

impl Socket<'_> {
    /// Where others send to.
    pub fn endpoint(&self) -> Endpoint {
        self.endpoint
    }

    /// On Ethernet this asks for the next hop's MAC address, and fails after a second without an answer.
    pub fn route_to(&self, peer: Endpoint) -> io::Result<Route<'_>> {
        let grh = ibv_global_route {
            dgid: [0, 1]
                .map(|half| u64::from_ne_bytes(std::array::from_fn(|at| peer.gid.octets()[8 * half + at]))),
            flow_label: 0,
            sgid_index: self.gid_index,
            hop_limit: HOP_LIMIT,
            traffic_class: 0,
        };
        let address = ibv_ah_attr {
            grh,
            dlid: peer.lid,
            sl: 0,
            src_path_bits: 0,
            static_rate: 0,
            is_global: self.endpoint.takes_global_header(peer).into(),
            port_num: self.domain.port,
        };
        Ok(Route { socket: self, handle: self.domain.address_handle(address)?, queue_pair: peer.queue_pair })
    }

    /// Passes on each packet that has come, and does not wait.
    pub fn receive(&self, take: impl FnMut(&[u8])) {
        self.receiver.lock().receive(take);
    }
}

impl Route<'_> {
    /// Returns when the packet has left, which does not mean that it arrives.
    pub fn send(&self, packet: &[u8]) -> io::Result<()> {
        self.socket.sender.lock().send(&self.handle, self.queue_pair, packet)
    }
}

fn failed(function: &str) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{function} failed: {error}"))
}
