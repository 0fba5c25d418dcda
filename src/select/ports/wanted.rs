//! The include and exclude lists, and the subnet that the rank must reach.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::base::text::{join, join_some};
use crate::model::{AddressClass, Gid, Kind, Machine};
use crate::select::filter::{Filter, Item, Pattern};
use crate::select::pool::{Inputs, PortRef};
use crate::select::verdict::{Cause, Reason, Warning, WarningCode};

pub(crate) struct Wanted<'a> {
    machine: &'a Machine,
    include: Vec<Rule<'a>>,
    exclude: Vec<Rule<'a>>,
    /// An address to reach, which some port shares a subnet with.
    destination: Option<IpAddr>,
}

/// An item, as it applies on one machine.
struct Rule<'a> {
    item: &'a Item,
    /// Whether it is about interfaces or addresses, and so also says which GIDs.
    picks_gids: bool,
}

/// Whether the lists can only be judged with whole GID tables.
pub(crate) fn picks_gids(Inputs { machine, criteria, .. }: Inputs<'_>) -> bool {
    [&criteria.include, &criteria.exclude]
        .iter()
        .any(|list| rules(list, machine).iter().any(|rule| rule.picks_gids))
}

fn rules<'a>(list: &'a Filter, machine: &Machine) -> Vec<Rule<'a>> {
    let picks_gids = |item: &Item| match &item.pattern {
        Pattern::Name { glob, .. } => !machine.devices.iter().any(|device| glob.matches(&device.name)),
        Pattern::Subnet(_) => true,
        Pattern::Pci(_) | Pattern::Kind(_) => false,
    };
    list.items.iter().map(|item| Rule { item, picks_gids: picks_gids(item) }).collect()
}

impl Rule<'_> {
    fn matches_port(&self, machine: &Machine, at: PortRef<'_>) -> bool {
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

    fn matches_gid(&self, at: PortRef<'_>, gid: &Gid) -> bool {
        match &self.item.pattern {
            Pattern::Name { glob, port } if self.picks_gids => {
                gid.interface.as_ref().is_some_and(|name| glob.matches(name))
                    && port.is_none_or(|port| port == at.port.number)
            }
            Pattern::Subnet(subnet) => subnet.contains(&gid.ip()),
            _ => false,
        }
    }

    fn matches_any(&self, machine: &Machine, at: PortRef<'_>) -> bool {
        self.matches_port(machine, at) || at.gids().any(|gid| self.matches_gid(at, gid))
    }
}

impl<'a> Wanted<'a> {
    pub(crate) fn new(inputs: Inputs<'a>, destination: Option<IpAddr>, warnings: &mut Vec<Warning>) -> Self {
        let Inputs { machine, criteria, .. } = inputs;
        let (include, exclude) = (rules(&criteria.include, machine), rules(&criteria.exclude, machine));
        for (list, rules) in [("include", &include), ("exclude", &exclude)] {
            let matches_nothing =
                |rule: &&Rule<'_>| !PortRef::all(machine).any(|at| rule.matches_any(machine, at));
            let unmatched = rules.iter().filter(matches_nothing).map(|rule| with_hint(machine, rule.item));
            let unmatched = join_some(unmatched, ", ", 16);
            if !unmatched.is_empty() {
                let detail =
                    format!("in the {list} list, nothing matches {unmatched}; {}", inventory(machine));
                warnings.push(WarningCode::UnmatchedItem.saying(detail));
            }
        }

        let destination = destination.map(|address| address.to_canonical());
        let shared = destination
            .filter(|&address| PortRef::all(machine).any(|at| reaches(machine, at, None, address)));
        if let (Some(address), None) = (destination, shared) {
            let detail = format!(
                "no port is known to share a subnet with {address}, so reaching it depends on routing"
            );
            warnings.push(WarningCode::NoSharedSubnet.saying(detail));
        }
        Self { machine, include, exclude, destination: shared }
    }

    /// The GIDs that a port may use, or why it is not wanted.
    pub(crate) fn gids(&self, at: PortRef<'a>) -> Result<Vec<&'a Gid>, Cause> {
        let machine = self.machine;
        let mut gids: Vec<&Gid> = at.gids().collect();

        if !self.include.is_empty() && !self.include.iter().any(|rule| rule.matches_any(machine, at)) {
            let list = join_some(self.include.iter().map(|rule| &rule.item.text), ",", 8);
            return Err(Reason::NotIncluded.because(format!("the include list ({list}) leaves it out")));
        }
        let is_included = |gid: &&Gid| self.include.iter().any(|rule| rule.matches_gid(at, gid));
        if gids.iter().any(is_included) {
            gids.retain(is_included);
        }

        for rule in &self.exclude {
            let is_routable = |gid: &&Gid| gid.class() != AddressClass::LinkLocal && !gid.foreign;
            let (had_any, had_routable) = (!gids.is_empty(), gids.iter().any(is_routable));
            gids.retain(|gid| !rule.matches_gid(at, gid));
            // Excluding a port's network must not leave it in play with a link-local address.
            let stranded = (had_any && gids.is_empty()) || (had_routable && !gids.iter().any(is_routable));
            if stranded || rule.matches_port(machine, at) {
                return Err(Reason::Excluded.because(format!("the exclude list has {}", rule.item.text)));
            }
        }

        if let Some(address) = self.destination {
            gids.retain(|gid| reaches(machine, at, Some(gid), address));
            if gids.is_empty() && (at.port.gids.is_some() || !reaches(machine, at, None, address)) {
                return Err(Reason::OtherSubnet.because(format!("it shares no subnet with {address}")));
            }
        }
        Ok(gids)
    }
}

/// An item that matches nothing. NCCL takes a name as a prefix, so users write `mlx5` for `mlx5*`.
fn with_hint(machine: &Machine, item: &Item) -> String {
    if machine.devices.iter().any(|device| device.name.starts_with(item.text.as_str())) {
        return format!("{0} (names match whole; try {0}*)", item.text);
    }
    item.text.to_string()
}

/// Whether `address` is in a subnet of the port when it uses `gid`, or any of its GIDs.
fn reaches(machine: &Machine, at: PortRef<'_>, gid: Option<&Gid>, address: IpAddr) -> bool {
    let holds = |subnet: &IpNet| subnet.contains(&address);
    let with = |gid| at.subnet(machine, gid).as_ref().is_some_and(holds);
    let by_interface = at.port.kind != Kind::Roce && at.interface_addresses(machine).iter().any(holds);
    by_interface || with(gid) || (gid.is_none() && at.gids().any(|gid| with(Some(gid))))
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
