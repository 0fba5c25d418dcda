//! One rail, as a rank on another node sees it.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;

use crate::model::{AddressClass, Destinations, Kind, Machine};
use crate::node::{Endpoint, Routes, UNLISTED};
use crate::select::{Nic, Origin};

/// A rail with routes to more networks than this has its routes widened until they fit.
pub(super) const MOST_ROUTES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Rail {
    pub endpoint: Endpoint,
    pub preference: u32,
    pub mbps: Option<u32>,
}

impl Rail {
    pub(super) fn of(machine: &Machine, destinations: Option<&Destinations<'_>>, nic: &Nic) -> Self {
        Self {
            endpoint: endpoint(machine, destinations, nic),
            preference: nic.preference,
            mbps: nic.bandwidth_mbps,
        }
    }
}

/// All that decides whom `nic` reaches, as a record has room for it.
pub(crate) fn endpoint(machine: &Machine, destinations: Option<&Destinations<'_>>, nic: &Nic) -> Endpoint {
    let mut ports = machine.device(&nic.device).into_iter().flat_map(|device| &device.ports);
    let managed = ports.find(|port| port.number == nic.port && port.kind.has_subnet_manager());
    let address = address(machine, nic);
    let routes = match (destinations, &nic.interface, address) {
        (Some(destinations), Some(interface), Some(address)) if nic.kind.is_ethernet() => {
            widened(Routes::beyond(destinations.out_of(interface), address, nic.subnet))
        }
        _ => Routes::Unknown,
    };
    Endpoint {
        kind: nic.kind,
        roce_version: if nic.kind == Kind::Roce { nic.roce_version } else { None },
        declared_plane: match nic.plane_origin {
            Origin::Inferred => None,
            Origin::Declared => nic.plane,
            Origin::Unlisted => Some(UNLISTED),
        },
        sm_lid: managed.and_then(|port| port.sm_lid),
        pkey: nic.pkey,
        address,
        prefix_len: address.and(nic.subnet).map(|subnet| subnet.prefix_len()),
        routes,
    }
}

fn address(machine: &Machine, nic: &Nic) -> Option<IpAddr> {
    // The GID of an iWARP or usNIC port is not what the port is reached by.
    let gid = if nic.kind == Kind::Roce || !nic.kind.is_ethernet() { nic.gid } else { None };
    let mut candidates: Vec<IpAddr> = gid.iter().map(|gid| gid.to_canonical()).collect();
    if let (Some(interface), None, true) = (&nic.interface, gid, nic.kind.is_ethernet()) {
        candidates.extend(machine.addresses_of(interface).iter().map(IpNet::addr));
    }
    match nic.subnet {
        Some(subnet) => candidates.into_iter().find(|own| subnet.contains(own)).or(Some(subnet.addr())),
        None => candidates.into_iter().min_by_key(|&own| AddressClass::of(own)),
    }
}

fn widened(mut networks: Vec<IpNet>) -> Routes {
    if networks.len() <= MOST_ROUTES {
        return Routes::Exactly(networks);
    }
    while networks.len() > MOST_ROUTES {
        let longest = networks.iter().map(IpNet::prefix_len).max();
        for network in networks.iter_mut().filter(|network| Some(network.prefix_len()) == longest) {
            *network = network.supernet().unwrap_or(*network);
        }
        networks = IpNet::aggregate(&networks);
    }
    Routes::Within(networks)
}

impl fmt::Display for Rail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.endpoint.fmt(f)
    }
}
