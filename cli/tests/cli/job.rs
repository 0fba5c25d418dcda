//! check and explain, on the settings of the job's own libraries.

use std::fs;

use crate::support::sysfs::Tree;
use crate::support::{self, assert_has, cluster};
use crate::{Run, command, finish};

const DGX_RAILS: &str = "mlx5_0:1,mlx5_3:1,mlx5_4:1,mlx5_5:1,mlx5_6:1,mlx5_9:1,mlx5_10:1,mlx5_11:1";

fn under(arguments: &str, variables: &[(&str, &str)]) -> Run {
    let run = finish(command(arguments).envs(variables.iter().copied()));
    Run { stdout: run.stdout.replace("\n      ", "\n> ").replace("\n    ", " "), ..run }
}

#[test]
fn a_finding_names_the_setting_its_place_its_effect_and_the_line_that_mends_it() {
    let run = under("check --strict --example dgx-storage", &[("NCCL_IB_HCA", "mlx5_1")]).exits(1);
    let mend = format!("> export NCCL_IB_HCA='={DGX_RAILS}'\n");
    assert_has(
        &run.stdout,
        &["NCCL_IB_HCA=\"mlx5_1\" in the environment: NCCL will use mlx5_1:1, which is no rail", &mend],
    );
    under("check --strict --example dgx-storage", &[("NCCL_IB_HCA", &format!("={DGX_RAILS}"))]).exits(0);
}

#[test]
fn settings_that_break_a_job_fail_without_strict() {
    for (example, name, value, what) in [
        ("roce-pod", "NCCL_IB_HCA", "mlx5_0", "so NCCL falls back to TCP"),
        ("roce-pod", "NCCL_IB_GID_INDEX", "3", "is another container's"),
        ("roce-pod", "NVSHMEM_IB_GID_INDEX", "99", "NVSHMEM will send from GID index 99, which is empty"),
        ("gpu-node", "UCX_NET_DEVICES", "mlx5_0:1", "it names mlx5_0:1, but the port is DOWN"),
        ("gpu-node", "UCX_IB_GID_INDEX", "three", "UCX refuses it"),
        ("gpu-node", "UCX_NET_DEVICES", "", "it leaves no port"),
        ("gpu-node", "NVSHMEM_HCA_LIST", "mlx5", "it leaves no port"),
        ("gpu-node", "FI_VERBS_DEVICE_NAME", "mlx4", "> unset FI_VERBS_DEVICE_NAME"),
    ] {
        assert_has(
            &under(&format!("check --example {example}"), &[(name, value)]).exits(1).stdout,
            &[name, what],
        );
        under(&format!("check --node-only --example {example}"), &[(name, value)]).exits(0);
    }
}

#[test]
fn nicsels_own_variables_and_one_ranks_share_are_no_fault() {
    let steer = "run --example dgx-storage --gpu 0 --no-preload --";
    under(&format!("{steer} {} check --strict", env!("CARGO_BIN_EXE_nicsel")), &[]).exits(0);
    let one_rail = ("UCX_NET_DEVICES", "mlx5_0:1");
    assert_has(
        &under("check --strict --example dgx-storage", &[one_rail]).exits(1).stdout,
        &["7 of 8 rails idle"],
    );
    under("check --strict --example dgx-storage", &[one_rail, ("LOCAL_RANK", "0")]).exits(0);
}

#[test]
fn an_empty_slot_on_one_node_blames_that_node() {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 3, |number, node| {
        let gids = node.devices[2].ports[0].gids.iter_mut().flatten();
        gids.filter(|gid| number == 1 && gid.index == 3).for_each(|gid| gid.index = 5);
    });
    let check = format!("check --format hosts {}", directory.path().display());
    assert_eq!(under(&check, &[]).exits(0).stdout, "");
    assert_eq!(under(&check, &[("NCCL_IB_GID_INDEX", "3")]).exits(1).stdout, "node00001\n");
}

#[test]
fn an_index_that_holds_another_sort_of_address_breaks_a_job_unless_all_nodes_agree() {
    let failing = |is_shifted: fn(u32) -> bool| {
        let directory = tempfile::tempdir().unwrap();
        cluster::write(directory.path(), 3, |number, node| {
            let gids = node.devices[2].ports[0].gids.as_mut().filter(|_| is_shifted(number));
            let Some(gids) = gids else { return };
            let usual = gids.iter_mut().find(|gid| gid.index == 3).unwrap();
            let mut moved = usual.clone();
            (moved.index, usual.address) = (5, format!("fd00::{number}").parse().unwrap());
            gids.push(moved);
        });
        let check = format!("check --format hosts {}", directory.path().display());
        under(&check, &[("NCCL_IB_GID_INDEX", "3")]).stdout
    };
    assert_eq!(failing(|number| number == 1), "node00001\n");
    assert_eq!(failing(|_| true), "");
}

#[test]
fn nccls_partition_is_a_slot_and_no_key() {
    let mut node = support::example("dgx-storage");
    node.devices.iter_mut().for_each(|device| device.ports[0].pkeys = vec![0xffff, 0x8001]);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, nicsel::capture::write(&node)).unwrap();
    let check = |value| under(&format!("check {}", file.path().display()), &[("NCCL_IB_PKEY", value)]);
    check("1").exits(0);
    assert_has(
        &check("0x8001").exits(1).stdout,
        &["slot 32769 of the partition table, which is empty", "> export NCCL_IB_PKEY=1\n"],
    );
}

