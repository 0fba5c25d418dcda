//! What a node should have. Where one side is better, that is right however few have it. Elsewhere
//! what most nodes have is.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;

use super::class::Class;
use super::distinct;
use super::profile::{Profile, Rail, RailPosition};
use crate::base::text::{Label, count, gbps, join_some};
use crate::model::{AddressClass, Kind, PciId, RoceVersion};

/// Where some nodes have more rails than most, those nodes are right if they are at least one in this many. Where they are
/// rarer, they are using spare ports.
const RAREST_DESIGN: usize = 10;
/// A single node with more rails is using a spare port if more than this many others show no loss.
const MOST_AGAINST_ONE: usize = 3;

#[derive(Default)]
pub(super) struct Reference<'a> {
    /// The node that the user says is right.
    pub expected: Option<&'a Class>,
    pub fabric: Option<Kind>,
    pub rails: usize,
    /// How many most nodes have.
    pub commonest_rails: usize,
    pub standby: usize,
    /// The positions in which some node has a rail.
    pub alive: BTreeSet<RailPosition>,
    /// The usual names of the rails, which help to say what is missing but are never a fault.
    pub names: Vec<Label>,
    pub subnets: Vec<IpNet>,
    /// Nodes that are in just those subnets, under the usual subnet managers.
    pub peer: Option<&'a Class>,
    /// Whether so few nodes share their subnets that the network must be routed.
    pub routed_by_design: bool,
    /// Whether the user says that it is routed.
    pub routed: bool,
    /// For each property, the values of the rails, least first.
    pub sm_lids: Vec<u16>,
    pub versions: Vec<Reverse<RoceVersion>>,
    pub families: Vec<Reverse<AddressClass>>,
    pub mtus: Vec<u32>,
    pub interface_mtus: Vec<u32>,
    pub pkeys: Vec<u16>,
    pub rates: Vec<u32>,
    pub links: Vec<u64>,
    /// These two are for each model.
    pub firmware: BTreeMap<Option<PciId>, &'a Label>,
    pub gpus: BTreeMap<Option<PciId>, usize>,
}

type Census<'a> = [&'a Class];

fn nodes<'a>(classes: impl IntoIterator<Item = &'a &'a Class>) -> usize {
    classes.into_iter().map(|class| class.nodes.len()).sum()
}

fn those<'a>(census: &Census<'a>, test: impl Fn(&Profile) -> bool) -> Vec<&'a Class> {
    census.iter().copied().filter(|class| test(&class.profile)).collect()
}

/// The value that most nodes have, and how many have it. Of equally common ones the greatest wins.
fn tally<T: Ord>(census: &Census<'_>, value: impl Fn(&Profile) -> Option<T>) -> Option<(T, usize)> {
    let mut votes = BTreeMap::<T, usize>::new();
    for class in census {
        if let Some(value) = value(&class.profile) {
            *votes.entry(value).or_default() += class.nodes.len();
        }
    }
    votes.into_iter().max_by_key(|(_, nodes)| *nodes)
}

fn commonest<T: Ord + Default>(census: &Census<'_>, value: impl Fn(&Profile) -> Option<T>) -> T {
    tally(census, value).map(|(value, _)| value).unwrap_or_default()
}

/// Least first. `None` if no rail has one.
fn values<T: Ord>(profile: &Profile, value: impl Fn(&Rail) -> Option<T>) -> Option<Vec<T>> {
    let mut values: Vec<T> = profile.rails.iter().filter_map(value).collect();
    values.sort();
    Some(values).filter(|values| !values.is_empty())
}

fn usual_values<T: Ord>(census: &Census<'_>, value: impl Fn(&Rail) -> Option<T>) -> Vec<T> {
    commonest(census, |profile| values(profile, &value))
}

/// Those of the node whose worst rail is best.
fn best_values<T: Ord>(census: &Census<'_>, value: impl Fn(&Rail) -> Option<T>) -> Vec<T> {
    census.iter().filter_map(|class| values(&class.profile, &value)).max().unwrap_or_default()
}

/// The subnets of a node's rails. Of two equally common sets, the one that compares greater is taken to be right: first
/// a set with as many rails in each subnet, then the set with more subnets.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Subnets {
    is_even: bool,
    count: usize,
    subnets: Reverse<BTreeSet<IpNet>>,
}

impl Subnets {
    fn of(profile: &Profile) -> Option<Self> {
        let mut rails_in = BTreeMap::<IpNet, usize>::new();
        for subnet in profile.rails.iter().filter_map(|rail| rail.subnet) {
            *rails_in.entry(subnet).or_default() += 1;
        }
        let is_even = rails_in.values().min()? == rails_in.values().max()?;
        Some(Self { is_even, count: rails_in.len(), subnets: Reverse(rails_in.into_keys().collect()) })
    }
}

