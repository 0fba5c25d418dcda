//! Selection among what a caller's list offers, on a machine that may have been read again.

use std::collections::HashSet;

use super::failover::{Losses, reselect};
use super::{select, survey};
use crate::base::Result;
use crate::job::Job;
use crate::model::{Detail, Device, Machine, PortId};
use crate::select::criteria::Criteria;
use crate::select::listed::{Entry, ListedMachine, Offer, place};
use crate::select::pool::{Inputs, PortRef};
use crate::select::rules::Rules;
use crate::select::selection::Selection;
use crate::select::verdict::Reason;

/// The reading that plans are made for, and the ports that have died since.
#[derive(Clone, Copy)]
pub(crate) struct Earlier<'a> {
    pub machine: &'a Machine,
    pub losses: &'a Losses,
}

/// What must have been read of the machine to find the NICs of `offer` in it.
pub(crate) fn detail(inputs: Inputs<'_>, rules: &dyn Rules, offer: &Offer) -> Detail {
    let mut detail = Detail::empty();
    if let Offer::Entries(entries) = offer {
        for (entry, cause) in entries.iter().zip(rules.screen_entries(inputs.criteria, entries)) {
            if cause.is_none() {
                detail |= place::detail(inputs.machine, entry);
            }
        }
    }
    detail
}

pub(crate) fn select_from(
    now: Inputs<'_>,
    earlier: Option<Earlier<'_>>,
    rules: &dyn Rules,
    offer: &Offer,
    job: &Job,
) -> Result<Selection> {
    let criteria = now.criteria;
    if let Offer::Machine = offer {
        return match earlier {
            None => select(now, rules, job),
            Some(Earlier { machine, losses }) => {
                reselect(Inputs::new(machine, criteria), now, losses, rules, job)
            }
        };
    }

    let listed = cut_down(now, rules, offer, &Losses::default());
    let mut selection = match earlier {
        None => select(listed.inputs(now), rules, job)?,
        Some(Earlier { machine, losses }) => {
            let whole = Inputs::new(machine, criteria);
            let first = cut_down(whole, rules, offer, losses);
            reselect(first.inputs(whole), listed.inputs(now), losses, rules, job)?
        }
    };
    point_at_list(&mut selection, criteria, &listed, offer);
    selection.rejected.retain(|late| {
        late.reason != Reason::Unreadable || listed.rejected.iter().all(|own| own.id() != late.id())
    });
    selection.rejected.extend(listed.rejected);
    Ok(selection)
}

/// The node's rails among what `offer` has, for no rank in particular.
pub(crate) fn survey_of(inputs: Inputs<'_>, rules: &dyn Rules, offer: &Offer, job: &Job) -> Selection {
    if let Offer::Machine = offer {
        return survey(inputs, rules, job);
    }
    let listed = cut_down(inputs, rules, offer, &Losses::default());
    let mut selection = survey(listed.inputs(inputs), rules, job);
    point_at_list(&mut selection, inputs.criteria, &listed, offer);
    selection
}

/// Lists leave out dead ports, which the first plan still has to count, so those of `lost` are put back.
fn cut_down(inputs: Inputs<'_>, rules: &dyn Rules, offer: &Offer, lost: &Losses) -> ListedMachine {
    let machine = inputs.machine;
    let mut listed = ListedMachine::new(machine);
    match offer {
        Offer::Machine => {}
        Offer::Devices(names) => listed.add_named(machine, names),
        Offer::Entries(entries) => add_entries(&mut listed, inputs, rules, entries),
    }

    let is_of_this_machine =
        listed.machine.devices.iter().any(|device| machine.device(&device.name).is_some());
    let offered: HashSet<PortId> = PortRef::all(&listed.machine).map(PortRef::id).collect();
    for device in &machine.devices {
        let mut restored = Vec::new();
        for port in &device.ports {
            let id = PortId::new(&device.name, port.number);
            if offered.contains(&id) {
                continue;
            }
            if is_of_this_machine && lost.has(&id) {
                restored.push(port.clone());
            } else if let Offer::Devices(_) = offer {
                // A libfabric list is judged entry by entry, as most of its providers have no use for a port.
                let detail =
                    "the caller's list lacks it; libibverbs omits devices without a node or a provider";
                listed.rejected.push(Reason::NotListed.because(detail).of(&device.name, port.number));
            }
        }
        if !restored.is_empty() {
            listed.add(Device { ports: restored, ..device.clone() }, Vec::new());
        }
    }
    listed
}

fn add_entries(listed: &mut ListedMachine, inputs: Inputs<'_>, rules: &dyn Rules, entries: &[Entry]) {
    let mut competitors = Vec::new();
    for (position, cause) in rules.screen_entries(inputs.criteria, entries).into_iter().enumerate() {
        match cause {
            Some(cause) => listed.rejected.push(cause.of(&entries[position].name(), 0)),
            None => competitors.push((position, &entries[position])),
        }
    }
    rules.place_entries(inputs.machine, &competitors, listed);
}

fn point_at_list(selection: &mut Selection, criteria: &Criteria, listed: &ListedMachine, offer: &Offer) {
    match offer {
        Offer::Entries(entries) => point_at_entries(selection, criteria, listed, entries),
        _ => point_at_devices(selection, listed),
    }
}

fn point_at_devices(selection: &mut Selection, listed: &ListedMachine) {
    for nic in &mut selection.nics {
        nic.list_position = listed.positions[nic.device_index].first().copied();
    }
}

/// Of the entries for a chosen NIC, one is the answer and the others are duplicates.
fn point_at_entries(
    selection: &mut Selection,
    criteria: &Criteria,
    listed: &ListedMachine,
    entries: &[Entry],
) {
    for nic in &mut selection.nics {
        let positions = &listed.positions[nic.device_index];
        nic.list_position = place::best_position(criteria, entries, positions, nic);
        for &position in positions {
            if Some(position) != nic.list_position {
                let cause = Reason::Duplicate.because(format!("it is {} again", nic.name()));
                selection.rejected.push(cause.of(&entries[position].name(), 0));
            }
        }
    }
}
