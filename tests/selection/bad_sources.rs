//! Damaged and oversized sources: a clear error, or a verdict on the one port.

use std::sync::atomic::{AtomicBool, Ordering};

use nicsel::{ErrorKind, Job, Reason, Source, limits};

use crate::support::sysfs::{Dir, Tree};
use crate::support::*;

const HWLOC: &str = include_str!("../data/small.hwloc.xml");
const NCCL: &str = include_str!("../data/small.nccl.xml");
const CAPTURE_V1: &str = include_str!("../data/capture-v1.json");

fn load(bytes: impl AsRef<[u8]>) -> nicsel::Result<nicsel::model::Machine> {
    Source::Text(bytes.as_ref().into()).load()
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, parts: &[&str]) {
    let error = load(bytes).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Source);
    assert_has(&error.to_string(), parts);
}

fn two_devices() -> (Tree, Dir) {
    let tree = Tree::new(1, 1, 2);
    let port = tree.slot(0x11, 0).roce("bad", 100, "eth0", "192.0.2.1");
    tree.slot(0x13, 0).roce("good", 100, "eth1", "192.0.2.2");
    (tree, port)
}

#[test]
fn a_damaged_port_is_that_ports_problem() {
    type Damage = fn(&Dir) -> &Dir;
    let cases: [(Damage, &str); 6] = [
        (|port| port.set("state", "\u{1b}[2Jnonsense"), r#"its state reads "\u{1b}[2Jnonsense""#),
        (|port| port.set("state", "9: NEW"), "its state reads \"9: NEW\""),
        (|port| port.set("state", ""), "its state reads \"\""),
        (|port| port.unreadable("state"), "its state cannot be read"),
        (|port| port.remove("state"), "its state cannot be read"),
        (|port| port.set("link_layer", "Token Ring"), "its link_layer reads \"Token Ring\""),
    ];
    for (damage, expected) in cases {
        let (tree, port) = two_devices();
        damage(&port);
        let selection = tree.select("rails=all");
        assert_eq!(nics(&selection), "good:1 gid 3");
        assert_has(&verdict(&selection, "bad:1"), &["unreadable", expected]);
    }
}

#[test]
fn a_garbled_detail_is_unknown_and_said_so() {
    let (tree, port) = two_devices();
    port.set("rate", "fast").dir("gids").set("1", "zz");
    tree.dir("sys/class/infiniband/bad/device").set("numa_node", "?");
    let selection = tree.select("rails=all");
    assert_eq!(nics(&selection), "bad:1 gid 3, good:1 gid 3");
    assert_has(
        &warnings(&selection),
        &["garbled_value: bad: ports/1/gids/1 reads \"zz\", ports/1/rate reads \"fast\""],
    );
}

#[test]
fn a_fifo_does_not_hang_the_scan() {
    let (tree, port) = two_devices();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(port.remove("state").path().join("state"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(nics(&tree.select("rails=all")), "good:1 gid 3");
}

#[test]
fn a_device_may_vanish_in_the_middle_of_a_scan() {
    let (tree, _) = two_devices();
    let here = tree.root().join("sys/class/infiniband/bad").canonicalize().unwrap();
    let (away, done) = (tree.root().join("away"), AtomicBool::new(false));
    let selections: Vec<_> = std::thread::scope(|threads| {
        threads.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                std::fs::rename(&here, &away).and_then(|()| std::fs::rename(&away, &here)).unwrap();
            }
        });
        let selections = (0..300).map(|_| tree.context("rails=all").select(&Job::default())).collect();
        done.store(true, Ordering::Relaxed);
        selections
    });
    for selection in selections.into_iter().map(Result::unwrap) {
        assert_has(&nics(&selection), &["good:1 gid 3"]);
        assert!(
            selection.rejected.iter().all(|port| port.device == *"bad" && port.reason != Reason::Excluded)
        );
    }
    std::fs::rename(&here, &away).unwrap();
    assert_has(&verdict(&tree.select(""), "bad:1"), &["unreadable", "may have been removed"]);
}

