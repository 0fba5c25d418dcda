//! What the log says of a steered list: only what was done to it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::rule::Cut;
use super::{Edit, Mode, Process, Steering, share};
use crate::base::text::join_some;
use crate::model::PortId;
use crate::select::{Nic, Reason, warning_lines};

impl Edit {
    /// Adds what there is to say and to remember of one list of rivals, which `subject` returned.
    pub(super) fn note(&mut self, subject: &str, process: Process<'_>, steering: &Steering) {
        let Steering { case, cut, items, rails, share, chosen, kept, complaint } = steering;
        // A list that left no choice, as when hints name a domain, says nothing about the next.
        if let Some(share) = share.as_ref().filter(|share| (1..rails.nics.len()).contains(&share.nics.len()))
        {
            self.shares.push(share::best_first(share));
        }
        let selection = share.as_ref().unwrap_or(rails);
        self.warnings.extend(warning_lines(selection.failure(), &selection.warnings));
        self.warnings.extend(complaint.clone());
        if !process.wants_explanation {
            return;
        }

        if let Some(share) = share {
            let chosen: HashSet<&PortId> = chosen.iter().collect();
            let given = share.nics.iter().filter(|nic| chosen.contains(&nic.id()));
            self.explanation.extend(given.map(|nic| format!("using {nic}: {}", nic.detail)));
        }
        self.explanation.extend(dropped(steering));
        if let Some(rank) = selection.rank.as_ref().filter(|_| matches!(cut, Cut::BestFirst | Cut::Share)) {
            self.explanation.extend(rank.explanation());
        }

        let mut seen = HashSet::new();
        let names = kept.iter().map(|&position| &items[position].name).filter(|&name| seen.insert(name));
        let names = if kept.is_empty() { "nothing".into() } else { join_some(names, ", ", 32) };
        let verb = if process.mode == Mode::Observe { "would give" } else { "gives" };
        self.explanation.push(format!("{subject} {verb} {names}: {cut}, because {case}"));
    }
}

/// A line for each cause for which ports were taken out.
fn dropped(steering: &Steering) -> Vec<String> {
    let Steering { items, rails, share, kept, .. } = steering;
    let given: HashSet<PortId> =
        kept.iter().flat_map(|&position| &items[position].usable).map(Nic::id).collect();
    let kept: HashSet<usize> = kept.iter().copied().collect();
    let gone = (0..items.len()).filter(|position| !kept.contains(position)).map(|position| &items[position]);
    let lost: HashSet<PortId> = gone.clone().flat_map(|item| &item.usable).map(Nic::id).collect();

    let faults = gone.flat_map(|item| &item.rejected);
    let passed_over = share.as_ref().unwrap_or(rails).rejected.iter();
    let passed_over = passed_over.filter(|port| lost.contains(&port.id()) && !given.contains(&port.id()));
    let mut causes = BTreeMap::<(Reason, &str), BTreeSet<_>>::new();
    for port in faults.chain(passed_over) {
        causes.entry((port.reason, &port.detail)).or_default().insert((port.id(), port.name()));
    }
    let line = |((reason, detail), ports): (_, BTreeSet<(PortId, String)>)| {
        format!("not {} ({reason}): {detail}", join_some(ports.iter().map(|(_, name)| name), ", ", 16))
    };
    causes.into_iter().map(line).collect()
}
