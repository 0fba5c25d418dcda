//! How one node differs from the reference, and what that does to the job.

use std::cmp::Reverse;
use std::fmt::Display;

use ipnet::IpNet;

use super::class::Class;
use super::difference::{Difference, Differences};
use super::finding::Effect;
use super::profile::{Fault, Profile, Rail, roce_mtu};
use super::reference::Reference;
use super::{counts, distinct};
use crate::base::text::{gbps, join_some};
use crate::model::{AddressClass, FULL_MEMBER, is_limited_member};

/// What a node shows by itself, and may have been built with.
const MAY_BE_BY_DESIGN: [&str; 4] = ["slow_link", "slow_pcie", "rail_missing", "gpu_missing"];

struct Comparison<'a> {
    class: &'a Class,
    node: &'a Profile,
    reference: &'a Reference<'a>,
    found: Differences,
}

pub(super) fn differences(class: &Class, reference: &Reference<'_>) -> Differences {
    let mut found = compare(class, &with_odd_rails(&class.profile, reference), reference);
    counts::compare_gpus(&class.profile, reference, &mut found);
    // Where a count is known to be short, the node's own guess at that adds nothing.
    let counted: Vec<&str> =
        ["rail_missing", "gpu_missing"].into_iter().filter(|cause| found.has(cause)).collect();
    for own in &class.profile.own.0 {
        let is_expected = MAY_BE_BY_DESIGN.contains(&own.cause)
            && reference.expected.is_some_and(|expected| expected.profile.own.0.contains(own));
        if !is_expected && !counted.contains(&own.cause) {
            found.add(own.clone());
        }
    }
    found
}

fn compare(class: &Class, node: &Profile, reference: &Reference<'_>) -> Differences {
    let mut comparison = Comparison { class, node, reference, found: Differences::default() };
    match (node.fabric(), reference.fabric) {
        (Some(own), Some(usual)) if own == usual => comparison.compare_rails(),
        (Some(own), Some(usual)) => {
            let why = because(counts::faults_of(node, usual, reference));
            comparison.add(
                Effect::Breaks,
                "other_fabric",
                format!("it uses {own}, and {} {usual}{why}", reference.others()),
            );
        }
        _ => {
            comparison.add(Effect::Breaks, "no_nic", format!("it has no usable NIC{}", because(&node.faults)))
        }
    }
    comparison.found
}

/// Where the other nodes have more rails, a port with an odd address or network is taken for one of the missing rails.
/// The comparison then says what is odd about the port.
fn with_odd_rails(node: &Profile, reference: &Reference<'_>) -> Profile {
    let mut node = node.clone();
    let mut odd = std::mem::take(&mut node.astray);
    let usual_names = counts::has_usual_names(&node, reference);
    odd.retain(|rail| {
        Some(rail.kind) == node.fabric() && (!usual_names || reference.names.contains(&rail.name))
    });
    odd.truncate(reference.rails.saturating_sub(node.rails.len()));
    node.faults.retain(|fault| odd.iter().all(|rail| rail.name != fault.name));
    node.rails.extend(odd);
    node
}

/// Whether nothing about this one rail would break the job.
pub(super) fn can_talk(class: &Class, rail: &Rail, reference: &Reference<'_>) -> bool {
    let is_about_the_rail = |found: &Difference| !["rail_missing", "missing_subnet"].contains(&found.cause);
    let found = compare(class, &Profile::of_rail(rail), reference);
    !found.0.iter().any(|found| found.effect == Effect::Breaks && is_about_the_rail(found))
}

fn because<'a>(faults: impl IntoIterator<Item = &'a Fault>) -> String {
    let causes =
        join_some(faults.into_iter().map(|fault| format!("{}: {}", fault.name, fault.detail)), ". ", 2);
    if causes.is_empty() { causes } else { format!(". {causes}") }
}

