//! The stages that all ranks of a node pass alike, and the settings.

use std::os::unix::fs::PermissionsExt;

use nicsel::model::{Device, Kind, Machine, Port, PortState};
use nicsel::{Job, Offer, Settings};

use crate::support::sysfs::Tree;
use crate::support::*;

/// One-port devices `d0`, `d1`... A rate of 0 is unknown, and a negative one is a port that is down.
fn machine(ports: &[(Kind, i32)]) -> Machine {
    let mut machine = Machine::default();
    for (number, &(kind, gbps)) in ports.iter().enumerate() {
        let mut port = Port::new(1, kind);
        port.rate_mbps = (gbps != 0).then_some(gbps.unsigned_abs() * 1000);
        port.state = (gbps < 0).then_some(PortState::Down);
        machine.devices.push(Device::new(format!("d{number}"), vec![port]));
    }
    machine
}

fn winners(ports: &[(Kind, i32)]) -> String {
    nicsel::text::join(select(&machine(ports), "rails=all").nics.iter().map(|nic| &nic.device), " ")
}

const IB: Kind = Kind::InfiniBand;
const ROCE: Kind = Kind::Roce;

#[test]
fn ethernet_needs_more_than_twice_the_bandwidth() {
    assert_eq!(winners(&[(ROCE, 200), (IB, 100)]), "d1");
    assert_eq!(winners(&[(ROCE, 200), (ROCE, 200), (IB, 100)]), "d0 d1");
    assert_eq!(winners(&[(Kind::OmniPath, 100), (Kind::OmniPath, 100), (IB, 100)]), "d0 d1");
}

#[test]
fn ports_are_counted_where_rates_are_unknown() {
    assert_eq!(winners(&[(ROCE, 400), (ROCE, 400), (IB, 0)]), "d2");
    assert_eq!(winners(&[(ROCE, 0), (ROCE, 0), (ROCE, 0), (IB, 0)]), "d0 d1 d2");
    assert_eq!(winners(&[(Kind::Unknown, 400), (ROCE, 10)]), "d1");
}

#[test]
fn ports_at_half_the_reference_rate_stand_by() {
    assert_eq!(winners(&[(IB, 200), (IB, 100), (IB, 101), (IB, 0)]), "d0 d2 d3");
    assert_eq!(winners(&[(IB, 200), (IB, 100), (IB, 100), (IB, 100)]), "d0 d1 d2 d3");
    // Those that stand by count for nothing against another fabric.
    assert_eq!(winners(&[(ROCE, 200), (ROCE, 25), (IB, 100)]), "d2");
}

#[test]
fn ethernet_winning_over_a_dead_fabric_is_a_warning() {
    let warned = |ports: &[(Kind, i32)], settings| warnings(&select(&machine(ports), settings));
    assert_has(
        &warned(&[(ROCE, 25), (IB, -10)], ""),
        &["fabric_down", "InfiniBand is down or unusable on d1:1"],
    );
    assert_eq!(warned(&[(ROCE, 25), (IB, -10)], "exclude=d1"), "");
    assert_eq!(
        warned(&[(ROCE, 400), (ROCE, 400), (ROCE, 400), (IB, -10)], ""),
        "",
        "it would have lost anyway"
    );
}

#[test]
fn kinds_are_told_by_driver_and_not_by_name() {
    let tree = Tree::new(1, 1, 2);
    let function = tree.slot(0x11, 0);
    function.infiniband("mlx5_0", 100);
    function.driver("hfi1");
    tree.slot(0x13, 0).infiniband("roce0", 100);
    tree.slot(0x15, 0).roce("a", 100, "eth0", "10.0.0.1");
    tree.dir("sys/class/infiniband/a").set("node_type", "4: RNIC");
    tree.slot(0x17, 0).roce("b", 100, "eth1", "10.0.0.2");
    tree.dir("sys/class/infiniband/b").set("node_type", "6: usNIC UDP");
    for (kind, name) in [("omnipath", "mlx5_0"), ("infiniband", "roce0"), ("iwarp", "a"), ("usnic", "b")] {
        assert_eq!(tree.select(&format!("include=kind={kind}")).nics[0].device.as_str(), name);
    }
}

#[test]
fn slingshot_comes_from_its_own_class() {
    let tree = Tree::new(1, 1, 2);
    for (number, state) in [(0, "down"), (1, "up")] {
        let function = tree.slot(0x11 + 2 * number, 0);
        function.netdev(&format!("hsn{number}")).set("operstate", state).set("speed", 200_000);
        let name = format!("cxi{number}");
        tree.dir("sys/class/cxi").link(&name, function.dir(&format!("cxi/{name}")).link("device", &function));
        tree.dir("dev").set(&name, "");
    }
    let selection = tree.select("");
    assert_eq!((nics(&selection).as_str(), selection.nics[0].bandwidth_mbps), ("cxi1:1", Some(200_000)));
    assert_has(&verdict(&selection, "cxi0:1"), &["port_down"]);
}

