//! GID and partition key tables.

use std::io::ErrorKind;

use super::{Sysfs, files, net};
use crate::base::limits;
use crate::base::text::{Label, quote};
use crate::model::{AddressClass, FULL_MEMBER, Gid, Interface, Kind, Port, RoceVersion, is_full_member};

/// Reads the tables of the port whose directory is `directory`.
pub(super) struct Tables<'a> {
    pub sysfs: &'a Sysfs,
    pub directory: &'a files::Directory,
    pub interfaces: &'a [Interface],
    /// Whether to go on past the first entry of the best possible kind.
    pub whole: bool,
}

impl Tables<'_> {
    /// Leaves `port` as it is where it has no such table, as `read_gids` does.
    pub(super) fn read_pkeys(&self, port: &mut Port) {
        let key = |slot| Some(files::parse_hex(&self.directory.text(&format!("pkeys/{slot}"))?)? as u16);
        let mut keys = Vec::new();
        for key in (0..limits::TABLE_SLOTS).map_while(key) {
            keys.push(key);
            if !self.whole && (is_full_member(key) || !port.kind.has_subnet_manager()) {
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
        while let Some(index) = next.filter(|&index| index < limits::TABLE_SLOTS) {
            match self.directory.read(&format!("gids/{index}")) {
                Ok(text) => match text.parse() {
                    Ok(address) if Gid::is_blank(address) => {}
                    Ok(address) => {
                        if let Some(best) = self.unbeatable(Gid::new(index, address), port.kind) {
                            port.gids = Some(vec![best]);
                            return;
                        }
                        gids.push(Gid::new(index, address));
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
            for gid in &mut gids {
                gid.version = self.version(gid.index);
                self.find_interface(gid);
            }
        }
        port.gid_slots = listed.map(|slots| slots.last().map_or(0, |last| last.saturating_add(1)));
        port.gids = Some(gids);
    }

    /// The entry, if the scan may stop at it. Each attribute is read only while it still could be ideal.
    fn unbeatable(&self, mut gid: Gid, kind: Kind) -> Option<Gid> {
        if self.whole {
            return None;
        }
        if kind != Kind::Roce {
            return Some(gid);
        }
        if gid.class() != AddressClass::Ipv4 {
            return None;
        }
        gid.version = self.version(gid.index);
        if gid.version != Some(RoceVersion::V2) {
            return None;
        }
        self.find_interface(&mut gid);
        gid.is_ideal().then_some(gid)
    }

    fn version(&self, index: u32) -> Option<RoceVersion> {
        let text = self.directory.text(&format!("gid_attrs/types/{index}"))?;
        Some(if text.ends_with("v2") { RoceVersion::V2 } else { RoceVersion::V1 })
    }

    fn find_interface(&self, gid: &mut Gid) {
        gid.interface = self.directory.text(&format!("gid_attrs/ndevs/{}", gid.index)).map(Label::from);
        gid.foreign = !self.is_here(gid);
        gid.tunnel = gid.interface.as_ref().is_some_and(|name| net::is_tunnelled(self.sysfs, name));
    }

    fn is_here(&self, gid: &Gid) -> bool {
        let exists =
            |name| net::entry(self.sysfs, name).is_some_and(|entry| entry.symlink_metadata().is_ok());
        let Some(name) = &gid.interface else { return !self.directory.path.join("gid_attrs").exists() };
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
