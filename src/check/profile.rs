//! What selection makes of one node, without the addresses that are its alone.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use ipnet::IpNet;

use crate::base::text::Label;
use crate::config::Config;
use crate::model::{AddressClass, Kind, Machine, PcieLink, RoceVersion};
use crate::select::{Candidate, PortRef, Reason};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Profile {
    /// The ports that ranks draw from, in rail order.
    pub rails: Vec<Rail>,
    /// Usable ports of the same fabric that are too slow to serve.
    pub standby: Vec<Rail>,
    /// Those that stand by because their addresses are not like the rails'.
    pub misaddressed: Vec<Rail>,
    /// Wanted ports that cannot be used.
    pub faults: Vec<Fault>,
    /// Sums up every port, used or not, so that equal profiles answer any setting alike.
    ports: u64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Rail {
    /// Such as `mlx5_0:1`.
    pub name: Label,
    pub kind: Kind,
    pub subnet: Option<IpNet>,
    pub version: Option<RoceVersion>,
    pub family: Option<AddressClass>,
    pub mtu: Option<u32>,
    pub pkey: Option<u16>,
    pub mbps: Option<u32>,
    pub link: Option<PcieLink>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Fault {
    pub name: Label,
    pub kind: Kind,
    pub reason: Reason,
    pub detail: String,
}

impl Profile {
    pub(super) fn new(machine: &Machine, config: &Config) -> Self {
        let mut pool = config.node_ports(machine);
        pool.candidates.sort_by_key(Candidate::rail_order);
        let causes: HashMap<_, _> = pool.refused.iter().map(|(at, cause)| (at.id(), cause)).collect();

        let (mut standby, mut misaddressed) = (Vec::new(), Vec::new());
        for nic in &config.usable_ports(machine).candidates {
            match causes.get(&nic.at.id()).map(|cause| cause.reason) {
                Some(Reason::Slow) => standby.push(Rail::new(machine, nic)),
                Some(Reason::NoAddress) => misaddressed.push(Rail::new(machine, nic)),
                _ => {}
            }
        }
        let mut faults = Vec::new();
        for at in &pool.broken {
            if let Some(cause) = causes.get(&at.id()) {
                let (reason, detail) = (cause.reason, cause.detail.clone());
                faults.push(Fault { name: at.id().label(), kind: at.port.kind, reason, detail });
            }
        }
        let rails = pool.candidates.iter().map(|nic| Rail::new(machine, nic)).collect();
        Self { rails, standby, misaddressed, faults, ports: fingerprint(machine) }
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
        let mut subnets: Vec<IpNet> =
            self.rails.iter().chain(&self.standby).filter_map(|rail| rail.subnet).collect();
        subnets.sort();
        subnets.dedup();
        subnets
    }
}

impl Rail {
    fn new(machine: &Machine, candidate: &Candidate<'_>) -> Self {
        let PortRef { device, port, .. } = candidate.at;
        let gid = candidate.roce_gid();
        let interface = gid.and_then(|gid| machine.interface(gid.interface.as_ref()?));
        Self {
            name: candidate.at.id().label(),
            kind: port.kind,
            subnet: candidate.subnet,
            version: gid.and_then(|gid| gid.version),
            family: gid.map(|gid| gid.class()),
            mtu: port.mtu.or(interface.and_then(|interface| roce_mtu(interface.mtu?))),
            pkey: port.pkeys.get(candidate.pkey_index as usize).copied(),
            mbps: port.bandwidth_mbps(),
            link: device.place.link,
        }
    }
}

/// The largest verbs MTU whose packets, with their headers, fit an interface's.
fn roce_mtu(interface_mtu: u32) -> Option<u32> {
    const HEADERS: u32 = 96;
    [4096, 2048, 1024, 512, 256].into_iter().find(|mtu| mtu + HEADERS <= interface_mtu)
}

fn fingerprint(machine: &Machine) -> u64 {
    let mut hasher = DefaultHasher::new();
    for at in PortRef::all(machine) {
        (at.id(), at.port.kind, at.port.is_up(), at.port.bandwidth_mbps(), at.port.mtu, &at.port.pkeys)
            .hash(&mut hasher);
        at.gids()
            .for_each(|gid| (gid.index, gid.preference(), at.subnet(machine, Some(gid))).hash(&mut hasher));
    }
    hasher.finish()
}
