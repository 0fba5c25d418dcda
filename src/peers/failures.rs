//! Judges the failures that a caller reports: whose fault each is, and what rests for how long.

use std::collections::{HashMap, VecDeque};
use std::ffi::CStr;
use std::time::Duration;

use super::rest::Rest;
use super::wire::{self, Failed};
use super::{Pair, Record};
use crate::base::text::count;
use crate::base::{Error, Result};
use crate::model::PortId;
use crate::select::engine::resting::RestingPort;
use crate::select::{Nic, Selection};
use crate::transport::completion::{Class, may_be_the_paths};

/// Errors with this many nodes rest the local port. One node counts once, however many ranks it has.
const SEVERAL_NODES: usize = 3;
/// Those errors have to come within this time.
const WINDOW: Duration = Duration::from_secs(60);
/// Past this many failed pairs, those of the node that failed first are forgotten.
const MOST_PAIRS: usize = 16_384;

/// What one rank has reported. Every call takes the time, counted from any fixed moment, and reads no clock.
#[derive(Default)]
pub struct Failures {
    ports: Vec<PortHistory>,
    /// By the peer's node.
    pairs: HashMap<u32, Vec<PairHistory>>,
    /// The keys of `pairs`, oldest first.
    nodes: VecDeque<u32>,
    pair_count: usize,
}

struct PortHistory {
    port: PortId,
    rest: Rest,
    trouble: Trouble,
    /// The nodes that the port has lately failed to reach, and when.
    unreached: Vec<(u32, Duration)>,
}

enum Trouble {
    WouldNotOpen,
    WentDown,
    Errors { count: usize, cause: String },
}

struct PairHistory {
    /// A position in `Failures::ports`.
    port: usize,
    peer_rail: u32,
    rest: Rest,
    is_mended: bool,
}

impl Failures {
    /// The port of `nic` would not open.
    pub fn unopened(&mut self, nic: &Nic, now: Duration) {
        self.rest_port(nic, Trouble::WouldNotOpen, now);
    }

    /// A refresh found the port of `nic` down, or without its address.
    pub fn went_down(&mut self, nic: &Nic, now: Duration) {
        self.rest_port(nic, Trouble::WentDown, now);
    }

    /// An operation on `pair` has ended as a function of [`completion`](crate::completion) says.
    pub fn completed(
        &mut self,
        selection: &Selection,
        pair: Pair,
        peer: &Record,
        (class, cause): (Class, &CStr),
        now: Duration,
    ) -> Result<()> {
        let nic = nic_at(selection, pair.rail)?;
        let peer_rail = peer.rail_key(pair.peer_rail).ok_or_else(|| {
            let rails = count(peer.rails.len(), "rail");
            Error::argument(format!("the peer's record has {rails}, and so no rail {}", pair.peer_rail))
        })?;
        if class == Class::Success {
            self.mend(nic, peer.node(), peer_rail, now);
        } else if may_be_the_paths(class, cause) {
            let port = self.position_of(nic);
            self.rest_pair(port, peer.node(), peer_rail, now);
            self.ports[port].miss(peer.node(), cause, now);
        }
        Ok(())
    }

    /// `own` is the record of `selection`. The result also tells `peer` which pairs have failed between the two.
    pub fn record_for(
        &self,
        own: &Record,
        selection: &Selection,
        peer: &Record,
        now: Duration,
    ) -> Result<Record> {
        let pairs = self.pairs.get(&peer.node()).map_or(&[][..], Vec::as_slice);
        let mut failed = Vec::new();
        for (rail, nic) in selection.nics.iter().enumerate() {
            let Some(port) = self.find(nic) else { continue };
            if self.ports[port].rest.holds(now) {
                failed.push(Failed::Port { rail });
            }
            for pair in pairs.iter().filter(|pair| pair.port == port && !pair.is_mended) {
                let age = now.saturating_sub(pair.rest.last_failure);
                failed.push(Failed::Pair {
                    rail,
                    peer_rail: pair.peer_rail,
                    age,
                    is_resting: pair.rest.holds(now),
                });
            }
        }
        Record::from_bytes(&wire::write(&own.rails, own.host, &failed)?)
    }

