//! The include and exclude lists, and the subnet that the rank must reach.

use std::net::IpAddr;

use ipnet::IpNet;

use super::items::{Rule, rules};
use crate::base::text::join_some;
use crate::model::{AddressClass, Gid, Kind, Machine};
use crate::select::criteria::Criteria;
use crate::select::pool::PortRef;
use crate::select::verdict::{Cause, Reason, Warning, WarningCode};

pub(crate) struct Wanted<'a> {
    machine: &'a Machine,
    include: Vec<Rule<'a>>,
    exclude: Vec<Rule<'a>>,
    /// An address to reach, which some port shares a subnet with.
    destination: Option<IpAddr>,
    /// An address to reach, which no port shares a subnet with.
    beyond_routers: Option<IpAddr>,
}

/// Whether the lists can only be judged with whole GID tables.
pub(crate) fn picks_gids(machine: &Machine, criteria: &Criteria) -> bool {
    [&criteria.include, &criteria.exclude]
        .iter()
        .any(|list| rules(list, machine).iter().any(|rule| rule.picks_gids))
}

impl<'a> Wanted<'a> {
    pub(crate) fn new(machine: &'a Machine, criteria: &'a Criteria, destination: Option<IpAddr>) -> Self {
        let (include, exclude) = (rules(&criteria.include, machine), rules(&criteria.exclude, machine));
        let destination = destination.map(|address| address.to_canonical());
        let shared = destination
            .filter(|&address| PortRef::all(machine).any(|at| reaches(machine, at, None, address)));
        let beyond_routers = destination.filter(|_| shared.is_none());
        Self { machine, include, exclude, destination: shared, beyond_routers }
    }

    pub(crate) fn warning(&self) -> Option<Warning> {
        let address = self.beyond_routers?;
        let detail =
            format!("no port is known to share a subnet with {address}, so reaching it depends on routing");
        Some(WarningCode::NoSharedSubnet.saying(detail))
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

/// Whether `address` is in a subnet of the port when the port uses `gid`, or any of its GIDs.
fn reaches<'a>(machine: &'a Machine, at: PortRef<'a>, gid: Option<&'a Gid>, address: IpAddr) -> bool {
    let holds = |subnet: &IpNet| subnet.contains(&address);
    let with = |gid: Option<&'a Gid>| match at.subnet(machine, gid) {
        Some(subnet) => holds(&subnet),
        // A host address, such as a /32, has routes in place of a subnet.
        None if gid.is_some_and(|gid| gid.class() == AddressClass::of(address)) => {
            let mut routes =
                machine.known_routes().iter().filter(|route| Some(&route.interface) == at.interface(gid));
            routes.any(|route| !route.is_default() && holds(&route.destination))
        }
        None => false,
    };
    let by_interface = at.port.kind != Kind::Roce && at.interface_addresses(machine).iter().any(holds);
    by_interface || with(gid) || (gid.is_none() && at.gids().any(|gid| with(Some(gid))))
}
