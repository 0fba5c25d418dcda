//! Which ports the items of a user's list stand for.

use std::{ptr, slice};

use crate::base::text::{join, join_some};
use crate::model::{AddressClass, Gid, Kind, Machine};
use crate::select::criteria::{Criteria, Planes};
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
    list.items.iter().map(|item| Rule::new(item, machine)).collect()
}

impl<'a> Rule<'a> {
    fn new(item: &'a Item, machine: &Machine) -> Self {
        let picks_gids = match &item.pattern {
            Pattern::Name { glob, .. } => !machine.devices.iter().any(|device| glob.matches(&device.name)),
            Pattern::Subnet(_) => true,
            Pattern::Pci(_) | Pattern::Kind(_) => false,
        };
        Self { item, picks_gids }
    }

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

/// A warning for each list that has items which match no port of the node, nor a NIC that only the caller's libfabric
/// list knows. `listed` is the node as that list shows it.
pub(crate) fn unmatched(criteria: &Criteria, node: &Machine, listed: &Machine) -> Vec<Warning> {
    let planes = if let Planes::Listed(lists) = &criteria.planes { &lists[..] } else { &[] };
    let lists = [
        ("the include list", slice::from_ref(&criteria.include)),
        ("the exclude list", slice::from_ref(&criteria.exclude)),
        ("the planes", planes),
    ];
    let matches = |item: &Item, machine: &Machine| {
        let rule = Rule::new(item, machine);
        PortRef::all(machine).any(|at| rule.matches_any(machine, at))
    };
    let is_unmatched =
        |item: &&Item| !matches(item, listed) && (ptr::eq(node, listed) || !matches(item, node));

    let mut warnings = Vec::new();
    for (name, lists) in lists {
        let items = lists.iter().flat_map(|list| &list.items).filter(is_unmatched);
        let items = join_some(items.map(|item| with_hint(listed, item)), ", ", 16);
        if !items.is_empty() {
            let detail = format!("in {name}, nothing matches {items}; {}", inventory(listed));
            warnings.push(WarningCode::UnmatchedItem.saying(detail));
        }
    }
    warnings
}

/// The complaint about an include list that has only names, of which no device or interface has any.
pub(crate) fn misnamed_include(list: &Filter, machine: &Machine) -> Option<String> {
    let is_unknown = |item: &Item| match &item.pattern {
        Pattern::Name { glob, .. } => {
            !PortRef::all(machine).any(|at| Rule::new(item, machine).matches_any(machine, at))
                && !machine.interfaces.iter().any(|interface| glob.matches(&interface.name))
        }
        _ => false,
    };
    if machine.devices.is_empty() || list.items.is_empty() || !list.items.iter().all(is_unknown) {
        return None;
    }
    let names = join(list.items.iter().map(|item| &item.text), ",");
    Some(format!("NICSEL_INCLUDE: no device or interface is named {names}"))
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
    match join_some(PortRef::all(machine).map(describe), ", ", 8) {
        ports if ports.is_empty() => "this machine has no RDMA port".into(),
        ports => format!("this machine has {ports}"),
    }
}
