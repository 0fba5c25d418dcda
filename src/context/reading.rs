//! One reading of the machine, and the details that requests have since added to it.

use std::sync::Arc;

use crate::base::Result;
use crate::config::Config;
use crate::model::{Detail, DeviceIndex, Machine};
use crate::select::ports::{planes, wanted};
use crate::source::{Source, described, verbs};

/// A request sees only the details that it asked for itself, so that no read changes another's answer.
#[derive(Clone)]
pub(super) struct Reading {
    /// As first read, and then with each further set of details.
    views: Vec<(Detail, Arc<Machine>)>,
}

impl Reading {
    /// Reads `detail`, and whatever more the settings need on this machine.
    pub(super) fn new(config: &Config, mut detail: Detail) -> Result<Self> {
        let Config { source, criteria, rules, .. } = config;
        let by_hand = !config.described.is_empty();
        detail |= rules.detail();
        if criteria.gid_index.is_some() || criteria.partition.is_some() || config.job.destination.is_some() {
            detail |= Detail::TABLES;
        }
        if by_hand {
            detail |= Detail::INTERFACES;
        }
        let mut machine = source.load_within(detail)?;
        if by_hand {
            described::substitute(&mut machine, &config.described)?;
            // Described ports are as the caller gave them, so sysfs must never add to them.
            detail |= Detail::TABLES | Detail::SUBNET_MANAGERS | Detail::IDENTITIES | Detail::HEALTH;
        }

        if wanted::picks_gids(config.inputs(&machine)) {
            source.extend(&mut machine, Detail::TABLES - detail)?;
            detail |= Detail::TABLES;
        }
        if criteria.heed_probe && source.is_live() {
            probe(config, &mut machine)?;
        }
        let pool = config.usable_ports(&machine);
        let more = rules.detail_for(config.inputs(&machine), &pool) | planes::detail(&pool);
        source.extend(&mut machine, more - detail)?;
        Ok(Self { views: vec![(detail | more, Arc::new(machine))] })
    }

    /// The machine with the details that every request gets.
    pub(super) fn machine(&self) -> &Arc<Machine> {
        &self.views[0].1
    }

    pub(super) fn detail(&self) -> Detail {
        self.views[0].0
    }

    /// The machine with `more` besides, if that has been read.
    pub(super) fn with(&self, more: Detail) -> Option<&Arc<Machine>> {
        let (_, machine) = self.views.iter().find(|(detail, _)| *detail == self.detail() | more)?;
        Some(machine)
    }

    /// The same, reading what is missing.
    pub(super) fn read(&mut self, source: &Source, more: Detail) -> Result<Arc<Machine>> {
        if let Some(machine) = self.with(more) {
            return Ok(machine.clone());
        }
        let wanted = self.detail() | more;
        let within = self.views.iter().filter(|(detail, _)| wanted.contains(*detail));
        let (had, start) =
            within.max_by_key(|(detail, _)| detail.bits().count_ones()).unwrap_or(&self.views[0]);
        let mut machine = Machine::clone(start);
        source.extend(&mut machine, wanted - *had)?;
        let machine = Arc::new(machine);
        self.views.push((wanted, machine.clone()));
        Ok(machine)
    }
}

/// Opens only devices that have a port which the policy and the lists allow.
fn probe(config: &Config, machine: &mut Machine) -> Result<()> {
    let pool = config.usable_ports(machine);
    let through_verbs = pool.candidates.iter().filter(|nic| nic.at.port.kind.has_verbs_provider());
    let allowed: Vec<DeviceIndex> = through_verbs.map(|nic| nic.at.device_index).collect();
    let mut devices = Vec::new();
    for (position, device) in machine.devices.iter_mut().enumerate() {
        if allowed.contains(&position.into()) {
            devices.push(device);
        }
    }
    verbs::probe(devices)
}
