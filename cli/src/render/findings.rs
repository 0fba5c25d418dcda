//! Findings for someone who was just woken: the verdict first, nodes as host lists, lines that fit.

use std::collections::BTreeSet;

use nicsel::check::{Effect, Finding, Mend};
use nicsel::hosts;
use nicsel::text::{Label, count};

use super::shell;

pub const WIDTH: usize = 80;
/// Of one effect.
const MOST_FINDINGS: usize = 8;
const MOST_LINES_OF_HOSTS: usize = 4;

/// The first line, such as "FAIL: 2 of 64 nodes will break a job: n[3-4]". `nodes` counts absent ones too.
pub fn verdict(findings: &[Finding], nodes: usize, strict: bool) -> String {
    let is_failure = findings.iter().any(|finding| finding.effect.fails(strict));
    let counted: Vec<&Finding> =
        findings.iter().filter(|finding| finding.effect.fails(strict || !is_failure)).collect();
    let sick: BTreeSet<&Label> = counted.iter().flat_map(|finding| &finding.nodes).collect();
    let effects: BTreeSet<Effect> = counted.iter().map(|finding| finding.effect).collect();
    let harm = match Vec::from_iter(effects)[..] {
        [] => return format!("OK: no fault on {}.", count(nodes, "node")),
        [Effect::Breaks] => "will break",
        [Effect::Slows] => "will slow",
        [.., Effect::Slows] => "may break or will slow",
        _ => "may break",
    };
    let who = if nodes == 1 { "1 node".into() } else { format!("{} of {nodes} nodes", sick.len()) };
    let start = format!("{}: {who} {harm} a job: ", if is_failure { "FAIL" } else { "WARNING" });
    let list = hosts::fold_within(sick, WIDTH.saturating_sub(start.len()), 1).concat();
    wrap(&(start + &list), "").join("\n")
}

/// A section for each effect that there is, each after an empty line.
pub fn sections(findings: &[Finding]) -> Vec<String> {
    let mut lines = Vec::new();
    for effect in BTreeSet::from_iter(findings.iter().map(|finding| finding.effect)) {
        let entries = findings.iter().filter(|finding| finding.effect == effect).map(entry);
        lines.extend(section(title(effect), entries));
    }
    lines
}

fn title(effect: Effect) -> &'static str {
    match effect {
        Effect::Breaks => "Will break the job",
        Effect::MayBreak => "May break the job",
        Effect::Slows => "Will slow the job",
        Effect::DependsOnRouting => "Depends on routing",
        _ => "Differs, with no known harm",
    }
}

/// An empty line, a title and the lines of the first few entries. Nothing without entries.
pub fn section(title: &str, mut entries: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let mut lines: Vec<String> = entries.by_ref().take(MOST_FINDINGS).flatten().collect();
    if lines.is_empty() {
        return lines;
    }
    lines.splice(..0, [String::new(), format!("{title}:")]);
    match entries.count() {
        0 => {}
        more => lines.push(format!("  and {more} more; --json lists all")),
    }
    lines
}

fn entry(finding: &Finding) -> Vec<String> {
    let mut lists = hosts::fold_within(&finding.nodes, WIDTH - "  :".len(), MOST_LINES_OF_HOSTS);
    let last = lists.pop().map(|list| list + ": ").unwrap_or_default();
    let mut lines: Vec<String> = lists.iter().flat_map(|list| wrap(list, "  ")).collect();
    lines.extend(wrap(&(last + &finding.detail), "  "));
    lines.extend(finding.mend.as_ref().map(|Mend { variable, value, .. }| match value {
        Some(value) => format!("      export {}", Label::from(shell::assignment(variable, value))),
        None => format!("      unset {variable}"),
    }));
    lines
}

/// A setting, which stays whole however long it is.
pub fn line_to_paste(variable: &str, value: &str) -> String {
    format!("  {}", Label::from(shell::assignment(variable, value)))
}

/// `text` in lines that fit. Under an indented first line the others are indented further.
pub fn wrap(text: &str, indent: &str) -> Vec<String> {
    let hanging = indent.repeat(2);
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(indent)
        .subsequent_indent(&hanging)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&Label::from(text).to_string(), options).into_iter().map(Into::into).collect()
}
