//! check.

use std::process::Command;

use nicsel::model::PortState;

use crate::support::{assert_has, cluster};
use crate::{command, finish};

#[test]
fn five_faults_among_ten_thousand_nodes_fit_one_screen() {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 10_000, |number, node| match number {
        17 => node.devices[5].ports[0].state = Some(PortState::Down),
        2048 => cluster::set_address(node, 2, "10.96.0.1/13"),
        4242 => node.interfaces[9].mtu = Some(1500),
        7777 => node.devices[0].open_error = Some("ibv_open_device failed: Operation not permitted".into()),
        9999 => node.devices[15].place.link.as_mut().unwrap().lanes = 4,
        _ if number.is_multiple_of(3) => node
            .devices
            .iter_mut()
            .for_each(|device| device.name = device.name.replace("mlx5_", "roce").into()),
        _ => {}
    });
    // `script` gives the command a terminal.
    let check = format!("{} check {}", env!("CARGO_BIN_EXE_nicsel"), directory.path().display());
    let screen = finish(Command::new("script").args(["-qec", &check, "/dev/null"]).env("TERM", "xterm"))
        .exits(1)
        .stdout;
    let (progress, report) = screen.split_once("Checked 10000 nodes. 9995 are alike").unwrap();
    assert_has(progress, &["reading nodes", "/10000"]);

    let named: Vec<&str> = report.split([' ', ':', ',']).filter(|word| word.starts_with("node0")).collect();
    assert_eq!(named, ["node00017", "node02048", "node04242", "node07777", "node09999"]);
    assert_has(
        report,
        &[
            "mlx5_5:1: the port is DOWN",
            "subnet 10.96.0.0/13",
            "MTU 1024",
            "not permitted",
            "slow the job:\r\n  node09999",
            "Not checked",
        ],
    );
    assert!(report.lines().map(|line| line.len() / 80 + 1).sum::<usize>() <= 24, "{report}");
}

#[test]
fn a_slow_node_does_not_fail_the_check() {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 3, |number, node| {
        node.devices[0].ports[0].rate_mbps = Some(if number == 1 { 50_000 } else { 200_000 })
    });
    let run = finish(command("check --json").arg(directory.path())).exits(0);
    assert_eq!(run.stderr, "");
    let finding = &run.json()["findings"][0];
    assert_eq!(
        [&finding["effect"], &finding["cause"], &finding["nodes"][0]],
        ["slows", "slow_link", "node00001"]
    );
}

#[test]
fn broken_captures_are_named_and_the_rest_are_checked() {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 3, |number, node| {
        node.devices.truncate(if number == 2 { 15 } else { 16 })
    });
    for (name, text) in [
        ("cut.json", "{\"format\": \"nic"),
        ("new.json", r#"{"format": "nicsel-capture", "version": 9}"#),
        (".draft", "{"),
    ] {
        std::fs::write(directory.path().join(name), text).unwrap();
    }
    let report = finish(command("check").arg(directory.path())).exits(2).stdout;
    assert_has(
        &report,
        &[
            "Checked 3 nodes",
            "cut.json: the capture is truncated",
            "new.json: the capture has format version 9, newer",
            "node00002: it has 15 rails",
        ],
    );
    assert!(!report.contains(".draft"));

    let empty = tempfile::tempdir().unwrap();
    assert_has(&finish(command("check").arg(empty.path())).exits(2).stderr, &["holds no captures"]);
}

#[test]
fn routed_subnets_are_no_fault() {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 2, |number, node| {
        cluster::set_address(node, 0, &format!("192.168.{number}.1/24"))
    });
    finish(command("check").arg(directory.path())).exits(1);
    assert_has(&finish(command("check --routed").arg(directory.path())).exits(0).stdout, &["All agree"]);
}
