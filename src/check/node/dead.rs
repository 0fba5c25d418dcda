//! Which of the ports that cannot be used are dead rails, and which were never meant to be used.

use std::collections::{BTreeMap, BTreeSet};

use super::{Node, is_same_model};
use crate::model::{AddressClass, DeviceNode, Kind, PciAddress, PortState};
use crate::select::{PortRef, Reason, WarningCode};

impl<'a> Node<'a> {
    /// One port for each link that should be a rail and is not.
    pub(in crate::check) fn dead_rails(&self) -> Vec<PortRef<'a>> {
        let mut links: BTreeSet<_> = self.rails().filter_map(|rail| rail.at.link()).collect();
        let mut broken = self.pool.broken.clone();
        broken.sort_by_key(|at| at.device.parent_function().is_some());
        broken.retain(|&at| self.is_dead_rail(at) && at.link().is_none_or(|link| links.insert(link)));
        broken
    }

    fn is_dead_rail(&self, at: PortRef<'_>) -> bool {
        let Some(first) = self.pool.candidates.first() else { return false };
        // A container sees its host's other NICs, without their device nodes or their addresses.
        let is_not_ours = matches!(at.device.node, Some(DeviceNode::Missing(_) | DeviceNode::Denied(_)));
        let is_no_nic = at.port.kind == Kind::Unknown && at.device.place.pci.is_none();
        if is_not_ours || is_no_nic || matches!(self.reason(at), Some(Reason::NoGids | Reason::NoUsableGid)) {
            return false;
        }
        if ![first.at.port.kind, Kind::Unknown].contains(&at.port.kind) {
            let has_fallen_back = self.pool.warnings.iter().any(|it| it.code == WarningCode::FabricDown);
            let is_dedicated = !at.port.kind.is_ethernet();
            return has_fallen_back
                && is_dedicated
                && (self.was_in_use(at) || self.machine.is_beside_gpu(at.device));
        }
        if self.machine.is_beside_gpu(at.device) {
            return self.was_in_use(at) || self.breaks_pattern(at);
        }
        // Where the rails are beside the GPUs, any other port is for storage or the front end.
        if self.rails().all(|rail| self.machine.is_beside_gpu(rail.at.device)) {
            return false;
        }
        let is_like_a_rail = self.rails().any(|rail| is_same_model(at, rail.at));
        // An Ethernet port that is meant to be used has an address.
        is_like_a_rail && (self.was_in_use(at) || (!at.port.kind.is_ethernet() && self.breaks_pattern(at)))
    }

    /// Whether it has a cable or an address, or has had a link since boot.
    fn was_in_use(&self, at: PortRef<'_>) -> bool {
        let count = |name: &str| at.port.counters.get(name).copied().unwrap_or(0);
        let of_interface =
            at.interface_addresses(self.machine).iter().map(|own| AddressClass::of(own.addr()));
        let of_gids =
            at.gids().filter(|gid| at.port.kind == Kind::Roce && !gid.foreign).map(|gid| gid.class());
        let has_address = of_interface.chain(of_gids).any(|class| class != AddressClass::LinkLocal);
        match self.reason(at) {
            Some(Reason::NoAddress | Reason::BadGidIndex) => has_address,
            Some(Reason::PortDown) => {
                let has_cable = !at.port.kind.is_ethernet()
                    && matches!(
                        at.port.state,
                        Some(PortState::Init | PortState::Armed | PortState::ActiveDefer)
                    );
                // A driver turns the carrier off as it starts, which is one change.
                has_address || has_cable || count("link_downed") > 0 || count("carrier_changes") > 1
            }
            _ => true,
        }
    }

    /// Whether cards like its own have more rails than that has, and this port among them.
    fn breaks_pattern(&self, at: PortRef<'_>) -> bool {
        let mut cards = BTreeMap::<_, Vec<_>>::new();
        for rail in self.rails().filter(|rail| is_same_model(at, rail.at)) {
            cards.entry(card(rail.at)).or_default().push(connector(rail.at));
        }
        let own = cards.remove(&card(at)).map_or(0, |connectors| connectors.len());
        let fuller =
            cards.values().filter(|rails| rails.len() > own && rails.contains(&connector(at))).count();
        // Of just two cards one may well be a spare, unless a GPU is beside it.
        let fewest = if self.machine.is_beside_gpu(at.device) { 1 } else { 2 };
        fuller >= fewest && 2 * fuller >= cards.len()
    }
}

fn card(at: PortRef<'_>) -> Result<PciAddress, &str> {
    at.device.place.card().ok_or(&at.device.name)
}

/// Which of its card's connectors a port is.
fn connector(at: PortRef<'_>) -> (Option<u8>, u32) {
    (at.link().map(|(pci, _)| pci.function), at.port.number)
}
