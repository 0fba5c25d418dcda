//! Variables that look like nicsel's and are not.

use super::site;
use crate::base::text::Label;
use crate::select::{Warning, WarningCode};

pub(super) const PREFIX: &str = "NICSEL_";
pub(crate) const MODE_VARIABLE: &str = "NICSEL_PRELOAD";
pub(crate) const MARKS_VARIABLE: &str = "NICSEL_MARKS";
/// Those that are no setting.
const OTHER_VARIABLES: [&str; 3] = [MODE_VARIABLE, MARKS_VARIABLE, site::VARIABLE];

/// A warning for each of `present` that is not one of `settings`, which names the nearest that is.
pub(super) fn warnings(
    present: impl Iterator<Item = String>,
    settings: impl Iterator<Item = String>,
) -> Vec<Warning> {
    let known: Vec<String> = settings.chain(OTHER_VARIABLES.map(String::from)).collect();
    let mut unknown: Vec<Label> = present.filter(|name| !known.contains(name)).map(Label::from).collect();
    unknown.sort();
    unknown.dedup();
    let warning = |name: Label| {
        let upper = name.to_ascii_uppercase();
        let nearest = known.iter().min_by_key(|known| strsim::osa_distance(known, &upper));
        WarningCode::UnknownVariable.saying(format!(
            "{} is not a setting, and is ignored; the nearest is {}",
            name,
            nearest.map_or("", String::as_str)
        ))
    };
    unknown.into_iter().map(warning).collect()
}
