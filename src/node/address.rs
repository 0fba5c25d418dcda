//! The address that each port uses. Both ends of a connection must agree in RoCE version and class of address.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;

use super::PortRef;
use crate::base::text::Label;
use crate::model::{AddressClass, Gid, Kind, Machine, RoceVersion};

/// What the user's settings say of one port's tables. The settings never take a port out of the node.
#[derive(Default)]
pub(crate) struct PortSettings {
    /// The GID indexes to choose from. With none, any will do.
    pub gid_indexes: Vec<u32>,
    /// Whether the port lacks the GID index or the partition that was asked for.
    pub is_unfit: bool,
}

/// The sort of address that an Ethernet port has. The better one sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Family {
    pub is_roce_v1: bool,
    pub class: AddressClass,
    is_ipv6: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Address<'a> {
    pub gid: Option<&'a Gid>,
    pub interface: Option<&'a Label>,
    pub ip: Option<IpAddr>,
    pub subnet: Option<IpNet>,
    pub family: Option<Family>,
    /// The rank of the main table's default route out of the port, if there is one.
    pub default_route: Option<RouteRank>,
}

/// IPv4 before IPv6, and then by metric.
pub(super) type RouteRank = (bool, u32);

pub(super) fn choose<'a>(
    machine: &'a Machine,
    ports: &[PortRef<'a>],
    settings: &[PortSettings],
) -> Vec<Address<'a>> {
    let defaults: Vec<_> = machine.default_routes().collect();
    let default_route = |at: PortRef<'_>, gid: Option<&Gid>| {
        let interfaces = [at.port.interface.as_ref(), gid.and_then(|gid| gid.interface.as_ref())];
        let own = defaults.iter().filter(|route| interfaces.contains(&Some(&route.interface)));
        own.map(|route| route.rank()).min().filter(|_| at.port.kind.is_ethernet())
    };

    let tables: Vec<Vec<&Gid>> = ports.iter().zip(settings).map(|(&at, own)| table(at, own)).collect();
    // A front end is often on IPv4 beside rails on IPv6, so the front end has no vote.
    let mut voters: Vec<(PortRef<'_>, &[&Gid])> =
        ports.iter().copied().zip(tables.iter().map(Vec::as_slice)).collect();
    voters
        .retain(|&(at, gids)| at.port.kind == Kind::Roce && default_route(at, best_gid(at, gids)).is_none());
    let model = model_gid(&voters);

    let address = |(&at, gids): (&PortRef<'a>, &Vec<&'a Gid>)| {
        if at.device.is_anothers_function() {
            return Address::default();
        }
        let mut gid = best_gid(at, gids);
        if let (Some(own), Some(model), Kind::Roce) = (gid, model, at.port.kind)
            && !own.can_talk_to(model)
        {
            gid = gid_like(gids, model).or(gid);
        }
        let roce_gid = gid.filter(|_| at.port.kind == Kind::Roce);
        let ip = roce_gid.map(Gid::ip).or_else(|| Some(at.address(machine, gid)?.addr()));
        let version = roce_gid.or(model).filter(|_| at.port.kind == Kind::Roce).and_then(|gid| gid.version);
        Address {
            gid,
            interface: at.interface(gid),
            ip,
            subnet: at.subnet(machine, gid),
            family: ip.filter(|_| at.port.kind.is_ethernet()).map(|ip| Family::new(version, ip)),
            default_route: default_route(at, gid),
        }
    };
    ports.iter().zip(&tables).map(address).collect()
}

/// The GIDs that a port chooses from. A rank never reads the table of a port that is down or of a RoCE device
/// that is another pod's, so a capture's copy of such a table must not count either.
fn table<'a>(at: PortRef<'a>, settings: &PortSettings) -> Vec<&'a Gid> {
    if !has_table_read(at) {
        return Vec::new();
    }
    let wanted = &settings.gid_indexes;
    at.gids().filter(|gid| wanted.is_empty() || wanted.binary_search(&gid.index).is_ok()).collect()
}

