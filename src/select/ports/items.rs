//! Which ports the items of a user's list stand for.

use crate::base::text::{join, join_some};
use crate::model::{AddressClass, Gid, Kind, Machine};
use crate::select::filter::{Filter, Item, Pattern};
use crate::select::pool::PortRef;
use crate::select::verdict::{Warning, WarningCode};

/// An item, as it applies on one machine.
pub(super) struct Rule<'a> {
    pub item: &'a Item,
    /// Whether it is about interfaces or addresses, and so also says which GIDs.
    pub picks_gids: bool,
}

pub(super) fn rules<'a>(list: &'a Filter, machine: &Machine) -> Vec<Rule<'a>> {
    let picks_gids = |item: &Item| match &item.pattern {
        Pattern::Name { glob, .. } => !machine.devices.iter().any(|device| glob.matches(&device.name)),
        Pattern::Subnet(_) => true,
        Pattern::Pci(_) | Pattern::Kind(_) => false,
    };
    list.items.iter().map(|item| Rule { item, picks_gids: picks_gids(item) }).collect()
}

impl Rule<'_> {
    pub(super) fn matches_port(&self, machine: &Machine, at: PortRef<'_>) -> bool {
        match &self.item.pattern {
            Pattern::Name { glob, port } => {
                let name = if self.picks_gids { at.port.interface.as_ref() } else { Some(&at.device.name) };
                name.is_some_and(|name| glob.matches(name)) && port.is_none_or(|port| port == at.port.number)
            }
            Pattern::Pci(pci) => at.device.place.pci == Some(*pci),
            Pattern::Kind(Kind::Ethernet) => at.port.kind.is_ethernet(),
            Pattern::Kind(kind) => at.port.kind == *kind,
            // A RoCE port's addresses are its GIDs.
            Pattern::Subnet(subnet) => {
                (at.port.kind != Kind::Roce || at.port.gids.is_none())
                    && at.interface_addresses(machine).iter().any(|own| subnet.contains(&own.addr()))
            }
        }
    }

    pub(super) fn matches_gid(&self, at: PortRef<'_>, gid: &Gid) -> bool {
        match &self.item.pattern {
            Pattern::Name { glob, port } if self.picks_gids => {
                gid.interface.as_ref().is_some_and(|name| glob.matches(name))
                    && port.is_none_or(|port| port == at.port.number)
            }
            Pattern::Subnet(subnet) => subnet.contains(&gid.ip()),
            _ => false,
        }
    }

    pub(super) fn matches_any(&self, machine: &Machine, at: PortRef<'_>) -> bool {
        self.matches_port(machine, at) || at.gids().any(|gid| self.matches_gid(at, gid))
    }
}

/// The warning for those of `rules` that match no port. `list` says where they are from.
pub(super) fn unmatched<'a>(
    machine: &Machine,
    list: &str,
    rules: impl IntoIterator<Item = &'a Rule<'a>>,
) -> Option<Warning> {
    let matches_nothing = |rule: &&Rule<'_>| !PortRef::all(machine).any(|at| rule.matches_any(machine, at));
    let items = rules.into_iter().filter(matches_nothing).map(|rule| with_hint(machine, rule.item));
    let items = join_some(items, ", ", 16);
    if items.is_empty() {
        return None;
    }
    Some(
        WarningCode::UnmatchedItem
            .saying(format!("in {list}, nothing matches {items}; {}", inventory(machine))),
    )
}

/// An item that matches nothing. NCCL takes a name as a prefix, so users write `mlx5` for `mlx5*`.
fn with_hint(machine: &Machine, item: &Item) -> String {
    if machine.devices.iter().any(|device| device.name.starts_with(item.text.as_str())) {
        return format!("{0} (names match whole; try {0}*)", item.text);
    }
    item.text.to_string()
}

/// What a list could have named.
pub(crate) fn inventory(machine: &Machine) -> String {
    let describe = |at: PortRef<'_>| {
        let best =
            at.gids().filter(|gid| gid.class() != AddressClass::LinkLocal).min_by_key(|gid| gid.preference());
        let facts = [
            Some(format!("kind={}", at.port.kind.code())),
            at.port.interface.as_ref().map(ToString::to_string),
            best.map(|gid| gid.ip().to_string()),
        ];
        format!("{at} ({})", join(facts.iter().flatten(), ", "))
    };
    match join_some(PortRef::all(machine).map(describe), ", ", 32) {
        ports if ports.is_empty() => "this machine has no RDMA port".into(),
        ports => format!("this machine has {ports}"),
    }
}
