//! Which entries of a libfabric list compete with each other.

use super::Entry;
use crate::select::criteria::Criteria;
use crate::select::verdict::{Cause, Reason};

/// For each entry of a list, why it does not compete.
pub(crate) type Screening = Vec<Option<Cause>>;

/// Lets the entries compete that are like the head, which is the first that `permitted` accepts.
pub(crate) fn like_head(
    entries: &[Entry],
    permitted: impl Fn(&Entry) -> bool,
    same_type: impl Fn(&Entry, &Entry) -> bool,
) -> Screening {
    let head = entries.iter().find(|entry| permitted(entry));
    let judge = |entry: &Entry| match head {
        Some(head) if permitted(entry) && same_type(entry, head) => None,
        Some(head) if permitted(entry) => Some(Reason::OtherType.because(format!(
            "this {} entry is not of the type of the list's head, {} on {}",
            entry.provider,
            head.provider,
            head.name()
        ))),
        _ => {
            Some(Reason::ProviderExcluded.because(format!("the provider lists leave out {}", entry.provider)))
        }
    };
    entries.iter().map(judge).collect()
}

/// Whether `provider-include` and `provider-exclude` allow it. They hold whole names.
pub(crate) fn is_permitted(criteria: &Criteria, entry: &Entry) -> bool {
    let names = |list: &[String]| {
        list.iter().any(|name| {
            name.eq_ignore_ascii_case(&entry.provider) || name.eq_ignore_ascii_case(entry.core_provider())
        })
    };
    (criteria.provider_include.is_empty() || names(&criteria.provider_include))
        && !names(&criteria.provider_exclude)
}

/// The default rules, which take any fabric name.
pub(crate) fn by_default(criteria: &Criteria, entries: &[Entry]) -> Screening {
    let permitted = |entry: &Entry| is_permitted(criteria, entry);
    like_head(entries, permitted, Entry::can_stand_for)
}
