//! What the stages hand to each other.

use std::fmt;
use std::net::IpAddr;

use index_vec::{IndexSlice, IndexVec, define_index_type};
use ipnet::IpNet;

use super::criteria::Criteria;
use super::selection::Origin;
use super::verdict::{Cause, Warning};
use crate::base::text::Label;
use crate::model::{AddressClass, Device, DeviceIndex, Gid, Kind, Machine, PciAddress, Port, PortId};

define_index_type! {
    /// A position among a pool's candidates.
    pub(crate) struct PoolIndex = u32;
}

/// A value for each candidate.
pub(crate) type PerNic<T> = IndexVec<PoolIndex, T>;
pub(crate) type Candidates<'a> = IndexSlice<PoolIndex, [Candidate<'a>]>;

/// What every stage may look at.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    /// What may be chosen from.
    pub machine: &'a Machine,
    /// The whole node, of which a caller's list may offer only a part. A port's role is told from this.
    pub node: &'a Machine,
    pub criteria: &'a Criteria,
    /// For each device, if each stands for one entry of a caller's libfabric list.
    pub listings: &'a [Listing],
}

/// What a libfabric entry says of its NIC, which may be less than the machine knows.
#[derive(Clone, Debug)]
pub(crate) struct Listing {
    pub domain: Label,
    pub pci: Option<PciAddress>,
}

/// A port, with its device. It prints as `mlx5_0:1`.
#[derive(Clone, Copy)]
pub(crate) struct PortRef<'a> {
    pub device_index: DeviceIndex,
    pub device: &'a Device,
    pub port: &'a Port,
}

/// A port that is still in the running.
#[derive(Clone)]
pub(crate) struct Candidate<'a> {
    pub at: PortRef<'a>,
    /// The GIDs that the lists allow it.
    pub allowed_gids: Vec<&'a Gid>,
    pub gid_index: Option<u32>,
    pub subnet: Option<IpNet>,
    /// `None` while the node's planes are unknown.
    pub plane: Option<Plane>,
    /// Its position among the node's rails.
    pub node_index: u32,
    pub pkey_index: u32,
    pub lid_count: u32,
    pub listing: Option<&'a Listing>,
}

/// A set of ports that reach one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Plane {
    pub number: u32,
    pub origin: Origin,
}

/// The ports that are left, and what became of the others.
#[derive(Default)]
pub(crate) struct Pool<'a> {
    pub candidates: PerNic<Candidate<'a>>,
    pub refused: Vec<(PortRef<'a>, Cause)>,
    /// Those of the refused that the lists wanted, and that something is wrong with.
    pub broken: Vec<PortRef<'a>>,
    pub warnings: Vec<Warning>,
}

impl<'a> Inputs<'a> {
    pub(crate) fn new(machine: &'a Machine, criteria: &'a Criteria) -> Self {
        Self { machine, node: machine, criteria, listings: &[] }
    }

    pub(crate) fn listing(self, at: PortRef<'_>) -> Option<&'a Listing> {
        self.listings.get(at.device_index.index())
    }
}

impl<'a> PortRef<'a> {
    /// Every port, in the machine's order.
    pub(crate) fn all(machine: &'a Machine) -> impl Iterator<Item = Self> {
        machine.devices.iter().enumerate().flat_map(|(position, device)| {
            device.ports.iter().map(move |port| Self { device_index: position.into(), device, port })
        })
    }

    pub(crate) fn id(self) -> PortId {
        PortId::new(&self.device.name, self.port.number)
    }

    pub(crate) fn gids(self) -> impl Iterator<Item = &'a Gid> {
        self.port.gids.iter().flatten()
    }

    /// The same for all the functions of one physical port. `None` without a PCI address.
    pub(crate) fn link(self) -> Option<(PciAddress, u32)> {
        Some((self.device.parent_function().or(self.device.place.pci)?, self.port.number))
    }

