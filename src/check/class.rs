//! Nodes that no rule and no setting could tell apart.

use std::sync::Arc;

use super::profile::{Profile, Rail};
use crate::base::text::Label;
use crate::config::Config;
use crate::model::{Destinations, Machine};
use crate::peers::path::{self, Path};
use crate::peers::rail::{Rail as End, Routes};
use crate::select::engine;

pub(super) struct Class {
    pub profile: Arc<Profile>,
    /// The rails of one of the nodes as a peer sees them, in the profile's order.
    pub ends: Vec<End>,
    pub nodes: Vec<Label>,
}

impl Class {
    pub(super) fn new(profile: Arc<Profile>, machine: &Machine, config: &Config, nodes: Vec<Label>) -> Self {
        let nics = engine::survey(config.inputs(machine), &*config.rules, &config.job).nics;
        let destinations = machine.routes.as_deref().map(Destinations::new);
        let end = |rail: &Rail| {
            let nic = nics.iter().find(|nic| nic.id().label() == rail.name)?;
            // Routes that lack the rail's own subnet are not all of its routes, as in a copy of /proc.
            let are_whole = |known: &&Destinations<'_>| {
                let networks = nic.interface.as_ref().map(|name| known.out_of(name)).unwrap_or_default();
                nic.subnet.is_some_and(|own| networks.iter().any(|network| network.contains(&own)))
            };
            Some(End::of(machine, destinations.as_ref().filter(are_whole), nic))
        };
        Self { ends: profile.rails.iter().filter_map(end).collect(), profile, nodes }
    }

    pub(super) fn of(machine: &Machine, config: &Config, nodes: Vec<Label>) -> Self {
        let profile = Profile::new(machine, config, &config.node_ports(machine));
        Self::new(profile.into(), machine, config, nodes)
    }

    pub(super) fn rails(&self) -> impl Iterator<Item = (&Rail, &End)> {
        self.profile.rails.iter().zip(&self.ends)
    }

    pub(super) fn has_routes(&self) -> bool {
        self.ends.iter().all(|end| end.routes != Routes::Unknown)
    }

    /// Whether one of its rails is known to reach `other`.
    pub(super) fn surely_reaches(&self, other: &End) -> bool {
        self.ends.iter().any(|end| matches!(path::between(end, other), Ok(Path::Direct | Path::Routed)))
    }

    /// The same of its rail `name` and any rail of `other`.
    pub(super) fn rail_reaches(&self, name: &Label, other: &Self) -> bool {
        self.rails().any(|(rail, end)| rail.name == *name && other.surely_reaches(end))
    }
}
