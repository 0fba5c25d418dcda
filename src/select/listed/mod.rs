//! A caller's own list of devices or libfabric entries. A list masks the node's ports, and adds what only it knows.

mod entry;
pub(crate) mod place;
pub(crate) mod screen;

use std::collections::HashSet;

use index_vec::{IndexVec, index_vec};

pub use self::entry::Entry;
pub(crate) use self::entry::EntryCaps;
use crate::base::text::Label;
use crate::model::{Device, DeviceIndex, Machine, PortId};
use crate::node::Node;
use crate::select::pool::{Inputs, Listing, Mask, PortRef};
use crate::select::selection::Nic;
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

/// A caller's list, matched to a node.
pub(crate) struct List {
    /// For a libfabric list, a node in which each NIC of the list is a device of its own.
    node: Option<Node>,
    mask: Mask,
    /// For each device, the positions in the list that stand for the device.
    positions: IndexVec<DeviceIndex, Vec<usize>>,
    /// Verdicts on the items that stand for no port.
    pub rejected: Vec<Rejection>,
}

/// The NICs that the entries of a libfabric list stand for, each as a device with one port.
#[derive(Default)]
pub(crate) struct EntryNics {
    /// Each with the positions of its entries.
    pub devices: Vec<(Device, Vec<usize>)>,
    /// For each device, where the policy takes every entry for a device of its own.
    pub listings: Vec<Listing>,
    pub rejected: Vec<Rejection>,
}

/// Whether a port has died since the first plan. Lists leave out dead ports, which that plan still has to count.
pub(crate) type IsLost<'a> = &'a dyn Fn(&PortId) -> bool;

impl List {
    pub(crate) fn of_devices(machine: &Machine, names: &[Label], is_lost: IsLost<'_>) -> Self {
        let mut positions: IndexVec<DeviceIndex, Vec<usize>> = index_vec![Vec::new(); machine.devices.len()];
        let (mut offered, mut rejected) = (Vec::new(), Vec::new());
        for (position, name) in names.iter().enumerate() {
            let Some(device) = machine.device_index(name) else {
                let detail = "the machine's description lacks it; refresh the context if it is new";
                rejected.push(Reason::Unreadable.because(detail).of(name, 0));
                continue;
            };
            if positions[device].is_empty() {
                offered.push(device);
            }
            positions[device].push(position);
        }

        if !offered.is_empty() {
            let has_lost_port =
                |&device: &DeviceIndex| PortRef::of_device(machine, device).any(|at| is_lost(&at.id()));
            offered.extend(
                positions.indices().filter(|&device| positions[device].is_empty()).filter(has_lost_port),
            );
        }
        Self { node: None, mask: Mask { offered, listings: Vec::new() }, positions, rejected }
    }

    /// `build` makes the node. A list of a socket provider has only interfaces, and leaves the RDMA ports out of that.
    pub(crate) fn of_entries(
        machine: &Machine,
        nics: EntryNics,
        is_lost: IsLost<'_>,
        build: impl FnOnce(Machine) -> Node,
    ) -> Self {
        let (mut devices, mut positions): (Vec<Device>, IndexVec<_, _>) = nics.devices.into_iter().unzip();
        let mut unlisted = Vec::new();
        if devices.iter().any(|device| machine.device(&device.name).is_some()) {
            let id = |device: &Device| PortId::new(&device.name, device.ports[0].number);
            let listed: HashSet<PortId> = devices.iter().map(id).collect();
            for device in &machine.devices {
                let id = |number| PortId::new(&device.name, number);
                let rest = device.ports.iter().filter(|port| !listed.contains(&id(port.number))).cloned();
                let (lost, others): (Vec<_>, Vec<_>) = rest.partition(|port| is_lost(&id(port.number)));
                let with = |ports: Vec<_>| (!ports.is_empty()).then(|| Device { ports, ..device.clone() });
                devices.extend(with(lost));
                unlisted.extend(with(others));
            }
        }

        let offered = (0..devices.len()).map(DeviceIndex::new).collect();
        devices.append(&mut unlisted);
        positions.resize(devices.len(), Vec::new());
        let node = Some(build(Machine { devices, ..machine.without_devices() }));
        Self { node, mask: Mask { offered, listings: nics.listings }, positions, rejected: nics.rejected }
    }

    /// `whole`, cut down to the list.
    pub(crate) fn inputs<'a>(&'a self, whole: Inputs<'a>) -> Inputs<'a> {
        Inputs {
            mask: Some(&self.mask),
            ..Inputs::new(self.node.as_ref().unwrap_or(whole.node), whole.criteria)
        }
    }

    /// The positions in the list that stand for a device.
    pub(crate) fn positions(&self, device: DeviceIndex) -> &[usize] {
        &self.positions[device]
    }

    /// Points each NIC at its item of the list. Of a NIC's libfabric entries one is the answer, and the others get a
    /// verdict as duplicates.
    pub(crate) fn point_at(&self, inputs: Inputs<'_>, offer: &Offer, nics: &mut [Nic]) -> Vec<Rejection> {
        let mut duplicates = Vec::new();
        for nic in nics {
            let positions = self.positions(nic.device_index);
            let Offer::Entries(entries) = offer else {
                nic.list_position = positions.first().copied();
                continue;
            };
            nic.list_position = place::best_position(inputs.criteria, entries, positions, nic);
            for &position in positions.iter().filter(|&&position| Some(position) != nic.list_position) {
                let cause = Reason::Duplicate.because(format!("it is {} again", nic.name()));
                duplicates.push(cause.of(&entries[position].name(), 0));
            }
        }
        duplicates
    }
}