#[test]
fn a_software_device_is_placed_by_its_interface_and_serves_only_alone() {
    let tree = Tree::new(2, 1, 2);
    tree.slot(0x81, 1).netdev("eth0").set("speed", 400_000);
    let device = tree.dir("sys/devices/virtual").device("rxe0");
    device.set("parent", "eth0").port(1, "Ethernet", 100).gid(0, "192.0.2.1", "RoCE v2", "eth0");
    let alone = &tree.select("").nics[0];
    assert_eq!((alone.numa_node, alone.bandwidth_mbps), (Some(1), Some(400_000)));
    tree.slot(0x11, 0).roce("mlx5_0", 10, "eth1", "192.0.2.2");
    assert_has(&verdict(&tree.select(""), "rxe0:1"), &["software_device"]);
}

#[test]
fn a_rounded_rate_gives_way_to_the_interfaces() {
    let tree = Tree::new(1, 1, 2);
    let function = tree.slot(0x11, 0);
    function.netdev("eth0").set("speed", 400_000);
    function.roce("bnxt_re0", 100, "eth0", "192.0.2.1");
    function.driver("bnxt_en");
    assert_eq!(tree.select("").nics[0].bandwidth_mbps, Some(400_000));
}

#[test]
fn gids_rank_by_interface_then_version_then_family() {
    let tree = Tree::new(1, 1, 2);
    tree.interface("eth0");
    let port = tree.slot(0x11, 0).device("mlx5_0").port(1, "Ethernet", 100);
    port.slots(8);
    assert_has(&verdict(&tree.select(""), "mlx5_0:1"), &["no_usable_gid"]);
    // Each entry betters all before it.
    for (index, (address, kind, interface)) in (0..).zip([
        ("10.0.0.9", "RoCE v2", "elsewhere"),
        ("fe80::1", "IB/RoCE v1", "eth0"),
        ("10.0.0.1", "IB/RoCE v1", "eth0"),
        ("fe80::1", "RoCE v2", "eth0"),
        ("fd00::1", "RoCE v2", "eth0"),
        ("10.0.0.1", "RoCE v2", "eth0"),
    ]) {
        port.gid(index, address, kind, interface);
        assert_eq!(tree.select("").nics[0].gid_index, Some(index));
    }
}

#[test]
fn every_form_of_item_filters_and_addresses_pick_the_gid() {
    let tree = Tree::new(1, 1, 2);
    tree.interface("eth0.7");
    tree.slot(0x11, 0).roce("mlx5_0", 100, "eth0", "10.1.0.1").gid_pair(4, "10.7.0.1", "eth0.7");
    tree.slot(0x13, 0).roce("mlx5_1", 100, "eth1", "10.2.0.1");
    for (settings, expected) in [
        ("include=mlx5_*", "mlx5_0:1 gid 3, mlx5_1:1 gid 3"),
        ("include=mlx5_?:1 exclude=0000:11:00.0", "mlx5_1:1 gid 3"),
        ("include=eth1", "mlx5_1:1 gid 3"),
        ("include=eth0.7", "mlx5_0:1 gid 5"),
        ("include=10.7.0.0/16,mlx5_1", "mlx5_1:1 gid 3, mlx5_0:1 gid 5"),
        ("exclude=10.1.0.0/16", "mlx5_1:1 gid 3, mlx5_0:1 gid 5"),
        ("exclude=10.2.0.0/16", "mlx5_0:1 gid 3"),
        ("exclude=eth0", "mlx5_1:1 gid 3"),
        ("include=mlx5_0:2", ""),
        ("include=mlx5", ""),
        ("include=10.7.0.0/16 gid-index=3", ""),
    ] {
        assert_eq!(nics(&tree.select(&format!("rails=all {settings}"))), expected, "{settings}");
    }
}

