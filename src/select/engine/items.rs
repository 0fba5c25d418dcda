//! Judges each item of a list alone, whatever the others are.

use std::slice;

use super::{report, usable_ports};
use crate::base::text::Label;
use crate::job::Job;
use crate::model::{Device, Machine};
use crate::select::listed::{Offer, place};
use crate::select::pool::Inputs;
use crate::select::rules::Rules;
use crate::select::selection::Nic;
use crate::select::verdict::{Cause, Rejection};

/// A device or a libfabric entry. One that the machine's description lacks has no ports at all.
pub(crate) struct Item {
    pub name: Label,
    /// Its ports that are usable and wanted.
    pub usable: Vec<Nic>,
    pub rejected: Vec<Rejection>,
}

/// In the list's order. The items of the whole machine are its devices.
pub(crate) fn judge_each(inputs: Inputs<'_>, rules: &dyn Rules, offer: &Offer, job: &Job) -> Vec<Item> {
    let machine = inputs.machine;
    let (mut items, mut devices) = (Vec::new(), Vec::new());
    let mut add = |name: &Label, device: Option<Device>, cause: Option<Cause>| {
        let rejected = cause.into_iter().map(|cause| cause.of(name, 0)).collect();
        items.push(Item { name: name.clone(), usable: Vec::new(), rejected });
        devices.push(device.unwrap_or_default());
    };
    match offer {
        Offer::Machine => {
            machine.devices.iter().for_each(|device| add(&device.name, Some(device.clone()), None))
        }
        Offer::Devices(names) => names.iter().for_each(|name| add(name, machine.device(name).cloned(), None)),
        Offer::Entries(entries) => {
            for entry in entries {
                match rules.screen_entries(inputs.criteria, slice::from_ref(entry)).remove(0) {
                    Some(cause) => add(&entry.name(), None, Some(cause)),
                    None => add(&entry.name(), Some(place::device_of(machine, entry)), None),
                }
            }
        }
    }

    let listed = Machine { devices, ..machine.without_devices() };
    let inputs = Inputs { machine: &listed, ..inputs };
    let pool = usable_ports(inputs, rules, job);
    for nic in &pool.candidates {
        items[nic.at.device_index.index()].usable.push(report::unplaced_nic(inputs, nic));
    }
    for (at, cause) in pool.refused {
        items[at.device_index.index()].rejected.push(cause.of(&at.device.name, at.port.number));
    }
    items
}
