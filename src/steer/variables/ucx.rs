//! UCX's variables.

use super::addressing::Gids;
use super::{Writer, has_planes, takes_away};
use crate::base::text::join;
use crate::job::{Job, gpu};
use crate::model::{AddressClass, FULL_MEMBER, GpuVendor, Kind, Machine};
use crate::policy::Policy;
use crate::select::Nic;
use crate::steer::Steering;
use crate::steer::rule::{Case, Cut};
use crate::steer::share::stripe;

/// UCX aborts on a longer list of devices.
const MOST_NAMES: usize = 64;
/// Leaves room for the interfaces.
const MOST_PORTS: usize = 56;
/// UCX supports no wider stripe.
const MOST_RAILS: usize = 4;

pub(super) fn write(writer: &mut Writer<'_>, steering: &Steering) {
    let nics = steering.nics();
    if let Some(pkey) = writer.named_pkey(&nics) {
        writer.set("UCX_IB_PKEY", format!("{:#x}", pkey & !FULL_MEMBER));
    }
    let uses_rdma = writer.users_value("UCX_TLS").is_none_or(|transports| allows_rdma(&transports));
    let is_ours = !matches!(steering.case, Case::NamedIn(_));
    if is_ours && uses_rdma {
        write_devices(writer, steering);
        write_stripe(writer, steering);
    }

    // UCX refuses an index beside a list of subnets.
    if writer.is_users("UCX_IB_GID_INDEX") || writer.is_users("UCX_IB_ROCE_SUBNETS") {
        return;
    }
    if is_ours && !writer.is_users("UCX_IB_ROCE_REACHABILITY_MODE") && are_planes_subnets(writer, steering) {
        // Unlike the newer UCX_IB_ROCE_REACHABILITY_MODE=local_subnet, every release knows this name.
        writer.set("UCX_IB_ROCE_LOCAL_SUBNET", "y");
    }
    match writer.gids(Policy::Ucx, &nics) {
        _ if !is_ours && writer.forced_gid_index(&nics).is_none() => {}
        Gids::Agreed => {}
        Gids::Index(index) => writer.set("UCX_IB_GID_INDEX", index),
        Gids::Subnets(subnets) if subnets.is_empty() => {
            writer.warn(
                "UCX may choose other GIDs: no one index fits its ports, and their subnets are unknown"
                    .into(),
            );
        }
        Gids::Subnets(subnets) => writer.set("UCX_IB_ROCE_SUBNETS", join(subnets, ",")),
    }
}

/// The list only takes RDMA ports away, so it also has every other network device that stock UCX would have.
fn write_devices(writer: &mut Writer<'_>, steering: &Steering) {
    let mut nics = steering.nics();
    let is_needed = takes_away(steering, &nics);
    if !is_needed && steering.cut != Cut::Share {
        return;
    }
    if nics.len() > MOST_PORTS {
        nics.retain(|nic| steering.chosen.contains(&nic.id()));
    }
    if !(1..=MOST_PORTS).contains(&nics.len()) {
        return writer.warn(format!("UCX_NET_DEVICES is not set: UCX takes only {MOST_NAMES} names"));
    }
    let mut names: Vec<String> = nics.iter().map(|nic| nic.id().label().as_str().into()).collect();
    names.extend(interfaces(writer.request.scope.inputs.machine));
    names.extend(gpu_initiated(writer, &nics));
    if names.len() > MOST_NAMES && !is_needed {
        return;
    }
    names.truncate(MOST_NAMES);
    writer.set("UCX_NET_DEVICES", names.join(","));
    // UCX would complain of each name that this build of it, or this rank, has no device for.
    writer.set("UCX_WARN_INVALID_CONFIG", "n");
}

/// The interfaces for TCP, and for a client that connects to a listener's address. The likeliest come first.
fn interfaces(machine: &Machine) -> Vec<String> {
    let mut names = Vec::new();
    for interface in machine.interfaces.iter().filter(|it| it.up != Some(false) && it.name.as_str() != "lo") {
        let is_reachable =
            interface.addresses.iter().any(|own| AddressClass::of(own.addr()) != AddressClass::LinkLocal);
        if is_reachable
            && !interface.name.contains(',')
            && interface.name.to_string() == interface.name.as_str()
        {
            names.push(interface.name.to_string());
        }
    }
    names.sort_by_key(|name| !machine.default_routes().any(|route| route.interface.as_str() == name));
    names.insert(0, "lo".into());
    names
}

