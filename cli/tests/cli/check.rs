//! check.

use std::process::Command;

use nicsel::model::PortState;
use tempfile::TempDir;

use crate::support::{assert_has, cluster};
use crate::{command, finish, nicsel};

fn unwrapped(report: &str) -> String {
    report.replace("\n    ", " ")
}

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
        &report.replace("\r\n    ", " "),
        &[
            "mlx5_5:1: the port is DOWN",
            "subnet 10.96.0.0/13",
            "(eth9): MTU 1500",
            "not permitted",
            "slow the job:\r\n  node09999",
            "No packet was sent",
        ],
    );
    assert_has(progress, &["FAIL: 4 of 10000 nodes will break a job: node[00017,02048,04242,07777]"]);
    assert!(report.lines().count() < 24 && report.lines().all(|line| line.len() <= 80), "{report}");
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
    let report = unwrapped(&finish(command("check").arg(directory.path())).exits(2).stdout);
    assert_has(
        &report,
        &[
            "FAIL: 1 of 3 nodes",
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
        for rail in 0..16 {
            cluster::set_address(node, rail, &format!("192.168.{number}.{}/24", rail + 1));
        }
    });
    finish(command("check").arg(directory.path())).exits(1);
    assert_has(&finish(command("check --routed").arg(directory.path())).exits(0).stdout, &["All agree"]);
}

#[test]
fn a_gpu_has_the_number_that_show_gives_it() {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 3, |number, node| {
        // Each GPU's two rails are in a subnet of their own, and node 2 has those of two GPUs swapped.
        for rail in 0..16 {
            let subnet = if number == 2 && rail < 4 { (rail / 2) ^ 1 } else { rail / 2 };
            cluster::set_address(node, rail, &format!("10.0.{subnet}.{}/24", 1 + 16 * number + rail as u32));
        }
        cluster::set_routes(node, |_| None);
        let display =
            serde_json::json!({"vendor": "nvidia", "pci_id": "10de:1fb2", "place": {"pci": "0000:01:00.0"}});
        cluster::edit(node, |json| json["gpus"].as_array_mut().unwrap().push(display));
    });
    let report = unwrapped(&finish(command("check").arg(directory.path())).exits(1).stdout);
    assert_has(&report, &["mlx5_0:1, mlx5_1:1: GPU 1's rail is in 10.0.1.0/24, like the others' GPU 2;"]);
}

#[test]
fn without_an_argument_it_checks_this_node() {
    let this_node = |arguments| finish(command(arguments).env("NICSEL_EXAMPLE", "gpu-node"));
    assert!(this_node("check").exits(0).stdout.starts_with("WARNING: 1 node will slow a job: gpu-node\n"));
    assert_eq!(
        this_node("check --strict --format line").exits(1).stdout,
        "FAIL gpu-node rail_down: mlx5_0:1: the port is DOWN (Polling)\n"
    );
    assert_eq!(this_node("check --strict --json").exits(1).json()["ok"], false);
    assert_eq!(
        this_node("check --strict --format line --exclude mlx5_0").exits(0).stdout,
        "OK: no fault on 1 node.\n"
    );
}

#[test]
fn a_dead_leaf_switch_reads_as_a_failure_with_a_priced_way_round() {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 64, |number, node| {
        node.devices[3].ports[0].state =
            Some(if number % 8 < 5 { PortState::Down } else { PortState::Active })
    });
    let report = finish(command("check").arg(directory.path())).exits(1).stdout;
    assert!(report.starts_with("FAIL: 40 of 64 nodes will break a job: node[00000-00004"), "{report}");
    assert!(report.lines().all(|line| line.len() <= 80) && !report.contains("agree"), "{report}");
    assert_has(&report, &["00056-00060]", "gives up 1 of 16 rails", "\n  NICSEL_EXCLUDE=mlx5_3:1\n"]);

    let line = finish(command("check --format line").arg(directory.path())).exits(1).stdout;
    assert!(line.len() <= 121 && line.lines().count() == 1, "{line}");
    assert_has(&line, &["FAIL node[00000-00004] and 35 more rail_down", "mlx5_3:1: the port is DOWN"]);
    finish(command("check --strict").arg(directory.path()).env("NICSEL_EXCLUDE", "mlx5_3:1")).exits(0);
}

#[test]
fn the_hosts_must_be_there_and_other_files_change_no_verdict() {
    let directory = tempfile::tempdir().unwrap();
    let check = |arguments: &str| finish(command(arguments).arg(directory.path()));
    assert_has(
        &check("check --hosts n[1-2]").exits(1).stdout,
        &["FAIL: 2 of 2 nodes", "n[1-2]: it wrote no"],
    );

    cluster::write(directory.path(), 3, |number, node| {
        node.devices.truncate(if number == 2 { 1 } else { 16 })
    });
    std::fs::write(directory.path().join("old.json"), "{").unwrap();
    assert_has(&check("check --hosts node[00000-00001]").exits(0).stdout, &["--hosts: node00002,old"]);
    let report = check("check --json --hosts node[00000-00001] --hosts node00007").exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!([&finding["cause"], &finding["nodes"][0]], ["missing_host", "node00007"]);
    assert_eq!(
        check("check --format line --hosts node00000,old").exits(2).stdout,
        "ERROR: 1 file cannot be read: old\n"
    );
    assert_has(&check("check --hosts n[2-1]").exits(2).stderr, &["--hosts: \"n[2-1]\" is not a host list"]);
}

