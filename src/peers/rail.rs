//! One rail, as a rank on another node sees it.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;

use crate::model::{AddressClass, Destinations, Kind, Machine, RoceVersion};
use crate::select::{Nic, Origin};

/// A rail with routes to more networks than this has them widened until they fit.
pub(super) const MOST_ROUTES: usize = 8;

/// The declared plane of a rail that is in none of the user's lists.
pub(super) const UNLISTED: u32 = 0xfffe;

/// `None` means that the source did not say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rail {
    pub kind: Kind,
    pub roce_version: Option<RoceVersion>,
    pub preference: u32,
    pub mbps: Option<u32>,
    /// The plane that the user put it in.
    pub declared_plane: Option<u32>,
    pub sm_lid: Option<u16>,
    pub pkey: Option<u16>,
    /// Its IP address on Ethernet, and its GID elsewhere.
    pub address: Option<IpAddr>,
    /// Of the subnet around `address`.
    pub prefix_len: Option<u8>,
    pub routes: Routes,
}

/// The networks beyond its own subnet that a rail's interface has a route to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Routes {
    Unknown,
    Exactly(Vec<IpNet>),
    /// Some parts of these.
    Within(Vec<IpNet>),
}

impl Rail {
    pub(crate) fn of(machine: &Machine, destinations: Option<&Destinations<'_>>, nic: &Nic) -> Self {
        let mut ports = machine.device(&nic.device).into_iter().flat_map(|device| &device.ports);
        let managed = ports.find(|port| port.number == nic.port && port.kind.has_subnet_manager());
        let address = address(machine, nic);
        let routes = match (destinations, &nic.interface, address) {
            (Some(destinations), Some(interface), Some(address)) if nic.kind.is_ethernet() => {
                Routes::new(destinations.out_of(interface), address, nic.subnet)
            }
            _ => Routes::Unknown,
        };
        Self {
            kind: nic.kind,
            roce_version: if nic.kind == Kind::Roce { nic.roce_version } else { None },
            preference: nic.preference,
            mbps: nic.bandwidth_mbps,
            declared_plane: match nic.plane_origin {
                Origin::Inferred => None,
                Origin::Declared => nic.plane,
                Origin::Unlisted => Some(UNLISTED),
            },
            sm_lid: managed.and_then(|port| port.sm_lid),
            pkey: managed.and_then(|port| port.pkeys.get(nic.pkey_index as usize).copied()),
            address,
            prefix_len: address.and(nic.subnet).map(|subnet| subnet.prefix_len()),
            routes,
        }
    }

    pub(crate) fn subnet(&self) -> Option<IpNet> {
        IpNet::new(self.address?, self.prefix_len?).ok()
    }
}

fn address(machine: &Machine, nic: &Nic) -> Option<IpAddr> {
    // The GID of an iWARP or usNIC port is not what it is reached by.
    let gid = if nic.kind == Kind::Roce || !nic.kind.is_ethernet() { nic.gid } else { None };
    let mut candidates: Vec<IpAddr> = gid.iter().map(|gid| gid.to_canonical()).collect();
    if let Some(interface) = nic.interface.as_ref().and_then(|name| machine.interface(name))
        && gid.is_none()
        && nic.kind.is_ethernet()
    {
        candidates.extend(interface.addresses.iter().map(IpNet::addr));
    }
    match nic.subnet {
        Some(subnet) => candidates.into_iter().find(|own| subnet.contains(own)).or(Some(subnet.addr())),
        None => candidates.into_iter().min_by_key(|&own| AddressClass::of(own)),
    }
}

impl Routes {
    fn new(mut networks: Vec<IpNet>, address: IpAddr, subnet: Option<IpNet>) -> Self {
        networks.retain(|network| {
            network.addr().is_ipv4() == address.is_ipv4()
                && AddressClass::of(network.addr()) != AddressClass::LinkLocal
                && !subnet.is_some_and(|subnet| subnet.contains(network))
        });
        if networks.len() <= MOST_ROUTES {
            return Self::Exactly(networks);
        }
        while networks.len() > MOST_ROUTES {
            let longest = networks.iter().map(IpNet::prefix_len).max();
            for network in networks.iter_mut().filter(|network| Some(network.prefix_len()) == longest) {
                *network = network.supernet().unwrap_or(*network);
            }
            networks = IpNet::aggregate(&networks);
        }
        Self::Within(networks)
    }
}

/// `RoCE 10.64.0.1/13`.
impl fmt::Display for Rail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.subnet(), self.address) {
            (Some(subnet), _) => write!(f, "{} {subnet}", self.kind),
            (None, Some(address)) => write!(f, "{} {address}", self.kind),
            (None, None) => self.kind.fmt(f),
        }
    }
}
