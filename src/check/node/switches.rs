//! A GPU or a NIC that has fallen off the bus leaves its PCIe switch unlike the node's other switches.

use std::collections::{BTreeMap, BTreeSet};

use super::{Inspection, is_same_model};
use crate::base::text::count;
use crate::check::difference::{Difference, Differences};
use crate::check::finding::Effect;
use crate::model::PciAddress;
use crate::select::PortRef;

/// With fewer switches that are alike, there is no pattern.
const FEWEST_ALIKE: usize = 3;

pub(super) fn judge(node: &Inspection<'_>, found: &mut Differences) {
    let Some(rail) = node.pool.candidates.first() else { return };
    // The way from a Data Direct NIC to its GPU is not under its own switch.
    if !node.machine.dma_functions.is_empty() {
        return;
    }
    let mut switches = BTreeMap::<PciAddress, (usize, BTreeSet<PciAddress>)>::new();
    for switch in node.machine.gpus.iter().filter_map(|gpu| gpu.place.outer_switch()) {
        switches.entry(switch).or_default().0 += 1;
    }
    for at in
        PortRef::all(node.machine).filter(|&at| is_same_model(at, rail.at) && !at.device.is_nvswitch_bridge())
    {
        if let (Some(switch), Some(card)) = (at.device.place.outer_switch(), at.device.place.card()) {
            switches.entry(switch).or_default().1.insert(card);
        }
    }

    let mut shapes = BTreeMap::<(usize, usize), usize>::new();
    for (gpus, cards) in switches.values().filter(|(gpus, _)| *gpus > 0) {
        *shapes.entry((*gpus, cards.len())).or_default() += 1;
    }
    let with_gpus: usize = shapes.values().sum();
    let is_pattern = |&(_, alike): &(_, usize)| alike >= FEWEST_ALIKE && 4 * alike >= 3 * with_gpus;
    let Some(((usual_gpus, usual_cards), _)) = shapes.into_iter().find(is_pattern) else { return };
    // A switch may be for storage alone. But nobody builds such a node with an odd number of GPUs.
    let is_odd = switches.values().map(|(gpus, _)| gpus).sum::<usize>() % 2 == 1;

    for (switch, (gpus, cards)) in &switches {
        let (effect, cause, has, usual) = match (*gpus, cards.len()) {
            (gpus, cards) if gpus == usual_gpus && cards < usual_cards => {
                (Effect::Slows, "rail_missing", count(cards, "NIC"), usual_cards)
            }
            (gpus, cards) if gpus < usual_gpus && cards == usual_cards && is_odd => {
                (Effect::MayBreak, "gpu_missing", count(gpus, "GPU"), usual_gpus)
            }
            _ => continue,
        };
        let detail = format!(
            "PCIe switch {switch} has {has}, and the other switches have {usual}; see the kernel log"
        );
        found.add(Difference::of_node(effect, cause, detail));
    }
}
