//! The functions of one physical port share its link, so one of them stands for it.

use std::collections::BTreeMap;

use super::{gid, partition};
use crate::select::criteria::Criteria;
use crate::select::pool::{Candidate, Pool};
use crate::select::verdict::Reason;

pub(super) fn count_once(criteria: &Criteria, pool: &mut Pool<'_>) {
    let is_unfit = |nic: &Candidate<'_>| {
        gid::check_forced(criteria, nic).is_err() || partition::lacks_named(criteria, nic.at.port)
    };
    let mut in_order: Vec<&Candidate<'_>> = pool.candidates.iter().collect();
    in_order.sort_by_key(|nic| (is_unfit(nic), nic.at.device.parent_function().is_some(), nic.pci_order()));
    let mut first_on_link = BTreeMap::new();
    for nic in in_order {
        if let Some(link) = nic.at.link() {
            first_on_link.entry((link, nic.at.port.kind)).or_insert(nic.at);
        }
    }

    pool.refuse(|nic| {
        // Two physical functions are two links, even where a source gives them one address.
        nic.at.device.parent_function()?;
        let first = first_on_link.get(&(nic.at.link()?, nic.at.port.kind))?;
        let detail =
            format!("it shares the link of {first}, and adds no bandwidth; include it alone to use it");
        (first.id() != nic.at.id()).then(|| Reason::SameLink.because(detail))
    });
}
