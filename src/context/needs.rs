//! How much of sysfs to read. Hundreds of ranks read it at once, so a part is left out where no answer depends on it.
//!
//! Ports, their best GIDs, the models of their cards and the GPUs are always read. This file decides on the rest, with
//! what a policy or a judged setting says that its library goes by.

use crate::config::Config;
use crate::job::{GpuId, Job};
use crate::model::{Detail, GpuVendor, Machine};
use crate::node::{self, PortRef};
use crate::select::listed::place;
use crate::select::ports::wanted;
use crate::select::{Entry, Offer, Selection};

/// What every answer under `config` needs, on a machine of which the first pass has been read.
pub(super) fn of_node(config: &Config, machine: &Machine) -> Detail {
    let criteria = &config.criteria;
    let mut detail = of_job(config, machine, &config.job) | config.rules.needs();
    if criteria.gid_index.is_some()
        || criteria.partition.is_some()
        || wanted::picks_gids(machine, criteria)
        || node::may_need_whole_tables(machine)
    {
        detail |= Detail::TABLES;
    }

    // Routes tell nothing where all ports are in one subnet, and a Kubernetes node may have tens of thousands.
    let ports = || PortRef::all(machine).filter(|at| !at.device.is_anothers_function());
    let subnet = |at: PortRef<'_>| at.subnet(machine, node::best_gid(at, &Vec::from_iter(at.gids())));
    let first_subnet = ports().next().and_then(subnet);
    let is_one_subnet = first_subnet.is_some() && ports().all(|at| subnet(at) == first_subnet);
    if ports().any(|at| at.port.kind.is_ethernet()) && (!is_one_subnet || detail.contains(Detail::TABLES)) {
        detail |= Detail::ROUTES;
    }

    // On mlx5 each port's subnet manager takes five commands to the firmware.
    if ports().filter(|at| at.port.kind.has_subnet_manager()).count() > 1 && !criteria.declares_planes() {
        detail |= Detail::SUBNET_MANAGERS;
    }
    detail
}

/// What a rank of `job` needs besides.
pub(super) fn of_job(config: &Config, machine: &Machine, job: &Job) -> Detail {
    let mut detail = Detail::empty();
    if job.destination.is_some() {
        detail |= Detail::TABLES | Detail::ROUTES;
    }
    if config.surroundings.searches_for(job) {
        detail |= of_visible_gpus(config, machine);
    }
    if job.placements().any(|placement| matches!(placement.gpu, Some(GpuId::Uuid(_)))) {
        detail |= Detail::GPU_DEVICES | Detail::GPU_UUIDS;
    }
    detail
}

/// What tells which GPUs the process sees. NVIDIA's driver gives a UUID only under its one global lock.
pub(super) fn of_visible_gpus(config: &Config, machine: &Machine) -> Detail {
    let variables = &config.surroundings.visibility;
    if machine
        .compute_gpus()
        .all(|gpu| gpu.vendor == Some(GpuVendor::Nvidia) && variables.hide_all_of_nvidias())
    {
        Detail::empty()
    } else if variables.have_nvidias_uuid() {
        Detail::GPU_DEVICES | Detail::GPU_UUIDS
    } else {
        Detail::GPU_DEVICES
    }
}

/// What finds the NICs of `offer` in the machine. Selection looks only at the entries that are like the head of their
/// list, and steering at all that stand for a NIC.
pub(super) fn of_offer(config: &Config, machine: &Machine, offer: &Offer, is_steered: bool) -> Detail {
    let Offer::Entries(entries) = offer else { return Detail::empty() };
    let screening = config.rules.screen_entries(&config.criteria, entries);
    let in_play = entries
        .iter()
        .zip(screening)
        .filter(|(entry, cause)| if is_steered { entry.has_nic() } else { cause.is_none() });
    in_play.map(|(entry, _)| of_entry(machine, entry)).collect()
}

fn of_entry(machine: &Machine, entry: &Entry) -> Detail {
    let device = place::named_device(machine, entry);
    let mut detail = Detail::empty();
    detail.set(Detail::INTERFACES, device.is_none());
    detail.set(Detail::ROUTES, entry.uses_sockets());
    // Only the entry's address tells which port of its device the entry is.
    let has_many_ports = device.is_none_or(|device| device.ports.len() > 1);
    detail.set(Detail::TABLES, !entry.uses_sockets() && entry.address.is_some() && has_many_ports);
    detail
}

/// What a peer has to be told of a selection's rails.
pub(super) fn of_record(selection: &Selection) -> Detail {
    let mut detail = Detail::empty();
    detail.set(Detail::ROUTES, selection.nics.iter().any(|nic| nic.kind.is_ethernet()));
    detail.set(Detail::SUBNET_MANAGERS, selection.nics.iter().any(|nic| nic.kind.has_subnet_manager()));
    detail
}