#[test]
fn one_node_is_held_to_the_expected_one() {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 2, |number, node| node.gpus.truncate(if number == 0 { 8 } else { 4 }));
    let check = |arguments: &str| finish(command(arguments).current_dir(&directory));
    check("check node00001.json").exits(0);
    check("check --expect node00000.json node00000.json").exits(0);
    assert_has(
        &check("check --expect node00000.json --from node00001.json").exits(1).stdout,
        &["4 GPUs, not 8"],
    );
    assert_has(
        &nicsel("check --expect nosuch.json").exits(2).stderr,
        &["--expect: nosuch.json: cannot read it"],
    );
}

/// Two nodes with odd names. One has a rail down, which has an odd name too.
fn oddly_named() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 2, |number, node| {
        node.hostname = Some(format!("a\"}} 1\nb\\\x1b[2J{number}").into());
        node.devices[0].name = "r\"\n\x1b".into();
        node.devices[0].ports[0].state = Some([PortState::Active, PortState::Down][number as usize]);
    });
    directory
}

#[test]
fn names_stay_text_in_every_format() {
    let directory = oddly_named();
    let print =
        |format: &str| finish(command(&format!("check {format}")).arg(directory.path())).exits(1).stdout;
    for format in ["", "--json", "--format line", "--format prometheus"] {
        assert!(!print(format).contains('\x1b') && !print(format).contains("\nb"), "{format}");
    }
    assert_eq!(print("--format line").lines().count(), 1);
    let node = |number| format!(r#"node="node0000{number} (a\"}} 1\nb\\\\u{{1b}}[2J{number})""#);
    assert_has(
        &print("--format prometheus"),
        &[
            "\nnicsel_check_ok 0\n",
            "\nnicsel_check_nodes 2\n",
            &format!("\nnicsel_check_node_ok{{{}}} 1\n", node(0)),
            &format!("\nnicsel_check_node_ok{{{}}} 0\n", node(1)),
            &format!(
                r#"_finding{{{},effect="breaks",cause="rail_down",port="r\"\n\\u{{1b}}:1"}} 1"#,
                node(1)
            ),
        ],
    );
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics() {
    let cache =
        std::env::var("XDG_CACHE_HOME").unwrap_or_else(|_| std::env::var("HOME").unwrap() + "/.cache");
    let lint = |metrics: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, metrics).unwrap();
        let mut promtool = Command::new(format!("{cache}/nicsel/promtool/usr/bin/promtool"));
        finish(promtool.args(["check", "metrics"]).stdin(file.reopen().unwrap()))
    };
    let sick = finish(command("check --format prometheus").arg(oddly_named().path())).exits(1).stdout;
    lint(&sick).exits(0);
    lint(&nicsel("check --format prometheus --example efa-node").exits(0).stdout).exits(0);
    assert_ne!(lint(&sick.replace("\\\"", "\"")).status, 0);
}

#[test]
fn a_stale_capture_a_pipe_and_an_unreadable_file_are_named() {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 2, |_, _| {});
    let check = |flags: &str| finish(command(&format!("check --format line {flags}")).arg(directory.path()));
    let old = std::fs::File::open(directory.path().join("node00001.json")).unwrap();
    old.set_modified(std::time::UNIX_EPOCH).unwrap();
    check("--strict").exits(0);
    assert_has(&check("--strict --hosts node0000[0-1]").exits(1).stdout, &["FAIL node00001 stale_capture"]);

    std::fs::write(directory.path().join("cut.json"), "{").unwrap();
    finish(Command::new("mkfifo").arg(directory.path().join("pipe"))).exits(0);
    assert_eq!(check("").exits(2).stdout, "ERROR: 2 files cannot be read: cut,pipe\n");
    assert_has(&check("--hosts node0000[0-2],cut").exits(2).stdout, &["missing_host", "(unreadable: cut)"]);
}

#[test]
fn the_headline_and_the_host_list_have_every_node_that_fails() {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 8, |number, node| match number {
        1 | 2 => node.devices[0].ports[0].state = Some(PortState::Down),
        3 | 6 => node.devices[0].ports[0].rate_mbps = Some(100_000),
        _ => {}
    });
    let check =
        |flags: &str| finish(command(&format!("check {flags}")).arg(directory.path())).exits(1).stdout;
    assert_has(&check(""), &["FAIL: 2 of 8 nodes will break a job: node[00001-00002]\n"]);
    assert_has(
        &check("--strict"),
        &["FAIL: 4 of 8 nodes may break or will slow a job: node[00001-00003,00006]\n"],
    );
    assert_eq!(check("--format hosts"), "node[00001-00002]\n");
    assert_eq!(check("--format hosts --strict"), "node[00001-00003,00006]\n");
}

#[test]
fn the_host_list_has_the_schedulers_names_whatever_the_files_are_called() {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 3, |number, node| {
        node.hostname = Some(format!("n{number}.example.org").into());
        if number == 1 {
            node.devices[0].ports[0].state = Some(PortState::Down);
        }
    });
    let file = |name: &str| directory.path().join(name);
    let hosts = |flags: &str| {
        finish(command(&format!("check --format hosts {flags}")).arg(directory.path())).exits(1).stdout
    };
    assert_eq!(hosts("--hosts node0000[0-2]"), "node00001\n");
    std::fs::rename(file("node00001.json"), file("monday-n1.example.org.json")).unwrap();
    assert_eq!(hosts(""), "n1\n");
    assert_eq!(hosts("--hosts n[0-2]"), "n1\n");
    assert_eq!(hosts("--hosts n[0-2].example.org"), "n1.example.org\n");

    cluster::write(directory.path(), 3, |number, node| {
        node.hostname = Some(format!("n{number}").into());
        node.devices.truncate(if number == 2 { 15 } else { 16 });
    });
    std::fs::remove_file(file("monday-n1.example.org.json")).unwrap();
    assert_eq!(hosts("--hosts n[0-2].example.org"), "n2.example.org\n");
}
