//! Routes: all of the live machine's, or those that a copy of `proc/net` has.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::shortage::noted;
use super::{Sysfs, files};
use crate::base::limits;
use crate::model::Route;
use crate::sys::netlink;

/// `RTF_REJECT`, `RTF_ANYCAST` and `RTF_LOCAL`: such a route leads to no other node.
const LEADS_NOWHERE: u32 = 0x200 | 0x10_0000 | 0x8000_0000;

/// `None` where they cannot be had, as in a sandbox without netlink.
pub(super) fn read(sysfs: &Sysfs) -> Option<Vec<Route>> {
    if sysfs.live {
        return noted(netlink::route::routes()).ok();
    }
    let table = |name: &str, parse: fn(&[&str]) -> Option<Route>| {
        let bytes = files::bytes(&sysfs.root.join("proc/net").join(name), limits::FILE_BYTES)?;
        let text = String::from_utf8_lossy(&bytes);
        let rows = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        Some(rows.filter_map(|row| parse(&row)).collect::<Vec<Route>>())
    };
    // IPv6 may be turned off, but every kernel has the first file.
    let mut routes = table("route", ipv4)?;
    routes.extend(table("ipv6_route", ipv6).unwrap_or_default());
    Some(routes)
}

/// A row of `route`, which shows the main table. Addresses are as a little-endian machine prints them.
fn ipv4(row: &[&str]) -> Option<Route> {
    let [interface, network, gateway, flags, _, _, metric, mask, ..] = *row else { return None };
    let address = |hex| Some(IpAddr::from(Ipv4Addr::from(files::parse_hex(hex)?.to_le_bytes())));
    let destination = IpNet::with_netmask(address(network)?, address(mask)?).ok()?;
    route(destination, interface, address(gateway)?, metric.parse().ok()?, flags)
}

/// A row of `ipv6_route`, which does not say which table it is from.
fn ipv6(row: &[&str]) -> Option<Route> {
    let [network, length, _, _, gateway, metric, _, _, flags, interface] = *row else { return None };
    let address = |hex| Some(IpAddr::from(Ipv6Addr::from(u128::from_str_radix(hex, 16).ok()?)));
    let destination = IpNet::new(address(network)?, u8::from_str_radix(length, 16).ok()?).ok()?;
    route(destination, interface, address(gateway)?, files::parse_hex(metric)?, flags)
}

fn route(destination: IpNet, interface: &str, gateway: IpAddr, metric: u32, flags: &str) -> Option<Route> {
    if files::parse_hex(flags)? & LEADS_NOWHERE != 0 || interface == "*" || destination.addr().is_multicast()
    {
        return None;
    }
    let gateway = if gateway.is_unspecified() { None } else { Some(gateway) };
    Some(Route { destination, interface: interface.into(), gateway, table: Route::MAIN_TABLE, metric })
}
