//! Network interfaces and routes.

use std::collections::HashMap;
use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::{Place, is_default};
use crate::base::text::Label;

/// A network interface.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interface {
    /// Its name, such as `eth0`.
    pub name: Label,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) kind: Option<InterfaceKind>,
    /// Its addresses, each with its prefix length.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<IpNet>,
    /// Whether its link is up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub up: Option<bool>,
    /// Its speed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rate_mbps: Option<u32>,
    /// Its MTU in bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mtu: Option<u32>,
    /// Where its hardware is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub place: Place,
    /// These three are as the kernel heeds them, and known only of interfaces that carry RDMA.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) arp_ignore: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) arp_filter: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rp_filter: Option<u32>,
}

/// What an interface is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum InterfaceKind {
    Hardware,
    Bond,
    Vlan,
    Bridge,
    /// It wraps each packet in another, which an RDMA NIC does not do for RoCE.
    Tunnel,
    /// A macvlan, a veth or the like.
    #[serde(other)]
    Virtual,
}

/// One next hop of a unicast route.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Route {
    pub destination: IpNet,
    pub interface: Label,
    /// `None` for a destination on the link itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gateway: Option<IpAddr>,
    pub table: u32,
    /// Of routes to one destination, the lowest is used.
    #[serde(default, skip_serializing_if = "is_default")]
    pub metric: u32,
}

impl Route {
    pub(crate) const MAIN_TABLE: u32 = 254;

    pub(crate) fn is_default(&self) -> bool {
        self.destination.prefix_len() == 0
    }

    /// Whether it leads to a subnet on the link itself. A route to one host, such as a gateway, is to no subnet.
    pub(crate) fn is_on_link(&self) -> bool {
        self.gateway.is_none()
            && (1..self.destination.max_prefix_len()).contains(&self.destination.prefix_len())
    }

    /// Of several default routes, the node uses the one for which this is least.
    pub(crate) fn rank(&self) -> (bool, u32) {
        (self.destination.addr().is_ipv6(), self.metric)
    }
}

/// The networks that each interface has a route to, in any table.
pub(crate) struct Destinations<'a>(HashMap<&'a str, Vec<IpNet>>);

impl<'a> Destinations<'a> {
    pub(crate) fn new(routes: &'a [Route]) -> Self {
        let mut by_interface = HashMap::<&str, Vec<IpNet>>::new();
        for route in routes {
            by_interface.entry(&route.interface).or_default().push(route.destination);
        }
        Self(by_interface)
    }

    /// As few networks as cover exactly the same addresses.
    pub(crate) fn out_of(&self, interface: &str) -> Vec<IpNet> {
        self.0.get(interface).map(IpNet::aggregate).unwrap_or_default()
    }
}