pub(super) fn has_table_read(at: PortRef<'_>) -> bool {
    at.port.is_up() && !(at.port.kind == Kind::Roce && at.device.is_shut_hardware())
}

/// The best of `gids` on RoCE, and elsewhere the first.
pub(crate) fn best_gid<'a>(at: PortRef<'_>, gids: &[&'a Gid]) -> Option<&'a Gid> {
    if at.port.kind != Kind::Roce {
        return gids.first().copied();
    }
    gids.iter().copied().filter(|gid| gid.is_unicast()).min_by_key(|gid| gid.preference())
}

/// The best of `gids` that can talk to `other`: the one with the same address, if there is one.
pub(crate) fn gid_like<'a>(gids: &[&'a Gid], other: &Gid) -> Option<&'a Gid> {
    let is_as_sound =
        |gid: &Gid| gid.is_unicast() && gid.foreign <= other.foreign && gid.tunnel <= other.tunnel;
    let alike = gids.iter().copied().filter(|gid| gid.can_talk_to(other) && is_as_sound(gid));
    alike.min_by_key(|gid| (gid.preference(), gid.address != other.address))
}

/// Whether a port whose table was read only up to its best GID may have to use another GID.
pub(crate) fn may_need_whole_tables(machine: &Machine) -> bool {
    let roce = PortRef::all(machine).filter(|&at| at.port.kind == Kind::Roce && has_table_read(at));
    let mut best: Vec<&Gid> = roce.filter_map(|at| best_gid(at, &Vec::from_iter(at.gids()))).collect();
    if best.iter().any(|gid| is_routable(gid)) {
        best.retain(|gid| is_routable(gid));
    }
    best.iter().any(|gid| !gid.can_talk_to(best[0]) || gid.preference() != best[0].preference())
}

fn is_routable(gid: &Gid) -> bool {
    gid.class() != AddressClass::LinkLocal
}

/// A GID of the best sort that half the bandwidth can use. So a dual-stack port beside ports with only IPv6 uses
/// IPv6, and one port that has lost its IPv4 address does not take the whole node to IPv6.
fn model_gid<'a>(ports: &[(PortRef<'a>, &[&'a Gid])]) -> Option<&'a Gid> {
    let mut seen = BTreeSet::new();
    let mut links: Vec<(u64, &[&Gid], &Gid)> = Vec::new();
    for &(at, gids) in ports {
        // The functions of one physical port count once.
        if let Some(best) = best_gid(at, gids).filter(|gid| is_routable(gid))
            && at.link().is_none_or(|link| seen.insert(link))
        {
            links.push((at.port.bandwidth_mbps().unwrap_or(1).into(), gids, best));
        }
    }
    let family = |gid: &Gid| Family::new(gid.version, gid.ip());
    let mut models: Vec<&Gid> = links.iter().map(|&(.., best)| best).collect();
    models.sort_by_key(|gid| (family(gid), gid.preference()));
    models.dedup_by_key(|gid| family(gid));

    let total: u64 = links.iter().map(|(mbps, ..)| mbps).sum();
    let carried = |model: &Gid| -> u64 {
        let able =
            links.iter().filter(|(_, gids, best)| best.can_talk_to(model) || gid_like(gids, model).is_some());
        able.map(|(mbps, ..)| mbps).sum()
    };
    let with_half = models.iter().copied().find(|model| 2 * carried(model) >= total);
    with_half.or_else(|| models.into_iter().min_by_key(|model| Reverse(carried(model))))
}

impl Family {
    fn new(version: Option<RoceVersion>, ip: IpAddr) -> Self {
        Self {
            is_roce_v1: version == Some(RoceVersion::V1),
            class: AddressClass::of(ip),
            is_ipv6: ip.is_ipv6(),
        }
    }

    pub(super) fn is_link_local(self) -> bool {
        self.class == AddressClass::LinkLocal
    }
}
