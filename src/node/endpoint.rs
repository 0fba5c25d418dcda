//! One end of a connection: all that decides whom a port reaches.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;

use crate::model::{AddressClass, Kind, RoceVersion};

/// The declared plane of a port that is in none of the user's lists.
pub(crate) const UNLISTED: u32 = 0xfffe;

/// `None` means that the source did not say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Endpoint {
    pub kind: Kind,
    pub roce_version: Option<RoceVersion>,
    /// The plane that the user put the port in.
    pub declared_plane: Option<u32>,
    pub sm_lid: Option<u16>,
    pub pkey: Option<u16>,
    /// The IP address on Ethernet, and the GID elsewhere.
    pub address: Option<IpAddr>,
    /// Of the subnet around `address`.
    pub prefix_len: Option<u8>,
    pub routes: Routes,
}

/// The networks beyond its own subnet that a port's interface has a route to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Routes {
    #[default]
    Unknown,
    Exactly(Vec<IpNet>),
    /// Some parts of these networks.
    Within(Vec<IpNet>),
}

impl Endpoint {
    pub(crate) fn subnet(&self) -> Option<IpNet> {
        IpNet::new(self.address?, self.prefix_len?).ok()
    }
}

impl Routes {
    /// Those of `networks` that lead a port with this address out of its subnet.
    pub(crate) fn beyond(mut networks: Vec<IpNet>, address: IpAddr, subnet: Option<IpNet>) -> Vec<IpNet> {
        networks.retain(|network| {
            network.addr().is_ipv4() == address.is_ipv4()
                && AddressClass::of(network.addr()) != AddressClass::LinkLocal
                && !subnet.is_some_and(|subnet| subnet.contains(network))
        });
        networks
    }
}

/// `RoCE 10.64.0.1/13`.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.subnet(), self.address) {
            (Some(subnet), _) => write!(f, "{} {subnet}", self.kind),
            (None, Some(address)) => write!(f, "{} {address}", self.kind),
            (None, None) => self.kind.fmt(f),
        }
    }
}