impl Comparison<'_> {
    fn add(&mut self, effect: Effect, cause: &'static str, detail: String) {
        self.found.add(Difference::of_node(effect, cause, detail));
    }

    fn blame(&mut self, rail: &Rail, effect: Effect, cause: &'static str, detail: String) {
        self.found.add(Difference::of_port(effect, cause, &rail.name, detail));
    }

    fn compare_rails(&mut self) {
        let (node, reference) = (self.node, self.reference);
        let is_short = counts::compare_rails(node, reference, &mut self.found);
        self.compare_subnets(is_short);
        self.compare_subnet_managers(is_short);
        self.must_match(
            "roce_version",
            &reference.versions,
            |rail| rail.version.map(Reverse),
            |version| version.0,
        );
        self.must_match(
            "address_family",
            &reference.families,
            |rail| rail.family.map(Reverse),
            |family| format!("{} addresses", family.0),
        );
        self.compare_mtus();
        self.compare_partitions();
        self.compare_speeds();
        for rail in &node.rails {
            if let (Some(own), Some(&usual)) = (&rail.firmware, reference.firmware.get(&rail.model))
                && own != usual
            {
                let detail = format!("firmware {own}, and {} {usual}", reference.others());
                self.blame(rail, Effect::Differs, "firmware", detail);
            }
        }
    }

    /// Whether routes, or planes that the user declared, join `rail` to the usual networks.
    fn is_joined(&self, rail: &Rail) -> bool {
        self.reference.peer.is_some_and(|peer| self.class.rail_reaches(&rail.name, peer))
    }

    fn compare_subnets(&mut self, is_short: bool) {
        let (node, reference) = (self.node, self.reference);
        let own = node.subnets();
        if reference.routed || own.is_empty() || reference.subnets.is_empty() {
            return;
        }
        if reference.routed_by_design {
            if !self.class.has_routes() {
                let detail =
                    "most nodes have subnets of their own, so they can talk only through routers".into();
                self.add(Effect::DependsOnRouting, "routed_subnets", detail);
            }
            return;
        }
        let usual = join_some(&reference.subnets, ", ", 4);
        for rail in &node.rails {
            if let Some(subnet) = rail.subnet.filter(|subnet| !reference.subnets.contains(subnet))
                && !self.is_joined(rail)
            {
                let detail = format!("in subnet {subnet}, and {} in {usual}", reference.others());
                self.blame(rail, Effect::Breaks, "other_subnet", detail);
            }
        }
        let lacking = self.lacking_subnets(&own);
        let all_placed = node
            .rails
            .iter()
            .all(|rail| rail.subnet.is_some() || rail.family == Some(AddressClass::LinkLocal));
        // A rail that is astray has its own finding. So has a dead one, which is enough while several subnets are left.
        let is_explained = self.found.has("other_subnet") || (is_short && own.len() > 1);
        if !lacking.is_empty() && all_placed && !is_explained {
            let (own, lacking) = (join_some(&own, ", ", 4), join_some(lacking, ", ", 4));
            let detail = format!("all its rails are in {own}, and none in {lacking}");
            self.add(Effect::Breaks, "missing_subnet", detail);
            return;
        }
        let planes = reference.planes();
        if planes > 1 {
            let detail = format!(
                "the rails form {planes} planes ({usual}), and ranks in different ones can talk only through a router"
            );
            self.add(Effect::DependsOnRouting, "several_planes", detail);
        }
    }

    /// The usual subnets that the node is not in, and has no route to.
    fn lacking_subnets(&self, own: &[IpNet]) -> Vec<IpNet> {
        let theirs = self.reference.peer.iter().flat_map(|peer| peer.rails());
        let joined = distinct(
            theirs.filter(|(_, end)| self.class.surely_reaches(end)).filter_map(|(rail, _)| rail.subnet),
        );
        let mut lacking = self.reference.subnets.clone();
        lacking.retain(|subnet| !own.contains(subnet) && !joined.contains(subnet));
        lacking
    }

    fn compare_subnet_managers(&mut self, is_short: bool) {
        let (node, reference) = (self.node, self.reference);
        let usual = distinct(reference.sm_lids.iter().copied());
        let own = distinct(node.rails.iter().filter_map(|rail| rail.sm_lid));
        if reference.routed || usual.is_empty() || own.is_empty() {
            return;
        }
        let spell = |lids: &[u16]| join_some(lids.iter().map(|lid| format!("{lid:#x}")), ", ", 4);
        // A standby manager may have taken over since the expected node was captured.
        let effect = if reference.expected.is_some() { Effect::Differs } else { Effect::Breaks };
        let theirs = format!("{} {}", reference.others(), spell(&usual));
        for rail in &node.rails {
            if let Some(lid) = rail.sm_lid.filter(|lid| !usual.contains(lid) && !self.is_joined(rail)) {
                self.blame(
                    rail,
                    effect,
                    "other_subnet_manager",
                    format!("subnet manager {lid:#x}, and {theirs}"),
                );
            }
        }
        let reaches_all =
            reference.peer.is_some_and(|peer| peer.ends.iter().all(|end| self.class.surely_reaches(end)));
        if own.len() < usual.len() && !is_short && !reaches_all && !self.found.has("other_subnet_manager") {
            self.add(
                effect,
                "missing_subnet",
                format!("it has only subnet manager {}, and {theirs}", spell(&own)),
            );
        }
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
        for rail in &self.node.rails {
            if let Some(odd) = value(rail).filter(|own| !usual.contains(own)) {
                let detail = format!("{}, and {} {}", show(odd), self.reference.others(), show(best));
                self.blame(rail, Effect::Breaks, cause, detail);
            }
        }
    }

    fn compare_mtus(&mut self) {
        let (node, reference) = (self.node, self.reference);
        let Some(&best) = reference.mtus.last() else { return };
        for rail in &node.rails {
            let Some(own) = rail.mtu else { continue };
            let is_below_its_subnet = || {
                node.rails
                    .iter()
                    .any(|it| it.mtu > rail.mtu && it.subnet.is_some() && it.subnet == rail.subnet)
            };
            let (effect, others) = if !reference.mtus.contains(&own) {
                (Effect::Breaks, reference.others())
            } else if is_below_its_subnet() {
                (Effect::MayBreak, "others in its subnet")
            } else {
                continue;
            };
            // An operator sets the interface's, and verbs derives its own from that.
            let difference = |own, usual| {
                Difference::of_port(effect, "mtu", &rail.name, format!("MTU {own}, and {others} MTU {usual}"))
            };
            self.found.add(match (&rail.interface, reference.interface_mtus.last()) {
                (Some((interface, own)), Some(&usual)) if roce_mtu(*own) != roce_mtu(usual) => {
                    difference(*own, usual).called(format!("{} ({interface})", rail.name))
                }
                _ => difference(own, best),
            });
        }
    }

    fn compare_partitions(&mut self) {
        let partitions: Vec<u16> = self.reference.pkeys.iter().map(|key| key | FULL_MEMBER).collect();
        self.must_match(
            "pkey",
            &partitions,
            |rail| rail.pkey.map(|key| key | FULL_MEMBER),
            |key| format!("partition key {key:#06x}"),
        );
        for rail in &self.node.rails {
            if let Some(key) = rail.pkey.filter(|&key| is_limited_member(key)) {
                let detail = format!(
                    "partition key {key:#06x} is a limited membership, and two such ports cannot talk"
                );
                self.blame(rail, Effect::Breaks, "pkey", detail);
            }
        }
    }

    fn compare_speeds(&mut self) {
        let (node, reference) = (self.node, self.reference);
        let (theirs, slowest) = (reference.of_others(), reference.rates.first().copied().unwrap_or_default());
        let slowed = counts::slowed_rails(node, reference).into_iter().map(|rail| (rail, slowest));
        for (rail, usual) in slowed.chain(slower(&node.rails, &reference.rates, |rail| rail.mbps)) {
            let (own, usual) = (gbps(rail.mbps.unwrap_or(0)), gbps(usual));
            let detail = format!("its link runs at {own}, and {theirs} at {usual}; check the cable");
            self.blame(rail, Effect::Slows, "slow_link", detail);
        }
        for (rail, usual) in
            slower(&node.rails, &reference.links, |rail| rail.link.map(|link| link.raw_mbps()))
        {
            let Some(link) = rail.link else { continue };
            let share = 100 * link.raw_mbps() / usual;
            let detail = format!("its PCIe link is {link}, {share}% of {theirs}; reseat the card");
            self.blame(rail, Effect::Slows, "slow_pcie", detail);
        }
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