impl<'a> Reference<'a> {
    pub(super) fn new(classes: &'a [Class], expected: Option<&'a Class>, routed: bool) -> Self {
        let census: Vec<&Class> = expected.map_or_else(|| classes.iter().collect(), |class| vec![class]);
        let Some(fabric) = best_fabric(&census) else { return Self::default() };
        let on_fabric = those(&census, |profile| profile.fabric() == Some(fabric));
        let commonest_rails = commonest(&on_fabric, |profile| Some(profile.rails.len()));
        let rails = designed_rails(&on_fabric, commonest_rails);
        let whole = those(&on_fabric, |profile| profile.rails.len() == rails);
        // A newer card is faster, and does not make the others slow.
        let models = usual_values(&whole, |rail| Some(rail.model));
        let usual_cards =
            those(&whole, |profile| values(profile, |rail| Some(rail.model)).as_ref() == Some(&models));

        let subnets =
            tally(&whole, Subnets::of).map_or(Vec::new(), |(usual, _)| Vec::from_iter(usual.subnets.0));
        let most_nodes = those(&on_fabric, |profile| profile.rails.len() == commonest_rails);
        let versions = best_values(&whole, |rail| rail.version.map(Reverse));
        let can_route = fabric.is_ethernet() && !versions.contains(&Reverse(RoceVersion::V1));
        let sm_lids = commonest(&whole, |profile| values(profile, |rail| rail.sm_lid).map(Reverse)).0;
        let is_usual = |profile: &Profile| {
            distinct(profile.rails.iter().filter_map(|rail| rail.subnet)) == subnets
                && values(profile, |rail| rail.sm_lid).unwrap_or_default() == sm_lids
        };
        let addressed = those(&whole, |profile| {
            profile.rails.iter().all(|rail| rail.family != Some(AddressClass::LinkLocal))
        });

        Self {
            expected,
            fabric: Some(fabric),
            rails,
            commonest_rails,
            standby: commonest(&whole, |profile| Some(Reverse(profile.standby.len()))).0,
            alive: on_fabric.iter().flat_map(|class| class.profile.alive.iter().copied()).collect(),
            names: usual_values(&whole, |rail| Some(rail.name.clone())),
            peer: those(&whole, is_usual).into_iter().max_by_key(|class| class.nodes.len()),
            routed_by_design: can_route && (have_own_subnets(&whole) || have_own_subnets(&most_nodes)),
            routed,
            subnets,
            sm_lids,
            versions,
            families: usual_values(if addressed.is_empty() { &whole } else { &addressed }, |rail| {
                rail.family.map(Reverse)
            }),
            mtus: best_values(&whole, |rail| rail.mtu),
            interface_mtus: usual_interface_mtus(&whole),
            pkeys: usual_values(&whole, |rail| rail.pkey),
            rates: best_values(&usual_cards, |rail| rail.mbps),
            links: best_values(&usual_cards, |rail| rail.link.map(|link| link.raw_mbps())),
            firmware: usual_firmware(&on_fabric),
            gpus: most_gpus(&census),
        }
    }

    /// How many planes the usual rails form. Where selection cannot tell, each subnet counts as one.
    pub(super) fn planes(&self) -> usize {
        let rails = self.peer.iter().flat_map(|peer| &peer.profile.rails);
        match distinct(rails.filter_map(|rail| rail.plane)).len() {
            0 => self.subnets.len(),
            planes => planes,
        }
    }

    /// Who has what a node should have, for a sentence.
    pub(super) fn others(&self) -> &'static str {
        if self.expected.is_some() { "the expected node" } else { "the others" }
    }

    /// The same in the possessive.
    pub(super) fn of_others(&self) -> &'static str {
        if self.expected.is_some() { "the expected node's" } else { "the others'" }
    }

    /// "8 RoCE rails at 200 Gb/s in 10.0.0.0/16".
    pub(super) fn describe(&self) -> String {
        let Some(fabric) = self.fabric else { return "no usable NIC".into() };
        let mut rates: Vec<String> = self.rates.iter().map(|&rate| gbps(rate)).collect();
        rates.dedup();
        let mut phrase = count(self.rails, &format!("{fabric} rail"));
        if !rates.is_empty() {
            phrase += &format!(" at {}", rates.join(" and "));
        }
        if !self.subnets.is_empty() && !self.routed_by_design {
            phrase += &format!(" in {}", join_some(&self.subnets, ", ", 4));
        }
        phrase
    }
}

