//! The variables of NCCL and NVSHMEM, which match GPUs to NICs themselves.

use super::addressing::{Gids, common};
use super::{Writer, port_list};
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
    let environment = writer.environment;
    let is_ours = |library| named::in_variables(environment, library).next().is_none();
    let is_forced = writer.forced_gid_index(&nics).is_some();
    let gids = writer.gids(Policy::Nccl, &nics);

    // "=" means whole names.
    writer.set("NCCL_IB_HCA", format!("={}", port_list(&nics)));
    if is_forced || (is_ours(Library::Nccl) && !NCCL_GID_VARIABLES.iter().any(|name| writer.is_users(name))) {
        match &gids {
            Gids::Agreed => {}
            Gids::Index(index) => writer.set("NCCL_IB_GID_INDEX", index),
            Gids::Subnets(subnets) => match subnets[..] {
                [subnet] if subnet.addr().is_ipv4() => writer.set("NCCL_IB_ADDR_RANGE", subnet),
                _ => writer
                    .warn("NCCL may choose other GIDs: no one index or IPv4 subnet fits its ports".into()),
            },
        }
    }
    if is_ours(Library::Nccl) || writer.named_pkey(&nics).is_some() {
        match common(nics.iter().map(|nic| nic.pkey_index)) {
            Some(0) => {}
            Some(index) => writer.set("NCCL_IB_PKEY", index),
            None => {
                writer.warn("NCCL may use another partition: the ports have it at different indices".into())
            }
        }
    }

    if is_ours(Library::Nvshmem) && nics.len() <= MOST_FOR_NVSHMEM {
        writer.set("NVSHMEM_HCA_LIST", port_list(&nics));
    }
    if let Gids::Index(index) = gids
        && (is_forced || is_ours(Library::Nvshmem))
    {
        writer.set("NVSHMEM_IB_GID_INDEX", index);
    }
}
