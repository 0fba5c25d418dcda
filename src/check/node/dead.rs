//! Which of the rails that cannot be used are dead, and which are spare ports that were never meant to be used.

use std::collections::{BTreeMap, BTreeSet};

use super::{Inspection, is_same_model};
use crate::model::{AddressClass, DeviceNode, Kind, PciAddress, PortState};
use crate::node::Role;
use crate::select::{PortRef, Reason};

impl<'a> Inspection<'a> {
    /// One port for each link that should be a rail and is not.
    pub(in crate::check) fn dead_rails(&self) -> Vec<PortRef<'a>> {
        let mut links: BTreeSet<_> = self.rails().filter_map(|rail| rail.at.link()).collect();
        let mut broken = self.pool.broken.clone();
        broken.sort_by_key(|at| at.device.parent_function().is_some());
        broken.retain(|&at| self.is_dead_rail(at) && at.link().is_none_or(|link| links.insert(link)));
        broken
    }

    fn is_dead_rail(&self, at: PortRef<'_>) -> bool {
        // A container sees its host's other NICs, without their device nodes or their addresses.
        let is_not_ours = matches!(at.device.node, Some(DeviceNode::Missing(_) | DeviceNode::Denied(_)));
        let is_no_nic = at.port.kind == Kind::Unknown && at.device.place.pci.is_none();
        let lacks_gids = match self.reason(at) {
            Some(Reason::NoUsableGid) => !at.port.kind.has_subnet_manager(),
            reason => reason == Some(Reason::NoGids),
        };
        let Some(first) = self.pool.candidates.first().filter(|_| !is_not_ours && !is_no_nic && !lacks_gids)
        else {
            return false;
        };

        let is_beside_gpu = self.machine.is_beside_gpu(at.device);
        let has_fallen_back = self.node.facts(first.at).standing.tier > 0;
        match self.node.facts(at).role() {
            Role::Rail if has_fallen_back => self.was_in_use(at) || is_beside_gpu,
            Role::Rail | Role::OtherAddress if is_beside_gpu => {
                self.was_in_use(at) || self.breaks_pattern(at)
            }
            // An Ethernet port that is meant to be used has an address.
            Role::Rail => {
                let is_like_a_rail = self.rails().any(|rail| is_same_model(at, rail.at));
                is_like_a_rail
                    && (self.was_in_use(at) || (!at.port.kind.is_ethernet() && self.breaks_pattern(at)))
            }
            _ => false,
        }
    }

    /// Whether the port has a cable or an address, or has had a link since boot.
    fn was_in_use(&self, at: PortRef<'_>) -> bool {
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
                // carrier_changes is no sign: mlx5 counts two whenever an interface is set up, even without a cable.
                has_address
                    || has_cable
                    || at.port.counters.get("link_downed").is_some_and(|&count| count > 0)
            }
            _ => true,
        }
    }

    /// Whether most cards of the port's model use this connector, and have more rails than the port's own card has.
    /// On a node of dual-port cards with one cable each, that is true of no second port.
    fn breaks_pattern(&self, at: PortRef<'_>) -> bool {
        let mut cards = BTreeMap::<_, Vec<_>>::new();
        for rail in self.rails().filter(|rail| is_same_model(at, rail.at)) {
            cards.entry(card(rail.at)).or_default().push(rail.at.connector());
        }
        let own = cards.remove(&card(at)).map_or(0, |connectors| connectors.len());
        let fuller =
            cards.values().filter(|rails| rails.len() > own && rails.contains(&at.connector())).count();
        // Of just two cards one may well be a spare, unless a GPU is beside it.
        let fewest = if self.machine.is_beside_gpu(at.device) { 1 } else { 2 };
        fuller >= fewest && 2 * fuller >= cards.len()
    }
}

fn card(at: PortRef<'_>) -> Result<PciAddress, &str> {
    at.device.place.card().ok_or(&at.device.name)
}
