//! How nodes meet, with described machines, from which no packet can be sent. The lab sends real ones.

use std::fs;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::{Run, command, nicsel};

/// Starts a node of that name, with one port of that kind.
fn start(directory: &TempDir, host: &str, kind: &str, flags: &str) -> Child {
    let port = nicsel::model::Port::new(1, kind.parse().unwrap());
    let mut machine = nicsel::model::Machine::default();
    machine.hostname = Some(host.into());
    machine.devices.push(nicsel::model::Device::new("nic0", vec![port]));
    let (_, capture) = tempfile::NamedTempFile::new_in(directory).unwrap().keep().unwrap();
    fs::write(&capture, nicsel::capture::write(&machine)).unwrap();

    let mut command = command(&format!("ping {flags} --dir"));
    command.arg(directory.path().join("meet")).env("NICSEL_FROM", capture);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn end(node: Child) -> Run {
    Run::from(node.wait_with_output().unwrap()).exits(1)
}

/// The causes and nodes in the report, which all of `nodes` must print.
fn verdict(nodes: impl IntoIterator<Item = Child>) -> String {
    let reports: Vec<_> = nodes.into_iter().map(|node| end(node).json()).collect();
    assert!(reports.iter().all(|report| *report == reports[0]), "{reports:#?}");
    let findings = reports[0]["findings"].as_array().unwrap().iter();
    nicsel::text::join(findings.map(|finding| format!("{} {}", finding["cause"], finding["nodes"])), " ")
        .replace('"', "")
}

fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn has_arrived(file: &Path, host: &str) -> bool {
    fs::read_to_string(file).is_ok_and(|record| record.contains(host))
}

#[test]
fn a_fabric_without_verbs_is_said_to_be_untested() {
    let directory = TempDir::new().unwrap();
    let nodes = [("a", "slingshot"), ("b\x1b[2J", "iwarp")]
        .map(|(host, kind)| start(&directory, host, kind, "--nodes 2"));
    for text in nodes.map(|node| end(node).stdout) {
        assert!(text.starts_with("FAIL: nothing was tested"), "{text}");
        assert!(text.contains("Slingshot has no verbs") && text.contains("iWARP has no verbs"), "{text}");
        assert!(text.contains(r"b\u{1b}[2J") && !text.contains('\x1b'), "{text}");
    }
}

#[test]
fn many_nodes_without_ranks_meet_run_after_run() {
    let directory = TempDir::new().unwrap();
    for _ in 0..2 {
        let nodes = [1, 2, 3, 4, 5, 6, 7, 8, 9]
            .map(|n| start(&directory, &format!("n{n}"), "ib", "--nodes 9 --json"));
        assert_eq!(verdict(nodes), "untested [n1,n2,n3,n4,n5,n6,n7,n8,n9]");
    }
    // Its file of the earlier runs does not stand in for a node.
    let alone = start(&directory, "n1", "ib", "--nodes 2 --hosts n[1-2] --timeout 1 --json");
    assert_eq!(verdict([alone]), "missing_host [n2] untested [n1]");
}

#[test]
fn a_host_that_is_not_listed_stands_for_no_other() {
    let directory = tempfile::tempdir().unwrap();
    let nodes = ["x1", "n2"].map(|host| start(&directory, host, "ib", "--json --nodes 2 --hosts n1,n2"));
    assert_eq!(verdict(nodes), "missing_host [n1] untested [n2,x1]");
}

#[test]
fn a_run_that_was_killed_is_not_joined() {
    let directory = TempDir::new().unwrap();
    let mut killed = start(&directory, "n2", "ib", "--nodes 2 --hosts n[1-2]");
    wait_until(|| directory.path().join("meet/nicsel-ping-1/pulse").exists());
    killed.kill().unwrap();
    killed.wait().unwrap();
    let alone = start(&directory, "n1", "ib", "--nodes 2 --hosts n[1-2] --timeout 1 --json");
    assert_eq!(verdict([alone]), "missing_host [n2] untested [n1]");
}

#[test]
fn broken_and_foreign_files_change_nothing() {
    let directory = TempDir::new().unwrap();
    let (meet, flags) = (directory.path().join("meet"), "--nodes 2 --hosts n[1-2] --json");
    let run = meet.join("nicsel-ping-1");
    let first = start(&directory, "n1", "ib", flags);
    wait_until(|| has_arrived(&run.join("0.json"), "n1"));
    for file in [meet.join("n2.json"), run.join("0.json"), run.join("1.json"), run.join("7.json")] {
        fs::write(file, "{\"host\": \"n").unwrap();
    }
    assert_eq!(verdict([first, start(&directory, "n2", "ib", flags)]), "untested [n1,n2]");
}

#[test]
fn bad_flags_are_refused_with_the_cause() {
    for (flags, cause) in [
        ("--dir d --nodes 1", "2..="),
        ("--dir d --nodes 2 --timeout 0", "--timeout"),
        ("--dir d --nodes 2 --hosts n[1-3]", "--hosts has 3 hosts, but --nodes is 2"),
        ("--dir /dev/null/d --nodes 2", "cannot use /dev/null/d: Not a directory"),
    ] {
        let stderr = nicsel(&format!("ping {flags}")).exits(2).stderr;
        assert!(stderr.contains(cause), "{stderr}");
    }
}
