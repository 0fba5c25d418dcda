//! The warning for rails that may not reach each other.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::text::{join, join_some};
use crate::select::pool::{Candidate, Pool};
use crate::select::verdict::WarningCode;

pub(super) fn warn(pool: &mut Pool<'_>) {
    // A port whose subnet manager is unknown is no evidence of a second one.
    let managers: BTreeSet<u16> = pool.candidates.iter().filter_map(|nic| nic.at.port.sm_lid).collect();
    let mut subnets = BTreeMap::<_, Vec<&Candidate<'_>>>::new();
    for nic in &pool.candidates {
        if let Some(subnet) = nic.subnet {
            let manager = if managers.len() > 1 { nic.at.port.sm_lid } else { None };
            subnets.entry((subnet, manager)).or_default().push(nic);
        }
    }
    if subnets.len() < 2 {
        return;
    }
    let mut choices = Vec::new();
    for ((subnet, manager), nics) in &mut subnets {
        nics.sort_by_key(|nic| nic.pci_order());
        let ports = join(nics.iter().map(|nic| nic.at), ",");
        choices.push(match manager {
            Some(lid) => format!("{ports} (subnet manager {lid:#x})"),
            None => format!("{subnet} ({ports})"),
        });
    }
    let choices = join_some(choices, " or ", 16);
    pool.warnings.push(WarningCode::SeveralSubnets.saying(format!(
        "the ports span {} subnets, and ranks in different ones can talk only if a router joins them; to keep to one, include {choices}",
        subnets.len()
    )));
}
