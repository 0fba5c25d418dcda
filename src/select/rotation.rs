//! For a rank that cannot picture the node: take turns, as if the ranks before it were beside it.

use super::flow::{Cost, Price};
use super::near::Spot;
use super::share::{Hand, Outages, Sharer};
use crate::job::Rank;

/// A job-wide rank is cut down to this, which every usual number of NICs divides.
const PERIOD: u32 = 3360;

pub(super) fn assign(
    sharer: &mut Sharer<'_>,
    spot: &Spot,
    rank: &Rank<'_>,
    outages: Outages<'_>,
) -> Vec<usize> {
    let job = rank.job;
    let on_socket = job.package_rank.filter(|_| !spot.nodes.is_empty());
    let turn = on_socket.or(job.local_rank).or(job.package_rank).or(job.job_rank.map(|rank| rank % PERIOD));

    let mut hands = vec![Hand::default(); turn.unwrap_or(0) as usize + 1];
    for live in sharer.history(outages) {
        // Only moves count as load: a later rank's hand must not change an earlier rank's.
        let (mut load, mut card_load) = (vec![0; live.len()], vec![0; live.len()]);
        let fresh = sharer.demand(spot, &Hand::default(), &live);
        for hand in &mut hands {
            if !sharer.discard(hand, &live) {
                continue;
            }
            let kept = hand.nics.len();
            let demand =
                if *hand == Hand::default() { fresh.clone() } else { sharer.demand(spot, hand, &live) };
            let (lanes, mut choices) = (&sharer.lanes, demand.choices);
            hand.nics = demand.fixed;
            for _ in 0..demand.count {
                let cost = |&(nic, distance): &(usize, u32)| Cost {
                    card_load: card_load[lanes[nic].card],
                    shared_card: hand.nics.iter().filter(|&&held| lanes[held].card == lanes[nic].card).count()
                        as i64,
                    distance: distance.into(),
                    ..Price::NicLoad { base: load[nic], mbps: lanes[nic].mbps, tie: 0 }.next(0)
                };
                let best = (0..choices.len()).min_by_key(|&choice| cost(&choices[choice]));
                hand.nics.extend(best.map(|choice| choices.remove(choice).0));
            }
            for &nic in &hand.nics[kept..] {
                load[nic] += 1;
                card_load[lanes[nic].card] += 1;
            }
        }
    }
    hands.pop().unwrap_or_default().nics
}
