//! The nodes that did not come, did not finish or could not send.

use std::collections::{BTreeMap, HashSet};

use nicsel::check::{Effect, Finding};
use nicsel::hosts::Roster;
use nicsel::text::Label;

use super::blame::{Blame, Fault, list};
use super::fabric::Fabric;
use super::record::Record;

pub(super) fn findings(records: &[Option<Record>], hosts: &[Label], fabric: &Fabric<'_>) -> Vec<Finding> {
    let mut blame = Blame::default();
    let fault =
        |effect, cause, detail: &str| Fault { effect, cause, ports: Vec::new(), detail: detail.into() };
    let mut seen = HashSet::new();
    for record in records.iter().flatten() {
        if !seen.insert(&record.host) {
            let detail = "it took the place of more than one node; start one task on each node";
            blame.add(&record.host, fault(Effect::MayBreak, "duplicate_host", detail));
        }
        if !record.finished {
            let detail = "it arrived, and then stopped or hung before it had finished";
            blame.add(&record.host, fault(Effect::Breaks, "stopped", detail));
        }
        for fault in untested(record) {
            blame.add(&record.host, fault);
        }
    }

    let absent = absent(records, hosts);
    // A node that was left alone by the faults of others has none of its own.
    let is_alone = fabric.nodes.is_empty() && fabric.cut_short.len() == 1 && records.len() > 1;
    for record in fabric.cut_short.iter().filter(|_| !is_alone) {
        let detail = "not tested against all its peers, as they or the time ran out; try a longer --timeout";
        blame.add(&record.host, fault(Effect::MayBreak, "cut_short", detail));
    }
    absent.into_iter().chain(blame.findings()).collect()
}

fn untested(record: &Record) -> impl Iterator<Item = Fault<'_>> {
    let mut causes = BTreeMap::<&Label, Vec<&Label>>::new();
    for untested in &record.untested {
        causes.entry(&untested.why).or_default().extend(&untested.port);
    }
    causes.into_iter().map(|(why, ports)| {
        if ports.is_empty() {
            return Fault { effect: Effect::Breaks, cause: "no_rail", ports, detail: why.to_string() };
        }
        let detail = format!("no packet was sent from {}: {why}", list(&ports));
        Fault { effect: Effect::MayBreak, cause: "untested", ports, detail }
    })
}

fn absent(records: &[Option<Record>], hosts: &[Label]) -> Option<Finding> {
    let empty: Vec<usize> = (0..records.len()).filter(|&slot| records[slot].is_none()).collect();
    let (nodes, advice) = match unseen(records, hosts) {
        Some(nodes) => (nodes, ""),
        None if empty.is_empty() => return None,
        None => (stand_in_names(records, &empty), "; give --hosts to learn the host's name"),
    };
    Some(Finding::new(Effect::Breaks, "missing_host", format!("it did not arrive in time{advice}"), nodes))
}

/// Names for the `empty` slots: their ranks, if every node that came took the slot of its rank.
fn stand_in_names(records: &[Option<Record>], empty: &[usize]) -> Vec<Label> {
    let has_its_rank = |(slot, record): (u32, &Option<Record>)| record.iter().all(|it| it.rank == Some(slot));
    if (0..).zip(records).all(has_its_rank) {
        empty.iter().map(|rank| format!("rank{rank}").into()).collect()
    } else {
        (1..=empty.len()).map(|number| format!("unknown{number}").into()).collect()
    }
}

/// Those of `hosts` that have no record. `None` if no record is of any of them, as they then go by other names.
fn unseen(records: &[Option<Record>], hosts: &[Label]) -> Option<Vec<Label>> {
    let roster = Roster::new(hosts);
    let mut is_seen = vec![false; hosts.len()];
    for position in records.iter().flatten().filter_map(|record| roster.position(&record.host)) {
        is_seen[position] = true;
    }
    if !is_seen.contains(&true) {
        return None;
    }
    let unseen: Vec<Label> =
        hosts.iter().zip(is_seen).filter(|(_, is_seen)| !is_seen).map(|(host, _)| host.clone()).collect();
    (!unseen.is_empty()).then_some(unseen)
}
