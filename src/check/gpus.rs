//! A node's GPUs, and the rails that are nearest to each.

use std::collections::BTreeMap;

use super::distinct;
use crate::model::{Gpu, Machine, PciId, Place};
use crate::select::Candidate;

/// Those of the node's commonest model. Another is for a display.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Gpus {
    pub model: Option<PciId>,
    /// For each, its number among all the node's GPUs.
    pub numbers: Vec<usize>,
    /// For each, its positions among the rails.
    pub rails: Vec<Vec<usize>>,
    /// Whether some are as near to each other's rails as to their own.
    pub share_rails: bool,
}

impl Gpus {
    pub(super) fn new(machine: &Machine, rails: &[&Candidate<'_>]) -> Self {
        let of_model = |model| (0..machine.gpus.len()).filter(move |&gpu| machine.gpus[gpu].pci_id == model);
        let models = distinct(machine.gpus.iter().map(|gpu| gpu.pci_id));
        let model = models.into_iter().max_by_key(|&model| of_model(model).count()).flatten();
        let numbers: Vec<usize> = of_model(model).collect();

        let mut by_nearest = BTreeMap::<Vec<usize>, Vec<usize>>::new();
        for (position, &number) in numbers.iter().enumerate() {
            by_nearest.entry(nearest(machine, &machine.gpus[number], rails)).or_default().push(position);
        }
        let mut gpus = Self { model, rails: vec![Vec::new(); numbers.len()], numbers, share_rails: false };
        // GPUs that have the same rails nearest take them in PCI order, if they come out even.
        for (rails, sharers) in &by_nearest {
            gpus.share_rails |= sharers.len() > 1;
            let (each, left_over) = (rails.len() / sharers.len(), rails.len() % sharers.len());
            for (turn, &gpu) in sharers.iter().enumerate() {
                gpus.rails[gpu] =
                    if left_over == 0 { rails[turn * each..][..each].to_vec() } else { rails.clone() };
            }
        }
        gpus
    }

    pub(super) fn count(&self) -> usize {
        self.numbers.len()
    }
}

fn nearest(machine: &Machine, gpu: &Gpu, rails: &[&Candidate<'_>]) -> Vec<usize> {
    let in_common = |place: &Place| {
        let gpu = &gpu.place;
        (gpu.shared_switches(place), gpu.host_bridge == place.host_bridge, gpu.numa_node == place.numa_node)
    };
    let nearness: Vec<_> =
        rails.iter().map(|rail| machine.place_for_gpus(rail.at.device).map(in_common)).collect();
    let best = nearness.iter().max();
    (0..rails.len()).filter(|&rail| Some(&nearness[rail]) == best).collect()
}
