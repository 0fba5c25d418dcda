//! How one node differs from the majority, and what that does to the job.

use std::cmp::Reverse;
use std::fmt::Display;

use super::Effect;
use super::majority::Majority;
use super::profile::{Fault, Profile, Rail};
use crate::base::text::{count, gbps, join_some};
use crate::model::{AddressClass, FULL_MEMBER, Kind, is_limited_member};
use crate::select::Reason;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Difference {
    pub effect: Effect,
    pub cause: &'static str,
    pub detail: String,
}

struct Comparison<'a> {
    node: &'a Profile,
    majority: &'a Majority,
    found: Vec<Difference>,
}

pub(super) fn differences(node: &Profile, majority: &Majority) -> Vec<Difference> {
    let node = &with_misaddressed_rails(node, majority);
    let mut comparison = Comparison { node, majority, found: Vec::new() };
    match (node.fabric(), majority.fabric) {
        (Some(own), Some(usual)) if own == usual => comparison.compare_rails(own),
        (Some(own), Some(usual)) => {
            let detail =
                format!("it uses {own}, and the others {usual}{}", because(comparison.faults_of(usual)));
            comparison.add(Effect::Breaks, "other_fabric", detail);
        }
        _ => {
            comparison.add(Effect::Breaks, "no_nic", format!("it has no usable NIC{}", because(&node.faults)))
        }
    }
    comparison.found
}

/// Where the others have more rails, a port with an odd address is one of them, and differs in that.
fn with_misaddressed_rails(node: &Profile, majority: &Majority) -> Profile {
    let mut node = node.clone();
    let mut odd = std::mem::take(&mut node.misaddressed);
    let known_names = node.rails.iter().all(|rail| majority.names.contains(&rail.name));
    odd.retain(|rail| {
        Some(rail.kind) == node.fabric() && (!known_names || majority.names.contains(&rail.name))
    });
    odd.truncate(majority.rails.saturating_sub(node.rails.len()));
    node.rails.extend(odd);
    node
}

/// Whether nothing about this one rail would break the job.
pub(super) fn can_talk(rail: &Rail, majority: &Majority) -> bool {
    let alone = Profile::of_rail(rail);
    let is_about_the_rail = |found: &Difference| !["rail_missing", "missing_subnet"].contains(&found.cause);
    !differences(&alone, majority)
        .iter()
        .any(|found| found.effect == Effect::Breaks && is_about_the_rail(found))
}

fn because<'a>(faults: impl IntoIterator<Item = &'a Fault>) -> String {
    match join_some(faults.into_iter().map(|fault| format!("{}: {}", fault.name, fault.detail)), ". ", 2) {
        causes if causes.is_empty() => causes,
        causes => format!(". {causes}"),
    }
}

fn names<'a>(rails: impl IntoIterator<Item = &'a Rail>) -> String {
    join_some(rails.into_iter().map(|rail| &rail.name), ", ", 4)
}

impl<'a> Comparison<'a> {
    fn add(&mut self, effect: Effect, cause: &'static str, detail: String) {
        self.found.push(Difference { effect, cause, detail });
    }

