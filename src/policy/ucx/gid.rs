//! UCX's checks of a port's GID, and its choice of one.

use std::net::IpAddr;

use ipnet::IpNet;

use super::net_devices::allow_list;
use crate::base::text::quote;
use crate::base::{Result, limits};
use crate::model::{Detail, Gid, Kind, LinkLayer, RoceVersion};
use crate::policy::common;
use crate::policy::setting::{self, Setting};
use crate::select::ports::gid::GidChoice;
use crate::select::{Check, Inputs, PortRef, Reason};

#[derive(Debug)]
pub(super) struct GidRules {
    index: Option<u32>,
    /// `UCX_IB_SUBNET_PREFIX`, and its groups.
    prefix: Option<(Setting, [u16; 4])>,
    /// `UCX_IB_ROCE_SUBNETS`.
    subnet_list: Setting,
    subnets: Vec<IpNet>,
    excludes_subnets: bool,
    flid_route: bool,
}

impl GidRules {
    pub(super) fn new(
        index: &Setting,
        prefix: Setting,
        subnet_list: Setting,
        flid_route: &Setting,
    ) -> Result<Self> {
        let is_auto = index.value.as_ref().is_none_or(|text| text.eq_ignore_ascii_case("auto"));
        let (excludes_subnets, items) = allow_list(&subnet_list)?;
        if !is_auto && !items.is_empty() {
            setting::at_most_one(&[index, &subnet_list])?;
        }
        let subnets = items.iter().map(|item| item.parse().ok()).collect::<Option<_>>();
        let subnets =
            subnets.ok_or_else(|| subnet_list.error(&"is not a list of subnets such as 10.64.0.0/13"))?;
        let groups = prefix.value.as_ref().map(|text| {
            parse_prefix(text).ok_or_else(|| prefix.error(&"is not four hex groups such as fe80:0:0:0"))
        });
        let last_slot = i64::from(limits::TABLE_SLOTS) - 1;
        Ok(Self {
            index: if is_auto { None } else { Some(index.integer(0, 0..=last_slot)? as u32) },
            prefix: groups.transpose()?.map(|groups| (prefix, groups)),
            subnet_list,
            subnets,
            excludes_subnets,
            flid_route: flid_route.flag(true)?,
        })
    }

    /// Untold, UCX takes no later GID than nicsel's best.
    pub(super) fn needs(&self) -> Detail {
        if self.subnets.is_empty() { Detail::with_slot(self.index.unwrap_or(0)) } else { Detail::TABLES }
    }

    /// UCX judges a port by one slot: the forced one, or else 0.
    pub(super) fn check(&self, inputs: Inputs<'_>, at: PortRef<'_>) -> Check {
        if at.port.gids.is_none() {
            return Ok(());
        }
        let forced = inputs.criteria.gid_index_for(at.port.kind).or(self.index);
        let Some(gid) = at.port.gid(forced.unwrap_or(0)).filter(|gid| has_interface_id(gid)) else {
            return Err(match forced {
                Some(index) => Reason::BadGidIndex
                    .because(format!("GID index {index} is empty on this port; leave the index unset")),
                None => Reason::NoUsableGid
                    .because("UCX judges a port by GID index 0, which is empty; set UCX_IB_GID_INDEX"),
            });
        };
        match &self.prefix {
            Some((setting, prefix)) if at.port.link_layer == Some(LinkLayer::InfiniBand) => {
                common::check_list(setting, false, gid.address.segments()[..4] == *prefix)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn choose(&self, inputs: Inputs<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
        let index = match inputs.criteria.gid_index_for(at.port.kind).or(self.index) {
            Some(index) => index,
            None if at.port.kind != Kind::Roce => {
                u32::from(self.flid_route && at.port.gid(1).is_some_and(has_flid))
            }
            None if at.port.gids.is_none() => return Ok(None),
            None => match allowed.iter().filter(|gid| self.may_use(gid)).min_by_key(|gid| class(gid)) {
                Some(best) => best.index,
                None if self.subnets.is_empty() => 0,
                None => {
                    let (name, list) = (self.subnet_list.name, quote(self.subnet_list.text()));
                    return Err(Reason::OtherSubnet.because(format!("{name}={list} leaves it no GID")));
                }
            },
        };
        common::gid_at(inputs, at, allowed, index)
    }

    /// No address handle can be made from an entry of another network namespace.
    fn may_use(&self, gid: &Gid) -> bool {
        let is_listed = self.subnets.iter().any(|subnet| subnet.contains(&common::address_of(gid)));
        !gid.foreign && has_interface_id(gid) && is_listed != self.excludes_subnets
    }
}

fn parse_prefix(text: &str) -> Option<[u16; 4]> {
    let mut groups = text.split(':');
    let mut next = || u16::from_str_radix(groups.next()?, 16).ok();
    Some([next()?, next()?, next()?, next()?])
}

fn has_interface_id(gid: &Gid) -> bool {
    gid.address.segments()[4..] != [0; 4]
}

/// Whether it is the site-local GID through which InfiniBand routers reach the port.
fn has_flid(gid: &Gid) -> bool {
    matches!(gid.address.segments(), [0xfec0, 0, 1..=0xffff, _, 0x0014, 0x0500..=0x05ff, ..])
}

/// The lowest class wins: RoCE v2 before v1, then IPv4, routable IPv6, link-local IPv6.
fn class(gid: &Gid) -> (bool, u8) {
    let family = match common::address_of(gid) {
        IpAddr::V4(_) => 0,
        IpAddr::V6(address) => 1 + u8::from(address.is_unicast_link_local()),
    };
    (gid.version != Some(RoceVersion::V2), family)
}
