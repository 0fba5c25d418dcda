//! openib's four lists, of which one at most is set.

use ipnet::{IpNet, Ipv4Net};

use crate::base::Result;
use crate::base::text::quote;
use crate::model::{LinkLayer, Machine};
use crate::policy::common;
use crate::policy::setting::{self, Setting};
use crate::select::WarningCode::SurprisingSetting;
use crate::select::{Check, Pool, PortRef};

#[derive(Debug)]
pub(super) struct Lists {
    /// `if_include` or `if_exclude`.
    names: Option<Setting>,
    /// `ipaddr_include` or `ipaddr_exclude`.
    networks: Option<Setting>,
    excludes: bool,
    warn_nonexistent: bool,
}

impl Lists {
    pub(super) fn new(lists: [Setting; 4], warn_nonexistent: bool) -> Result<Self> {
        setting::at_most_one(&lists.each_ref())?;
        let [if_include, if_exclude, ipaddr_include, ipaddr_exclude] =
            lists.map(|list| Some(list).filter(|list| list.value.is_some()));
        let excludes = if_exclude.is_some() || ipaddr_exclude.is_some();
        let (names, networks) = (if_include.or(if_exclude), ipaddr_include.or(ipaddr_exclude));
        Ok(Self { names, networks, excludes, warn_nonexistent })
    }

    pub(super) fn has_networks(&self) -> bool {
        self.networks.is_some()
    }

    pub(super) fn check_name(&self, at: PortRef<'_>) -> Check {
        let Some(list) = &self.names else { return Ok(()) };
        common::check_list(list, self.excludes, list.items().any(|item| common::names_port(item, at)))
    }

    /// The lists filter the addresses of RDMA CM, which only Ethernet ports cannot do without.
    pub(super) fn check_addresses(&self, machine: &Machine, at: PortRef<'_>) -> Check {
        let Some(list) = &self.networks else { return Ok(()) };
        let knows_addresses = machine.interfaces.iter().any(|interface| !interface.addresses.is_empty());
        if !at.port.kind.is_ethernet() || !knows_addresses {
            return Ok(());
        }
        let is_listed = |own: &Ipv4Net| networks(list).any(|item| item.network() == own.network());
        let has_one_left = addresses(machine, at).iter().any(|own| is_listed(own) != self.excludes);
        common::check_list(list, self.excludes, has_one_left != self.excludes)
    }

    pub(super) fn warn(&self, machine: &Machine, pool: &mut Pool<'_>) {
        if let Some(list) = &self.names
            && self.warn_nonexistent
        {
            let items: Vec<&str> = list.items().collect();
            // A port uses up one item, so its second copy matches nothing.
            let is_unmatched = |&(position, item): &(usize, &str)| {
                (item.contains(':') && items[..position].contains(&item))
                    || !PortRef::all(machine).any(|at| common::names_port(item, at))
            };
            let unmatched = items.iter().copied().enumerate().filter(is_unmatched).map(|(_, item)| item);
            pool.warnings.extend(common::unmatched(machine, list, &unmatched.collect::<Vec<_>>()));
        }
        let Some(list) = &self.networks else { return };
        let own: Vec<Ipv4Net> = PortRef::all(machine).flat_map(|at| addresses(machine, at)).collect();
        for text in list.items() {
            let trap = match text.parse::<Ipv4Net>() {
                Err(_) => Some("is skipped, as it is not an IPv4 network such as 10.1.2.0/24".into()),
                Ok(item) => (own.iter())
                    .find(|own| item.contains(&own.addr()) && item.network() != own.network())
                    .map(|own| {
                        format!(
                            "does not match {own}, as network numbers must be equal; write {}",
                            own.trunc()
                        )
                    }),
            };
            let warning = |trap| list.warning(SurprisingSetting, &format_args!("{} {trap}", quote(text)));
            pool.warnings.extend(trap.map(warning));
        }
        if pool.candidates.iter().any(|nic| nic.at.port.link_layer == Some(LinkLayer::InfiniBand)) {
            let what = "it drops no InfiniBand port, as those connect without an IP address";
            pool.warnings.push(list.warning(SurprisingSetting, &what));
        }
    }
}

fn networks(list: &Setting) -> impl Iterator<Item = Ipv4Net> {
    list.items().filter_map(|item| item.parse().ok())
}

/// The IPv4 addresses that RDMA CM can bind to a port: those of its interface and of its GIDs'.
fn addresses(machine: &Machine, at: PortRef<'_>) -> Vec<Ipv4Net> {
    let names = at.gids().filter(|gid| !gid.foreign).map(|gid| &gid.interface).chain([&at.port.interface]);
    let interfaces = names.flatten().filter_map(|name| machine.interface(name));
    let bindable = |address: &IpNet| match address {
        IpNet::V4(own) if !own.addr().is_loopback() && !own.addr().is_unspecified() => Some(*own),
        _ => None,
    };
    interfaces.flat_map(|interface| &interface.addresses).filter_map(bindable).collect()
}
