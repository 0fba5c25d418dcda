//! Looks for one setting under which all nodes agree. Each guess is tried on every class of node.

use std::collections::BTreeSet;

use super::majority::Majority;
use super::profile::Profile;
use super::{Effect, Setting, Survey, compare};
use crate::base::text::{Label, join};
use crate::config::Config;
use crate::model::{AddressClass, Machine};
use crate::select::{Criteria, PortRef};

const GID_INDEXES: u32 = 8;
const MOST_SUBNETS: usize = 16;

pub(super) fn find(survey: &Survey<'_>, majority: &Majority) -> Option<Setting> {
    let samples: Vec<&Machine> =
        survey.classes.iter().map(|class| class.sample.as_ref()).collect::<Option<_>>()?;
    let worth = |(setting, config): (Setting, Config)| {
        let profiles: Vec<Profile> = samples.iter().map(|machine| Profile::new(machine, &config)).collect();
        let census: Vec<_> = profiles
            .iter()
            .zip(&survey.classes)
            .map(|(profile, class)| (profile, class.nodes.len()))
            .collect();
        let new = Majority::new(&census, survey.routed);
        let breaks = |profile| {
            compare::differences(profile, &new).iter().any(|difference| difference.effect == Effect::Breaks)
        };
        // Link-local addresses agree everywhere, and hide the subnets that they cannot cross.
        let is_link_local =
            |majority: &Majority| majority.families.iter().any(|family| family.0 == AddressClass::LinkLocal);
        let works = !profiles.iter().any(breaks) && (is_link_local(majority) || !is_link_local(&new));
        works.then(|| ((new.rates.iter().map(|&rate| u64::from(rate)).sum::<u64>(), new.rails), setting))
    };
    // Of equally good guesses the first wins.
    guesses(survey, majority, &samples)
        .into_iter()
        .rev()
        .filter_map(worth)
        .max_by_key(|(worth, _)| *worth)
        .map(|(_, setting)| setting)
}

fn guesses(survey: &Survey<'_>, majority: &Majority, samples: &[&Machine]) -> Vec<(Setting, Config)> {
    let criteria = &survey.config.criteria;
    let mut guesses = Vec::new();
    let mut guess = |variable, value: String, criteria| {
        guesses
            .push((Setting { variable, value: value.into() }, Config { criteria, ..survey.config.clone() }));
    };

    // What the user's own include list leaves is all there is.
    if criteria.include.items.is_empty() {
        let ports = samples.iter().flat_map(|machine| PortRef::all(machine));
        let kinds: BTreeSet<_> =
            ports.filter(|at| !at.device.is_nvswitch_bridge()).map(|at| at.port.kind).collect();
        let subnets = majority.subnets.iter().take(MOST_SUBNETS).map(ToString::to_string);
        for list in subnets.chain(kinds.iter().map(|kind| format!("kind={}", kind.code()))) {
            if let Ok(include) = list.parse() {
                guess("NICSEL_INCLUDE", list, Criteria { include, ..criteria.clone() });
            }
        }
    }

    let unmatched = unmatched_rails(survey, majority);
    let already = criteria.exclude.items.iter().map(|item| item.text.as_str());
    let list = join(already.chain(unmatched.iter().map(|name| name.as_str())), ",");
    if let Ok(exclude) = list.parse() {
        guess("NICSEL_EXCLUDE", list, Criteria { exclude, ..criteria.clone() });
    }

    for index in 0..GID_INDEXES {
        guess("NICSEL_GID_INDEX", index.to_string(), Criteria { gid_index: Some(index), ..criteria.clone() });
    }
    guesses
}

/// The rails that some node lacks, or has in a way that cannot talk to the others.
fn unmatched_rails<'a>(survey: &'a Survey<'_>, majority: &Majority) -> BTreeSet<&'a Label> {
    let profiles = || survey.classes.iter().map(|class| &class.profile);
    let is_sound = |profile: &Profile, name: &Label| {
        profile
            .rails
            .iter()
            .chain(&profile.standby)
            .any(|rail| rail.name == *name && compare::can_talk(rail, majority))
    };
    let names: BTreeSet<&Label> =
        profiles().flat_map(|profile| &profile.rails).map(|rail| &rail.name).collect();
    names.into_iter().filter(|name| !profiles().all(|profile| is_sound(profile, name))).collect()
}
