//! The verdict on a usable port that stands by.

use crate::base::text::{count, gbps};
use crate::model::{AddressClass, PortId, RoceVersion};
use crate::node::{Handicap, Node, Role, Tier};
use crate::select::pool::{Candidate, PortRef};
use crate::select::verdict::{Cause, Reason};

fn remedy(at: PortRef<'_>) -> String {
    format!("use it with NICSEL_INCLUDE={}", at.device.name)
}

/// Why `nic` stands by while the ports of `tier` serve.
pub(super) fn cause(node: &Node, nic: &Candidate<'_>, tier: usize) -> Cause {
    let facts = node.facts(nic.at);
    let role = facts.role_beside(tier);
    if let Some(cause) = leads_nowhere(role) {
        return cause;
    }
    let rails = &node.tiers[tier];
    let (kind, rate) = (nic.at.port.kind, nic.at.port.bandwidth_mbps());
    let own = format!("it is {kind}{}", rate.map(|rate| format!(" at {}", gbps(rate))).unwrap_or_default());

    let (reason, why) = match (role, facts.standing.handicap, &facts.first_function) {
        (Role::Software, ..) => (Reason::Software, "it is a software device, and there is hardware".into()),
        _ if kind != rails.kind => (Reason::OtherFabric, format!("{own}, and this node uses {}", describe(rails))),
        (Role::NotBesideGpu, ..) => (
            Reason::NotBesideGpu,
            format!(
                "it is under no GPU's PCIe switch, unlike the node's {}, so it is taken for storage or the front end",
                count(rails.links, &format!("{kind} rail"))
            ),
        ),
        (Role::FrontEnd, ..) => (
            Reason::DefaultRoute,
            "its subnet has the default route and another network is as fast, so it is taken for the front end".into(),
        ),
        (Role::OtherAddress, ..) | (Role::Rail, Some(Handicap::NoAddress), _) => return lacks_address(nic, rails),
        (Role::SlowNetwork, ..) => (Reason::Slow, format!("{own}, in a network with half the rails' {} or less", gbps(rails.mbps))),
        (Role::Stray, ..) => (Reason::OtherNetwork, "it cannot reach the node's other rails; check its cable".into()),
        (Role::Rail, Some(Handicap::Slow(usual)), _) => {
            (Reason::Slow, format!("{own}, less than half the usual {}; check its cable", gbps(usual)))
        }
        (Role::Rail, _, Some(first)) => return same_link(nic.at, first),
        _ => (Reason::OtherNetwork, "its network is much smaller than the rails', so it is taken for storage".into()),
    };
    let or = if why.contains(';') { ", or" } else { ";" };
    reason.because(format!("{why}{or} {}", remedy(nic.at)))
}

/// The verdict on a port whose role is to lead to no other node's CPUs.
pub(crate) fn leads_nowhere(role: Role) -> Option<Cause> {
    match role {
        Role::Management => Some(Reason::Management.because(
            "it leads only to this board's NVSwitches, and to no other node; leave it to the fabric manager",
        )),
        Role::Accelerator => Some(
            Reason::Accelerator
                .because("it is a part of an accelerator; leave it to that accelerator's own library"),
        ),
        _ => None,
    }
}

pub(super) fn same_link(at: PortRef<'_>, first: &PortId) -> Cause {
    Reason::SameLink.because(format!("it shares the link of {first}, and adds no bandwidth; {}", remedy(at)))
}

/// `InfiniBand (8 ports at 400 Gb/s)`.
fn describe(tier: &Tier) -> String {
    let rate = tier.known_mbps.map(|rate| format!(" at {}", gbps(rate))).unwrap_or_default();
    format!("{} ({}{rate})", tier.kind, count(tier.links, "port"))
}

fn lacks_address(nic: &Candidate<'_>, rails: &Tier) -> Cause {
    let interface = nic.interface().map_or("its interface".into(), ToString::to_string);
    let (own, remedy) = (nic.roce_gid(), remedy(nic.at));
    let class = rails.family.map_or(AddressClass::Ipv4, |family| family.class);
    let version =
        if rails.family.is_some_and(|family| family.is_roce_v1) { RoceVersion::V1 } else { RoceVersion::V2 };
    Reason::NoAddress.because(match (own.map(|gid| gid.class()), own.and_then(|gid| gid.version)) {
        (Some(AddressClass::LinkLocal), _) if class != AddressClass::LinkLocal => {
            format!("it has only link-local GIDs, and the node uses {class} addresses; give {interface} one, or {remedy}")
        }
        (_, Some(own)) if own != version => {
            format!("its address is for {own}, and the node uses {version}; enable that on it, or {remedy}")
        }
        _ if class == AddressClass::LinkLocal => format!("the node's rails have only link-local addresses; {remedy}"),
        _ => format!("the node uses {class} addresses, and it has none; give {interface} one, or {remedy}"),
    })
}