/// That of the node whose bandwidth is worth most.
fn best_fabric(census: &Census<'_>) -> Option<Kind> {
    const UNKNOWN_MBPS: u32 = 100_000;
    let mut fabrics = BTreeMap::<Kind, (u64, usize)>::new();
    for class in census {
        let Some(kind) = class.profile.fabric() else { continue };
        let mbps: u64 =
            class.profile.rails.iter().map(|rail| u64::from(rail.mbps.unwrap_or(UNKNOWN_MBPS))).sum();
        let (most, nodes) = fabrics.entry(kind).or_default();
        *most = kind.worth(mbps).max(*most);
        *nodes += class.nodes.len();
    }
    fabrics.into_iter().max_by_key(|&(kind, worth)| (worth, Reverse(kind))).map(|(kind, _)| kind)
}

fn designed_rails(census: &Census<'_>, commonest: usize) -> usize {
    let with = |rails| those(census, |profile| profile.rails.len() == rails);
    let mut design = commonest;
    for more in distinct(census.iter().map(|class| class.profile.rails.len()).filter(|&it| it > commonest)) {
        let lesser = with(design);
        let lack_rails = 2 * nodes(&those(&lesser, |profile| profile.lacks_rails)) >= nodes(&lesser);
        let is_alone = nodes(&with(more)) == 1
            && nodes(&those(&lesser, |profile| profile.astray.is_empty())) > MOST_AGAINST_ONE;
        let is_common = RAREST_DESIGN * nodes(&with(more)) >= nodes(census) && !is_alone;
        if lack_rails || (is_common && !has_promoted_ports(&with(more), &lesser)) {
            design = more;
        }
    }
    design
}

/// Whether nodes have more rails only because a fault has made rails of their storage or front end. They then lack
/// something that the `lesser` nodes have: the best rate, a subnet, or a front end.
fn has_promoted_ports(greater: &Census<'_>, lesser: &Census<'_>) -> bool {
    let best_rate =
        |census| commonest(census, |profile| profile.rails.iter().filter_map(|rail| rail.mbps).max());
    let front_ends = |census| commonest(census, |profile| Some(profile.front_ends));
    let subnets = |census| commonest(census, |profile| Some(profile.subnets()));
    let rail_subnets = commonest(lesser, |profile| values(profile, |rail| rail.subnet));
    let has_moved = !rail_subnets.iter().all(|subnet| subnets(greater).contains(subnet))
        && subnets(greater).iter().all(|subnet| subnets(lesser).contains(subnet));
    best_rate(greater) < best_rate(lesser) || front_ends(greater) < front_ends(lesser) || has_moved
}

fn have_own_subnets(census: &Census<'_>) -> bool {
    let placed = those(census, |profile| Subnets::of(profile).is_some());
    let layouts = distinct(placed.iter().map(|class| Subnets::of(&class.profile)));
    layouts.len() > 2 && tally(&placed, Subnets::of).is_some_and(|(_, sharing)| 2 * sharing <= nodes(&placed))
}

/// Of the nodes with the best MTU in verbs. Above 4,096 bytes an interface's makes no difference.
fn usual_interface_mtus(census: &Census<'_>) -> Vec<u32> {
    let best = best_values(census, |rail| rail.mtu);
    let with_best = those(census, |profile| values(profile, |rail| rail.mtu).as_ref() == Some(&best));
    usual_values(&with_best, |rail| Some(rail.interface.as_ref()?.1))
}

/// Newer is not known to be better, so it only breaks a tie.
fn usual_firmware<'a>(census: &Census<'a>) -> BTreeMap<Option<PciId>, &'a Label> {
    let mut votes = BTreeMap::<_, usize>::new();
    for class in census {
        for rail in &class.profile.rails {
            if let Some(firmware) = &rail.firmware {
                *votes.entry((rail.model, firmware)).or_default() += class.nodes.len();
            }
        }
    }
    let mut least_first = Vec::from_iter(votes);
    least_first.sort_by_key(|&(_, rails)| rails);
    let mut usual = BTreeMap::new();
    for ((model, firmware), _) in least_first {
        usual.insert(model, firmware);
    }
    usual
}

fn most_gpus(census: &Census<'_>) -> BTreeMap<Option<PciId>, usize> {
    let mut most = BTreeMap::<_, usize>::new();
    for gpus in census.iter().map(|class| &class.profile.gpus).filter(|gpus| gpus.count() > 0) {
        let known = most.entry(gpus.model).or_default();
        *known = gpus.count().max(*known);
    }
    most
}
