//! UCX's variables.

use super::addressing::Gids;
use super::{Writer, port_list};
use crate::base::text::{Label, join};
use crate::model::FULL_MEMBER;
use crate::policy::Policy;
use crate::steer::Steering;
use crate::steer::rule::{Case, Cut};

pub(super) fn write(writer: &mut Writer<'_>, steering: &Steering) {
    let nics = steering.nics();
    if let Some(pkey) = writer.named_pkey(&nics) {
        writer.set("UCX_IB_PKEY", format!("{:#x}", pkey & !FULL_MEMBER));
    }
    let is_ours = !matches!(steering.case, Case::NamedIn(_));
    if is_ours {
        write_devices(writer, steering);
    }

    // UCX refuses an index beside a list of subnets.
    if writer.is_users("UCX_IB_GID_INDEX") || writer.is_users("UCX_IB_ROCE_SUBNETS") {
        return;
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

fn write_devices(writer: &mut Writer<'_>, steering: &Steering) {
    if let Some(transports) = (writer.environment)("UCX_TLS").filter(|transports| counts_on_tcp(transports)) {
        return writer.warn(format!(
            "UCX_NET_DEVICES is not set: it would turn off TCP, which UCX_TLS={} needs",
            Label::from(transports)
        ));
    }
    writer.set("UCX_NET_DEVICES", port_list(&steering.nics()));
    if steering.cut != Cut::Share && !writer.is_users("UCX_NET_DEVICES") {
        // Ranks that inherit the list and are then pinned would complain of each port that they do not see.
        writer.set("UCX_WARN_INVALID_CONFIG", "n");
    }
}

/// Whether a value of `UCX_TLS` asks for TCP, or takes away a transport that would have been used in its place.
fn counts_on_tcp(transports: &str) -> bool {
    let transports = transports.trim().to_ascii_lowercase();
    let (is_denial, list) =
        transports.strip_prefix('^').map_or((false, transports.as_str()), |list| (true, list));
    let has = |starts: &[&str]| {
        let mut items = list.split(',').map(|item| item.trim().trim_start_matches('\\'));
        items.any(|item| starts.iter().any(|start| item.starts_with(start)))
    };
    if is_denial { has(&["ib", "rc", "ud"]) && !has(&["tcp"]) } else { has(&["tcp"]) }
}
