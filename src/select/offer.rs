//! A caller's own list of devices or libfabric entries, seen as a machine that has only those.

pub(crate) mod entries;

use entries::Entry;

use super::failover::Losses;
use super::{Reason, Rejection, Selection};
use crate::Config;
use crate::model::{Device, Machine};
use crate::source::Scope;
use crate::text::Label;

/// What a rank may choose from.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Offer {
    /// Every port of the machine.
    #[default]
    Machine,
    /// The devices of an `ibv_get_device_list`, by name and in its order.
    Devices(Vec<Label>),
    /// The entries of a `struct fi_info` list, in its order.
    Entries(Vec<Entry>),
}

/// A machine cut down to an offer.
pub(crate) struct View {
    pub machine: Machine,
    /// For each of its devices, the positions in the list that stand for it.
    pub positions: Vec<Vec<usize>>,
    /// Verdicts on what is in the list or in the machine, but not in the view.
    pub rejected: Vec<Rejection>,
}

impl Offer {
    /// What must have been read of `machine` to place the offer on it.
    pub(crate) fn scope(&self, machine: &Machine, config: &Config) -> Scope {
        match self {
            Self::Entries(entries) => entries::scope(machine, config, entries),
            _ => Scope::default(),
        }
    }

    /// `None` for the whole machine. Lists leave out dead ports, which the first plan still has to
    /// count, so those of `lost` are put back.
    pub(crate) fn view(&self, machine: &Machine, config: &Config, lost: &Losses) -> Option<View> {
        let mut view =
            View { machine: machine.without_devices(), positions: Vec::new(), rejected: Vec::new() };
        match self {
            Self::Machine => return None,
            Self::Devices(names) => view.add_named(machine, names),
            Self::Entries(entries) => config.rules.place_entries(machine, config, entries, &mut view),
        }
        let draws_on_machine =
            view.machine.devices.iter().any(|device| machine.device(&device.name).is_some());
        for device in &machine.devices {
            let is_shown = |number| {
                view.machine.devices.iter().any(|shown| {
                    shown.name == device.name && shown.ports.iter().any(|port| port.number == number)
                })
            };
            let (restored, unlisted): (Vec<_>, Vec<_>) =
                (device.ports.iter().filter(|port| !is_shown(port.number)))
                    .partition(|port| draws_on_machine && lost.since((&device.name, port.number)).is_some());
            if !restored.is_empty() {
                view.add(
                    Device { ports: restored.into_iter().cloned().collect(), ..device.clone() },
                    Vec::new(),
                );
            }
            // A libfabric list is judged entry by entry, as most of its providers have no use for a port.
            if matches!(self, Self::Devices(_)) {
                let refusal = Reason::NotListed.because(
                    "the caller's list lacks it; libibverbs omits devices without a node or a provider",
                );
                view.rejected
                    .extend(unlisted.iter().map(|port| refusal.clone().of(&device.name, port.number)));
            }
        }
        Some(view)
    }

    /// Says where in the list each chosen NIC is, and adds the view's own verdicts.
    pub(crate) fn complete(&self, config: &Config, view: View, selection: &mut Selection) {
        for nic in &mut selection.nics {
            let positions = &view.positions[nic.device_index];
            nic.list_position = match self {
                Self::Entries(entries) => entries::best_position(config, entries, positions, nic),
                _ => positions.first().copied(),
            };
            if let Self::Entries(entries) = self {
                let repeats = positions.iter().filter(|&&position| Some(position) != nic.list_position);
                let refusal = Reason::Duplicate.because(format!("it is {} again", nic.name()));
                selection
                    .rejected
                    .extend(repeats.map(|&position| refusal.clone().of(&entries[position].name(), 0)));
            }
        }
        let is_judged = |late: &Rejection| {
            view.rejected.iter().any(|own| (&own.device, own.port) == (&late.device, late.port))
        };
        selection.rejected.retain(|late| late.reason != Reason::Unreadable || !is_judged(late));
        selection.rejected.extend(view.rejected);
    }
}

impl View {
    pub(crate) fn add(&mut self, device: Device, positions: Vec<usize>) {
        self.machine.devices.push(device);
        self.positions.push(positions);
    }

    fn add_named(&mut self, machine: &Machine, names: &[Label]) {
        for (position, name) in names.iter().enumerate() {
            match machine.device(name) {
                Some(_) if self.machine.device(name).is_some() => {}
                Some(device) => self.add(device.clone(), vec![position]),
                None => {
                    let detail = "the machine's description lacks it; refresh the context if it is new";
                    self.rejected.push(Reason::Unreadable.because(detail).of(name, 0));
                }
            }
        }
    }
}