    fn faults_of(&self, fabric: Kind) -> Vec<&'a Fault> {
        // A switchdev function's ports never have GIDs, so they explain nothing that others don't.
        let mut faults: Vec<&Fault> =
            self.node.faults.iter().filter(|fault| [fabric, Kind::Unknown].contains(&fault.kind)).collect();
        faults.sort_by_key(|fault| {
            (!self.majority.names.contains(&fault.name), fault.reason == Reason::NoGids)
        });
        faults
    }

    fn compare_rails(&mut self, fabric: Kind) {
        let majority = self.majority;
        let is_short = self.compare_count(fabric);
        self.compare_subnets(is_short);
        self.must_match(
            "roce_version",
            &majority.versions,
            |rail| rail.version.map(Reverse),
            |version| version.0,
        );
        self.must_match(
            "address_family",
            &majority.families,
            |rail| rail.family.map(Reverse),
            |family| format!("{} addresses", family.0),
        );
        self.must_match("mtu", &majority.mtus, |rail| rail.mtu, |mtu| format!("MTU {mtu}"));
        let partitions: Vec<u16> = majority.pkeys.iter().map(|key| key | FULL_MEMBER).collect();
        self.must_match(
            "pkey",
            &partitions,
            |rail| rail.pkey.map(|key| key | FULL_MEMBER),
            |key| format!("partition key {key:#06x}"),
        );
        for key in self.distinct(|rail| rail.pkey.filter(|&key| is_limited_member(key))) {
            let rails = names(self.node.rails.iter().filter(|rail| rail.pkey == Some(key)));
            let detail = format!(
                "{rails}: partition key {key:#06x} is a limited membership, and two such ports cannot talk"
            );
            self.add(Effect::Breaks, "pkey", detail);
        }

        let node = self.node;
        for (rail, usual) in slower(&node.rails, &majority.rates, |rail| rail.mbps) {
            self.add_slow_link(rail, usual);
        }
        for (rail, usual) in
            slower(&node.rails, &majority.links, |rail| rail.link.map(|link| link.raw_mbps()))
        {
            let Some(link) = rail.link else { continue };
            let share = 100 * link.raw_mbps() / usual;
            self.add(
                Effect::Slows,
                "slow_pcie",
                format!("{}: its PCIe link is {link}, {share}% of the others'; reseat the card", rail.name),
            );
        }
    }

    /// Tells whether rails are missing.
    fn compare_count(&mut self, fabric: Kind) -> bool {
        let (node, majority) = (self.node, self.majority);
        // A rail that has slowed to half stands by. Ports that stand by on every node are slower still.
        let mut standby: Vec<&Rail> = node.standby.iter().collect();
        standby.sort_by_key(|rail| Reverse(rail.mbps));
        standby.truncate(
            standby
                .len()
                .saturating_sub(majority.standby)
                .min(majority.rails.saturating_sub(node.rails.len())),
        );
        for rail in &standby {
            self.add_slow_link(rail, majority.rates.first().copied().unwrap_or_default());
        }

        let present = node.rails.len() + standby.len();
        let counts = format!("it has {}, not {}", count(present, "rail"), majority.rails);
        if present < majority.rails {
            let mut faults = self.faults_of(fabric);
            // Ports that are unused on every node are not the cause, where names can tell.
            let known_names = node.rails.iter().all(|rail| majority.names.contains(&rail.name));
            faults.retain(|fault| !known_names || majority.names.contains(&fault.name));
            let (cause, why) = match faults.first().map(|fault| fault.reason) {
                Some(Reason::PortDown) => ("rail_down", because(faults)),
                Some(Reason::NoDeviceNode | Reason::NoAccess | Reason::CannotOpen) => {
                    ("cannot_open", because(faults))
                }
                Some(_) => ("rail_unusable", because(faults)),
                None if known_names => {
                    let absent = majority.names.iter().filter(|name| {
                        node.rails.iter().chain(&node.standby).all(|rail| rail.name != **name)
                    });
                    ("rail_missing", format!(": {} is missing", join_some(absent, ", ", 4)))
                }
                None => ("rail_missing", ": a device is missing".into()),
            };
            self.add(Effect::Breaks, cause, counts + &why);
        } else if present > majority.rails && majority.has_faults {
            self.add(
                Effect::Breaks,
                "extra_rail",
                counts + "; most nodes have a rail that is down or unusable",
            );
        } else if present > majority.rails {
            self.add(Effect::Slows, "extra_rail", counts + ", so its ranks outrun their peers");
        }
        present < majority.rails
    }

    fn compare_subnets(&mut self, is_short: bool) {
        let (node, majority) = (self.node, self.majority);
        let own = node.subnets();
        if majority.routed || own.is_empty() || majority.subnets.is_empty() {
            return;
        }
        if majority.routed_by_design {
            let detail = "most nodes have subnets of their own, so they can talk only through routers".into();
            return self.add(Effect::DependsOnRouting, "routed_subnets", detail);
        }
        let usual = join_some(&majority.subnets, ", ", 4);
        let strange = self.distinct(|rail| rail.subnet.filter(|subnet| !majority.subnets.contains(subnet)));
        for subnet in &strange {
            let rails = names(node.rails.iter().filter(|rail| rail.subnet == Some(*subnet)));
            self.add(
                Effect::Breaks,
                "other_subnet",
                format!("{rails}: in subnet {subnet}, and the others in {usual}"),
            );
        }
        let lacking: Vec<_> = majority.subnets.iter().filter(|subnet| !own.contains(subnet)).collect();
        let all_placed = node
            .rails
            .iter()
            .all(|rail| rail.subnet.is_some() || rail.family == Some(AddressClass::LinkLocal));
        if strange.is_empty() && !lacking.is_empty() && all_placed && (!is_short || own.len() == 1) {
            let detail = format!(
                "all its rails are in {}, and none in {}",
                join_some(&own, ", ", 4),
                join_some(lacking, ", ", 4)
            );
            self.add(Effect::Breaks, "missing_subnet", detail);
        } else if majority.subnets.len() > 1 {
            let detail = format!(
                "the rails form {} planes ({usual}), and ranks in different ones can talk only through a router; NICSEL_INCLUDE={} keeps to one",
                majority.subnets.len(),
                majority.subnets[0]
            );
            self.add(Effect::DependsOnRouting, "several_planes", detail);
        }
    }

    fn distinct<T: Ord>(&self, value: impl Fn(&Rail) -> Option<T>) -> Vec<T> {
        let mut values: Vec<T> = self.node.rails.iter().filter_map(value).collect();
        values.sort();
        values.dedup();
        values
    }

    /// A property in which both ends of a connection have to agree.
    fn must_match<T: Ord + Copy, D: Display>(
        &mut self,
        cause: &'static str,
        usual: &[T],
        value: impl Fn(&Rail) -> Option<T>,
        show: impl Fn(T) -> D,
    ) {
        let Some(&best) = usual.last() else { return };
        for odd in self.distinct(|rail| value(rail).filter(|own| !usual.contains(own))) {
            let rails = names(self.node.rails.iter().filter(|rail| value(rail) == Some(odd)));
            self.add(Effect::Breaks, cause, format!("{rails}: {}, and the others {}", show(odd), show(best)));
        }
    }

    fn add_slow_link(&mut self, rail: &Rail, usual: u32) {
        let detail = format!(
            "{}: its link runs at {}, and the others' at {}; check the cable",
            rail.name,
            gbps(rail.mbps.unwrap_or(0)),
            gbps(usual)
        );
        self.add(Effect::Slows, "slow_link", detail);
    }
}

/// The rails that are slower than their like among `usual`, which is sorted, each with that speed.
fn slower<'a, T: Ord + Copy>(
    rails: &'a [Rail],
    usual: &[T],
    speed: impl Fn(&Rail) -> Option<T>,
) -> Vec<(&'a Rail, T)> {
    let mut own: Vec<(T, &Rail)> = rails.iter().filter_map(|rail| Some((speed(rail)?, rail))).collect();
    own.sort_by_key(|(speed, _)| *speed);
    let comparable = own.len() == usual.len();
    let lagging = |(position, (speed, rail)): (usize, (T, &'a Rail))| {
        let like = *usual.get(if comparable { position } else { 0 })?;
        (speed < like).then_some((rail, like))
    };
    own.into_iter().enumerate().filter_map(lagging).collect()
}
