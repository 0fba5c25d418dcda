//! A libfabric list as Open MPI and MPICH see it, and the list that a machine would give.

use crate::Config;
use crate::model::{Device, Kind, Listing, Machine, PciAddress};
use crate::select::Reason;
use crate::select::offer::View;
use crate::select::offer::entries::{self, Entry};
use crate::select::pool::{Pool, PortRef};

/// Adds a device for each competing entry, in order, even where two are the same NIC.
pub(super) fn place_each(machine: &Machine, config: &Config, entries: &[Entry], view: &mut View) {
    for (position, refusal) in config.rules.screen_entries(config, entries).into_iter().enumerate() {
        let entry = &entries[position];
        if let Some(refusal) = refusal {
            view.rejected.push(refusal.of(&entry.name(), 0));
            continue;
        }
        let mut device = entries::device_of(machine, entry);
        if let Some(pci) = entry.pci.filter(|&pci| device.place.pci != Some(pci)) {
            device.place = machine.place_at(pci);
        }
        device.listing = Some(Listing { domain: entry.domain.clone(), pci: entry.pci });
        view.add(device, vec![position]);
    }
}

/// The PCI address that its entry has, or would have from libfabric 2.4 on.
pub(super) fn listed_pci(device: &Device) -> Option<PciAddress> {
    device.listing.as_ref().map_or(device.place.pci.filter(|_| !device.software), |listing| listing.pci)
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
    pool.candidates.iter().any(|nic| nic.at.device.listing.is_some())
}

/// Without a list, keeps the ports of the provider that would head it: a fabric's own comes before verbs.
pub(super) fn keep_one_provider(pool: &mut Pool<'_>) {
    let precedence = |at: &PortRef<'_>| match at.port.kind {
        Kind::Efa | Kind::OmniPath | Kind::Slingshot => 0,
        Kind::Usnic | Kind::Ethernet => 2,
        _ => 1,
    };
    let Some(head) = pool.candidates.iter().map(|nic| nic.at).min_by_key(precedence) else { return };
    let refusal =
        Reason::OtherType.because(format!("{} on {head} would head libfabric's list", provider(head)));
    pool.refuse(|nic| (provider(nic.at) != provider(head)).then(|| refusal.clone()));
}