/// The devices of UCX's `rc_gda`, such as `cuda0-mlx5_0:1`. Those of a GPU and a NIC under one switch come first.
fn gpu_initiated(writer: &Writer<'_>, nics: &[&Nic]) -> Vec<String> {
    let machine = writer.request.scope.inputs.machine;
    let visible = gpu::by_ordinal(machine, &writer.request.config.surroundings.visibility);
    let mut pairs = Vec::new();
    for (ordinal, gpu) in visible.unwrap_or_else(|_| machine.gpu_indices().collect()).into_iter().enumerate()
    {
        let gpu = machine.gpu(gpu);
        for nic in nics.iter().filter(|_| gpu.vendor.is_none_or(|vendor| vendor == GpuVendor::Nvidia)) {
            let switch = machine.device(&nic.device).and_then(|device| machine.switch_for_gpus(device));
            let is_apart = switch.is_none() || switch != gpu.place.outer_switch();
            pairs.push((is_apart, format!("cuda{ordinal}-{}", nic.id().label().as_str())));
        }
    }
    pairs.sort_by_key(|&(is_apart, _)| is_apart);
    pairs.into_iter().map(|(_, name)| name).collect()
}

/// Tells UCX to use all of a share that is wider than its stripe. A rank whose GPU is unknown may be a launcher of one
/// worker for each GPU, and a share with a NIC in each plane may be every rank's.
fn write_stripe(writer: &mut Writer<'_>, steering: &Steering) {
    let Some(share) = steering.share.as_ref().filter(|_| steering.cut == Cut::Share) else { return };
    let (rank, machine) = (writer.request.rank, writer.request.scope.inputs.machine);
    let owners = if rank.placement.gpu.is_some() { Some(machine.gpus.len() as u32) } else { rank.local_size };
    let mut rails = share.nics.len().min(steering.chosen.len()).min(MOST_RAILS);
    if rank.rails.is_none_or(|rails| rails == Job::RAILS_SHARE) {
        let Some(owners) = owners.filter(|_| steering.case != Case::UnknownGpu) else { return };
        if has_planes(steering) {
            rails = rails.min(steering.rails.nics.len().div_ceil(owners as usize));
        }
    }
    if rails > stripe::width(writer.process) && stripe::users_value(writer.process).is_none() {
        writer.set(stripe::VARIABLE, rails);
    }
}

/// Whether there are several RoCE planes, and no rail has a route out of its own subnet.
fn are_planes_subnets(writer: &Writer<'_>, steering: &Steering) -> bool {
    let (rails, machine) = (&steering.rails.nics, writer.request.scope.inputs.machine);
    let keeps_to_subnet = |nic: &Nic| {
        let Some(subnet) = nic.subnet.filter(|_| nic.kind == Kind::Roce) else { return false };
        let class = AddressClass::of(subnet.addr());
        let mut routes =
            machine.known_routes().iter().filter(|route| Some(&route.interface) == nic.interface.as_ref());
        routes.all(|route| {
            route.gateway.is_none()
                && (route.destination == subnet || AddressClass::of(route.destination.addr()) != class)
        })
    };
    let is_a_plane =
        |nic: &Nic| rails.iter().all(|other| (other.plane == nic.plane) == (other.subnet == nic.subnet));
    has_planes(steering)
        && machine.routes.is_some()
        && rails.iter().all(|nic| keeps_to_subnet(nic) && is_a_plane(nic))
}

/// Whether a value of `UCX_TLS` leaves UCX a transport for RDMA ports.
fn allows_rdma(transports: &str) -> bool {
    let transports = transports.trim().to_ascii_lowercase();
    let denied = transports.strip_prefix('^');
    let mut names = denied.unwrap_or(&transports).split(',').map(|name| name.trim().trim_start_matches('\\'));
    match denied {
        Some(_) => names.all(|name| name != "ib"),
        None => names.any(|name| ["all", "ib", "rc", "ud", "dc"].iter().any(|start| name.starts_with(start))),
    }
}
