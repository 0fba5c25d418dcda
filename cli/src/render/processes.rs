//! The processes and ports of `nicsel ps`.

use std::collections::BTreeMap;
use std::fmt::Display;

use nicsel::text::{Label, join_some};

use super::findings::{section, wrap};
use super::table_under;
use crate::ps::{PortRow, ProcessRow, Report};

pub fn lines(report: &Report) -> Vec<String> {
    let mut lines = if report.processes.is_empty() {
        vec!["No process is seen to have a queue pair.".into()]
    } else {
        let heading = ["PID", "COMMAND", "RANK", "CPUS", "GPU", "USES", "NICSEL WOULD GIVE"];
        table_under(&heading, report.processes.iter().map(|row| process(row, &report.ports)))
    };
    if !report.ports.is_empty() {
        lines.push(String::new());
        let heading = ["PORT", "PROCESSES", "MBIT/S OUT", "MBIT/S IN", "NOTE"];
        lines.extend(table_under(&heading, report.ports.iter().map(port)));
    }

    let mut marks = BTreeMap::<_, Vec<u32>>::new();
    for process in &report.processes {
        for mark in &process.marks {
            marks.entry((&mark.port, &mark.detail)).or_default().push(process.pid);
        }
    }
    let entry = |((port, detail), pids)| {
        wrap(&format!("{} on {port}: {detail}", join_some::<u32>(pids, ", ", 8)), "  ")
    };
    lines.extend(section("On a wrong port", marks.into_iter().map(entry)));
    lines.extend(section("Not seen", report.unseen.iter().map(|unseen| wrap(unseen, "  "))));
    lines
}

fn process(row: &ProcessRow, ports: &[PortRow]) -> Vec<String> {
    let marked = |port: &Label| match row.marks.iter().find(|mark| mark.port == *port) {
        Some(mark) => format!("{port}({})", mark.mark),
        None if ports.iter().any(|other| other.is_idle && other.port == *port) => format!("{port}(idle)"),
        None => port.to_string(),
    };
    vec![
        row.pid.to_string(),
        row.command.to_string(),
        or_dash(row.local_rank),
        or_dash(row.cpus.as_ref()),
        or_dash(row.gpu),
        list(row.ports.iter().map(marked)),
        list(row.would_use.iter()),
    ]
}

fn port(row: &PortRow) -> Vec<String> {
    let rate = |mbps: Option<f64>| or_dash(mbps.map(|mbps| format!("{mbps:.1}")));
    let note = match row.reason {
        Some(reason) => format!("no rail: {reason}"),
        None if row.is_idle && row.sent_mbps.is_none() => "IDLE: no process uses it".into(),
        None if row.is_idle => "IDLE while others are busy".into(),
        None => String::new(),
    };
    vec![row.port.to_string(), row.processes.to_string(), rate(row.sent_mbps), rate(row.received_mbps), note]
}

fn list(ports: impl Iterator<Item = impl Display>) -> String {
    or_dash(Some(join_some(ports, " ", 4)).filter(|list| !list.is_empty()))
}

fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}
