//! Stage 5: the best way to give ranks their NICs, exactly. NICs are positions in the pool.

use super::flow::{Cost, Network, Price};
use crate::order::Order;

/// A NIC, as the balancer sees it.
#[derive(Clone, Copy)]
pub(super) struct Lane {
    pub mbps: u32,
    /// The position of the first NIC on its card.
    pub card: usize,
}

/// What a rank needs: all of `fixed`, and `count` of `choices`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Demand {
    pub fixed: Vec<usize>,
    /// Each NIC with its distance, by position.
    pub choices: Vec<(usize, u32)>,
    pub count: usize,
}

/// Ranks with one demand.
pub(super) struct Class {
    pub demand: Demand,
    pub ranks: u32,
}

/// For each class, the NICs of each of its ranks. `load` is what NICs carry besides; of plans that
/// are otherwise equal, the one on NICs of low `tie` wins.
pub(super) fn balance(lanes: &[Lane], classes: &[Class], load: &[u32], tie: &[u32]) -> Vec<Vec<Vec<usize>>> {
    let mut load = load.to_vec();
    for class in classes {
        class.demand.fixed.iter().for_each(|&nic| load[nic] += class.ranks);
    }
    let mut card_load = vec![0; lanes.len()];
    lanes.iter().zip(&load).for_each(|(lane, load)| card_load[lane.card] += load);

    // Units flow from a class to a NIC, on to its card, and into the sink.
    let mut network = Network::new();
    let mut cards = vec![None; lanes.len()];
    let mut nics = Vec::with_capacity(lanes.len());
    for (nic, lane) in lanes.iter().enumerate() {
        let card = *cards[lane.card].get_or_insert_with(|| {
            let card = network.add_node();
            network.add_edge(card, Network::SINK, u32::MAX, Price::CardLoad { base: card_load[lane.card] });
            card
        });
        nics.push(network.add_node());
        network.add_edge(
            nics[nic],
            card,
            u32::MAX,
            Price::NicLoad { base: load[nic], mbps: lane.mbps, tie: tie[nic] },
        );
    }

    let mut choice_edges = Vec::with_capacity(classes.len());
    for class in classes {
        let source = network.add_node();
        choice_edges.push(connect(&mut network, source, class, lanes, &nics));
        (0..class.ranks as usize * class.demand.count).for_each(|_| network.send(source));
    }
    let shares =
        |edges: &Vec<(usize, usize)>| edges.iter().map(|&(nic, edge)| (nic, network.flow(edge))).collect();
    classes.iter().zip(&choice_edges).map(|(class, edges)| deal(class, shares(edges), lanes)).collect()
}

/// Links a class to its choices, and gives each choice's edge.
fn connect(
    network: &mut Network,
    source: usize,
    class: &Class,
    lanes: &[Lane],
    nics: &[usize],
) -> Vec<(usize, usize)> {
    let Class { demand, ranks } = class;
    let mut via_card = vec![None; lanes.len()];
    let link = |&(nic, distance): &(usize, u32)| {
        let card = lanes[nic].card;
        let from = if demand.fixed.len() + demand.count < 2 {
            source
        } else {
            *via_card[card].get_or_insert_with(|| {
                let base =
                    demand.fixed.iter().filter(|&&fixed| lanes[fixed].card == card).count() as u32 * ranks;
                let node = network.add_node();
                network.add_edge(source, node, u32::MAX, Price::SharedCard { base, ranks: *ranks });
                node
            })
        };
        let cost = Cost { distance: distance.into(), ..Cost::default() };
        (nic, network.add_edge(from, nics[nic], *ranks, Price::Fixed(cost)))
    };
    demand.choices.iter().map(link).collect()
}

/// Splits a class's share of each NIC among its ranks.
fn deal(class: &Class, mut shares: Vec<(usize, u32)>, lanes: &[Lane]) -> Vec<Vec<usize>> {
    // No share exceeds the number of ranks, so dealing them out card by card gives no rank a NIC
    // twice, nor a card more often than it must.
    shares.order_by_key(|&(nic, _)| (lanes[nic].card, nic));
    let mut hands = vec![class.demand.fixed.clone(); class.ranks as usize];
    let units = shares.iter().flat_map(|&(nic, share)| std::iter::repeat_n(nic, share as usize));
    units.zip((0..hands.len()).cycle()).for_each(|(nic, rank)| hands[rank].push(nic));

    // Neighbouring ranks get different hands, so that any run of them is balanced too.
    hands.order();
    let mut in_turn: Vec<(usize, &Vec<usize>)> =
        hands.chunk_by(PartialEq::eq).flat_map(|same| same.iter().enumerate()).collect();
    in_turn.order_by_key(|&(turn, _)| turn);
    in_turn.into_iter().map(|(_, hand)| hand.clone()).collect()
}
