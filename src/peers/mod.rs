//! Which of a rank's rails to connect to which of a peer's.
//!
//! Each rank sends the other a [`Record`] of its rails. From the two records, both find the same
//! [`Pair`]s without talking further.

mod avoid;
mod failures;
mod pairing;
mod rail;
mod rest;
mod wire;

use std::net::IpAddr;

pub use self::failures::Failures;
pub(crate) use self::failures::nic_at;
pub use self::pairing::{NoPath, Pair};
use self::rail::Rail;
pub(crate) use self::rail::endpoint;
use self::wire::Failed;
use crate::base::Result;
use crate::base::checksum::crc32;
use crate::model::{Destinations, Machine};
pub use crate::node::reach::Path;
use crate::select::Selection;

/// What a peer needs to know of a rank's rails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    rails: Vec<Rail>,
    /// A checksum of the host's name; 0 if that is unknown.
    host: u32,
    failed: Vec<Failed>,
    bytes: Vec<u8>,
}

impl Record {
    /// The record of a selection that was made on `machine`. It has room for 255 rails.
    pub fn of(machine: &Machine, selection: &Selection) -> Result<Self> {
        let destinations = machine.routes.as_deref().map(Destinations::new);
        let rails = selection.nics.iter().map(|nic| Rail::of(machine, destinations.as_ref(), nic));
        let host = machine.hostname.as_ref().map_or(0, |name| crc32(name.as_bytes()));
        // It is read back, so that its owner pairs from just what the peer will see.
        Self::from_bytes(&wire::write(&rails.collect::<Vec<_>>(), host, &[])?)
    }

    /// Reads a record. What follows it is ignored, so it may have been padded.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        wire::read(bytes)
    }

    /// The record as it is sent, which is the same on every architecture.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The pairs of rails that can talk, best first. No rail is in two. The peer gets the same list,
    /// with the ends of each pair exchanged. A pair that either record has as failed is left out, unless it is the last.
    pub fn pairs(&self, peer: &Self) -> std::result::Result<Vec<Pair>, NoPath> {
        // Both sides solve the same problem, so that they break its ties alike.
        let pairs = if self.order() <= peer.order() {
            pairing::best(self, peer)
        } else {
            pairing::best(peer, self).into_iter().map(Pair::mirrored).collect()
        };
        if pairs.is_empty() {
            return Err(NoPath::between(&self.rails, &peer.rails));
        }
        Ok(pairs)
    }

    /// Of two records the lesser is the left side of their matching. A failure must not change which that is.
    fn order(&self) -> (usize, &[u8]) {
        (self.rails.len(), &self.bytes[wire::HEADER_BYTES..])
    }

    /// Names a rail in every record of its rank, whatever other rails come and go.
    fn rail_key(&self, rail: usize) -> Option<u32> {
        Some(match self.rails.get(rail)?.endpoint.address {
            Some(IpAddr::V4(address)) => address.to_bits(),
            Some(IpAddr::V6(address)) => crc32(&address.octets()),
            None => rail as u32,
        })
    }

    /// Names the rank's node. Without a host name, the first rail has to do.
    fn node(&self) -> u32 {
        if self.host == 0 { self.rail_key(0).unwrap_or(0) } else { self.host }
    }
}
