//! `check` passes every sound cluster, names a faulty node and no other, and never advises leaving the rails.

use std::collections::BTreeSet;

use nicsel::check::{Report, Survey};
use nicsel::edge::job;
use nicsel::model::Machine;

use crate::cases::{self, Case, Failure};
use crate::fault::Fault;
use crate::node::{Node, Role};
use crate::{ask, built, support, tree};

/// `variables` are `NAME=value`, with blanks between them.
pub fn check(nodes: &[(&str, &Machine)], variables: &str) -> Report {
    let config = support::config("");
    let mut survey = Survey::new(&config).for_job(job::settings(&support::environment(variables)));
    for (name, machine) in nodes {
        survey.add((*name).into(), (*machine).clone());
    }
    survey.report()
}

/// The lists that a careful user would write for each library.
pub fn right_settings(node: &Node) -> String {
    let ports = nicsel::text::join(node.live_rails().map(|rail| format!("{}:1", rail.device)), ",");
    format!("NCCL_IB_HCA=={ports} UCX_NET_DEVICES={ports} NVSHMEM_HCA_LIST={ports}")
}

fn twins(node: &Node) -> [Machine; 2] {
    [1, 2].map(|host| built::machine(&node.on_host(host)))
}

pub fn harms(report: &Report) -> String {
    let findings = report.findings.iter().filter(|finding| finding.effect.fails(true));
    nicsel::text::join(findings.map(|it| format!("{:?} {}: {}", it.nodes, it.cause, it.detail)), " | ")
}

#[test]
fn check_names_the_faulty_node_and_no_other() {
    let mut sound = None;
    cases::judge_all(|case| {
        let machine = tree::with_addresses(case.node, &case.tree.machine());
        if case.fault.is_none() {
            sound = Some((case.node.clone(), twins(case.node)));
        }
        let (healthy, [first, second]) = sound.as_ref().unwrap();
        let cluster = [("good1", first), ("odd", &machine), ("good2", second)];
        match case.fault {
            None => judge_sound(case, &cluster),
            // A setting is no fault of a node.
            Some(Fault::Excluded) => Vec::new(),
            Some(fault) => judge_faulty(case, fault, healthy, &cluster),
        }
    });
}

fn judge_sound(case: &Case<'_>, cluster: &[(&str, &Machine)]) -> Vec<Failure> {
    let mut failures = Vec::new();
    for variables in ["", &right_settings(case.node)] {
        for report in [check(cluster, variables), check(&cluster[1..2], variables)] {
            if report.fails(true) {
                failures.push(Failure::new("a sound node fails", format!("{variables} {}", harms(&report))));
            }
        }
    }
    failures
}

fn judge_faulty(case: &Case<'_>, fault: Fault, healthy: &Node, cluster: &[(&str, &Machine)]) -> Vec<Failure> {
    let (report, mut failures) = (check(cluster, ""), Vec::new());
    let failing = report.findings.iter().filter(|finding| finding.effect.fails(true));
    let named: BTreeSet<&str> =
        failing.flat_map(|finding| &finding.nodes).map(|node| node.as_str()).collect();
    if named.iter().any(|&node| node != "odd") {
        failures.push(Failure::new("a sound node is blamed", harms(&report)));
    }
    let bandwidth = |node: &Node| node.live_rails().map(|rail| rail.gbps).sum::<u32>();
    if (fault == Fault::GpuGone || bandwidth(case.node) < bandwidth(healthy)) && !named.contains("odd") {
        failures.push(Failure::new("the faulty node passes", harms(&report)));
    }

    if let Some(setting) = &report.setting {
        let name = setting.variable.trim_start_matches("NICSEL_").to_lowercase().replace('_', "-");
        let rails = nicsel::survey(cluster[0].1, &support::config(&format!("{name}={}", setting.value))).nics;
        if ask::devices(&rails).iter().any(|device| healthy.port(device).role != Role::Rail) {
            failures.push(Failure::new("the advice leaves the rails", format!("{setting:?}")));
        }
    }
    failures
}
