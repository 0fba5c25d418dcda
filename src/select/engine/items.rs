//! Judges each item of a list alone, whatever the other items are.

use std::slice;

use super::{Scope, Selector, report, usable_ports};
use crate::base::text::Label;
use crate::model::DeviceIndex;
use crate::select::listed::{Entry, EntryNics, List, Offer, place};
use crate::select::pool::{Inputs, Pool};
use crate::select::ports;
use crate::select::selection::Nic;
use crate::select::verdict::Rejection;

/// A device or a libfabric entry. One that the machine's description lacks has no ports at all.
pub(crate) struct Item {
    pub name: Label,
    /// The item's ports that are usable and wanted.
    pub usable: Vec<Nic>,
    pub rejected: Vec<Rejection>,
}

/// In the list's order. The items of the whole machine are its devices.
pub(crate) fn judge_each(scope: Scope<'_>, selector: &Selector<'_>) -> Vec<Item> {
    let inputs = selector.inputs();
    let machine = inputs.machine;
    let devices: Vec<(&Label, Option<DeviceIndex>)> = match selector.offer {
        Offer::Machine => machine
            .devices
            .iter()
            .zip(0..)
            .map(|(it, index)| (&it.name, Some(DeviceIndex::new(index))))
            .collect(),
        Offer::Devices(names) => names.iter().map(|name| (name, machine.device_index(name))).collect(),
        Offer::Entries(entries) => return judge_entries(scope, entries),
    };
    let mut items: Vec<Item> = devices.iter().map(|(name, _)| Item::new(Label::clone(name))).collect();
    let mut positions = vec![Vec::new(); machine.devices.len()];
    for (position, (_, device)) in devices.into_iter().enumerate() {
        device.into_iter().for_each(|device| positions[device.index()].push(position));
    }
    add_ports(&mut items, inputs, &selector.usable, |device| &positions[device.index()]);
    items
}

/// Selection looks only at the entries that are like the head of their list. Here each entry is its own head.
fn judge_entries(scope: Scope<'_>, entries: &[Entry]) -> Vec<Item> {
    let Inputs { machine, criteria, .. } = scope.inputs;
    let mut items: Vec<Item> = entries.iter().map(|entry| Item::new(entry.name())).collect();
    let mut nics = EntryNics::default();
    for (position, entry) in entries.iter().enumerate() {
        match scope.rules.screen_entries(criteria, slice::from_ref(entry)).remove(0) {
            Some(cause) => items[position].rejected.push(cause.of(&entry.name(), 0)),
            None => nics.devices.push((place::device_of(machine, entry), vec![position])),
        }
    }
    let list = List::of_entries(machine, nics, &|_| false, |machine| ports::node(machine, criteria));
    let inputs = list.inputs(scope.inputs);
    add_ports(&mut items, inputs, &usable_ports(inputs, scope.rules, scope.destination), |device| {
        list.positions(device)
    });
    items
}

fn add_ports<'a>(
    items: &mut [Item],
    inputs: Inputs<'_>,
    pool: &Pool<'_>,
    positions: impl Fn(DeviceIndex) -> &'a [usize],
) {
    for nic in &pool.candidates {
        for &position in positions(nic.at.device_index) {
            items[position].usable.push(report::unplaced_nic(inputs, nic));
        }
    }
    for (at, cause) in &pool.refused {
        for &position in positions(at.device_index) {
            items[position].rejected.push(cause.clone().of(&at.device.name, at.port.number));
        }
    }
}

impl Item {
    fn new(name: Label) -> Self {
        Self { name, usable: Vec::new(), rejected: Vec::new() }
    }
}
