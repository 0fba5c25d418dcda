//! The best way to give ranks their NICs, exactly.

use index_vec::{define_index_type, index_vec};

use super::flow::{Cost, EdgeId, Network, NodeId, Price};
use crate::base::order::go_round;
use crate::select::pool::{PerNic, PoolIndex};

define_index_type! {
    /// A rank, among those that are planned for.
    pub(super) struct RankIndex = u32;
}

/// A NIC, as the balancer sees it.
#[derive(Clone, Copy)]
pub(super) struct NicCapacity {
    pub mbps: u32,
    /// Stands for the NIC's card: the first NIC on that card.
    pub card: PoolIndex,
}

/// What a rank needs: all of `fixed`, and `count` of `choices`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Demand {
    pub fixed: Vec<PoolIndex>,
    /// Each NIC, with its distance from the rank.
    pub choices: Vec<(PoolIndex, u32)>,
    pub count: usize,
}

/// Ranks with one demand.
pub(super) struct Class {
    pub demand: Demand,
    pub ranks: Vec<RankIndex>,
}

/// The NICs of each rank of `classes`. `load` is how many other ranks each NIC carries already. Of plans that are
/// otherwise equal, the plan on NICs of low `tie` wins.
pub(super) fn balance(
    nics: &PerNic<NicCapacity>,
    classes: &[Class],
    mut load: PerNic<u32>,
    tie: &PerNic<u32>,
) -> Vec<(RankIndex, Vec<PoolIndex>)> {
    for class in classes {
        for &nic in &class.demand.fixed {
            load[nic] += class.ranks.len() as u32;
        }
    }

    // Units flow from a class to a NIC, on to its card, and into the sink.
    let mut network = Network::new();
    let nic_nodes = add_nics(&mut network, nics, &load, tie);
    let mut choice_edges = Vec::with_capacity(classes.len());
    for class in classes {
        let source = network.add_node();
        choice_edges.push(connect(&mut network, source, class, nics, &nic_nodes));
        network.send(source, class.ranks.len() * class.demand.count);
    }

    let mut answers = Vec::new();
    for (class, edges) in classes.iter().zip(choice_edges) {
        let shares = edges.into_iter().map(|(nic, edge)| (nic, network.flow(edge))).collect();
        answers.extend(class.ranks.iter().copied().zip(split(class, shares, nics)));
    }
    answers
}

fn add_nics(
    network: &mut Network,
    nics: &PerNic<NicCapacity>,
    load: &PerNic<u32>,
    tie: &PerNic<u32>,
) -> PerNic<NodeId> {
    let mut card_load: PerNic<u32> = index_vec![0; nics.len()];
    for (nic, capacity) in nics.iter_enumerated() {
        card_load[capacity.card] += load[nic];
    }
    let mut card_nodes: PerNic<Option<NodeId>> = index_vec![None; nics.len()];
    let mut nic_nodes = PerNic::with_capacity(nics.len());
    for (nic, &NicCapacity { mbps, card }) in nics.iter_enumerated() {
        let card_node = *card_nodes[card].get_or_insert_with(|| {
            let node = network.add_node();
            network.add_edge(node, Network::SINK, u32::MAX, Price::CardLoad { base: card_load[card] });
            node
        });
        let node = network.add_node();
        network.add_edge(node, card_node, u32::MAX, Price::NicLoad { base: load[nic], mbps, tie: tie[nic] });
        nic_nodes.push(node);
    }
    nic_nodes
}

/// Links a class to its choices, and gives each choice's edge.
fn connect(
    network: &mut Network,
    source: NodeId,
    class: &Class,
    nics: &PerNic<NicCapacity>,
    nic_nodes: &PerNic<NodeId>,
) -> Vec<(PoolIndex, EdgeId)> {
    let (demand, ranks) = (&class.demand, class.ranks.len() as u32);
    // Only a rank with several rails, on a node with dual-port cards, can have two rails on one card.
    let has_shared_cards = nics.iter_enumerated().any(|(nic, capacity)| capacity.card != nic);
    let may_share_card = has_shared_cards && demand.fixed.len() + demand.count > 1;
    let mut via_card: PerNic<Option<NodeId>> = index_vec![None; nics.len()];
    let mut edges = Vec::with_capacity(demand.choices.len());
    for &(nic, distance) in &demand.choices {
        let card = nics[nic].card;
        let mut from = source;
        if may_share_card {
            from = *via_card[card].get_or_insert_with(|| {
                let held = demand.fixed.iter().filter(|&&fixed| nics[fixed].card == card).count() as u32;
                let node = network.add_node();
                network.add_edge(source, node, u32::MAX, Price::SharedCard { base: held * ranks, ranks });
                node
            });
        }
        let cost = Cost { distance: distance.into(), ..Cost::default() };
        edges.push((nic, network.add_edge(from, nic_nodes[nic], ranks, Price::Fixed(cost))));
    }
    edges
}

/// Splits a class's share of each NIC among its ranks.
fn split(
    class: &Class,
    mut shares: Vec<(PoolIndex, u32)>,
    nics: &PerNic<NicCapacity>,
) -> Vec<Vec<PoolIndex>> {
    // No share exceeds the number of ranks, so handing them out card by card gives no rank a NIC
    // twice, nor a card more often than it must.
    shares.sort_by_key(|&(nic, _)| (nics[nic].card, nic));
    let mut answers = vec![class.demand.fixed.clone(); class.ranks.len()];
    let mut next = 0;
    for (nic, share) in shares {
        for _ in 0..share {
            answers[next].push(nic);
            next = (next + 1) % answers.len();
        }
    }

    // Neighbouring ranks get different answers, so that a job that has only a run of these ranks is
    // balanced too.
    answers.sort();
    go_round(answers.chunk_by(PartialEq::eq).map(<[_]>::to_vec).collect())
}
