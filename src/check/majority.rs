//! What most nodes have. Where they split evenly, the better side is taken as right.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;

use super::profile::{Profile, Rail};
use crate::base::text::{Label, count, gbps, join_some};
use crate::model::{AddressClass, Kind, RoceVersion};

#[derive(Default)]
pub(super) struct Majority {
    pub fabric: Option<Kind>,
    pub rails: usize,
    pub standby: usize,
    /// Whether most nodes have a port of the fabric that cannot be used.
    pub has_faults: bool,
    /// The usual names of the rails, which help to say what is missing but are never a fault.
    pub names: Vec<Label>,
    pub subnets: Vec<IpNet>,
    /// Whether so few nodes share their subnets that the network must be routed.
    pub routed_by_design: bool,
    /// Whether the user says that it is routed.
    pub routed: bool,
    /// For each property, the values of the rails, least first.
    pub versions: Vec<Reverse<RoceVersion>>,
    pub families: Vec<Reverse<AddressClass>>,
    pub mtus: Vec<u32>,
    pub pkeys: Vec<u16>,
    pub rates: Vec<u32>,
    pub links: Vec<u64>,
}

/// Profiles, each with its number of nodes.
type Census<'a> = [(&'a Profile, usize)];

/// The value that most nodes have, and how many have it. Of equally common ones the greatest wins.
fn commonest<T: Ord>(census: &Census<'_>, value: impl Fn(&Profile) -> Option<T>) -> Option<(T, usize)> {
    let mut votes = BTreeMap::<T, usize>::new();
    for &(profile, nodes) in census {
        if let Some(value) = value(profile) {
            *votes.entry(value).or_default() += nodes;
        }
    }
    votes.into_iter().max_by_key(|(_, nodes)| *nodes)
}

fn usual_values<T: Ord>(census: &Census<'_>, value: impl Fn(&Rail) -> Option<T>) -> Vec<T> {
    let values = |profile: &Profile| {
        let mut values: Vec<T> = profile.rails.iter().filter_map(&value).collect();
        values.sort();
        Some(values).filter(|values| !values.is_empty())
    };
    commonest(census, values).map(|(values, _)| values).unwrap_or_default()
}

/// The subnets of a node's rails. The greater is the likelier to be right: planes that have as many
/// rails each look designed, and more of them look more complete.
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

impl Majority {
    pub(super) fn new(census: &Census<'_>, routed: bool) -> Self {
        let Some((Reverse(fabric), _)) = commonest(census, |profile| profile.fabric().map(Reverse)) else {
            return Self::default();
        };
        let on_fabric: Vec<_> =
            census.iter().copied().filter(|(profile, _)| profile.fabric() == Some(fabric)).collect();
        let rails = commonest(&on_fabric, |profile| Some(profile.rails.len())).map_or(0, |(rails, _)| rails);
        let whole: Vec<_> =
            on_fabric.iter().copied().filter(|(profile, _)| profile.rails.len() == rails).collect();

        let (subnets, sharing) = match commonest(&whole, Subnets::of) {
            Some((usual, nodes)) => (usual.subnets.0, nodes),
            None => (BTreeSet::new(), 0),
        };
        let (mut layouts, mut known) = (BTreeSet::new(), 0);
        for &(profile, nodes) in &whole {
            if let Some(layout) = Subnets::of(profile) {
                layouts.insert(layout);
                known += nodes;
            }
        }
        let versions = usual_values(&whole, |rail| rail.version.map(Reverse));
        let can_route = fabric.is_ethernet() && !versions.contains(&Reverse(RoceVersion::V1));
        let names = |profile: &Profile| Some(profile.rails.iter().map(|rail| rail.name.clone()).collect());
        Self {
            fabric: Some(fabric),
            rails,
            standby: commonest(&whole, |profile| Some(Reverse(profile.standby.len())))
                .map_or(0, |(standby, _)| standby.0),
            has_faults: commonest(&whole, |profile| {
                Some(profile.faults.iter().any(|fault| fault.kind == fabric))
            })
            .is_some_and(|(any, _)| any),
            names: commonest(&whole, names).map(|(names, _)| names).unwrap_or_default(),
            subnets: subnets.into_iter().collect(),
            routed_by_design: can_route && layouts.len() > 2 && 2 * sharing <= known,
            routed,
            versions,
            families: usual_values(&whole, |rail| rail.family.map(Reverse)),
            mtus: usual_values(&whole, |rail| rail.mtu),
            pkeys: usual_values(&whole, |rail| rail.pkey),
            rates: usual_values(&whole, |rail| rail.mbps),
            links: usual_values(&whole, |rail| rail.link.map(|link| link.raw_mbps())),
        }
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
