//! What selection makes of one node, without the addresses that are its alone.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use ipnet::IpNet;

use super::difference::Differences;
use super::distinct;
use super::gpus::Gpus;
use super::node::Inspection;
use crate::base::text::Label;
use crate::model::{AddressClass, Kind, Machine, PciId, PcieLink, RoceVersion};
use crate::node::{Handicap, Node, Role};
use crate::select::{Candidate, Pool, PortRef, Reason};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Profile {
    /// The ports that ranks draw from, in PCI order.
    pub rails: Vec<Rail>,
    /// Usable ports of the same fabric that are too slow to serve.
    pub standby: Vec<Rail>,
    /// Usable ports that stand by because their address or their network is not the rails'.
    pub astray: Vec<Rail>,
    /// How many usable ports are taken for the front end.
    pub front_ends: usize,
    /// Wanted ports that cannot be used, the dead rails first.
    pub faults: Vec<Fault>,
    /// The position of each rail that has a link.
    pub alive: Vec<RailPosition>,
    pub gpus: Gpus,
    /// What is wrong by absolute rules.
    pub own: Differences,
    /// Whether the node shows by itself that it should have more rails.
    pub lacks_rails: bool,
    /// Sums up every port, used or not, so that equal profiles answer any setting alike.
    ports: u64,
}

/// A rail's position in PCI order, and the number of rails, dead or alive. Unlike a name, that is the same on alike nodes.
pub(super) type RailPosition = (usize, usize);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Rail {
    /// Such as `mlx5_0:1`.
    pub name: Label,
    pub kind: Kind,
    pub subnet: Option<IpNet>,
    pub plane: Option<u32>,
    pub sm_lid: Option<u16>,
    pub version: Option<RoceVersion>,
    pub family: Option<AddressClass>,
    /// That of verbs.
    pub mtu: Option<u32>,
    /// A RoCE port's interface, and the MTU of that.
    pub interface: Option<(Label, u32)>,
    pub pkey: Option<u16>,
    pub mbps: Option<u32>,
    pub link: Option<PcieLink>,
    pub model: Option<PciId>,
    pub firmware: Option<Label>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Fault {
    pub name: Label,
    pub kind: Kind,
    pub reason: Reason,
    pub detail: String,
    /// Only a dead rail has one. Any other port may be a spare.
    pub position: Option<RailPosition>,
}

impl Profile {
    /// `pool` is what the ranks of `node` draw from.
    pub(super) fn new(node: &Node, pool: &Pool<'_>) -> Self {
        let (machine, node) = (&node.machine, Inspection::new(node, pool));
        let causes: HashMap<_, _> = pool.refused.iter().map(|(at, cause)| (at.id(), cause)).collect();
        let mut rails: Vec<&Candidate<'_>> = pool.candidates.iter().collect();
        rails.sort_by_key(|nic| nic.at.pci_order());
        let slow: Vec<_> =
            node.standing_by(|facts| facts.role() == Role::SlowNetwork).chain(node.slowed()).collect();
        let astray = node.standing_by(|facts| match facts.role() {
            Role::Rail => facts.standing.handicap == Some(Handicap::NoAddress),
            role => matches!(role, Role::OtherAddress | Role::SmallNetwork | Role::Stray),
        });
        let described = |nics: &[&Candidate<'_>]| nics.iter().map(|nic| Rail::new(&node, nic)).collect();
        let (dead, own) = (node.dead_rails(), node.differences());
        let order = |at: PortRef<'_>| (at.device.place.pci, at.id());
        let mut positions: Vec<_> =
            node.rails().map(|rail| rail.at).chain(dead.iter().copied()).map(order).collect();
        positions.sort();
        let position = |at| Some((positions.binary_search(&order(at)).ok()?, positions.len()));

        let mut faults = Vec::new();
        for &at in &pool.broken {
            if let Some(cause) = causes.get(&at.id()) {
                let (reason, detail) = (cause.reason, cause.detail.clone());
                faults.push(Fault {
                    name: at.id().label(),
                    kind: at.port.kind,
                    reason,
                    detail,
                    position: position(at),
                });
            }
        }
        faults.sort_by_key(|fault| fault.position.is_none());
        Self {
            rails: described(&rails),
            standby: described(&slow),
            astray: described(&Vec::from_iter(astray)),
            front_ends: node.standing_by(|facts| facts.role() == Role::FrontEnd).count(),
            faults,
            alive: node.rails().filter_map(|rail| position(rail.at)).collect(),
            gpus: Gpus::new(machine, &rails),
            lacks_rails: !dead.is_empty()
                || node.slowed().next().is_some()
                || own.has("rail_missing")
                || own.has("gpu_missing"),
            own,
            ports: fingerprint(machine),
        }
    }

    /// A node that has nothing but `rail`.
    pub(super) fn of_rail(rail: &Rail) -> Self {
        Self { rails: vec![rail.clone()], ..Self::default() }
    }

    pub(super) fn fabric(&self) -> Option<Kind> {
        self.rails.first().map(|rail| rail.kind)
    }

    /// Each subnet once, in order.
    pub(super) fn subnets(&self) -> Vec<IpNet> {
        distinct(self.rails.iter().chain(&self.standby).filter_map(|rail| rail.subnet))
    }
}

impl Rail {
    fn new(node: &Inspection<'_>, candidate: &Candidate<'_>) -> Self {
        let PortRef { device, port, .. } = candidate.at;
        let gid = candidate.roce_gid();
        let interface = gid.and_then(|gid| node.machine.interface(gid.interface.as_ref()?));
        let interface = interface.and_then(|interface| Some((interface.name.clone(), interface.mtu?)));
        Self {
            name: candidate.at.id().label(),
            kind: port.kind,
            subnet: candidate.subnet,
            plane: candidate.plane.map(|plane| plane.number),
            sm_lid: port.sm_lid,
            version: gid.and_then(|gid| gid.version),
            family: gid.map(|gid| gid.class()),
            mtu: port.mtu.or(interface.as_ref().and_then(|(_, mtu)| roce_mtu(*mtu))),
            interface,
            pkey: port.pkeys.get(candidate.pkey_index as usize).copied(),
            mbps: port.bandwidth_mbps(),
            link: device.place.link,
            model: device.pci_id,
            firmware: device.firmware.clone(),
        }
    }
}

/// The largest verbs MTU whose packets, with their headers, fit an interface's.
pub(super) fn roce_mtu(interface_mtu: u32) -> Option<u32> {
    const HEADERS: u32 = 96;
    [4096, 2048, 1024, 512, 256].into_iter().find(|mtu| mtu + HEADERS <= interface_mtu)
}

fn fingerprint(machine: &Machine) -> u64 {
    let mut hasher = DefaultHasher::new();
    let mut interfaces = Vec::new();
    for at in PortRef::all(machine) {
        let port = at.port;
        (at.id(), port.kind, port.is_up(), port.bandwidth_mbps(), port.mtu, &port.pkeys, port.sm_lid)
            .hash(&mut hasher);
        for gid in at.gids() {
            (gid.index, gid.preference(), at.subnet(machine, Some(gid))).hash(&mut hasher);
            interfaces.extend(gid.interface.as_deref());
        }
        interfaces.extend(port.interface.as_deref());
    }
    let interfaces = distinct(interfaces.into_iter());
    for route in machine.known_routes() {
        if let Ok(interface) = interfaces.binary_search(&route.interface.as_str()) {
            (interface, route.destination).hash(&mut hasher);
        }
    }
    hasher.finish()
}
