//! A libfabric list as Open MPI and MPICH see it, and the list that a machine would give.

use crate::model::{Kind, Machine, PciAddress};
use crate::select::listed::EntryNics;
use crate::select::listed::place;
use crate::select::listed::place::Competitor;
use crate::select::{Candidate, Listing, Pool, PortRef, Reason};

/// Adds a device for each competitor, in order, even where two are the same NIC.
pub(super) fn place_each(machine: &Machine, competitors: &[Competitor<'_>], listed: &mut EntryNics) {
    for &(position, entry) in competitors {
        let mut device = place::device_of(machine, entry);
        if let Some(pci) = entry.pci
            && device.place.pci != Some(pci)
        {
            device.place = machine.place_at(pci);
        }
        listed.listings.push(Listing { domain: entry.domain.clone(), pci: entry.pci });
        listed.devices.push((device, vec![position]));
    }
}

/// The PCI address that its entry has, or would have from libfabric 2.4 on.
pub(super) fn listed_pci(nic: &Candidate<'_>) -> Option<PciAddress> {
    match nic.listing {
        Some(listing) => listing.pci,
        None if nic.at.device.software => None,
        None => nic.at.device.place.pci,
    }
}

/// The provider that would list a port.
pub(super) fn provider(at: PortRef<'_>) -> &'static str {
    match at.port.kind {
        Kind::Efa => "efa",
        Kind::OmniPath => "psm2",
        Kind::Slingshot => "cxi",
        Kind::Usnic => "usnic",
        Kind::Ethernet => "tcp",
        _ => "verbs;ofi_rxm",
    }
}

/// Whether the pool comes from a caller's list, so that its entries have been screened already.
pub(super) fn is_listed(pool: &Pool<'_>) -> bool {
    pool.candidates.iter().any(|nic| nic.listing.is_some())
}

/// Without a list, keeps the ports of the provider that would head it: a fabric's own comes before verbs.
pub(super) fn keep_one_provider(pool: &mut Pool<'_>) {
    let precedence = |at: &PortRef<'_>| match at.port.kind {
        Kind::Efa | Kind::OmniPath | Kind::Slingshot => 0,
        Kind::Usnic | Kind::Ethernet => 2,
        _ => 1,
    };
    let Some(head) = pool.candidates.iter().map(|nic| nic.at).min_by_key(precedence) else { return };
    let cause =
        Reason::OtherType.because(format!("{} on {head} would head libfabric's list", provider(head)));
    pool.refuse(|nic| (provider(nic.at) != provider(head)).then(|| cause.clone()));
}
