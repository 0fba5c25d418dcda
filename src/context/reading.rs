//! One reading of the machine, and the details that requests have since added to it.

use std::sync::Arc;

use super::needs;
use crate::base::Result;
use crate::config::Config;
use crate::model::{Detail, DeviceIndex, Machine};
use crate::node::Node;
use crate::source::{described, verbs};

/// A request sees only the details that it asked for itself, so that no read changes another request's answer.
#[derive(Clone)]
pub(super) struct Reading {
    /// The node as first read, and then with each further set of details.
    views: Vec<(Detail, Arc<Node>)>,
}

impl Reading {
    /// Reads what the settings need on this machine. A later reading is given the `first`, and has that reading's
    /// details and GPUs: a GPU that has fallen off the bus must not renumber the others.
    pub(super) fn new(config: &Config, first: Option<&Self>) -> Result<Self> {
        let source = &config.source;
        let mut detail = Detail::empty();
        detail.set(Detail::INTERFACES, !config.described.is_empty());
        let mut machine = source.load_within(detail)?;
        if !config.described.is_empty() {
            described::substitute(&mut machine, &config.described)?;
            // Described ports are as the caller gave them, so sysfs must never add to them.
            detail |= Detail::FIRST_SLOTS | Detail::TABLES | Detail::SUBNET_MANAGERS | Detail::HEALTH;
        }

        let wanted = needs::of_node(config, &machine) | first.map_or(detail, Self::detail);
        source.extend(&mut machine, wanted - detail)?;
        if let Some(first) = first {
            machine.gpus = first.node().machine.gpus.clone();
        }
        Self::of(config, machine, wanted | detail)
    }

    /// The reading of a machine of which `detail` has been read.
    pub(super) fn of(config: &Config, machine: Machine, detail: Detail) -> Result<Self> {
        let mut node = config.node(machine);
        if config.criteria.heed_probe && config.source.is_live() {
            probe(config, &mut node)?;
            node = config.node(node.machine);
        }
        Ok(Self { views: vec![(detail, Arc::new(node))] })
    }

    /// What every request gets.
    pub(super) fn detail(&self) -> Detail {
        self.views[0].0
    }

    /// The node with the details that every request gets.
    pub(super) fn node(&self) -> &Arc<Node> {
        &self.views[0].1
    }

    /// The node with `more` besides, if that has been read.
    pub(super) fn with(&self, more: Detail) -> Option<&Arc<Node>> {
        let (_, node) = self.views.iter().find(|(detail, _)| *detail == self.detail() | more)?;
        Some(node)
    }

    /// The same, reading what is missing.
    pub(super) fn read(&mut self, config: &Config, more: Detail) -> Result<Arc<Node>> {
        if let Some(node) = self.with(more) {
            return Ok(node.clone());
        }
        let wanted = self.detail() | more;
        let within = self.views.iter().filter(|(detail, _)| wanted.contains(*detail));
        let (had, start) =
            within.max_by_key(|(detail, _)| detail.bits().count_ones()).unwrap_or(&self.views[0]);
        let mut machine = Machine::clone(&start.machine);
        config.source.extend(&mut machine, wanted - *had)?;
        let node = Arc::new(config.node(machine));
        self.views.push((wanted, node.clone()));
        Ok(node)
    }
}

/// Opens only devices that have a port which the policy and the lists allow.
fn probe(config: &Config, node: &mut Node) -> Result<()> {
    let pool = config.usable_ports(node);
    let through_verbs = pool.candidates.iter().filter(|nic| nic.at.port.kind.has_verbs_provider());
    let allowed: Vec<DeviceIndex> = through_verbs.map(|nic| nic.at.device_index).collect();

    let mut devices = Vec::new();
    for (position, device) in node.machine.devices.iter_mut().enumerate() {
        if allowed.contains(&position.into()) {
            devices.push(device);
        }
    }
    verbs::probe(devices)
}
