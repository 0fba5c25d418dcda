//! Which partition an InfiniBand or Omni-Path port uses.

use crate::base::text::join_some;
use crate::model::{FULL_MEMBER, Port, is_full_member};
use crate::select::criteria::Criteria;
use crate::select::pool::Pool;
use crate::select::verdict::Reason;

/// The first partition of which each port is a full member, since two limited members cannot talk.
pub(super) fn first_full(pool: &mut Pool<'_>) {
    for nic in pool.candidates.iter_mut().filter(|nic| nic.at.port.kind.has_subnet_manager()) {
        nic.pkey_index = nic.at.port.pkeys.iter().position(|&key| is_full_member(key)).unwrap_or(0) as u32;
    }
}

/// The partition that the user named, if any. A port whose table is known and lacks it cannot serve.
pub(crate) fn apply_setting(criteria: &Criteria, pool: &mut Pool<'_>) {
    let Some(partition) = criteria.partition else { return };
    pool.refuse_as_broken(|nic| {
        let port = nic.at.port;
        if !lacks_named(criteria, port) {
            return None;
        }
        let keys = port.pkeys.iter().filter(|&key| key & !FULL_MEMBER != 0).map(|key| format!("{key:#06x}"));
        Some(Reason::NoPkey.because(format!(
            "it is not in partition {:#06x}, only in {}; name one of those, or have the subnet manager add it",
            partition | FULL_MEMBER,
            join_some(keys, ", ", 8)
        )))
    });
    for nic in pool.candidates.iter_mut().filter(|nic| has_table(nic.at.port)) {
        nic.pkey_index = index_of(nic.at.port, partition).unwrap_or(0) as u32;
    }
}

pub(super) fn lacks_named(criteria: &Criteria, port: &Port) -> bool {
    has_table(port) && criteria.partition.is_some_and(|partition| index_of(port, partition).is_none())
}

fn has_table(port: &Port) -> bool {
    port.kind.has_subnet_manager() && !port.pkeys.is_empty()
}

/// A table may have both memberships of one partition.
fn index_of(port: &Port, partition: u16) -> Option<usize> {
    let position = |wanted| port.pkeys.iter().position(|&key| key == wanted);
    position(partition | FULL_MEMBER).or_else(|| position(partition))
}
