//! map.

use serde_json::json;

use crate::support::assert_has;
use crate::support::sysfs::Tree;
use crate::{Run, command, finish, nicsel};

fn map_of(tree: &Tree, arguments: &str) -> Run {
    finish(command(&format!("map {arguments} --from")).arg(tree.root()))
}

/// Eight GPUs, each beside a two-port card. `is_down` is asked about each card's number and port.
fn two_port_cards(is_down: impl Fn(u8, u32) -> bool) -> Tree {
    Tree::with_gpus(|number, slot| {
        let device = slot.device(&format!("mlx4_{number}"));
        for port in 1..=2 {
            let made = device.port(port, "InfiniBand", 100);
            made.gid(0, "fe80::2:c903:0:1", "IB/RoCE v1", "");
            if is_down(number, port) {
                made.down();
            }
        }
    })
}

#[test]
fn each_gpu_gets_what_select_gives_it_as_its_share() {
    for example in ["dgx-storage", "efa-node", "gpu-node", "hgx-pod", "slingshot-node", "two-planes"] {
        let map = nicsel(&format!("map --example {example} --json")).exits(0).json();
        assert!(map["gpus"].as_array().unwrap().len() >= 4);
        for gpu in map["gpus"].as_array().unwrap() {
            let select = format!("select --example {example} --gpu {} --rails share --json", gpu["gpu"]);
            assert_eq!(gpu["nics"], nicsel(&select).json()["nics"], "{select}");
        }
    }
}

#[test]
fn the_policy_flags_and_their_variables_apply() {
    let nics = |run: Run| run.exits(0).json()["gpus"][0]["nics"].as_array().unwrap().len();
    assert_eq!(nics(nicsel("map --example efa-node --json")), 4);
    assert_eq!(nics(nicsel("map --example efa-node --json --rails 2")), 2);
    assert_eq!(nics(finish(command("map --example efa-node --json").env("NICSEL_RAILS", "1"))), 1);
    let table = nicsel("map --example dgx-storage --exclude mlx5_3").exits(0).stdout;
    assert_has(&table, &["0    0000:13:00.0  PCIe switch  mlx5_0:1 gid 0"]);
    assert!(!table.contains("mlx5_3"), "{table}");
}

#[test]
fn vllm_gets_one_address_for_each_gpu_and_a_warning_about_the_rest() {
    let run = nicsel("map --example efa-node --for vllm").exits(0);
    let (mapping, variables) = run.stdout.split_once('\n').unwrap();
    let pairs: Vec<&str> =
        mapping.strip_prefix("export VLLM_GPU_NIC_PCIE_MAPPING=").unwrap().split(',').collect();
    assert_eq!((pairs.len(), pairs[7]), (8, "0000:88:00.0=0000:83:00.0"));
    assert_eq!(variables, "export VLLM_NIC_SELECTION_VARS=UCX_NET_DEVICES:1\n");
    assert_has(&run.stderr, &["one NIC for each GPU", "20 more"]);
    assert_eq!(nicsel("map --example dgx-storage --for vllm").exits(0).stderr, "");
}

#[test]
fn sglang_gets_each_gpus_devices_as_one_string() {
    let map = nicsel("map --example efa-node --for sglang").exits(0).json();
    assert_eq!(map.as_object().unwrap().len(), 8);
    assert_eq!(map["1"], "rdmap35s0,rdmap36s0,rdmap37s0,rdmap38s0");
}

#[test]
fn mooncake_prefers_the_near_rails_and_falls_back_on_no_storage_port() {
    let map = nicsel("map --example dgx-storage --for mooncake").exits(0).json();
    assert_eq!(map.as_object().unwrap().len(), 2 + 8);
    assert_eq!(
        map["cpu:1"],
        json!([["mlx5_6", "mlx5_9", "mlx5_10", "mlx5_11"], ["mlx5_0", "mlx5_3", "mlx5_4", "mlx5_5"]])
    );
    assert_eq!(
        map["cuda:1"],
        json!([["mlx5_3"], ["mlx5_0", "mlx5_4", "mlx5_5", "mlx5_6", "mlx5_9", "mlx5_10", "mlx5_11"]])
    );
}

#[test]
fn mooncake_knows_amds_gpus_as_hip() {
    let tree = Tree::new(1, 1, 2);
    tree.on_switch(0, 1, 0).display("0x038000", "0x1002", "0x740c");
    tree.on_switch(0, 0, 0).infiniband("mlx5_0", 200);
    let map = map_of(&tree, "--for mooncake").exits(0).json();
    assert_eq!(map, json!({"cpu:0": [["mlx5_0"], []], "hip:0": [["mlx5_0"], []]}));
}

#[test]
fn only_mooncake_needs_no_gpu() {
    let map = nicsel("map --example roce-pod --for mooncake --exclude mlx5_2").exits(0).json();
    assert_eq!(map, json!({"cpu:0": [["mlx5_1"], []], "cpu:1": [["mlx5_1"], []]}));
    for flags in ["", "--json", "--for vllm", "--for sglang"] {
        assert_has(&nicsel(&format!("map --example roce-pod {flags}")).exits(2).stderr, &["has no GPU"]);
    }
}

