//! The paths that were tried, and the groups of ports that they join.

use std::cmp::Reverse;
use std::collections::HashMap;

use index_vec::{IndexVec, define_index_type};
use nicsel::text::Label;
use pathfinding::directed::bfs::bfs_reach;

use super::record::{Heard, MOST_RAILS, Rail, Record, peers};

define_index_type! {
    /// A position in `Fabric::ports`.
    pub(super) struct PortIndex = u32;
}

/// Ports that packets have joined, directly or by way of others. It is named after the first of them.
pub(super) type Group = PortIndex;

pub(super) struct Fabric<'a> {
    /// The nodes that can be compared, in the order of their names: the most that exchanges have joined.
    pub nodes: Vec<&'a Record>,
    /// The nodes that had rails and finished, but are not among those or did not get through all their peers.
    pub cut_short: Vec<&'a Record>,
    /// Node by node.
    pub ports: IndexVec<PortIndex, Port<'a>>,
    pub paths: Vec<Path>,
    /// For each of `nodes`, the positions there of those that it exchanged packets with.
    pub partners: Vec<Vec<usize>>,
    /// For each of `nodes` its first port, and then the end.
    starts: Vec<PortIndex>,
}

pub(super) struct Port<'a> {
    pub host: &'a Label,
    pub rail: &'a Rail,
    /// Among the rails of its node's record.
    position: usize,
    /// `None` if it reached nothing.
    pub group: Option<Group>,
}

/// Two rails. The first is of the node whose name comes first.
pub(super) struct Path {
    pub ends: [PortIndex; 2],
    pub outcome: Outcome,
}

/// What arrived, both ways.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Nothing,
    SmallOnly,
    Everything,
}

/// A node that had rails and finished.
#[derive(Clone, Copy)]
struct Sender<'a> {
    slot: u32,
    record: &'a Record,
}

impl<'a> Fabric<'a> {
    pub(super) fn new(records: &'a [Option<Record>]) -> Self {
        let present =
            (0..).zip(records).filter_map(|(slot, record)| Some(Sender { slot, record: record.as_ref()? }));
        let mut senders: Vec<Sender<'_>> = present
            .filter(|node| {
                node.record.finished && node.record.rails.iter().any(|rail| !node.record.is_untested(rail))
            })
            .collect();
        senders.sort_by_key(|node| &node.record.host);

        let (partners, is_complete) = exchanges(&senders, records.len());
        let is_compared = largest_component(&partners);
        let is_cut_short = |&node: &usize| !is_compared[node] || !is_complete[node];
        let cut_short = (0..senders.len()).filter(is_cut_short).map(|node| senders[node].record).collect();
        let senders: Vec<Sender<'_>> =
            senders.into_iter().zip(is_compared).filter_map(|(node, kept)| kept.then_some(node)).collect();

        let mut fabric = Self {
            nodes: senders.iter().map(|node| node.record).collect(),
            cut_short,
            ports: IndexVec::new(),
            paths: Vec::new(),
            partners: exchanges(&senders, records.len()).0,
            starts: vec![PortIndex::new(0)],
        };
        for &record in &fabric.nodes {
            let tested = record
                .rails
                .iter()
                .take(MOST_RAILS)
                .enumerate()
                .filter(|(_, rail)| !record.is_untested(rail));
            fabric.ports.extend(tested.map(|(position, rail)| Port {
                host: &record.host,
                rail,
                position,
                group: None,
            }));
            fabric.starts.push(fabric.ports.next_idx());
        }
        fabric.add_paths(&senders);
        fabric.group_ports();
        fabric
    }

    /// The ports of the node at that position.
    pub(super) fn ports_of(&self, node: usize) -> impl Iterator<Item = PortIndex> + use<> {
        (self.starts[node].index()..self.starts[node + 1].index()).map(PortIndex::new)
    }

    pub(super) fn name(&self, port: PortIndex) -> &'a Label {
        &self.ports[port].rail.port
    }

    fn add_paths(&mut self, senders: &[Sender<'_>]) {
        for (first, partners) in self.partners.iter().enumerate() {
            for &second in partners.iter().filter(|&&second| second > first) {
                let Some([at_first, at_second]) = exchange(senders[first], senders[second]) else { continue };
                for one in self.ports_of(first) {
                    for other in self.ports_of(second) {
                        let (row, column) = (self.ports[one].position, self.ports[other].position);
                        let came =
                            |forth: &[u64], back: &[u64]| has(forth, row, column) && has(back, column, row);
                        let outcome = if came(&at_first.full, &at_second.full) {
                            Outcome::Everything
                        } else if came(&at_first.small, &at_second.small) {
                            Outcome::SmallOnly
                        } else {
                            Outcome::Nothing
                        };
                        self.paths.push(Path { ends: [one, other], outcome });
                    }
                }
            }
        }
    }

    fn group_ports(&mut self) {
        let mut reached = IndexVec::<PortIndex, Vec<PortIndex>>::from(vec![Vec::new(); self.ports.len()]);
        for &Path { ends: [one, other], .. } in
            self.paths.iter().filter(|path| path.outcome != Outcome::Nothing)
        {
            reached[one].push(other);
            reached[other].push(one);
        }
        for first in self.ports.indices() {
            if self.ports[first].group.is_none() && !reached[first].is_empty() {
                for port in bfs_reach(first, |&port| reached[port].iter().copied()) {
                    self.ports[port].group = Some(first);
                }
            }
        }
    }
}

fn has(table: &[u64], receiver: usize, sender: usize) -> bool {
    table.get(receiver).is_some_and(|senders| senders >> sender & 1 == 1)
}

/// What each heard of the other, if both have sent all their packets.
fn exchange<'a>(one: Sender<'a>, other: Sender<'a>) -> Option<[&'a Heard; 2]> {
    Some([one.record.heard_from(other.slot)?, other.record.heard_from(one.slot)?])
}

/// For each of `senders`, the others that it exchanged packets with, and whether those are all its peers among them.
fn exchanges(senders: &[Sender<'_>], slots: usize) -> (Vec<Vec<usize>>, Vec<bool>) {
    let position: HashMap<u32, usize> =
        senders.iter().enumerate().map(|(at, node)| (node.slot, at)).collect();
    let partners = |&node: &Sender<'_>| {
        let peers =
            peers(node.slot, slots as u32).into_iter().filter_map(|slot| position.get(&slot).copied());
        let (met, missed): (Vec<usize>, _) = peers.partition(|&peer| exchange(node, senders[peer]).is_some());
        (met, missed.is_empty())
    };
    senders.iter().map(partners).unzip()
}

/// Whether each node is in the largest set that exchanges have joined. A node without partners is in no set.
fn largest_component(partners: &[Vec<usize>]) -> Vec<bool> {
    let mut component = vec![None; partners.len()];
    let mut largest = None;
    for first in 0..partners.len() {
        if component[first].is_none() && !partners[first].is_empty() {
            let members = bfs_reach(first, |&node| partners[node].iter().copied());
            let size = members.inspect(|&node| component[node] = Some(first)).count();
            largest = largest.max(Some((size, Reverse(first))));
        }
    }
    component.into_iter().map(|own| largest.is_some_and(|(_, Reverse(first))| own == Some(first))).collect()
}
