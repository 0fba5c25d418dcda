//! A check's report, in one screen however many nodes there are.

use nicsel::check::{Effect, Report};
use nicsel::text::{Label, count, join_some};

const MOST_LINES: usize = 8;
const MOST_NODES: usize = 4;

pub fn lines(report: &Report, unreadable: &[String]) -> Vec<String> {
    let mut lines = vec![headline(report)];
    let mut section = |title: &str, entries: Vec<String>| {
        if !entries.is_empty() {
            lines.extend([String::new(), format!("{title}:")]);
            lines.extend(entries.iter().take(MOST_LINES).map(|entry| format!("  {entry}")));
        }
        if entries.len() > MOST_LINES {
            lines.push(format!("  and {} more; --json lists all", entries.len() - MOST_LINES));
        }
    };
    let with = |effect| {
        let findings = report.findings.iter().filter(|finding| finding.effect == effect);
        let line = |finding: &nicsel::check::Finding| {
            // What hangs on routing is about the network, so it singles out no node.
            let who = match finding.nodes.len() {
                nodes if nodes > 1 && (nodes == report.nodes || effect == Effect::DependsOnRouting) => {
                    count(nodes, "node")
                }
                _ => join_some(&finding.nodes, ", ", MOST_NODES),
            };
            format!("{who}: {}", finding.detail)
        };
        findings.map(line).collect()
    };
    section("Could not be read", unreadable.to_vec());
    section("Will break the job", with(Effect::Breaks));
    section("Will slow the job", with(Effect::Slows));
    section("Depends on routing", with(Effect::DependsOnRouting));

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