    /// The ports that selection is to avoid, in the order in which their rests began.
    pub(crate) fn resting_ports(&self, now: Duration) -> Vec<RestingPort> {
        let mut resting: Vec<&PortHistory> = self.ports.iter().filter(|port| port.rest.holds(now)).collect();
        resting.sort_by_key(|port| port.rest.began);
        resting.into_iter().map(|port| port.verdict(now)).collect()
    }

    fn find(&self, nic: &Nic) -> Option<usize> {
        self.ports.iter().position(|known| known.port.port == nic.port && known.port.device == nic.device)
    }

    fn position_of(&mut self, nic: &Nic) -> usize {
        self.find(nic).unwrap_or_else(|| {
            let (rest, trouble) = (Rest::default(), Trouble::WentDown);
            self.ports.push(PortHistory { port: nic.id(), rest, trouble, unreached: Vec::new() });
            self.ports.len() - 1
        })
    }

    fn rest_port(&mut self, nic: &Nic, trouble: Trouble, now: Duration) {
        let port = self.position_of(nic);
        self.ports[port].rest.fail(now);
        self.ports[port].trouble = trouble;
    }

    fn rest_pair(&mut self, port: usize, node: u32, peer_rail: u32, now: Duration) {
        let pairs = self.pairs.entry(node).or_insert_with(|| {
            self.nodes.push_back(node);
            Vec::with_capacity(1)
        });
        let known = pairs.iter().position(|pair| (pair.port, pair.peer_rail) == (port, peer_rail));
        let mut rest = match known {
            Some(position) => pairs.remove(position).rest,
            None if pairs.len() == wire::MOST_FAILED_PAIRS => {
                pairs.remove(0);
                Rest::default()
            }
            None => {
                self.pair_count += 1;
                Rest::default()
            }
        };
        rest.fail(now);
        pairs.push(PairHistory { port, peer_rail, rest, is_mended: false });

        if self.pair_count > MOST_PAIRS {
            let forgotten = self.nodes.pop_front().and_then(|oldest| self.pairs.remove(&oldest));
            self.pair_count -= forgotten.map_or(0, |pairs| pairs.len());
        }
    }

    fn mend(&mut self, nic: &Nic, node: u32, peer_rail: u32, now: Duration) {
        let Some(port) = self.find(nic) else { return };
        self.ports[port].rest.end(now);
        self.ports[port].unreached.clear();
        let mut pairs = self.pairs.get_mut(&node).into_iter().flatten();
        if let Some(pair) = pairs.find(|pair| (pair.port, pair.peer_rail) == (port, peer_rail)) {
            pair.rest.end(now);
            pair.is_mended = true;
        }
    }
}

impl PortHistory {
    /// Counts an error with a rank on `node`.
    fn miss(&mut self, node: u32, cause: &CStr, now: Duration) {
        if self.rest.holds(now) {
            if let Trouble::Errors { count, .. } = &mut self.trouble {
                *count += 1;
            }
            return;
        }
        self.unreached.retain(|&(other, when)| other != node && now.saturating_sub(when) < WINDOW);
        self.unreached.push((node, now));
        if self.unreached.len() == SEVERAL_NODES {
            self.unreached.clear();
            self.rest.fail(now);
            self.trouble = Trouble::Errors { count: SEVERAL_NODES, cause: cause.to_string_lossy().into() };
        }
    }

    fn verdict(&self, now: Duration) -> RestingPort {
        let again = format!("it is tried again in {} s", (self.rest.ends - now).as_secs_f64().ceil());
        let detail = match &self.trouble {
            Trouble::WouldNotOpen => format!("it would not open; {again}"),
            Trouble::WentDown => format!("it was down a short while ago; {again}"),
            Trouble::Errors { count, cause } => {
                format!(
                    "{count} operations failed on it, with {SEVERAL_NODES} nodes or more; {again}. {cause}"
                )
            }
        };
        let is_a_path = !matches!(self.trouble, Trouble::WouldNotOpen);
        RestingPort { port: self.port.clone(), detail: detail.trim_end().into(), is_a_path }
    }
}

pub(crate) fn nic_at(selection: &Selection, rail: usize) -> Result<&Nic> {
    selection.nics.get(rail).ok_or_else(|| {
        Error::argument(format!(
            "the selection has {}, and so no rail {rail}",
            count(selection.nics.len(), "rail")
        ))
    })
}