#[test]
fn ordinals_are_those_of_the_visible_gpus() {
    let seeing = |gpus: &str, program: &str| {
        let mut map = command(&format!("map --example dgx-storage --for {program}"));
        finish(map.env("CUDA_VISIBLE_DEVICES", gpus))
    };
    assert_eq!(seeing("6,4", "sglang").exits(0).json(), json!({"0": "mlx5_10", "1": "mlx5_6"}));
    let map = seeing("6,4", "mooncake").exits(0).json();
    assert_eq!(json!([map["cuda:1"][0], map["cuda:2"]]), json!([["mlx5_6"], null]));
    assert_eq!(seeing("6,4", "vllm").exits(0).stdout.matches(',').count(), 7);

    assert_has(&seeing("", "sglang").exits(1).stderr, &["no GPU is known to be visible"]);
    assert_eq!(seeing("", "mooncake").exits(0).json().as_object().unwrap().len(), 2);
    assert_has(&seeing("first", "sglang").exits(1).stderr, &["CUDA_VISIBLE_DEVICES"]);
}

#[test]
fn a_device_is_named_once_and_a_port_other_than_1_is_told() {
    let both = map_of(&two_port_cards(|_, _| false), "--for sglang").exits(0);
    assert_eq!((both.json()["3"].as_str(), both.stderr.as_str()), (Some("mlx4_3"), ""));

    let second = two_port_cards(|_, port| port == 1);
    assert_has(&map_of(&second, "--for vllm").exits(0).stdout, &["=UCX_NET_DEVICES:2\n"]);
    assert_has(&map_of(&second, "--for sglang").exits(0).stderr, &["MC_IB_PORT=2"]);
    assert_has(&map_of(&second, "--for mooncake").exits(0).stderr, &["MC_IB_PORT=2"]);

    let mixed = two_port_cards(|card, port| port == if card == 0 { 1 } else { 2 });
    for program in ["vllm", "sglang", "mooncake"] {
        let run = map_of(&mixed, &format!("--for {program}")).exits(1);
        assert_has(&run.stderr, &["one port number on all devices", "mlx4_0:2, mlx4_1:1"]);
    }
}

#[test]
fn with_no_usable_nic_only_json_is_printed() {
    for flags in ["", "--for vllm", "--for sglang", "--for mooncake"] {
        let run = nicsel(&format!("map --example gpu-node --include mlx5_0 {flags}")).exits(1);
        assert_eq!(run.stdout, "");
        assert_has(&run.stderr, &["no usable NIC", "check the cable"]);
    }
    let map = nicsel("map --example gpu-node --include mlx5_0 --json").exits(1).json();
    assert_eq!(json!([map["gpus"][7]["nics"], map["rejected"][0]["reason"]]), json!([[], "port_down"]));
}

#[test]
fn a_nic_that_a_format_cannot_name_is_a_failure() {
    let fails = |run: Run, cause: &str| {
        assert_eq!(run.stdout, "");
        assert_has(&run.exits(1).stderr, &["no map for", cause]);
    };
    for program in ["vllm", "sglang", "mooncake"] {
        fails(nicsel(&format!("map --example slingshot-node --for {program}")), "cxi0 is not a verbs device");
    }

    let soft = Tree::new(1, 1, 2);
    soft.slot(1, 0).gpu();
    soft.dir("sys/devices/virtual").infiniband("soft0", 10);
    fails(map_of(&soft, "--for vllm"), "soft0 has no PCI address");
    assert_eq!(map_of(&soft, "--for sglang").exits(0).json(), json!({"0": "soft0"}));

    let shared = Tree::new(1, 1, 2);
    shared.slot(1, 0).gpu();
    let function = shared.slot(2, 0);
    function.infiniband("mlx5_0", 100).down();
    function.infiniband("mlx5_1", 100);
    fails(map_of(&shared, "--for vllm"), "mlx5_1 shares its PCI address");

    let hints = tempfile::NamedTempFile::new().unwrap();
    let xml = r#"<system version="1"><cpu numaid="0">
        <pci busid="0000:01:00.0" class="0x030200"/><pci busid="0000:02:00.0" class="0x020700"/>
        </cpu></system>"#;
    std::fs::write(&hints, xml).unwrap();
    let from_hints = |program| finish(command(&format!("map --for {program} --from")).arg(hints.path()));
    fails(from_hints("sglang"), "no verbs name for 0000:02:00.0");
    assert_has(&from_hints("vllm").exits(0).stdout, &["=0000:01:00.0=0000:02:00.0\n"]);
}

#[test]
fn bad_usage_exits_with_2() {
    assert_has(
        &nicsel("map --example gpu-node --for nixl").exits(2).stderr,
        &["nixl", "vllm, sglang, mooncake"],
    );
    assert_has(&nicsel("map --example gpu-node --for vllm --json").exits(2).stderr, &["--json"]);
}