#[test]
fn env_and_run_warn_once_a_node_of_a_setting_that_will_break_the_job() {
    for words in ["env --example dgx-storage", "run --example dgx-storage --no-preload -- true"] {
        let warns = |variable| {
            let run = under(words, &[("UCX_NET_DEVICES", "mlx5_99:1"), variable]).exits(0);
            run.stderr.contains("it leaves no port of this node")
        };
        let cases = [("LOCAL_RANK", "0"), ("LOCAL_RANK", "1"), ("NICSEL_PRELOAD", "off")];
        assert_eq!(cases.map(warns), [true, false, false], "{words}");
    }
}

#[test]
fn env_reads_enough_of_sysfs_to_judge_a_setting() {
    let tree = Tree::new(1, 1, 2);
    tree.interface("mgmt");
    let port = tree.slot(0x11, 0).roce("r0", 100, "eth0", "10.0.0.1");
    port.slots(32).gid_pair(0, "fe80::1", "eth0");
    for first in [2, 4, 20] {
        port.gid_pair(first, &format!("10.0.0.{first}"), "eth0");
    }
    port.dir("pkeys").set("1", "0x8001");

    for (name, sound, wrong) in [
        ("NCCL_IB_GID_INDEX", "5", "7"),
        ("NCCL_IB_GID_INDEX", "21", "22"),
        ("UCX_IB_GID_INDEX", "21", "7"),
        ("NCCL_IB_PKEY", "1", "2"),
        ("UCX_NET_DEVICES", "mgmt", "eth9"),
        ("FI_VERBS_IFACE", "eth0", "mgmt"),
    ] {
        let warns = |value| {
            let run = under(&format!("env --from {}", tree.root().display()), &[(name, value)]).exits(0);
            run.stderr.contains(name)
        };
        assert_eq!([sound, wrong].map(warns), [false, true], "{name}={sound}, {wrong}");
    }
}

#[test]
fn a_librarys_file_is_judged_and_so_is_one_that_it_cannot_understand() {
    let home = tempfile::tempdir().unwrap();
    let (file, variables) = (home.path().join(".nccl.conf"), [("HOME", home.path().to_str().unwrap())]);
    let check = || under("check --strict --example dgx-storage", &variables);
    for (text, what) in [
        (&b"# rails\nNCCL_IB_HCA=\"mlx5_0\"\n"[..], ".nccl.conf: it leaves no port"),
        (b"NCCL_DEBUG=WARN\nexport NCCL_IB_HCA=mlx5_0\n", "ignores line 2"),
        (b"\xef\xbb\xbfNCCL_DEBUG=WARN\n", "ignores line 1; save it without"),
        (b"\xff\x00\x1b[2J", r"\u{1b}[2J"),
    ] {
        fs::write(&file, text).unwrap();
        assert_has(&check().exits(1).stdout.replace("\n    ", ""), &[what]);
    }
    fs::write(&file, format!("NCCL_IB_HCA=={DGX_RAILS}\n")).unwrap();
    fs::write(home.path().join("ucx.conf"), "[Grace]\nCPU model=Grace\nUCX_NET_DEVICES=mlx4_0:1\n").unwrap();
    check().exits(0);
    fs::remove_file(&file).and_then(|()| fs::create_dir(&file)).unwrap();
    assert_has(&check().exits(1).stdout, &["it cannot be read"]);
}

#[test]
fn a_setting_stays_text_in_every_format() {
    for format in ["--format text", "--format line", "--format prometheus", "--format hosts", "--json"] {
        let run =
            under(&format!("check --example gpu-node {format}"), &[("NCCL_IB_HCA", "\x1b[2J\u{202e}$(x)")]);
        assert!(!run.exits(1).stdout.contains(['\x1b', '\u{202e}']), "{format}");
    }
}

#[test]
fn explain_mentions_a_wrong_setting() {
    let run = under("explain --example gpu-node", &[("UCX_NET_DEVICES", "mlx5_0:1")]).exits(0);
    assert_has(
        &run.stderr,
        &["warning: UCX_NET_DEVICES=\"mlx5_0:1\" in the environment", "UCX_NET_DEVICES=mlx5_1:1,"],
    );
}

#[test]
fn a_slip_of_the_sites_is_no_fault_of_the_node() {
    for slip in [("NICSEL_INCLUDE", "mlx6_*"), ("NICSEL_EXLUDE", "mlx5_0"), ("NICSEL_SPREAD", "sockets")] {
        assert_has(
            &under("check --strict --node-only --example gpu-node", &[slip]).exits(2).stderr,
            &[slip.0],
        );
    }
    let run = under("check --strict --node-only --example two-planes", &[("NICSEL_GID_INDEX", "9")]);
    assert_has(&run.exits(2).stderr, &["the settings fit no rail"]);
    under("check --strict --node-only --example dgx-storage", &[("NICSEL_POLICY", "nccl")]).exits(0);
}

#[test]
fn a_node_that_has_lost_the_address_at_the_sites_index_is_at_fault() {
    let directory = tempfile::tempdir().unwrap();
    cluster::write(directory.path(), 1, |_, node| {
        let tables = node.devices.iter_mut().filter_map(|device| device.ports[0].gids.as_mut());
        tables.for_each(|gids| gids.retain(|gid| gid.index < 2));
    });
    let check = format!("check --node-only --from {}/node00000.json", directory.path().display());
    under(&check, &[("NICSEL_GID_INDEX", "3")]).exits(1);
}
