//! A libfabric list. The program has yet to choose a provider, so each is steered within the slots that it had.

use std::collections::{BTreeMap, HashMap};

use super::rule::Cut;
use super::{Client, Edit, JudgedList, Process, Request, Steering, steer};
use crate::base::Result;
use crate::base::text::Label;
use crate::select::{Entry, Offer};

pub(super) fn edit(
    request: Request<'_>,
    process: Process<'_>,
    client: Client,
    entries: &[Entry],
) -> Result<Edit> {
    let client = match client {
        Client::Program | Client::Ucx => Client::Libfabric,
        Client::Nvshmem => Client::Nccl,
        other => other,
    };
    let mut providers = BTreeMap::<&str, Vec<usize>>::new();
    for (position, entry) in entries.iter().enumerate().filter(|(_, entry)| entry.has_nic()) {
        providers.entry(&entry.provider).or_default().push(position);
    }

    let mut edit = Edit::default();
    let mut slots: Vec<Option<usize>> = (0..entries.len()).map(Some).collect();
    for (provider, positions) in providers {
        let rivals: Vec<Entry> = positions.iter().map(|&position| entries[position].clone()).collect();
        let shares = edit.shares.iter().map(Vec::as_slice);
        let earlier_shares: Vec<_> = process.earlier_shares.iter().copied().chain(shares).collect();
        let process = Process { earlier_shares: &earlier_shares, ..process };
        let mut noted = Edit::default();
        let kept = request.scope.select_from(&Offer::Entries(rivals.clone()), |selector| -> Result<_> {
            let list = JudgedList::new(request, selector);
            let mut steering = steer(request, process, client, &list)?;
            if steering.cut == Cut::Share {
                drop_aliases(&mut steering, &rivals);
            }
            noted.note(&format!("fi_getinfo ({})", Label::from(provider)), process, &steering);
            Ok(steering.kept)
        })?;
        edit.shares.append(&mut noted.shares);
        edit.explanation.append(&mut noted.explanation);
        edit.warnings.append(&mut noted.warnings);

        let mut in_order = kept.iter();
        for &slot in &positions {
            slots[slot] = in_order.next().map(|&rival| positions[rival]);
        }
        if kept.len() < rivals.len() {
            for (slot, entry) in slots.iter_mut().zip(entries) {
                if entry.provider == *provider && is_for_any_unit(entry) {
                    *slot = None;
                }
            }
        }
    }
    edit.kept = slots.into_iter().flatten().collect();
    Ok(edit)
}

/// psm2 and psm3 start their lists with an entry that leaves the choice to them, and so would undo ours.
fn is_for_any_unit(entry: &Entry) -> bool {
    matches!(entry.core_provider(), "psm2" | "psm3") && !entry.has_nic()
}

/// Open MPI would count a NIC's second address as another NIC.
fn drop_aliases(steering: &mut Steering, entries: &[Entry]) {
    let Steering { items, rails, kept, .. } = steering;
    let addresses: HashMap<_, _> =
        rails.nics.iter().filter_map(|nic| Some((nic.id(), entries[nic.list_position?].address?))).collect();
    kept.retain(|&position| {
        let chosen = items[position].usable.first().and_then(|nic| addresses.get(&nic.id()));
        match (entries[position].address, chosen) {
            (Some(own), Some(&chosen)) => own == chosen || own.is_ipv4() != chosen.is_ipv4(),
            _ => true,
        }
    });
}
