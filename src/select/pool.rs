//! What the stages hand to each other.

use std::collections::BTreeMap;

use index_vec::{IndexSlice, IndexVec, define_index_type};
use ipnet::IpNet;

use super::criteria::Criteria;
use super::selection::Origin;
use super::verdict::{Cause, Warning};
use crate::base::text::Label;
use crate::model::{AddressClass, DeviceIndex, Gid, Kind, Machine, PciAddress, PortId};
pub(crate) use crate::node::PortRef;
use crate::node::{self, Node};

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
    pub node: &'a Node,
    /// The node's.
    pub machine: &'a Machine,
    pub criteria: &'a Criteria,
    /// `None` where the caller gave no list.
    pub mask: Option<&'a Mask>,
}

/// The part of a node that a caller's list offers.
pub(crate) struct Mask {
    /// In the list's order.
    pub offered: Vec<DeviceIndex>,
    /// For each device, if each stands for one entry of a libfabric list.
    pub listings: Vec<Listing>,
}

/// What a libfabric entry says of its NIC, which may be less than the machine knows.
#[derive(Clone, Debug)]
pub(crate) struct Listing {
    pub domain: Label,
    pub pci: Option<PciAddress>,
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
#[derive(Clone, Default)]
pub(crate) struct Pool<'a> {
    pub candidates: PerNic<Candidate<'a>>,
    pub refused: Vec<(PortRef<'a>, Cause)>,
    /// Those of the refused that the lists wanted, and that something is wrong with.
    pub broken: Vec<PortRef<'a>>,
    /// Those of the refused that work, and are not needed.
    pub standing_by: Vec<Candidate<'a>>,
    pub warnings: Vec<Warning>,
}

impl<'a> Inputs<'a> {
    pub(crate) fn new(node: &'a Node, criteria: &'a Criteria) -> Self {
        Self { node, machine: &node.machine, criteria, mask: None }
    }

    /// Every port, and whether the caller offers the port. Those of a list come first, in its order.
    pub(crate) fn ports(self) -> impl Iterator<Item = (PortRef<'a>, bool)> {
        let mut is_offered = vec![self.mask.is_none(); self.machine.devices.len()];
        let mut order = self.mask.map_or(Vec::new(), |mask| mask.offered.clone());
        order.iter().for_each(|device| is_offered[device.index()] = true);
        let rest = (0..is_offered.len()).filter(|&device| self.mask.is_none() || !is_offered[device]);
        order.extend(rest.map(DeviceIndex::new));
        let ports = order.into_iter().flat_map(move |device| PortRef::of_device(self.machine, device));
        ports.map(move |at| (at, is_offered[at.device_index.index()]))
    }

    pub(crate) fn listing(self, at: PortRef<'_>) -> Option<&'a Listing> {
        self.mask?.listings.get(at.device_index.index())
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

    pub(crate) fn use_gid(&mut self, machine: &Machine, gid: &'a Gid) {
        self.gid_index = Some(gid.index);
        self.subnet = self.at.subnet(machine, Some(gid));
    }

    /// Its best GID that can talk to `other`: the one with the same address, if it has that.
    pub(crate) fn gid_like(&self, other: &Gid) -> Option<&'a Gid> {
        node::gid_like(&self.allowed_gids, other)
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
        self.at.interface(self.gid())
    }

    /// By plane, network and PCI address, so that rail n is the same network on every node.
    pub(crate) fn rail_order(&self) -> impl Ord + use<'a> {
        // With its prefix length unknown, an address still sorts where its network does.
        let routed = self.roce_gid().filter(|gid| gid.class() != AddressClass::LinkLocal);
        let network = self.subnet.map(|subnet| subnet.addr()).or(routed.map(Gid::ip));
        (self.plane, network.is_none(), network, self.at.pci_order())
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

    /// The same, where a candidate works and is not needed.
    pub(crate) fn stand_by(&mut self, mut judge: impl FnMut(&Candidate<'a>) -> Option<Cause>) {
        let mut standing_by = Vec::new();
        self.refuse(|nic| judge(nic).inspect(|_| standing_by.push(nic.clone())));
        self.standing_by.append(&mut standing_by);
    }

    /// Where each candidate is. Of two entries of a list for one port, the first counts.
    pub(crate) fn positions(&self) -> BTreeMap<PortId, PoolIndex> {
        let mut positions = BTreeMap::new();
        for (index, nic) in self.candidates.iter_enumerated() {
            positions.entry(nic.at.id()).or_insert(index);
        }
        positions
    }

    /// Like [`refuse`](Self::refuse), where the cause is something wrong with the port.
    pub(crate) fn refuse_as_broken(&mut self, judge: impl FnMut(&Candidate<'a>) -> Option<Cause>) {
        let earlier = self.refused.len();
        self.refuse(judge);
        self.broken.extend(self.refused[earlier..].iter().map(|(at, _)| *at));
    }
}
