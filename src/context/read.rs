//! One reading of the machine, with as much detail as the settings need.

use crate::base::Result;
use crate::config::Config;
use crate::model::{Detail, DeviceIndex, Machine};
use crate::select::ports::wanted;
use crate::source::{described, verbs};

/// Reads `detail`, and whatever more the settings need. Gives the machine and what was read of it.
pub(super) fn read(config: &Config, mut detail: Detail) -> Result<(Machine, Detail)> {
    let by_hand = !config.described.is_empty();
    detail |= config.rules.detail();
    if config.criteria.gid_index.is_some() {
        detail |= Detail::TABLES;
    }
    if by_hand {
        detail |= Detail::INTERFACES;
    }
    let mut machine = config.source.load_within(detail)?;
    if by_hand {
        described::substitute(&mut machine, &config.described)?;
        // Described ports are as the host gave them, so sysfs must never add tables to them.
        detail |= Detail::TABLES;
    } else if !detail.contains(Detail::TABLES) && wanted::picks_gids(config.inputs(&machine)) {
        config.source.extend(&mut machine, Detail::TABLES)?;
        detail |= Detail::TABLES;
    }
    if config.criteria.heed_probe && config.source.is_live() {
        probe(config, &mut machine)?;
    }
    Ok((machine, detail))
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
