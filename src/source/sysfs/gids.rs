//! GID and partition key tables.

use std::io::ErrorKind;
use std::net::Ipv6Addr;
use std::path::Path;

use super::{Sysfs, files, net};
use crate::limits;
use crate::model::{AddressClass, FULL_MEMBER, Gid, Interface, Kind, Port, RoceVersion};
use crate::text::{Label, quote};

/// Reads the tables of the port whose directory is `directory`.
pub(super) struct Tables<'a> {
    pub sysfs: &'a Sysfs,
    pub directory: &'a Path,
    pub interfaces: &'a [Interface],
    /// Whether to go on past an entry that nothing can better.
    pub whole: bool,
}

impl Tables<'_> {
    /// Leaves `port` as it is where it has no such table.
    pub(super) fn read(&self, port: &mut Port, garbled: &mut Vec<Label>) {
        self.read_gids(port, garbled);
        let pkeys = self.directory.join("pkeys");
        let slots = if self.whole { limits::TABLE_SLOTS } else { 1 };
        let mut keys: Vec<u16> =
            (0..slots).map_while(|slot| Some(files::hex(pkeys.join(slot.to_string()))? as u16)).collect();
        keys.truncate(keys.iter().rposition(|key| key & !FULL_MEMBER != 0).map_or(0, |last| last + 1));
        if !keys.is_empty() {
            port.pkeys = keys;
        }
    }

    fn read_gids(&self, port: &mut Port, garbled: &mut Vec<Label>) {
        let table = self.directory.join("gids");
        let mut gids = Vec::new();
        // Listing a long table costs more than the few slots that are usually needed. A copied tree
        // may lack the files of empty slots, so it is listed when one is missing.
        let mut listed: Option<Vec<u32>> = None;
        let mut next = Some(0);
        while let Some(index) = next.filter(|&index| index < limits::TABLE_SLOTS) {
            match files::read(table.join(index.to_string())) {
                Ok(text) => match text.parse() {
                    Ok(address) if Gid::is_blank(address) => {}
                    Ok(address) => gids.push(self.entry(index, address, port.kind)),
                    Err(_) if text.is_empty() => {}
                    Err(_) => {
                        note(garbled, format!("ports/{}/gids/{index} reads {}", port.number, quote(&text)))
                    }
                },
                Err(error) if listed.is_none() && error.kind() != ErrorKind::InvalidInput => {
                    let Ok(slots) = files::numbered(&table, "") else { return };
                    listed = Some(slots);
                }
                // Slots of other containers fail with EINVAL.
                Err(_) => {}
            }
            if !self.whole && gids.last().is_some_and(|gid| port.kind != Kind::Roce || gid.is_ideal()) {
                port.gids = Some(gids);
                return;
            }
            next = match &listed {
                Some(slots) => slots.get(slots.partition_point(|&slot| slot <= index)).copied(),
                None => Some(index + 1),
            };
        }
        port.gid_slots = listed.map(|slots| slots.last().map_or(0, |last| last.saturating_add(1)));
        port.gids = Some(gids);
    }

    fn entry(&self, index: u32, address: Ipv6Addr, kind: Kind) -> Gid {
        let mut gid = Gid::new(index, address);
        if kind == Kind::Roce {
            let attribute = |name| files::text(self.directory.join(format!("gid_attrs/{name}/{index}")));
            gid.version = attribute("types")
                .map(|text| if text.ends_with("v2") { RoceVersion::V2 } else { RoceVersion::V1 });
            gid.interface = attribute("ndevs").map(Label::from);
            gid.foreign = !self.is_here(&gid);
        }
        gid
    }

    fn is_here(&self, gid: &Gid) -> bool {
        let exists =
            |name| net::entry(self.sysfs, name).is_some_and(|entry| entry.symlink_metadata().is_ok());
        let Some(name) = &gid.interface else { return !self.directory.join("gid_attrs").exists() };
        match self.interfaces.iter().find(|interface| interface.name == *name) {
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
