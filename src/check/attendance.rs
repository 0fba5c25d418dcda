//! Who is there: hosts that are missing, stale or come twice, and addresses that two of them have.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;
use std::time::{Duration, SystemTime};

use super::distinct;
use super::finding::{Effect, Finding};
use crate::base::hosts::Roster;
use crate::base::text::{Label, join_some};
use crate::model::{AddressClass, Kind, Machine};
use crate::select::Pool;

/// The captures of one run are written within seconds of each other.
const STALE_AFTER: Duration = Duration::from_secs(60 * 60);

#[derive(Default)]
pub(super) struct Attendance {
    entries: Vec<Entry>,
    /// The hosts that must be there.
    wanted: Option<Roster>,
    /// Those of them that are there.
    present: HashSet<Label>,
    /// The nodes that are none of those hosts.
    pub left_out: Vec<Label>,
}

struct Entry {
    name: Label,
    host: Option<Label>,
    /// Those of its rails.
    addresses: Vec<IpAddr>,
    written: Option<SystemTime>,
}

impl Attendance {
    pub(super) fn of_hosts(hosts: &[Label]) -> Self {
        Self { wanted: Some(Roster::new(hosts)), ..Self::default() }
    }

    /// The wanted host that a node is, as the list spells it.
    pub(super) fn listed_as(&self, name: &Label, host: Option<&Label>) -> Option<&Label> {
        let wanted = self.wanted.as_ref()?;
        // A scheduler may know a host by another name, which then starts the node's. The host's own comes
        // first, so that a copy of its file does not stand for the host that the copy is named after.
        let mut names = host.map(Label::as_str).into_iter().chain(name.split(' ').next());
        names.find_map(|name| wanted.position(name)).map(|position| &wanted.hosts()[position])
    }

    /// Marks the host as there, and tells whether the host is to be checked.
    pub(super) fn admit(&mut self, name: &Label, host: Option<&Label>) -> bool {
        if self.wanted.is_none() {
            return true;
        }
        let Some(listed) = self.listed_as(name, host).cloned() else {
            self.left_out.push(name.clone());
            return false;
        };
        self.present.insert(listed);
        true
    }

    pub(super) fn add(
        &mut self,
        name: Label,
        machine: &Machine,
        pool: &Pool<'_>,
        written: Option<SystemTime>,
    ) {
        let mut addresses = Vec::new();
        for rail in &pool.candidates {
            match rail.at.port.kind {
                Kind::Roce => addresses.extend(rail.gid().map(|gid| gid.ip())),
                _ => addresses.extend(rail.at.interface_addresses(machine).iter().map(|own| own.addr())),
            }
        }
        addresses.retain(|&address| AddressClass::of(address) != AddressClass::LinkLocal);
        let host = machine.hostname.clone().filter(|host| !host.is_empty());
        self.entries.push(Entry { name, host, addresses: distinct(addresses.into_iter()), written });
    }

    pub(super) fn findings(&self) -> Vec<Finding> {
        let mut findings = self.duplicate_addresses();
        findings.extend(self.stale_captures());
        let wanted = self.wanted.iter().flat_map(Roster::hosts);
        let absent = distinct(wanted.filter(|host| !self.present.contains(*host)).cloned());
        if !absent.is_empty() {
            let detail = "it wrote no capture; see whether it is up and shares the directory".into();
            findings.push(Finding::new(Effect::Breaks, "missing_host", detail, absent));
        }

        let mut files = BTreeMap::<&str, Vec<Label>>::new();
        for entry in &self.entries {
            if let Some(host) = &entry.host {
                files.entry(host).or_default().push(entry.name.clone());
            }
        }
        for (host, names) in files.into_iter().filter(|(_, names)| names.len() > 1) {
            let (files, host) = (names.len(), Label::from(host));
            let detail = format!(
                "{files} captures are of host {host}; remove the old, or give each host its own name"
            );
            findings.push(Finding::new(Effect::MayBreak, "duplicate_host", detail, names));
        }
        findings
    }

    /// Where hosts have to be there, an old file may stand for a host that is down now.
    fn stale_captures(&self) -> Option<Finding> {
        let limit = self.entries.iter().filter_map(|entry| entry.written).max()?.checked_sub(STALE_AFTER)?;
        let stale = self.entries.iter().filter(|entry| entry.written.is_some_and(|time| time < limit));
        let names: Vec<Label> = stale.map(|entry| entry.name.clone()).collect();
        let effect = if self.wanted.is_some() { Effect::MayBreak } else { Effect::Differs };
        let detail = "its capture is over an hour older than the newest; capture it again".into();
        (!names.is_empty()).then(|| Finding::new(effect, "stale_capture", detail, names))
    }

    fn duplicate_addresses(&self) -> Vec<Finding> {
        let mut owned: Vec<(IpAddr, u32)> = Vec::new();
        for (owner, entry) in (0..).zip(&self.entries) {
            owned.extend(entry.addresses.iter().map(|&address| (address, owner)));
        }
        owned.sort_unstable();
        let mut shared = BTreeMap::<Vec<u32>, Vec<IpAddr>>::new();
        for claims in owned.chunk_by(|a, b| a.0 == b.0).filter(|claims| claims.len() > 1) {
            shared.entry(claims.iter().map(|&(_, owner)| owner).collect()).or_default().push(claims[0].0);
        }

        let finding = |(owners, addresses): (Vec<u32>, Vec<IpAddr>)| {
            let owners: Vec<&Entry> = owners.into_iter().map(|owner| &self.entries[owner as usize]).collect();
            let hosts: HashSet<_> = owners.iter().map(|entry| &entry.host).collect();
            let are_copies = owners.iter().all(|entry| entry.addresses == owners[0].addresses);
            // Captures of one host share its addresses. Without host names, copies may be just that.
            let effect = match &owners[0].host {
                Some(_) if hosts.len() == 1 => return None,
                None if hosts.len() == 1 && are_copies => Effect::MayBreak,
                _ => Effect::Breaks,
            };
            let detail = format!("each of these has the address {}", join_some(addresses, ", ", 4));
            let names = owners.iter().map(|entry| entry.name.clone()).collect();
            Some(Finding::new(effect, "duplicate_address", detail, names))
        };
        shared.into_iter().filter_map(finding).collect()
    }
}
