//! The include and exclude lists, and the subnet that the rank must reach.

use std::net::IpAddr;

use ipnet::IpNet;

use super::items::{Rule, rules, unmatched};
use crate::base::text::join_some;
use crate::model::{AddressClass, Gid, Kind, Machine};
use crate::select::pool::{Inputs, PortRef};
use crate::select::verdict::{Cause, Reason, Warning, WarningCode};

pub(crate) struct Wanted<'a> {
    machine: &'a Machine,
    include: Vec<Rule<'a>>,
    exclude: Vec<Rule<'a>>,
    /// An address to reach, which some port shares a subnet with.
    destination: Option<IpAddr>,
}

/// Whether the lists can only be judged with whole GID tables.
pub(crate) fn picks_gids(Inputs { machine, criteria, .. }: Inputs<'_>) -> bool {
    [&criteria.include, &criteria.exclude]
        .iter()
        .any(|list| rules(list, machine).iter().any(|rule| rule.picks_gids))
}

impl<'a> Wanted<'a> {
    pub(crate) fn new(inputs: Inputs<'a>, destination: Option<IpAddr>, warnings: &mut Vec<Warning>) -> Self {
        let Inputs { machine, criteria, .. } = inputs;
        let (include, exclude) = (rules(&criteria.include, machine), rules(&criteria.exclude, machine));
        warnings.extend(unmatched(machine, "the include list", &include));
        warnings.extend(unmatched(machine, "the exclude list", &exclude));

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

/// Whether `address` is in a subnet of the port when it uses `gid`, or any of its GIDs.
fn reaches(machine: &Machine, at: PortRef<'_>, gid: Option<&Gid>, address: IpAddr) -> bool {
    let holds = |subnet: &IpNet| subnet.contains(&address);
    let with = |gid| at.subnet(machine, gid).as_ref().is_some_and(holds);
    let by_interface = at.port.kind != Kind::Roce && at.interface_addresses(machine).iter().any(holds);
    by_interface || with(gid) || (gid.is_none() && at.gids().any(|gid| with(Some(gid))))
}