    /// The addresses of its own interface, such as those of IPoIB.
    pub(crate) fn interface_addresses(self, machine: &'a Machine) -> &'a [IpNet] {
        let interface = self.port.interface.as_ref().and_then(|name| machine.interface(name));
        interface.map_or(&[], |interface| &interface.addresses)
    }

    /// The subnet that it is in when it uses `gid`. No prefix length is ever guessed.
    pub(crate) fn subnet(self, machine: &Machine, gid: Option<&Gid>) -> Option<IpNet> {
        let found = match self.port.kind {
            _ if self.port.subnet.is_some() => self.port.subnet,
            Kind::InfiniBand | Kind::OmniPath => IpNet::new(IpAddr::V6(gid?.address), 64).ok(),
            Kind::Roce => {
                let gid = gid.filter(|gid| gid.class() != AddressClass::LinkLocal)?;
                let interface =
                    machine.interface(gid.interface.as_ref().or(self.port.interface.as_ref())?)?;
                interface.addresses.iter().find(|own| own.addr() == gid.ip()).copied()
            }
            kind if kind.is_ethernet() => {
                let addresses = self.interface_addresses(machine).iter().copied();
                let class = |own: &IpNet| AddressClass::of(own.addr());
                addresses.filter(|own| class(own) != AddressClass::LinkLocal).min_by_key(class)
            }
            _ => None,
        };
        // An address with no room for neighbours says nothing about the network.
        found.filter(|subnet| subnet.prefix_len() < subnet.max_prefix_len()).map(|subnet| subnet.trunc())
    }
}

impl fmt::Display for PortRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id().fmt(f)
    }
}

impl<'a> Candidate<'a> {
    pub(super) fn new(
        inputs: Inputs<'a>,
        at: PortRef<'a>,
        allowed_gids: Vec<&'a Gid>,
        gid_index: Option<u32>,
    ) -> Self {
        let subnet = at.subnet(inputs.machine, gid_index.and_then(|index| at.port.gid(index)));
        let listing = inputs.listing(at);
        Self {
            at,
            allowed_gids,
            gid_index,
            subnet,
            plane: None,
            node_index: 0,
            pkey_index: 0,
            lid_count: 1,
            listing,
        }
    }

    pub(crate) fn use_gid(&mut self, machine: &Machine, gid: &Gid) {
        self.gid_index = Some(gid.index);
        self.subnet = self.at.subnet(machine, Some(gid));
    }

    /// Its best GID that can talk to `other`: the one with the same address, if it has that.
    pub(crate) fn gid_like(&self, other: &Gid) -> Option<&'a Gid> {
        let is_as_sound = |gid: &Gid| gid.foreign <= other.foreign && gid.tunnel <= other.tunnel;
        let alike =
            self.allowed_gids.iter().copied().filter(|gid| gid.can_talk_to(other) && is_as_sound(gid));
        alike.min_by_key(|gid| (gid.preference(), gid.address != other.address))
    }

    /// Its GID, if it is a RoCE port and the source has its table.
    pub(crate) fn roce_gid(&self) -> Option<&'a Gid> {
        if self.at.port.kind == Kind::Roce { self.gid() } else { None }
    }

    pub(crate) fn gid(&self) -> Option<&'a Gid> {
        self.at.port.gid(self.gid_index?)
    }

    /// The interface of its GID, or else of its port.
    pub(crate) fn interface(&self) -> Option<&'a Label> {
        self.gid().and_then(|gid| gid.interface.as_ref()).or(self.at.port.interface.as_ref())
    }

    /// By PCI address, those without one last. The name only parts ports that nothing else does.
    pub(crate) fn pci_order(&self) -> impl Ord + use<'a> {
        let pci = self.at.device.place.pci;
        (pci.is_none(), pci, self.at.port.number, &self.at.device.name)
    }

    /// By plane, network and PCI address, so that rail n is the same network on every node.
    pub(crate) fn rail_order(&self) -> impl Ord + use<'a> {
        // With its prefix length unknown, an address still sorts where its network does.
        let routed = self.roce_gid().filter(|gid| gid.class() != AddressClass::LinkLocal);
        let network = self.subnet.map(|subnet| subnet.addr()).or(routed.map(Gid::ip));
        (self.plane, network.is_none(), network, self.pci_order())
    }
}

impl<'a> Pool<'a> {
    /// Drops each candidate against which `judge` finds a cause.
    pub(crate) fn refuse(&mut self, mut judge: impl FnMut(&Candidate<'a>) -> Option<Cause>) {
        self.candidates.retain(|candidate| match judge(candidate) {
            Some(cause) => {
                self.refused.push((candidate.at, cause));
                false
            }
            None => true,
        });
    }

    /// The same, where the cause is something wrong with the port.
    pub(crate) fn refuse_as_broken(&mut self, judge: impl FnMut(&Candidate<'a>) -> Option<Cause>) {
        let earlier = self.refused.len();
        self.refuse(judge);
        self.broken.extend(self.refused[earlier..].iter().map(|(at, _)| *at));
    }
}
