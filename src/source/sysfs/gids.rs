//! GID and partition key tables.

use std::io::ErrorKind;
use std::net::IpAddr;

use ipnet::IpNet;

use super::{Sysfs, files, net};
use crate::base::limits;
use crate::base::order::find_by_name;
use crate::base::text::{Label, quote};
use crate::model::{
    AddressClass, Detail, FULL_MEMBER, Gid, Interface, Kind, Port, RoceVersion, is_full_member,
};

/// Reads the tables of the port whose directory is `directory`.
pub(super) struct Tables<'a> {
    pub sysfs: &'a Sysfs,
    pub directory: &'a files::Directory,
    pub interfaces: &'a [Interface],
    pub extent: Extent,
}

/// How far a table is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// Up to the first entry of the best possible kind.
    Best,
    FirstSlots,
    Whole,
}

impl Tables<'_> {
    /// Leaves `port` as it is where it has no such table, as `read_gids` does.
    pub(super) fn read_pkeys(&self, port: &mut Port) {
        let key = |slot| Some(files::parse_hex(&self.directory.text(&format!("pkeys/{slot}"))?)? as u16);
        let mut keys = Vec::new();
        for key in (0..limits::TABLE_SLOTS).map_while(key) {
            keys.push(key);
            if self.extent != Extent::Whole && (is_full_member(key) || !port.kind.has_subnet_manager()) {
                break;
            }
        }
        keys.truncate(keys.iter().rposition(|key| key & !FULL_MEMBER != 0).map_or(0, |last| last + 1));
        if !keys.is_empty() {
            port.pkeys = keys;
        }
    }

    pub(super) fn read_gids(&self, port: &mut Port, garbled: &mut Vec<Label>) {
        let mut gids = Vec::new();
        // Listing a long table costs more than the few slots that are usually needed. A copied tree
        // may lack the files of empty slots, so it is listed when one is missing.
        let mut listed: Option<Vec<u32>> = None;
        let mut next = Some(0);
        let end = if self.extent == Extent::FirstSlots { Detail::SLOTS } else { limits::TABLE_SLOTS };
        while let Some(index) = next.filter(|&index| index < end) {
            match self.directory.read(&format!("gids/{index}")) {
                Ok(text) => match text.parse() {
                    Ok(address) if Gid::is_blank(address) => {}
                    Ok(address) => {
                        let mut gid = Gid::new(index, address);
                        if self.extent == Extent::Best && self.is_unbeatable(&mut gid, port) {
                            // Other libraries may prefer an earlier RoCE v2 entry, and steering has to know.
                            gids.retain(|earlier: &Gid| earlier.version == Some(RoceVersion::V2));
                            gids.push(gid);
                            port.gids = Some(gids);
                            return;
                        }
                        gids.push(gid);
                    }
                    Err(_) if text.is_empty() => {}
                    Err(_) => {
                        note(garbled, format!("ports/{}/gids/{index} reads {}", port.number, quote(&text)))
                    }
                },
                Err(error) if listed.is_none() && error.kind() != ErrorKind::InvalidInput => {
                    let Ok(slots) = files::numbered(self.directory.path.join("gids"), "") else { return };
                    listed = Some(slots);
                }
                // Slots of other containers fail with EINVAL.
                Err(_) => {}
            }
            next = match &listed {
                Some(slots) => slots.get(slots.partition_point(|&slot| slot <= index)).copied(),
                None => Some(index + 1),
            };
        }
        if port.kind == Kind::Roce {
            for gid in gids.iter_mut().filter(|gid| gid.version != Some(RoceVersion::V2)) {
                gid.version = gid.version.or_else(|| self.version(gid.index));
                self.find_interface(gid, port);
            }
        }
        let is_cut_short = self.extent == Extent::FirstSlots && next.is_some();
        port.gid_slots = listed
            .filter(|_| !is_cut_short)
            .map(|slots| slots.last().map_or(0, |last| last.saturating_add(1)));
        port.gids = Some(gids);
    }

    /// Whether no later entry can serve better. Each attribute is read only while that may still be so.
    fn is_unbeatable(&self, gid: &mut Gid, port: &Port) -> bool {
        if port.kind != Kind::Roce {
            return true;
        }
        // Only on the live machine are the addresses known, and so that no better one will follow.
        let is_ipv4 = gid.class() == AddressClass::Ipv4;
        let has_better = |name: &str| self.addresses(name).any(|own| AddressClass::of(own) < gid.class());
        if !is_ipv4 && (!self.sysfs.live || port.interface.as_deref().is_some_and(has_better)) {
            return false;
        }
        gid.version = self.version(gid.index);
        if gid.version != Some(RoceVersion::V2) {
            return false;
        }
        self.find_interface(gid, port);
        !gid.foreign && !gid.tunnel && (is_ipv4 || self.has_best_address(gid, port))
    }

    fn has_best_address(&self, gid: &Gid, port: &Port) -> bool {
        let Some(interface) = &gid.interface else { return false };
        let Some(family) = net::family(self.sysfs, interface, port.interface.as_ref()) else { return false };
        family.iter().flat_map(|name| self.addresses(name)).map(AddressClass::of).min() == Some(gid.class())
    }

    fn addresses(&self, interface: &str) -> impl Iterator<Item = IpAddr> + use<'_> {
        let found = find_by_name(self.interfaces, interface, |known| &known.name);
        found.into_iter().flat_map(|interface| &interface.addresses).map(IpNet::addr)
    }

    fn version(&self, index: u32) -> Option<RoceVersion> {
        let text = self.directory.text(&format!("gid_attrs/types/{index}"))?;
        Some(if text.ends_with("v2") { RoceVersion::V2 } else { RoceVersion::V1 })
    }

    fn find_interface(&self, gid: &mut Gid, port: &Port) {
        gid.interface = self.directory.text(&format!("gid_attrs/ndevs/{}", gid.index)).map(Label::from);
        gid.foreign = !self.is_here(gid);
        let other = gid.interface.as_ref().filter(|&name| Some(name) != port.interface.as_ref());
        gid.tunnel = other.is_some_and(|name| net::is_tunnelled(self.sysfs, name));
    }

    fn is_here(&self, gid: &Gid) -> bool {
        let exists =
            |name| net::entry(self.sysfs, name).is_some_and(|entry| entry.symlink_metadata().is_ok());
        let Some(name) = &gid.interface else { return !self.directory.path.join("gid_attrs").exists() };
        match find_by_name(self.interfaces, name, |known| &known.name) {
            // Pods tend to give their interfaces the same names, so the address has to match too.
            Some(interface) => {
                gid.class() == AddressClass::LinkLocal
                    || interface.addresses.iter().any(|own| own.addr() == gid.ip())
            }
            None => exists(name) || !self.sysfs.class("net").exists(),
        }
    }
}

/// Records a garbled value once, and only the first few of them.
pub(super) fn note(garbled: &mut Vec<Label>, what: String) {
    let what = Label::from(what);
    if garbled.len() < 4 && !garbled.contains(&what) {
        garbled.push(what);
    }
}
