//! The variables of NCCL and NVSHMEM, which match GPUs to NICs themselves.

use super::addressing::{Gids, common};
use super::{Writer, has_planes, takes_away};
use crate::model::PortId;
use crate::policy::Policy;
use crate::steer::Steering;
use crate::steer::named::{self, Library};

/// Older releases of NVSHMEM have room for no more in their list.
const MOST_FOR_NVSHMEM: usize = 16;

/// With any of these, the user has taken the choice of a GID in hand.
const NCCL_GID_VARIABLES: [&str; 4] =
    ["NCCL_IB_GID_INDEX", "NCCL_IB_ADDR_RANGE", "NCCL_IB_ADDR_FAMILY", "NCCL_IB_ROCE_VERSION_NUM"];

pub(super) fn write(writer: &mut Writer<'_>, steering: &Steering) {
    let nics = steering.nics();
    let is_ours = named::in_variables(writer.process, Library::Nccl).next().is_none();
    let is_forced = writer.forced_gid_index(&nics).is_some();

    // "=" means whole names.
    writer.set("NCCL_IB_HCA", format!("={}", PortId::list(nics.iter().map(|nic| nic.id()))));
    if is_ours && has_planes(steering) {
        writer.set("NCCL_CROSS_NIC", 0);
    }
    if is_forced || (is_ours && !NCCL_GID_VARIABLES.iter().any(|name| writer.is_users(name))) {
        match writer.gids(Policy::Nccl, &nics) {
            Gids::Agreed => {}
            Gids::Index(index) => writer.set("NCCL_IB_GID_INDEX", index),
            Gids::Subnets(subnets) => match subnets[..] {
                [subnet] if subnet.addr().is_ipv4() => writer.set("NCCL_IB_ADDR_RANGE", subnet),
                _ => writer
                    .warn("NCCL may choose other GIDs: no one index or IPv4 subnet fits its ports".into()),
            },
        }
    }
    if is_ours || writer.named_pkey(&nics).is_some() {
        match common(nics.iter().map(|nic| nic.pkey_index)) {
            Some(0) => {}
            Some(index) => writer.set("NCCL_IB_PKEY", index),
            None => {
                writer.warn("NCCL may use another partition: the ports have it at different indices".into())
            }
        }
    }
}

pub(super) fn write_for_nvshmem(writer: &mut Writer<'_>, steering: &Steering) {
    let nics = steering.nics();
    let is_ours = named::in_variables(writer.process, Library::Nvshmem).next().is_none();
    // A list makes NVSHMEM ignore any mapping that a wrapper sets later, so a list is set only where it matters.
    if is_ours && nics.len() <= MOST_FOR_NVSHMEM && takes_away(steering, &nics) {
        writer.set("NVSHMEM_HCA_LIST", PortId::list(nics.iter().map(|nic| nic.id())));
    }
    // NVSHMEM seeks a GID as NCCL does.
    match writer.gids(Policy::Nccl, &nics) {
        Gids::Index(index) if is_ours || writer.forced_gid_index(&nics).is_some() => {
            writer.set("NVSHMEM_IB_GID_INDEX", index);
        }
        Gids::Subnets(subnets) if is_ours && subnets.len() == 1 && subnets[0].addr().is_ipv4() => {
            writer.set("NVSHMEM_IB_ADDR_RANGE", subnets[0]);
        }
        _ => {}
    }
    if !writer.request.scope.inputs.machine.gpus.is_empty() && nics.iter().any(|nic| nic.pkey_index != 0) {
        writer.warn("NVSHMEM cannot be told the partition, and uses that of index 0".into());
    }
}
