//! A caller's own list of devices or libfabric entries, seen as a machine that has only those.

mod entry;
pub(crate) mod place;
pub(crate) mod screen;

use std::collections::HashSet;

use index_vec::IndexVec;

pub use self::entry::Entry;
pub(crate) use self::entry::EntryCaps;
use crate::base::text::Label;
use crate::model::{Device, DeviceIndex, Machine};
use crate::select::pool::{Inputs, Listing};
use crate::select::verdict::{Reason, Rejection};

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

/// A machine cut down to a caller's list.
pub(crate) struct ListedMachine {
    pub machine: Machine,
    /// For each of its devices, the positions in the list that stand for it.
    pub positions: IndexVec<DeviceIndex, Vec<usize>>,
    /// For each of its devices, where the policy takes every entry for a device of its own.
    pub listings: Vec<Listing>,
    /// Verdicts on what is in the list or in the whole machine, but not in this one.
    pub rejected: Vec<Rejection>,
}

impl ListedMachine {
    /// `machine`, with none of its devices yet.
    pub(crate) fn new(machine: &Machine) -> Self {
        let machine = machine.without_devices();
        Self { machine, positions: IndexVec::new(), listings: Vec::new(), rejected: Vec::new() }
    }

    pub(crate) fn inputs<'a>(&'a self, whole: Inputs<'a>) -> Inputs<'a> {
        Inputs { machine: &self.machine, listings: &self.listings, ..whole }
    }

    pub(crate) fn add(&mut self, device: Device, positions: Vec<usize>) {
        self.machine.devices.push(device);
        self.positions.push(positions);
    }

    /// Adds the devices of `machine` that have these names, once each.
    pub(crate) fn add_named(&mut self, machine: &Machine, names: &[Label]) {
        let mut seen = HashSet::new();
        for (position, name) in names.iter().enumerate() {
            let Some(device) = machine.device(name) else {
                let detail = "the machine's description lacks it; refresh the context if it is new";
                self.rejected.push(Reason::Unreadable.because(detail).of(name, 0));
                continue;
            };
            if seen.insert(name) {
                self.add(device.clone(), vec![position]);
            }
        }
    }
}
