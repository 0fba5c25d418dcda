//! The warning for rails that may not reach each other.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::text::{join, join_some};
use crate::select::pool::{Candidate, Pool};
use crate::select::selection::Origin;
use crate::select::verdict::WarningCode;

/// It follows [`planes::label`](super::planes::label). A user who has declared the planes knows of them.
pub(crate) fn warn(pool: &mut Pool<'_>) {
    let mut groups = BTreeMap::<_, Vec<&Candidate<'_>>>::new();
    for nic in &pool.candidates {
        match (nic.plane, nic.subnet) {
            (Some(plane), _) if plane.origin != Origin::Inferred => return,
            (Some(plane), _) => groups.entry((Some(plane), None)).or_default().push(nic),
            (None, Some(subnet)) => groups.entry((None, Some(subnet))).or_default().push(nic),
            (None, None) => {}
        }
    }
    let number = groups.len();
    if number < 2 {
        return;
    }
    let are_planes = groups.keys().all(|(plane, _)| plane.is_some());
    let mut subnets = BTreeSet::new();
    subnets.extend(groups.iter().flat_map(|(group, nics)| nics.iter().map(move |nic| (group.0, nic.subnet))));
    let subnets = subnets.len();
    let effect = if are_planes {
        format!(
            "in {number} planes that do not reach each other, and ranks with one rail all use the first; if they do reach, set NICSEL_PLANES=one"
        )
    } else {
        "and ranks in different ones can talk only if a router joins them".into()
    };
    let names_managers =
        pool.candidates.iter().filter(|nic| nic.at.port.kind.has_subnet_manager()).count() > 1;
    let choices = join(groups.into_values().take(16).map(|nics| describe(nics, names_managers)), " or ");
    let detail =
        format!("the ports span {subnets} subnets, {effect}; to keep to one, set NICSEL_INCLUDE={choices}");
    pool.warnings.push(WarningCode::SeveralSubnets.saying(detail));
}

fn describe(nics: Vec<&Candidate<'_>>, names_managers: bool) -> String {
    let ports = join(nics.iter().map(|nic| nic.at), ",");
    if let Some(lid) = nics.iter().find_map(|nic| nic.at.port.sm_lid).filter(|_| names_managers) {
        return format!("{ports} (subnet manager {lid:#x})");
    }
    let mut subnets = Vec::new();
    for subnet in nics.iter().filter_map(|nic| nic.subnet) {
        if !subnets.contains(&subnet) {
            subnets.push(subnet);
        }
    }
    if subnets.is_empty() {
        return ports;
    }
    format!("{} ({ports})", join_some(subnets, ",", 4))
}
