//! A job has one value of a setting for all its nodes, so what each node makes of that value is compared.

use std::collections::BTreeSet;

use super::{JobSettings, REPAIR, UNDER_RUN, WrongSetting};
use crate::check::finding::Mend;
use crate::config::Config;
use crate::model::Machine;

/// Nodes that are alike, and what is wrong there with the job's settings.
pub(in crate::check) struct Judged<'a> {
    pub wrong: Vec<WrongSetting>,
    /// Whether nothing of the nodes' own breaks a job.
    pub is_sound: bool,
    pub sample: Option<&'a Machine>,
}

impl JobSettings {
    pub(in crate::check) fn compare(&self, classes: &mut [Judged<'_>], config: &Config) {
        if classes.len() < 2 || !classes.iter().any(|class| class.is_sound) {
            return;
        }
        for given in &self.values {
            mark_odd_addresses(classes, &given.name);
            self.agree_on_one_line(classes, &given.name, config);
        }
    }

    /// A line that mends one node can send the others to storage, so the cluster gets one that suits all sound nodes.
    fn agree_on_one_line(&self, classes: &mut [Judged<'_>], variable: &str, config: &Config) {
        let mut lines = Vec::new();
        for class in classes.iter() {
            let Some(wrong) = class.wrong_in(variable) else { continue };
            lines.extend(wrong.mend.clone().map(|mend| (class.is_sound, wrong.remedy, mend)));
        }
        lines.sort_by_key(|&(is_sound, ..)| !is_sound);
        let Some((is_of_sound, _, first)) = lines.first().cloned() else { return };

        let suits = |mend: &Mend| {
            let mended = self.mended(mend);
            let mut samples = classes.iter().filter(|class| class.is_sound).filter_map(|class| class.sample);
            samples.all(|machine| {
                let left = mended.judge(&config.node(machine.clone()), config);
                !left.iter().any(|wrong| wrong.given.name == variable && wrong.harm.effect.fails(true))
            })
        };
        let mut tried = BTreeSet::new();
        let (remedy, mend) =
            match lines.into_iter().find(|(.., mend)| tried.insert(mend.clone()) && suits(mend)) {
                Some((_, remedy, mend)) => (remedy, Some(mend)),
                None if is_of_sound => (UNDER_RUN, Some(Mend { value: None, ..first })),
                None => (REPAIR, None),
            };
        for wrong in classes.iter_mut().flat_map(|class| &mut class.wrong) {
            if wrong.given.name == variable && wrong.mend.is_some() {
                (wrong.remedy, wrong.mend) = (remedy, mend.clone());
            }
        }
    }

    fn mended(&self, Mend { variable, value }: &Mend) -> Self {
        let mut mended = self.clone();
        let Some(position) = self.values.iter().position(|given| given.name == *variable) else {
            return mended;
        };
        match value {
            Some(value) => mended.values[position].value = value.as_str().into(),
            None => _ = mended.values.remove(position),
        }
        mended
    }
}

/// An address of another sort than the rail's is harmless if every node has it, and harmful if only some do.
fn mark_odd_addresses(classes: &mut [Judged<'_>], variable: &str) {
    let is_odd = |class: &Judged<'_>| class.wrong_in(variable).is_some_and(|it| it.harm.if_alone.is_some());
    if classes.iter().filter(|class| class.is_sound).all(is_odd) {
        return;
    }
    for WrongSetting { given, harm, .. } in classes.iter_mut().flat_map(|class| &mut class.wrong) {
        if let Some(effect) = harm.if_alone.filter(|_| given.name == variable) {
            harm.effect = effect;
            harm.what += ", unlike on other nodes";
        }
    }
}

impl Judged<'_> {
    fn wrong_in(&self, variable: &str) -> Option<&WrongSetting> {
        self.wrong.iter().find(|wrong| wrong.given.name == variable)
    }
}
