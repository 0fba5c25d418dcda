//! A check's report, in one screen however many nodes there are.

use nicsel::check::Report;
use nicsel::text::{Label, count};

use super::findings::{section, sections, verdict, wrap};

pub fn lines(report: &Report, unreadable: &[String]) -> Vec<String> {
    let mut lines = vec![verdict(&report.findings, report.nodes, false)];
    lines.extend(wrap(&headline(report), ""));
    lines.extend(section("Could not be read", unreadable.iter().map(|error| wrap(error, "  "))));
    lines.extend(sections(&report.findings));

    lines.push(String::new());
    if let Some(setting) = &report.setting {
        let assignment = super::shell::assignment(setting.variable, &setting.value);
        lines.push(format!("All nodes agree with {}", Label::from(assignment)));
    }
    lines.push("Not checked: routes, cabling and switch settings.".into());
    lines
}

fn headline(report: &Report) -> String {
    let checked = format!("Checked {}", count(report.nodes, "node"));
    match report.alike.len() {
        0 => format!("{checked}."),
        1 if report.nodes == 1 => format!("{checked}: {}.", report.usual),
        1 => format!("{checked}. {} is taken as right: {}.", report.alike[0], report.usual),
        alike if alike == report.nodes => format!("{checked}. All agree: {}.", report.usual),
        alike => format!("{checked}. {alike} are alike: {}.", report.usual),
    }
}
