//! A ping's report.

use nicsel::Config;
use nicsel::text::{count, join};

use super::findings::{WIDTH, line_to_paste, sections, verdict, wrap};
use crate::ping::{Matrix, Report, Tally};

/// The marks of the matrix.
const WORKS: (char, &str) = ('#', "works");
const NO_PATH: (char, &str) = ('.', "no path");
const SMALL_ONLY: (char, &str) = ('s', "some lose full-size packets");
const MIXED: (char, &str) = ('~', "works between some nodes");
const UNTRIED: (char, &str) = ('?', "not tried");

pub fn lines(report: &Report, config: &Config) -> Vec<String> {
    let is_only_untested = report.findings.iter().all(|finding| finding.cause == "untested");
    let mut lines = match report.paths {
        0 if is_only_untested => vec!["FAIL: nothing was tested, as no packet could be exchanged.".into()],
        0 => vec![verdict(&report.findings, report.nodes, true), "No packet was exchanged.".into()],
        paths => vec![
            verdict(&report.findings, report.nodes, true),
            format!(
                "Tried {} both ways, and found {}.",
                count(paths, "path"),
                count(report.planes.len(), "plane")
            ),
        ],
    };
    lines.extend(sections(&report.findings));
    if report.paths > 0 {
        lines.push(String::new());
        lines.extend(matrix(&report.matrix));
    }
    if !report.planes.is_empty() {
        lines.push(String::new());
        lines.extend(advice(report, config));
    }
    lines
}

fn matrix(matrix: &Matrix) -> Vec<String> {
    let names: Vec<String> =
        matrix.ports.iter().enumerate().map(|(number, port)| format!("{number:>2} {port}")).collect();
    let margin = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let gap = if margin + 2 * names.len() <= WIDTH { " " } else { "" };
    if margin + 1 + names.len() > WIDTH {
        return vec!["The matrix is too wide to print; --json has it.".into()];
    }
    let digits = join((0..names.len()).map(|number| number % 10), gap);
    let mut lines = vec![format!("{:margin$} {digits}", "")];
    for (name, row) in names.iter().zip(&matrix.rows) {
        lines.push(format!("{name:margin$} {}", join(row.iter().map(|tally| mark(tally).0), gap)));
    }
    let is_used = |used: &(char, &str)| matrix.rows.iter().flatten().any(|tally| mark(tally) == *used);
    let legend = [WORKS, NO_PATH, SMALL_ONLY, MIXED, UNTRIED].into_iter().filter(is_used);
    lines.extend(wrap(&join(legend.map(|(mark, meaning)| format!("{mark} {meaning}")), "   "), ""));
    lines
}

fn mark(tally: &Tally) -> (char, &'static str) {
    match (tally.full, tally.small_only, tally.nothing) {
        (0, 0, 0) => UNTRIED,
        (_, 0, 0) => WORKS,
        (0, 0, _) => NO_PATH,
        (_, 0, _) => MIXED,
        _ => SMALL_ONLY,
    }
}

fn advice(report: &Report, config: &Config) -> Vec<String> {
    let mut lines = Vec::new();
    match &report.setting {
        Some(setting) => {
            lines.push("To steer by these planes, set this on every node, or give it to --planes:".into());
            lines.push(line_to_paste(setting.variable, &setting.value));
        }
        None => lines.push("No --planes is true of all these nodes, so none is safe.".into()),
    }
    if !report.exclude.is_empty() {
        let cost = count(report.exclude.len(), "rail");
        let text = format!(
            "Until the repair, leave the faulty nodes out. Or give up {cost} on every node, and ping again:"
        );
        lines.extend(wrap(&text, ""));
        lines.push(line_to_paste("NICSEL_EXCLUDE", &report.exclude_list(config)));
    }
    lines
}
