//! A check's report: in one screen however many nodes there are, or in one line.

use std::collections::{BTreeSet, HashMap};

use nicsel::check::{Finding, Report};
use nicsel::hosts;
use nicsel::text::{Label, count, without_remedy};

use super::findings::{WIDTH, line_to_paste, section, sections, verdict, wrap};

/// As much of a drain reason as `sinfo` can be asked to show on a wide terminal.
const LONGEST_LINE: usize = 120;

pub struct Health<'a> {
    pub report: &'a Report,
    pub unreadable: &'a [Unreadable],
    pub strict: bool,
}

/// A file that could not be read.
pub struct Unreadable {
    pub name: Label,
    pub error: String,
}

impl Health<'_> {
    pub fn is_ok(&self) -> bool {
        !self.report.fails(self.strict) && self.unreadable.is_empty()
    }

    pub fn lines(&self) -> Vec<String> {
        let report = self.report;
        let mut lines = vec![self.verdict()];
        lines.extend(wrap(&self.headline(), ""));
        lines
            .extend(section("Could not be read", self.unreadable.iter().map(|file| wrap(&file.error, "  "))));
        lines.extend(sections(&report.findings));

        lines.push(String::new());
        if let Some(setting) = &report.setting {
            let cost =
                format!("Until that is mended, set this on every node. Each gives up {}.", setting.cost);
            lines.extend(wrap(&cost, ""));
            lines.push(line_to_paste(setting.variable, &setting.value));
        }
        if !report.left_out.is_empty() {
            let start = "Left out, as not in --hosts: ";
            let list = hosts::fold_within(&report.left_out, WIDTH - start.len(), 1).concat();
            lines.extend(wrap(&format!("{start}{list}"), ""));
        }
        lines.push("No packet was sent: to test cables and switches, run nicsel ping.".into());
        lines
    }

    /// The worst finding without its remedy, or the verdict if there is none.
    pub fn line(&self) -> String {
        let findings: Vec<&Finding> =
            self.report.findings.iter().filter(|it| it.effect.fails(true)).collect();
        if findings.is_empty() || self.is_about_files() {
            return self.verdict();
        }
        let worst = findings[0];
        let word = if worst.effect.fails(self.strict) { "FAIL" } else { "WARNING" };
        let nodes = hosts::fold_within(&worst.nodes, LONGEST_LINE / 4, 1).concat();
        let what = without_remedy(&worst.detail);
        let line = Label::from(format!("{word} {nodes} {}: {what}", worst.cause)).to_string();

        let mut more =
            if findings.len() > 1 { format!(" (+{} more)", findings.len() - 1) } else { String::new() };
        if !self.unreadable.is_empty() {
            more += &format!(" (unreadable: {})", self.unreadable_names());
        }
        let room = LONGEST_LINE.saturating_sub(more.len()).max(LONGEST_LINE / 4);
        if line.chars().count() <= room {
            return line + &more;
        }
        line.chars().take(room - "...".len()).collect::<String>() + "..." + &more
    }

    /// The nodes that fail, as one host list. `hosts` has the host of each node that is called otherwise.
    pub fn failing_hosts(&self, hosts: &HashMap<Label, Label>) -> Option<String> {
        let failing = self.report.findings.iter().filter(|finding| finding.effect.fails(self.strict));
        let nodes = failing.flat_map(|finding| &finding.nodes);
        let failing: BTreeSet<&Label> = nodes.map(|node| hosts.get(node).unwrap_or(node)).collect();
        (!failing.is_empty()).then(|| hosts::fold(failing))
    }

    fn unreadable_names(&self) -> String {
        hosts::fold_within(self.unreadable.iter().map(|file| &file.name), LONGEST_LINE / 4, 1).concat()
    }

    /// Whether files that cannot be read are all that fails.
    fn is_about_files(&self) -> bool {
        !self.unreadable.is_empty() && !self.report.fails(self.strict)
    }

    fn verdict(&self) -> String {
        let Report { findings, nodes, .. } = self.report;
        if self.is_about_files() {
            return format!(
                "ERROR: {} cannot be read: {}",
                count(self.unreadable.len(), "file"),
                self.unreadable_names()
            );
        }
        let missing = findings.iter().filter(|finding| finding.cause == "missing_host");
        verdict(findings, nodes + missing.map(|finding| finding.nodes.len()).sum::<usize>(), self.strict)
    }

    fn headline(&self) -> String {
        let Report { nodes, alike, usual, .. } = self.report;
        let checked = format!("Checked {}", count(*nodes, "node"));
        let is_sound = !self.report.fails(true) && self.unreadable.is_empty();
        match alike.len() {
            0 => format!("{checked}."),
            1 if *nodes == 1 => format!("{checked}: {usual}."),
            1 => format!("{checked}. {} is taken as right: {usual}.", alike[0]),
            alike if alike == *nodes && is_sound => format!("{checked}. All agree: {usual}."),
            alike => format!("{checked}. {alike} are alike: {usual}."),
        }
    }
}
