//! Which of a rank's rails to connect to which of a peer's.
//!
//! Each rank sends the other a [`Record`] of its rails. From the two records, both find the same
//! [`Pair`]s without talking further.

mod pairing;
mod rail;
mod wire;

pub use self::pairing::{NoPath, Pair};
use self::rail::Rail;
pub(crate) use self::rail::endpoint;
use crate::base::Result;
use crate::model::{Destinations, Machine};
pub use crate::node::reach::Path;
use crate::select::Selection;

/// What a peer needs to know of a rank's rails.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    rails: Vec<Rail>,
    bytes: Vec<u8>,
}

impl Record {
    /// The record of a selection that was made on `machine`. It has room for 255 rails.
    pub fn of(machine: &Machine, selection: &Selection) -> Result<Self> {
        let destinations = machine.routes.as_deref().map(Destinations::new);
        let rails = selection.nics.iter().map(|nic| Rail::of(machine, destinations.as_ref(), nic));
        // It is read back, so that its owner pairs from just what the peer will see.
        Self::from_bytes(&wire::write(&rails.collect::<Vec<_>>())?)
    }

    /// Reads a record. What follows it is ignored, so it may have been padded.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (rails, length) = wire::read(bytes)?;
        Ok(Self { rails, bytes: bytes[..length].to_vec() })
    }

    /// The record as it is sent, which is the same on every architecture.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The pairs of rails that can talk, best first. No rail is in two. The peer gets the same list,
    /// with the ends of each pair exchanged.
    pub fn pairs(&self, peer: &Self) -> std::result::Result<Vec<Pair>, NoPath> {
        // Both sides solve the same problem, so that they break its ties alike.
        let pairs = if (self.rails.len(), &self.bytes) <= (peer.rails.len(), &peer.bytes) {
            pairing::best(&self.rails, &peer.rails)
        } else {
            pairing::best(&peer.rails, &self.rails).into_iter().map(Pair::mirrored).collect()
        };
        if pairs.is_empty() {
            return Err(NoPath::between(&self.rails, &peer.rails));
        }
        Ok(pairs)
    }
}