#[test]
fn subnets_are_claimed_only_where_prefixes_are_known() {
    let tree = Tree::new(1, 1, 2);
    tree.slot(0x11, 0).roce("mlx5_0", 100, "eth0", "10.2.0.1");
    tree.slot(0x13, 0).roce("mlx5_1", 100, "eth1", "10.1.0.1");
    assert_eq!(warnings(&tree.select("")), "");
    assert_has(&warnings(&tree.select("destination=10.1.0.9")), &["no_shared_subnet"]);

    let tree = Tree::new(1, 1, 2);
    tree.slot(0x11, 0).infiniband("a", 100).gid(0, "fec0:0:0:2::1", "IB/RoCE v1", "");
    tree.slot(0x15, 0).infiniband("b", 100).gid(0, "fec0:0:0:1::1", "IB/RoCE v1", "");
    tree.slot(0x13, 0).infiniband("c", 100).gid(0, "fec0:0:0:1::2", "IB/RoCE v1", "");
    let selection = tree.select("rails=3");
    assert_eq!(
        nics(&selection),
        "c:1 gid 0, a:1 gid 0, b:1 gid 0",
        "round the planes, by PCI address in each"
    );
    assert_has(
        &warnings(&selection),
        &["2 planes", "NICSEL_INCLUDE=fec0:0:0:1::/64 (c:1,b:1) or fec0:0:0:2::/64 (a:1)"],
    );
}

#[test]
fn device_nodes_count_only_where_the_source_has_them() {
    let tree = Tree::new(1, 1, 2);
    tree.slot(0x11, 0).infiniband("mlx5_0", 100);
    std::fs::set_permissions(tree.root().join("dev/infiniband/uverbs0"), PermissionsExt::from_mode(0o444))
        .unwrap();
    assert_has(&verdict(&tree.select(""), "mlx5_0:1"), &["no_access: /dev/infiniband/uverbs0"]);
    tree.dir("sys/class/infiniband_verbs").remove("uverbs0");
    assert_has(&verdict(&tree.select(""), "mlx5_0:1"), &["no_device_node", "ib_uverbs"]);
    tree.dir(".").remove("dev");
    assert_eq!(nics(&tree.select("")), "mlx5_0:1 gid 0");
}

/// `Tree::select` compares each answer with that from a whole capture.
#[test]
fn every_policy_reads_as_much_as_it_needs() {
    let tree = Tree::new(2, 1, 2);
    tree.slot(0x11, 0).roce("mlx5_0", 100, "eth0", "10.1.0.1").down();
    tree.slot(0x13, 0).roce("mlx5_1", 100, "eth1", "10.1.0.2");
    tree.slot(0x81, 1).infiniband("mlx5_2", 100);
    tree.slot(0x83, 1).gpu();
    for (policy, _) in nicsel::Policy::NAMES {
        for rank in ["", "cpus=2", "gpu=0"] {
            assert_ne!(nics(&tree.select(&format!("policy={policy} {rank}"))), "", "{policy}");
        }
    }
}

#[test]
fn a_callers_list_is_all_there_is() {
    let context = context(captured(&example("gpu-node")), "");
    let list = Offer::Devices(["new0", "mlx5_8", "mlx5_0", "mlx5_8"].map(Into::into).to_vec());
    let selection = context.select_from(&list, &Job::default()).unwrap();
    assert_eq!((nics(&selection).as_str(), selection.nics[0].list_position), ("mlx5_8:1 gid 3", Some(1)));
    assert_has(&verdict(&selection, "mlx5_1:1"), &["not_listed"]);
    assert_has(&verdict(&selection, "new0"), &["unreadable"]);
}

#[test]
fn the_caller_wins_over_variables_which_win_over_the_launcher() {
    let variables = |name: &str| {
        let all = [
            ("NICSEL_INCLUDE", "a b"),
            ("NICSEL_RAILS", "2"),
            ("NICSEL_FROM", "/nowhere"),
            ("NICSEL_LOCAL_SIZE", "8"),
            ("MPI_LOCALRANKID", "3"),
            ("MPI_LOCALNRANKS", "4"),
        ];
        all.iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_string())
    };
    assert_has(
        &Settings::new().resolve_in(&variables).unwrap_err().to_string(),
        &["NICSEL_INCLUDE: the item \"a b\""],
    );
    let config = settings("include= example=gpu-node").resolve_in(&variables).unwrap();
    assert_eq!(
        (config.job().local_rank, config.job().local_size, config.job().rails),
        (Some(3), Some(8), Some(2))
    );
    assert_eq!(nicsel::Context::new(config).unwrap().select(&Job::default()).unwrap().nics.len(), 2);
}

#[test]
fn a_refused_setting_leaves_the_earlier_value() {
    let mut settings = settings("rails=2");
    for (name, value) in [
        ("rails", "0"),
        ("spread", "far"),
        ("gid-index", "-1"),
        ("cpus", "3-1"),
        ("gpu", "first"),
        ("colour", "red"),
    ] {
        let error = settings.set(name, value).unwrap_err().to_string();
        assert_has(&error, &[name, if name == "colour" { "include" } else { value }]);
    }
    assert_eq!(settings.resolve_in(&|_| None).unwrap().job().rails, Some(2));
}
