//! `NCCL_IB_PKEY` is a slot of the port's partition table, and users tend to give the key itself.

use super::{Harm, JobSettings, WrongSetting};
use crate::base::parse::c_integer;
use crate::base::text::join_some;
use crate::check::finding::{Effect, Mend};
use crate::model::FULL_MEMBER;
use crate::node::PortRef;
use crate::select::Candidate;

pub(super) const SLOT: &str = "NCCL_IB_PKEY";
/// Newer releases take a key here, which wins over the slot.
const KEY: &str = "NCCL_IB_PKEY_VALUE";
pub(super) const VARIABLES: [&str; 2] = [SLOT, KEY];

pub(super) fn judge(settings: &JobSettings, rails: &[&Candidate<'_>]) -> Option<WrongSetting> {
    let given = settings.get(SLOT).filter(|_| settings.get(KEY).is_none())?;
    let slot = c_integer(&given.value);
    let is_empty = |at: &PortRef<'_>| {
        let key = usize::try_from(slot).ok().and_then(|slot| at.port.pkeys.get(slot));
        !at.port.pkeys.is_empty() && key.is_none_or(|key| key & !FULL_MEMBER == 0)
    };
    let ports: Vec<PortRef<'_>> = rails.iter().map(|rail| rail.at).filter(is_empty).collect();
    let keys = &ports.first()?.port.pkeys;

    let names = join_some(&ports, ", ", 4);
    let what = format!("on {names}, NCCL will use slot {slot} of the partition table, which is empty");
    let (remedy, right_slot) = match keys.iter().position(|&key| i64::from(key) == slot) {
        Some(right_slot) => ("give the key's slot", right_slot),
        None => ("use the first slot", 0),
    };
    let mend = Mend { variable: SLOT, value: Some(right_slot.to_string().into()) };
    Some(Harm::new(Effect::Breaks, what, &ports).of(given, remedy, Some(mend)))
}
