//! NCCL's choice of a GID.

use ipnet::IpNet;

use super::Ignored;
use crate::model::{Detail, Gid, LinkLayer, RoceVersion};
use crate::policy::common::address_of;
use crate::policy::setting::Setting;
use crate::select::{Pool, PortRef, WarningCode};

#[derive(Debug)]
pub(super) struct GidRules {
    forced: Option<u32>,
    flid_index: Option<u32>,
    /// `None` for a number that is no version, which no entry has.
    version: Option<RoceVersion>,
    ipv6: bool,
    range: Option<IpNet>,
}

impl GidRules {
    pub(super) fn new(
        [index, flid_index, version, family, range]: [Setting; 5],
        ignored: &mut Ignored,
    ) -> Self {
        let ipv6 = family.text() == "AF_INET6";
        if !["", "AF_INET", "AF_INET6"].contains(&family.text()) {
            ignored.note(&family, "AF_INET or AF_INET6");
        }
        let subnet = range.text().parse().ok().filter(|subnet: &IpNet| subnet.addr().is_ipv6() == ipv6);
        if range.value.is_some() && subnet.is_none() {
            ignored.note(&range, "one address/length in the family of NCCL_IB_ADDR_FAMILY");
        }
        Self {
            forced: ignored.integer(&index, -1).try_into().ok(),
            flid_index: ignored.integer(&flid_index, 1).try_into().ok(),
            version: match ignored.integer(&version, 2) {
                1 => Some(RoceVersion::V1),
                2 => Some(RoceVersion::V2),
                _ => None,
            },
            ipv6,
            range: subnet,
        }
    }

    /// Untold, NCCL takes no later GID than nicsel's best.
    pub(super) fn needs(&self) -> Detail {
        if self.ipv6 || self.range.is_some() || self.version != Some(RoceVersion::V2) {
            return Detail::TABLES;
        }
        Detail::with_slot(self.forced.max(self.flid_index).unwrap_or(0))
    }

    /// `None` if the source has no table to choose from.
    pub(super) fn index(&self, at: PortRef<'_>, allowed: &[&Gid]) -> Option<u32> {
        if at.port.link_layer == Some(LinkLayer::InfiniBand) {
            let has_flid =
                |&index: &u32| at.port.gid(index).is_some_and(|gid| gid.address.segments()[2] != 0);
            return Some(self.flid_index.filter(has_flid).unwrap_or(0));
        }
        self.forced.or(at.port.gids.as_ref().map(|_| self.search(allowed)))
    }

    /// Slot 0 holds the place until a later entry takes over. An empty slot reads as an invalid IPv6 address.
    fn search(&self, gids: &[&Gid]) -> u32 {
        let is_valid = |gid: &Gid| gid.address.segments()[..4] != [0xfe80, 0, 0, 0];
        let is_ideal = |gid: &Gid| is_valid(gid) && self.version.is_some() && gid.version == self.version;
        let mut holder = gids.first().copied().filter(|gid| gid.index == 0);
        for &gid in gids.iter().filter(|gid| self.fits(gid)) {
            let is_of_other_family = holder.is_none_or(|holder| address_of(holder).is_ipv6()) != self.ipv6;
            if is_of_other_family || (is_ideal(gid) && !holder.is_some_and(is_ideal)) {
                holder = Some(gid);
            }
        }
        holder.map_or(0, |holder| holder.index)
    }

    fn fits(&self, gid: &Gid) -> bool {
        let address = address_of(gid);
        address.is_ipv6() == self.ipv6 && self.range.is_none_or(|range| range.contains(&address))
    }

    /// Points out the ports on which NCCL would silently fall back to slot 0.
    pub(super) fn warn(&self, pool: &mut Pool<'_>) {
        for nic in
            pool.candidates.iter().filter(|nic| nic.at.port.kind.is_ethernet() && self.forced.is_none())
        {
            if nic.gid().is_some_and(|gid| gid.index == 0 && !self.fits(gid)) {
                pool.warnings.push(WarningCode::SurprisingSetting.saying(format!(
                    "{} is left with GID index 0, which does not fit NCCL_IB_ADDR_FAMILY and NCCL_IB_ADDR_RANGE",
                    nic.at
                )));
            }
        }
    }
}
