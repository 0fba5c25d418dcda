//! How a node is built: which of its ports reach each other, and what each port is for.
//!
//! Both are worked out once for a reading, from all ports, dead or alive. So a fault takes a port away and changes no
//! other port's role, and the node still agrees with its healthy twins.
//!
//! | Asks | Where |
//! |---|---|
//! | Which address does each port use? | [`address`] |
//! | Which ports reach each other? | [`network`], by the test in [`reach`] |
//! | Which ports are physical links, and how was each built? | [`link`] |
//! | Which links are the rails? | [`roles`] |

mod address;
mod endpoint;
mod link;
mod network;
mod port;
pub(crate) mod reach;
mod roles;

use index_vec::IndexVec;
use ipnet::IpNet;

use self::address::Address;
pub(crate) use self::address::{Family, PortSettings, best_gid, gid_like, may_need_whole_tables};
pub(crate) use self::endpoint::{Endpoint, Routes, UNLISTED};
use self::link::{Function, Link};
pub(crate) use self::port::PortRef;
pub(crate) use self::roles::{Role, Tier};
use crate::model::{DeviceIndex, Machine, PortId};

/// A machine, with the network and the role of each port.
pub(crate) struct Node {
    pub machine: Machine,
    /// The rails, then the ports that serve when no rail lives, and so on.
    pub tiers: Vec<Tier>,
    ports: IndexVec<DeviceIndex, Vec<PortFacts>>,
}

/// What the node's build says of one port.
#[derive(Clone, Default)]
pub(crate) struct PortFacts {
    /// The GID that the port uses.
    pub gid_index: Option<u32>,
    pub subnet: Option<IpNet>,
    /// `None` if the port's network cannot be read. Alike nodes number their networks in the same order.
    pub network: Option<u32>,
    pub standing: Standing,
    /// Whether one fault could have made a rail look like this port, or the port look like a rail.
    pub is_doubtful: bool,
    /// For a second function of a link, the function that stands for the link.
    pub first_function: Option<PortId>,
    /// The port's role beside each tier that comes before its own.
    roles: Vec<Role>,
}

/// Of the ports that live, those whose standing is least serve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Standing {
    /// A position in [`Node::tiers`], or [`Standing::NEVER`].
    pub tier: usize,
    pub handicap: Option<Handicap>,
}

/// Why a port comes after the others of its tier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Handicap {
    /// The link runs at less than half of this rate, which its subnet has. Sharing a sound rail is faster.
    Slow(u32),
    SecondFunction,
    /// The port has no GID that the others could talk to.
    NoAddress,
}

impl Standing {
    /// The tier of a port that leads to no other node's CPUs.
    pub(crate) const NEVER: usize = usize::MAX;
}

impl Node {
    /// `settings` has an entry for each port, in the machine's order. Where the user has declared the planes, no
    /// port is a stray and subnet managers are not looked at.
    pub(crate) fn new(machine: Machine, settings: &[PortSettings], are_planes_declared: bool) -> Self {
        let ports: Vec<PortRef<'_>> = PortRef::all(&machine).collect();
        let addresses = address::choose(&machine, &ports, settings);
        let networks = network::group(&machine, &ports, &addresses, are_planes_declared);
        let functions = link::functions(&machine, &ports, &addresses, settings);
        let links = link::links(&machine, &ports, &functions, &addresses, &networks);
        let (tiers, verdicts) = roles::decide(&machine, &links, are_planes_declared);

        let mut facts = vec![PortFacts::default(); ports.len()];
        for (link, verdict) in links.iter().zip(verdicts) {
            let (tier, own) = (verdict.roles.len(), &mut facts[link.port]);
            own.standing = Standing { tier, handicap: handicap(link, &addresses[link.port], &tiers[tier]) };
            (own.roles, own.is_doubtful) = (verdict.roles, verdict.is_doubtful);
        }
        for (port, function) in functions.into_iter().enumerate() {
            match function {
                Function::First => {}
                Function::SecondTo(first) => {
                    let Standing { tier, handicap } = facts[first].standing;
                    let handicap = handicap.max(Some(Handicap::SecondFunction));
                    facts[port].standing = Standing { tier, handicap };
                    facts[port].roles = facts[first].roles.clone();
                    facts[port].first_function = Some(ports[first].id());
                }
                Function::NoLink(role) => {
                    facts[port].standing.tier = Standing::NEVER;
                    facts[port].roles = vec![role];
                }
            }
        }

        let numbers = networks.numbers(|port| facts[port].standing);
        let mut by_device: IndexVec<DeviceIndex, Vec<PortFacts>> =
            vec![Vec::new(); machine.devices.len()].into();
        for (port, facts) in facts.into_iter().enumerate() {
            let Address { gid, subnet, .. } = addresses[port];
            let facts =
                PortFacts { gid_index: gid.map(|gid| gid.index), subnet, network: numbers[port], ..facts };
            by_device[ports[port].device_index].push(facts);
        }
        Self { machine, tiers, ports: by_device }
    }

    pub(crate) fn facts(&self, at: PortRef<'_>) -> &PortFacts {
        &self.ports[at.device_index][at.position]
    }
}

fn handicap(link: &Link<'_>, address: &Address<'_>, tier: &Tier) -> Option<Handicap> {
    if address.gid.is_some() && address.family.zip(tier.family).is_some_and(|(own, usual)| own != usual) {
        return Some(Handicap::NoAddress);
    }
    link.falls_short_of.map(Handicap::Slow)
}

impl PortFacts {
    pub(crate) fn role(&self) -> Role {
        self.role_beside(0)
    }

    /// Whether the port has no address of the rails' RoCE version and class.
    pub(crate) fn lacks_address(&self) -> bool {
        self.standing.handicap == Some(Handicap::NoAddress) || self.role() == Role::OtherAddress
    }

    /// The port's role on a node that had only the ports of `tier` and of later tiers.
    pub(crate) fn role_beside(&self, tier: usize) -> Role {
        match self.roles.get(tier) {
            None if self.standing.tier == Standing::NEVER => self.roles[0],
            role => role.copied().unwrap_or(Role::Rail),
        }
    }
}
