//! Looks for one setting under which nothing breaks. Each guess is tried on every class of node.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::class::Class;
use super::difference::Differences;
use super::reference::Reference;
use super::{Setting, Survey, compare, judge};
use crate::base::text::{Label, count, gbps, join};
use crate::config::Config;
use crate::model::{AddressClass, Machine};
use crate::node::Role;
use crate::select::{Criteria, PortRef};

const GID_INDEXES: u32 = 8;
const MOST_SUBNETS: usize = 16;

/// A variable, its value, and the settings with it.
type Guess = (&'static str, String, Config);

pub(super) fn find(survey: &Survey<'_>, reference: &Reference<'_>) -> Option<Setting> {
    if survey.samples.len() < survey.classes.len() {
        return None;
    }
    let worth = |(variable, value, config): Guess| {
        let samples = survey.samples.iter().zip(&survey.classes);
        let classes: Vec<Class> =
            samples.map(|(machine, old)| Class::of(machine, &config, old.nodes.clone())).collect();
        let expected = survey.expected_under(&config);
        let new = Reference::new(&classes, expected.as_ref(), survey.routed);
        // Link-local addresses agree everywhere, and hide the subnets that they cannot cross.
        let is_link_local =
            |it: &Reference<'_>| it.families.iter().any(|family| family.0 == AddressClass::LinkLocal);
        let works = (is_link_local(reference) || !is_link_local(&new))
            && !survey
                .samples
                .iter()
                .zip(&classes)
                .any(|(machine, class)| leaves_rails(survey, machine, class))
            && !judge::differences(&classes, &new).iter().any(Differences::breaks);
        let left = what_is_left(&classes);
        works.then(|| (left, Setting { variable, value: value.into(), cost: cost(reference, &new, left) }))
    };
    // Of equally good guesses the first wins.
    let working = guesses(survey, reference).into_iter().rev().filter_map(worth);
    working.max_by_key(|(worth, _)| *worth).map(|(_, setting)| setting)
}

/// Whether a node is given a port that would stand by without the guess, such as storage or the front end.
fn leaves_rails(survey: &Survey<'_>, machine: &Machine, guessed: &Class) -> bool {
    let node = survey.config.node(machine.clone());
    let pool = survey.config.rails(&node);
    let mut others = pool.standing_by.iter().filter(|nic| node.facts(nic.at).role() != Role::Rail);
    others.any(|nic| guessed.profile.rails.iter().any(|rail| rail.name == nic.at.id().label()))
}

/// The bandwidth and the number of the rails, on the best of the nodes that have fewest.
fn what_is_left(classes: &[Class]) -> (u64, usize) {
    let worth = |class: &Class| {
        let rails = &class.profile.rails;
        (rails.iter().filter_map(|rail| rail.mbps).map(u64::from).sum(), rails.len())
    };
    classes.iter().map(worth).max_by_key(|&(mbps, rails)| (Reverse(rails), mbps)).unwrap_or_default()
}

fn cost(old: &Reference<'_>, new: &Reference<'_>, (mbps, rails): (u64, usize)) -> String {
    let lost = match (old.fabric, new.fabric) {
        (Some(old), Some(kind)) if old != kind => {
            format!("{old} for {}", count(rails, &format!("{kind} rail")))
        }
        _ if rails < old.rails => format!("{} of {} rails", old.rails - rails, old.rails),
        _ => "no rail".into(),
    };
    let before: u64 = old.rates.iter().map(|&rate| u64::from(rate)).sum();
    if mbps < before { format!("{lost}, leaving {} of {}", gbps(mbps), gbps(before)) } else { lost }
}

fn guesses(survey: &Survey<'_>, reference: &Reference<'_>) -> Vec<Guess> {
    let criteria = &survey.config.criteria;
    let mut guesses = Vec::new();
    let mut guess = |variable, value, criteria| {
        guesses.push((variable, value, Config { criteria, ..survey.config.clone() }))
    };

    // What the user's own include list leaves is all there is.
    if criteria.include.items.is_empty() {
        let ports = survey.samples.iter().flat_map(PortRef::all);
        let kinds: BTreeSet<_> =
            ports.filter(|at| !at.device.is_nvswitch_bridge()).map(|at| at.port.kind).collect();
        let subnets = reference.subnets.iter().take(MOST_SUBNETS).map(ToString::to_string);
        for list in subnets.chain(kinds.iter().map(|kind| format!("kind={}", kind.code()))) {
            if let Ok(include) = list.parse() {
                guess("NICSEL_INCLUDE", list, Criteria { include, ..criteria.clone() });
            }
        }
    }

    let list = exclude_list(survey.config, &unmatched_rails(&survey.classes, reference));
    if let Ok(exclude) = list.parse() {
        guess("NICSEL_EXCLUDE", list, Criteria { exclude, ..criteria.clone() });
    }

    for index in 0..GID_INDEXES {
        guess("NICSEL_GID_INDEX", index.to_string(), Criteria { gid_index: Some(index), ..criteria.clone() });
    }
    guesses
}

/// A value for `NICSEL_EXCLUDE` that leaves out `ports`, and all that `config` leaves out already.
pub fn exclude_list<'a>(config: &'a Config, ports: impl IntoIterator<Item = &'a Label>) -> String {
    let already = config.criteria.exclude.items.iter().map(|item| &item.text);
    join(already.chain(ports).map(Label::as_str), ",")
}

/// The rails that some node lacks, or has in a way that cannot talk to the others.
fn unmatched_rails(classes: &[Class], reference: &Reference<'_>) -> BTreeSet<Label> {
    let is_sound = |class: &Class, name: &Label| {
        let mut rails = class.profile.rails.iter().chain(&class.profile.standby);
        rails.any(|rail| rail.name == *name && compare::can_talk(class, rail, reference))
    };
    let everyone = classes.iter().chain(reference.expected);
    let mut names: BTreeSet<Label> =
        everyone.flat_map(|class| &class.profile.rails).map(|rail| rail.name.clone()).collect();
    names.retain(|name| !classes.iter().all(|class| is_sound(class, name)));
    let found = judge::differences(classes, reference).into_iter().flat_map(|found| found.0);
    let astray = found.filter(|it| it.effect.fails(false) && ["gpu_plane", "no_path"].contains(&it.cause));
    names.extend(astray.flat_map(|difference| difference.ports));
    names
}