#[test]
fn the_samples_give_their_answers_however_they_were_saved() {
    for (text, settings, expected) in [
        (HWLOC, "gpu=0", "mlx5_1:1 gid 0"),
        (NCCL, "gpu=0", "mlx5_1:1 gid 0"),
        (CAPTURE_V1, "gpu=0 probe=1", "mlx5_0:1 gid 3"),
    ] {
        let clean = load(text).unwrap();
        assert_eq!(nics(&select(&clean, settings)), expected);
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(load(&windows).unwrap(), clean);
        assert_eq!(
            load(windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap(),
            clean
        );
        assert_eq!(load(format!("\n{text}\0")).unwrap(), clean);
    }
}

/// This file is never to be edited: it is what release 1.0 wrote, with every key that it could write.
#[test]
fn a_version_1_capture_opens_whole() {
    fn holds(now: &serde_json::Value, then: &serde_json::Value) -> bool {
        match (now, then) {
            (serde_json::Value::Object(now), serde_json::Value::Object(then)) => {
                then.iter().all(|(key, value)| now.get(key).is_some_and(|new| holds(new, value)))
            }
            (serde_json::Value::Array(now), serde_json::Value::Array(then)) => {
                now.len() == then.len() && now.iter().zip(then).all(|(a, b)| holds(a, b))
            }
            _ => now == then,
        }
    }
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap()["machine"].clone();
    let machine = load(CAPTURE_V1).unwrap();
    assert!(holds(&json(&nicsel::capture::write(&machine)), &json(CAPTURE_V1)));
    let selection = select(&machine, "rails=all probe=1");
    assert_eq!(nics(&selection), "mlx5_0:1 gid 3");
    let reasons = nicsel::text::join(selection.rejected.iter().map(|port| port.reason), " ");
    assert_eq!(
        reasons,
        "port_down port_down port_down port_down port_down no_access unreadable no_device_node no_device_node cannot_open software_device"
    );
}

#[test]
fn every_truncation_is_refused() {
    for text in [HWLOC, NCCL, CAPTURE_V1] {
        for length in (0..text.trim_end().len()).step_by(7) {
            assert!(load(&text[..length]).is_err(), "{}", &text[..length]);
        }
    }
    assert_refused(&CAPTURE_V1[..500], &["the capture is truncated", "line"]);
}

#[test]
fn a_capture_keeps_the_facts_that_came_after_the_first_release() {
    let text = include_str!("../data/capture-v1-roles.json");
    assert_eq!(nicsel::capture::write(&load(text).unwrap()), text);
}

#[test]
fn errors_name_the_cause() {
    assert_refused("", &["it is empty"]);
    assert_refused("hello", &["not a nicsel capture, hwloc XML or NCCL XML"]);
    assert_refused(b"BZh91AY", &["compressed"]);
    assert_refused("{}", &["no \"format\""]);
    assert_refused(
        r#"{"format": "nicsel-capture", "version": 2, "machine": 7}"#,
        &["version 2, newer", "upgrade"],
    );
    assert_refused(CAPTURE_V1.replace("\"active\"", "\"asleep\""), &["the capture is broken", "asleep"]);
    assert_refused(CAPTURE_V1.replace("mlx5_2", "mlx5_0"), &["mlx5_0:1 appears twice"]);
    assert_refused("<html/>", &["<html>"]);
    assert_refused(HWLOC.replace("</topology>", "</system>"), &["the XML is broken"]);
    assert_refused(HWLOC.replace("version=\"2.0\"", "version=\"4.0\""), &["version \"4.0\""]);
    assert_refused(HWLOC.replace("0000:81:00.0", "eighty-one"), &["line ", "bad pci_busid: \"eighty-one\""]);
    assert_refused(HWLOC.replace("10 21 21 10", "10 21 21"), &["3 values for 2 nodes"]);
    assert_refused(NCCL.replace("000000f0", "zz"), &["bad affinity: \"zz\""]);
    assert_has(
        &Source::Path("/no/such/file".into()).load().unwrap_err().to_string(),
        &["/no/such/file: cannot read it"],
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_refused(vec![b' '; limits::FILE_BYTES + 1], &["limit of 32 MiB"]);
    assert_refused("<topology>".repeat(200_000), &["nested deeper than the limit of 128"]);
    assert_refused("<a b='/>'>".repeat(200_000), &["nested deeper"]);
    assert_refused(format!("<system>{}</system>", "<a/>".repeat(2_000_001)), &["limit of 1000000 nodes"]);
    assert_refused("<!DOCTYPE a [<!ENTITY x 'y'>]><topology/>", &["entities"]);
    assert_refused(format!("{{\"machine\": {}", "[".repeat(100_000)), &["capture"]);
    assert_refused(
        format!("{{\"machine\": {{\"devices\": [{}", "{},".repeat(100_000)),
        &["limit of 100000 objects"],
    );
    let gpus = "<pci busid='0000:01:00.0' class='0x030200'/>".repeat(2000);
    assert_refused(
        format!("<system><cpu numaid='0'>{gpus}</cpu></system>"),
        &["at least 1025 GPUs; the limit is 1024"],
    );
    let ports: Vec<String> = (0..=limits::PORTS).map(|number| format!("{{\"number\": {number}}}")).collect();
    let machine = format!(r#"{{"devices": [{{"name": "a", "ports": [{}]}}]}}"#, ports.join(","));
    assert_refused(
        format!(r#"{{"format": "nicsel-capture", "version": 1, "machine": {machine}}}"#),
        &["8193 ports; the limit is 8192"],
    );
}
