//! Looks for one setting under which all nodes agree. Each guess is tried on every sort of node.

use std::collections::BTreeSet;

use super::norm::Norm;
use super::profile::Profile;
use super::{Effect, Setting, Survey, compare};
use crate::Config;
use crate::model::{AddressClass, Machine};
use crate::select::pool::PortRef;
use crate::text::{Label, join};

const GID_INDEXES: u32 = 8;
const MOST_SUBNETS: usize = 16;

pub(super) fn find(survey: &Survey<'_>, norm: &Norm) -> Option<Setting> {
    let samples: Vec<&Machine> =
        survey.sorts.iter().map(|sort| sort.sample.as_ref()).collect::<Option<_>>()?;
    let worth = |(setting, config): (Setting, Config)| {
        let profiles: Vec<Profile> = samples.iter().map(|machine| Profile::new(machine, &config)).collect();
        let census: Vec<_> =
            profiles.iter().zip(&survey.sorts).map(|(profile, sort)| (profile, sort.nodes.len())).collect();
        let new = Norm::new(&census, survey.routed);
        let breaks = |profile| {
            compare::differences(profile, &new).iter().any(|difference| difference.effect == Effect::Breaks)
        };
        // Link-local addresses agree everywhere, and hide the subnets that they cannot cross.
        let is_link_local =
            |norm: &Norm| norm.families.iter().any(|family| family.0 == AddressClass::LinkLocal);
        let works = !profiles.iter().any(breaks) && (is_link_local(norm) || !is_link_local(&new));
        works.then(|| ((new.rates.iter().map(|&rate| u64::from(rate)).sum::<u64>(), new.rails), setting))
    };
    // Of equally good guesses the first wins.
    guesses(survey, norm, &samples)
        .into_iter()
        .rev()
        .filter_map(worth)
        .max_by_key(|(worth, _)| *worth)
        .map(|(_, setting)| setting)
}

fn guesses(survey: &Survey<'_>, norm: &Norm, samples: &[&Machine]) -> Vec<(Setting, Config)> {
    let config = survey.config;
    let setting = |variable, value: &String| Setting { variable, value: value.as_str().into() };
    let mut guesses = Vec::new();

    let kinds: BTreeSet<_> =
        samples.iter().flat_map(|machine| PortRef::all(machine).map(|at| at.port.kind)).collect();
    let subnets = norm.subnets.iter().take(MOST_SUBNETS).map(ToString::to_string);
    // What the user's own include list leaves is all there is.
    for list in subnets
        .chain(kinds.iter().map(|kind| format!("kind={}", kind.code())))
        .filter(|_| config.include.items.is_empty())
    {
        guesses.extend(
            list.parse()
                .ok()
                .map(|include| (setting("NICSEL_INCLUDE", &list), Config { include, ..config.clone() })),
        );
    }

    let rivals = unmatched_rails(survey, norm);
    let already = config.exclude.items.iter().map(|item| item.text.as_str());
    let list = join(already.chain(rivals.iter().map(|name| name.as_str())), ",");
    guesses.extend(
        list.parse()
            .ok()
            .map(|exclude| (setting("NICSEL_EXCLUDE", &list), Config { exclude, ..config.clone() })),
    );

    for index in 0..GID_INDEXES {
        guesses.push((
            setting("NICSEL_GID_INDEX", &index.to_string()),
            Config { gid_index: Some(index), ..config.clone() },
        ));
    }
    guesses
}

/// The rails that some node lacks, or has in a way that cannot talk to the others.
fn unmatched_rails<'a>(survey: &'a Survey<'_>, norm: &Norm) -> BTreeSet<&'a Label> {
    let profiles = || survey.sorts.iter().map(|sort| &sort.profile);
    let is_sound = |profile: &Profile, name: &Label| {
        profile
            .rails
            .iter()
            .chain(&profile.standby)
            .any(|rail| rail.name == *name && compare::can_talk(rail, norm))
    };
    let names: BTreeSet<&Label> =
        profiles().flat_map(|profile| &profile.rails).map(|rail| &rail.name).collect();
    names.into_iter().filter(|name| !profiles().all(|profile| is_sound(profile, name))).collect()
}
