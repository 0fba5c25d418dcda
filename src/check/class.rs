//! Nodes that no rule and no setting could tell apart.

use std::collections::HashMap;
use std::sync::Arc;

use super::profile::{Profile, Rail};
use crate::base::text::Label;
use crate::config::Config;
use crate::model::{Destinations, Machine};
use crate::node::reach::{self, Path};
use crate::node::{Endpoint, Node, Routes};
use crate::peers;
use crate::select::{Nic, Offer};

pub(super) struct Class {
    pub profile: Arc<Profile>,
    /// The rails of one of the nodes as a peer sees them, in the profile's order.
    pub ends: Vec<Endpoint>,
    pub nodes: Vec<Label>,
}

impl Class {
    pub(super) fn new(profile: Arc<Profile>, node: &Node, config: &Config, nodes: Vec<Label>) -> Self {
        Self { ends: ends(&profile, node, config), profile, nodes }
    }

    pub(super) fn of(machine: &Machine, config: &Config, nodes: Vec<Label>) -> Self {
        let node = config.node(machine.clone());
        Self::new(Profile::new(&node, &config.rails(&node)).into(), &node, config, nodes)
    }

    pub(super) fn rails(&self) -> impl Iterator<Item = (&Rail, &Endpoint)> {
        self.profile.rails.iter().zip(&self.ends)
    }

    pub(super) fn has_routes(&self) -> bool {
        self.ends.iter().all(|end| end.routes != Routes::Unknown)
    }

    /// Whether one of its rails is known to reach `other`.
    pub(super) fn surely_reaches(&self, other: &Endpoint) -> bool {
        self.ends.iter().any(|end| matches!(reach::between(end, other), Ok(Path::Direct | Path::Routed)))
    }

    /// The same of its rail `name` and any rail of `other`.
    pub(super) fn rail_reaches(&self, name: &Label, other: &Self) -> bool {
        self.rails().any(|(rail, end)| rail.name == *name && other.surely_reaches(end))
    }
}

/// These hold the node's own addresses, so they are no part of its profile, and are made once for a class.
fn ends(profile: &Profile, node: &Node, config: &Config) -> Vec<Endpoint> {
    let machine = &node.machine;
    let destinations = machine.routes.as_deref().map(Destinations::new);
    let mut by_name = HashMap::new();
    for nic in config.scope(node, &config.job).select_from(&Offer::Machine, |rails| rails.survey().nics) {
        let routes = destinations.as_ref().filter(|known| has_own_subnet(known, &nic));
        by_name.insert(nic.id().label(), peers::endpoint(machine, routes, &nic));
    }
    profile.rails.iter().map(|rail| by_name[&rail.name].clone()).collect()
}

/// Routes that lack the rail's own subnet are not all of its routes, as in a copy of /proc. A host address has no subnet.
fn has_own_subnet(destinations: &Destinations<'_>, nic: &Nic) -> bool {
    let Some(interface) = &nic.interface else { return false };
    destinations.out_of(interface).iter().any(|network| nic.subnet.is_none_or(|own| network.contains(&own)))
}
