//! What a node tells the others through the shared directory: first where its rails are, then what they heard.

use std::net::Ipv6Addr;

use anyhow::{Result, bail, ensure};
use nicsel::model::PortId;
use nicsel::text::Label;
use nicsel::{Nic, Selection};
use serde::{Deserialize, Serialize};

/// A node sends from its first so many rails.
pub const MOST_RAILS: usize = u64::BITS as usize;
/// A record has at most so many bytes.
pub const RECORD_BYTES: usize = 1 << 20;
const MOST_PEERS: usize = 6;

/// One node's file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Its name.
    pub host: Label,
    /// Its rank, if the launcher gave one.
    pub rank: Option<u32>,
    /// A random number. A packet for this node has it, and a stray one does not.
    pub token: u64,
    /// The rails that send and receive.
    pub rails: Vec<Rail>,
    /// The rails that cannot, or the whole node if it has none.
    pub untested: Vec<Untested>,
    /// The ports that are dead, whether or not they are meant to be rails.
    pub dead: Vec<Label>,
    /// The slots of the peers to which it has sent all its packets.
    pub sent_to: Vec<u32>,
    /// What came from each peer that has sent all of its own.
    pub heard: Vec<Heard>,
    /// Whether the node will write nothing more.
    pub finished: bool,
}

/// A rail that is ready for packets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rail {
    /// Such as `mlx5_0:1`.
    pub port: Label,
    /// The plane that selection takes it to be in.
    pub plane: Option<u32>,
    /// Where to send.
    pub endpoint: Endpoint,
}

/// The address of a datagram queue pair.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    /// Its port's GID.
    pub gid: Ipv6Addr,
    /// Its port's LID, or 0 on a fabric without.
    pub lid: u16,
    /// Its number.
    pub queue_pair: u32,
    /// Its port's active MTU in bytes.
    pub mtu: u32,
    /// Whether its port refuses packets without a global route header, as virtual functions that share a LID do.
    #[serde(default)]
    pub needs_global_header: bool,
}

/// Why no packet can be sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Untested {
    /// `None` if the node has no rail.
    pub port: Option<Label>,
    /// In a phrase.
    pub why: Label,
}

/// The packets that came from one peer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Heard {
    /// The peer's slot.
    pub from: u32,
    /// For each of this node's rails, a bit for each of the peer's from which a small packet came.
    pub small: Vec<u64>,
    /// The same for packets of full size.
    pub full: Vec<u64>,
}

impl Endpoint {
    /// Whether a packet from here to `peer` needs a global route header.
    pub fn takes_global_header(self, peer: Self) -> bool {
        self.lid == 0 || self.needs_global_header || peer.needs_global_header
    }
}

impl Record {
    /// Notes the node's dead ports, and why it has no rail if that is so.
    pub fn add_faults(&mut self, survey: &Selection) {
        let dead = survey.rejected.iter().filter(|port| port.reason.is_fault());
        self.dead.extend(dead.map(|port| label(port.id())));
        if let Some(why) = survey.failure() {
            self.untested.push(Untested { port: None, why: why.into() });
        }
    }

    /// Notes a rail that is ready for packets.
    pub fn add_rail(&mut self, nic: &Nic, endpoint: Endpoint) {
        self.rails.push(Rail { port: label(nic.id()), plane: nic.plane, endpoint });
    }

    /// Notes a rail from which none can be sent.
    pub fn add_untested(&mut self, nic: &Nic, why: String) {
        self.untested.push(Untested { port: Some(label(nic.id())), why: why.into() });
    }

    /// Takes back a rail that turned out to send nothing. No peer is to be blamed for what it did not hear from it.
    pub fn withdraw_rail(&mut self, rail: usize, why: String) {
        self.untested.push(Untested { port: Some(self.rails[rail].port.clone()), why: why.into() });
    }

    pub(super) fn is_untested(&self, rail: &Rail) -> bool {
        self.untested.iter().any(|untested| untested.port.as_ref() == Some(&rail.port))
    }

    /// Reads a file.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(bytes.len() <= RECORD_BYTES, "it is larger than the limit of {RECORD_BYTES} bytes");
        let record: Self = serde_json::from_slice(bytes)?;
        let fits = |heard: &Heard| [heard.small.len(), heard.full.len()] == [record.rails.len(); 2];
        if record.rails.len() > MOST_RAILS
            || record.heard.len() > MOST_PEERS
            || !record.heard.iter().all(fits)
        {
            bail!("its tables have the wrong size");
        }
        Ok(record)
    }

    pub(super) fn heard_from(&self, slot: u32) -> Option<&Heard> {
        self.heard.iter().find(|heard| heard.from == slot)
    }
}

/// The port's name, with no character escaped yet.
fn label(id: PortId) -> Label {
    format!("{}:{}", id.device.as_str(), id.port).into()
}

/// The slots with which `slot` exchanges packets; each of them has `slot` among its own. Two on either side
/// bridge a node that is absent, and the far ones cross the spine and bridge a rack.
pub fn peers(slot: u32, nodes: u32) -> Vec<u32> {
    let (own, nodes) = (u64::from(slot), u64::from(nodes));
    let steps = [1, 2, nodes / 3].into_iter().filter(|&step| step < nodes);
    let either_way = steps.flat_map(|step| [own + step, own + nodes - step]);
    let mut peers: Vec<u32> =
        either_way.map(|peer| (peer % nodes) as u32).filter(|&peer| peer != slot).collect();
    peers.sort_unstable();
    peers.dedup();
    peers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn peers_are_few_and_mutual() {
        for nodes in 2..200 {
            for slot in 0..nodes {
                let own = peers(slot, nodes);
                assert!((4.min(nodes as usize - 1)..=MOST_PEERS).contains(&own.len()), "{slot} of {nodes}");
                assert!(own.iter().all(|&peer| peer != slot && peers(peer, nodes).contains(&slot)));
            }
        }
    }
}
