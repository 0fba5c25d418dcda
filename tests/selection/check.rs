//! Comparing nodes.

use nicsel::check::{Report, Survey};
use nicsel::hosts;
use nicsel::model::{DeviceNode, Kind, Machine, PortState, RoceVersion};
use serde_json::json;

use crate::support::cluster::{self, edit, faults, set_address, set_routes};
use crate::support::*;

type Plant = fn(&mut Machine);

fn report(nodes: u32, settings: &str, plant: impl Fn(u32, &mut Machine)) -> Report {
    let (config, template) = (config(&format!("probe=1 {settings}")), example("two-planes"));
    let mut survey = Survey::new(&config);
    for number in 0..nodes {
        let mut machine = cluster::node(&template, number);
        plant(number, &mut machine);
        survey.add(format!("n{number}").into(), machine);
    }
    survey.report()
}

fn setting(report: &Report) -> String {
    report
        .setting
        .as_ref()
        .map(|setting| format!("{}={}", setting.variable, setting.value))
        .unwrap_or_default()
}

#[test]
fn each_fault_is_named_on_its_node_among_many_or_two() {
    let cases: [(Plant, &str); 12] = [
        (
            |node| node.devices[3].ports[0].state = Some(PortState::Down),
            "Breaks rail_down: it has 15 rails, not 16. mlx5_3:1: the port is DOWN",
        ),
        (
            |node| _ = node.devices.remove(3),
            "Breaks rail_missing: it has 15 rails, not 16: mlx5_3:1 is missing",
        ),
        (
            |node| node.devices[3].open_error = Some("EPERM".into()),
            "Breaks cannot_open: it has 15 rails, not 16. mlx5_3:1: EPERM",
        ),
        (|node| node.devices[3].node = Some(DeviceNode::Unregistered), "Breaks cannot_open"),
        (
            |node| set_address(node, 3, "10.80.0.1/13"),
            "Breaks other_subnet: mlx5_3:1: in subnet 10.80.0.0/13",
        ),
        (
            |node| {
                node.devices[3].ports[0]
                    .gids
                    .iter_mut()
                    .for_each(|gids| gids.retain(|gid| gid.version == Some(RoceVersion::V1)))
            },
            "Breaks roce_version: mlx5_3:1: RoCE v1, and the others RoCE v2",
        ),
        (
            |node| node.devices[3].ports[0].gids.iter_mut().for_each(|gids| gids.truncate(2)),
            "Breaks address_family: mlx5_3:1: link-local addresses, and the others IPv4",
        ),
        (
            |node| node.interfaces[3].mtu = Some(1500),
            "Breaks mtu: mlx5_3:1 (eth3): MTU 1500, and the others MTU 9000",
        ),
        (
            |node| node.devices[3].ports[0].pkeys = vec![0x8001],
            "Breaks pkey: mlx5_3:1: partition key 0x8001, and the others partition key 0xffff",
        ),
        (
            |node| node.devices[3].ports[0].pkeys = vec![0x7fff],
            "Breaks pkey: mlx5_3:1: partition key 0x7fff is a limited membership",
        ),
        (
            |node| node.devices[3].ports[0].rate_mbps = Some(100_000),
            "Slows slow_link: mlx5_3:1: its link runs at 100 Gb/s, and the others' at 200 Gb/s",
        ),
        (
            |node| node.devices[3].place.link.as_mut().unwrap().lanes = 8,
            "Slows slow_pcie: mlx5_3:1: its PCIe link is 16.0 GT/s x8, 50%",
        ),
    ];
    for (plant, expected) in cases {
        for (nodes, odd) in [(5, 2), (2, 0), (2, 1)] {
            let report = report(nodes, "", |number, node| {
                if number == odd {
                    plant(node)
                }
            });
            let found = faults(&report);
            assert!(
                found.starts_with(&format!("n{odd} {expected}")) && !found.contains('\n'),
                "{expected} of {nodes}:\n{found}"
            );
            assert_eq!(
                (report.fails(false), report.alike.len()),
                (expected.starts_with("Breaks"), nodes as usize - 1)
            );
        }
    }
}

#[test]
fn names_and_harmless_differences_are_no_fault() {
    let report = report(3, "", |number, node| {
        node.interfaces[0].mtu = Some(9000 + number);
        node.devices.iter_mut().for_each(|device| device.name = format!("{}_{number}", device.name).into());
    });
    assert_eq!((faults(&report).as_str(), report.alike.len()), ("", 3));
    assert_eq!(report.usual, "16 RoCE rails at 200 Gb/s in 10.64.0.0/13, 10.72.0.0/13");
}

/// vllm-project/vllm#44919
#[test]
fn two_planes_are_found_and_a_node_in_one_is_named() {
    let healthy = report(4, "", |_, _| {});
    assert!(!healthy.fails(false));
    assert_has(&healthy.findings[0].detail, &["2 planes (10.64.0.0/13, 10.72.0.0/13)"]);
    assert!(healthy.setting.is_none() && !format!("{healthy:?}").contains("NICSEL_"));

    let one_plane = |number, node: &mut Machine| {
        (0..16)
            .filter(|_| number == 2)
            .for_each(|rail| set_address(node, rail, &format!("10.72.200.{rail}/13")));
    };
    let broken = report(4, "", one_plane);
    assert_eq!(
        faults(&broken),
        "n2 Breaks missing_subnet: all its rails are in 10.72.0.0/13, and none in 10.64.0.0/13"
    );
    assert_eq!(setting(&broken), "NICSEL_INCLUDE=10.72.0.0/13");
    assert_eq!(broken.setting.unwrap().cost, "8 of 16 rails, leaving 1600 Gb/s of 3200 Gb/s");
    assert!(!report(4, "include=10.72.0.0/13", one_plane).fails(false));
}

#[test]
fn a_node_that_fell_back_to_ethernet_is_named_and_the_others_are_not_sent_after_it() {
    let config = config("");
    let mut survey = Survey::new(&config);
    for number in 0..3 {
        let mut node = example("gpu-node");
        let infiniband = node
            .devices
            .iter_mut()
            .map(|device| &mut device.ports[0])
            .filter(|port| port.kind == Kind::InfiniBand);
        infiniband.filter(|_| number == 1).for_each(|port| port.state = Some(PortState::Init));
        survey.add(format!("n{number}").into(), node);
    }
    let report = survey.report();
    assert_has(
        &faults(&report),
        &["n1 Breaks other_fabric: it uses RoCE, and the others InfiniBand. mlx5_1:1: the port is INIT"],
    );
    assert_eq!(setting(&report), "");
}

#[test]
fn a_setting_is_offered_only_if_it_works() {
    let down = |number: u32, node: &mut Machine| {
        node.devices[number as usize].ports[0].state = (number >= 3).then_some(PortState::Down)
    };
    assert_eq!(setting(&report(5, "exclude=mlx5_9", down)), "NICSEL_EXCLUDE=mlx5_9,mlx5_3:1,mlx5_4:1");
    let dead = report(3, "", |number, node| node.devices.retain(|_| number != 0));
    assert_eq!(
        (faults(&dead).as_str(), setting(&dead).as_str()),
        ("n0 Breaks no_nic: it has no usable NIC", "")
    );
}

#[test]
fn a_subnet_for_each_node_is_taken_as_routed() {
    let report = report(6, "", |number, node| {
        (0..16).for_each(|rail| set_address(node, rail, &format!("10.{number}.{rail}.1/26")))
    });
    assert_eq!((faults(&report).as_str(), report.findings[0].cause), ("", "routed_subnets"));
}

fn kill(node: &mut Machine, rail: usize) {
    node.devices[rail].ports[0].state = Some(PortState::Down);
}

#[test]
fn the_worse_side_is_blamed_however_many_they_are() {
    let cases: [(Plant, &str); 9] = [
        (|node| kill(node, 3), "Breaks rail_down: it has 15 rails, not 16. mlx5_3:1: the port is DOWN"),
        (
            |node| _ = node.devices.remove(3),
            "Breaks rail_missing: it has 15 rails, not 16: mlx5_3:1 is missing",
        ),
        (|node| node.devices.clear(), "Breaks no_nic"),
        (|node| _ = node.gpus.pop(), "Breaks gpu_missing: it has 7 GPUs, not 8"),
        (
            |node| node.interfaces[3].mtu = Some(1500),
            "Breaks mtu: mlx5_3:1 (eth3): MTU 1500, and the others MTU 9000",
        ),
        (
            |node| node.devices[3].ports[0].gids.as_mut().unwrap().truncate(2),
            "Breaks address_family: mlx5_3:1: link-local",
        ),
        (
            |node| node.devices[3].ports[0].rate_mbps = Some(100_000),
            "Slows slow_link: mlx5_3:1: its link runs at 100",
        ),
        (
            |node| node.devices.iter_mut().for_each(|device| device.ports[0].rate_mbps = Some(100_000)),
            "Slows slow_link: mlx5_0:1, mlx5_1:1",
        ),
        (|node| node.devices[3].place.link.as_mut().unwrap().lanes = 8, "Slows slow_pcie: mlx5_3:1"),
    ];
    for (plant, expected) in cases {
        for sick in [40, 63] {
            let found = faults(&report(64, "", |number, node| {
                if number < sick {
                    plant(node)
                }
            }));
            let start = format!("n[0-{}] {expected}", sick - 1);
            assert!(found.starts_with(&start) && !found.contains('\n'), "{start}:\n{found}");
        }
    }
}

#[test]
fn what_is_wrong_with_every_node_fails_only_a_strict_check() {
    let cases: [(Plant, &str); 2] = [
        (|node| kill(node, 3), "Slows rail_down: mlx5_3:1: the port is DOWN"),
        (
            |node| node.devices[3].place.link.as_mut().unwrap().lanes = 8,
            "Slows slow_pcie: mlx5_3:1: its PCIe link is 16.0 GT/s x8",
        ),
    ];
    for (plant, expected) in cases {
        for (nodes, names) in [(1, "n0"), (64, "n[0-63]")] {
            let report = report(nodes, "", |_, node| plant(node));
            assert!(faults(&report).starts_with(&format!("{names} {expected}")), "{}", faults(&report));
            assert_eq!((report.fails(false), report.fails(true), report.setting), (false, true, None));
        }
    }
    assert!(!report(64, "", |_, _| {}).fails(true));
}

#[test]
fn a_rail_that_is_dead_everywhere_does_not_hide_another() {
    let found = faults(&report(3, "", |number, node| {
        kill(node, 0);
        kill(node, [4, 4, 6][number as usize]);
    }));
    let starts: Vec<&str> = found.lines().map(|line| line.split(": the").next().unwrap()).collect();
    assert_eq!(
        starts,
        [
            "n[0-1] Breaks rail_down: mlx5_4:1",
            "n2 Breaks rail_down: mlx5_6:1",
            "n[0-2] Slows rail_down: mlx5_0:1"
        ]
    );
}

#[test]
fn a_spare_that_one_node_uses_blames_no_other() {
    for nodes in [8, 20] {
        let report = report(nodes, "", |number, node| {
            node.gpus.clear();
            node.devices.truncate(if number == 7 { 16 } else { 14 });
        });
        assert_eq!(
            faults(&report),
            "n7 Slows extra_rail: it has 16 rails, not 14, so its ranks outrun their peers"
        );
        assert!(!report.fails(false));
    }
}

#[test]
fn nodes_without_gpus_may_share_a_job_with_others() {
    let report = report(3, "", |number, node| node.gpus.truncate(if number == 0 { 0 } else { 8 }));
    assert_eq!(
        (faults(&report).as_str(), report.fails(true)),
        ("n0 Differs gpu_missing: it has 0 GPUs, not 8", false)
    );
}

#[test]
fn other_firmware_is_named_and_fails_nothing() {
    let report = report(3, "", |number, node| {
        edit(node, |json| {
            for (rail, device) in json["devices"].as_array_mut().unwrap().iter_mut().enumerate() {
                device["firmware"] = json!(if (number, rail) == (1, 5) { "28.9.1" } else { "28.39.1002" });
            }
        })
    });
    assert_eq!(faults(&report), "n1 Differs firmware: mlx5_5:1: firmware 28.9.1, and the others 28.39.1002");
    assert!(!report.fails(true));
}

#[test]
fn an_address_or_a_host_that_comes_twice_is_named() {
    let twice = report(4, "", |number, node| {
        if number == 3 {
            set_address(node, 0, "10.64.0.17/13")
        }
    });
    assert_eq!(faults(&twice), "n[1,3] Breaks duplicate_address: each of these has the address 10.64.0.17");
    assert_eq!(twice.setting, None);

    let copied = report(3, "", |number, node| *node = cluster::node(node, number.min(1)));
    assert!(faults(&copied).starts_with("n[1-2] MayBreak duplicate_host: 2 captures are of host node00001"));
    assert_eq!((copied.findings.len(), copied.fails(false)), (2, false));
}

#[test]
fn hosts_are_found_with_or_without_their_domain_and_others_are_left_out() {
    let (config, template) = (config(""), example("two-planes"));
    let mut survey = Survey::new(&config).of_hosts(&hosts::expand("a[1-5],b.site").unwrap());
    for (number, host) in (0..).zip(["a1", "a2.site", "b", "stale"]) {
        let mut node = cluster::node(&template, number);
        node.hostname = Some(host.into());
        node.devices.truncate(if host == "stale" { 1 } else { 16 });
        survey.add(host.into(), node);
    }
    survey.add("a5 (node00009)".into(), cluster::node(&template, 9));
    let report = survey.report();
    assert!(faults(&report).starts_with("a[3-4] Breaks missing_host") && report.findings.len() == 2);
    assert_eq!((report.nodes, hosts::fold(&report.left_out).as_str()), (4, "stale"));
}

#[test]
fn a_host_that_is_listed_twice_counts_once() {
    let config = config("");
    let mut survey =
        Survey::new(&config).of_hosts(&["node00000", "gone", "node00000", "gone"].map(Into::into));
    survey.add("node00000".into(), cluster::node(&example("two-planes"), 0));
    let report = survey.report();
    let missing = report.findings.iter().find(|finding| finding.cause == "missing_host").unwrap();
    assert_eq!(nicsel::text::join(&missing.nodes, " "), "gone");
}

#[test]
fn the_expected_node_is_right_though_no_other_is_like_it() {
    let (config, template) = (config(""), example("two-planes"));
    let against = |expected: Plant, plant: Plant| {
        let mut model = cluster::node(&template, 0);
        expected(&mut model);
        let mut survey = Survey::new(&config).expecting(model).unwrap();
        for number in 0..3 {
            let mut node = cluster::node(&template, number);
            plant(&mut node);
            survey.add(format!("n{number}").into(), node);
        }
        faults(&survey.report())
    };
    assert_eq!(against(|_| {}, |_| {}), "");
    assert_has(
        &against(|_| {}, |node| kill(node, 3)),
        &["n[0-2] Breaks rail_down: it has 15 rails, not 16. mlx5_3:1"],
    );
    assert_eq!(against(|_| {}, |node| node.gpus.clear()), "n[0-2] Breaks gpu_missing: it has 0 GPUs, not 8");
    assert_eq!(against(|node| kill(node, 3), |node| kill(node, 3)), "");
    assert!(Survey::new(&config).expecting(Machine::default()).is_err());
}

/// Eight rails, one beside each GPU, with these addresses. Each has a route to `beyond`, if any.
fn with_rails(
    node: &mut Machine,
    address: impl Fn(usize) -> String,
    beyond: impl Fn(usize) -> Option<String>,
) {
    node.devices = node.devices.iter().step_by(2).cloned().collect();
    node.interfaces = node.interfaces.iter().step_by(2).cloned().collect();
    (0..8).for_each(|rail| set_address(node, rail, &address(rail)));
    set_routes(node, beyond);
}

/// Each rail has a /31 of its own in the /12 of its plane.
fn routed_31(
    number: u32,
    node: &mut Machine,
    plane: impl Fn(usize) -> usize,
    has_route: impl Fn(usize) -> bool,
) {
    let address = |rail| format!("10.{}.{}.{}/31", 16 * plane(rail), number / 128, 2 * (number % 128) + 1);
    with_rails(node, address, |rail| has_route(rail).then(|| format!("10.{}.0.0/12", 16 * plane(rail))));
}

#[test]
fn two_rails_that_are_swapped_are_named_on_their_node() {
    for (nodes, odd) in [(2, 1), (3, 0), (3, 2), (50, 0)] {
        let plane = |number, rail| if number == odd && rail < 2 { rail ^ 1 } else { rail };
        let shared = report(nodes, "", |number, node| {
            with_rails(node, |rail| format!("10.200.{}.{}/24", plane(number, rail), 10 + number), |_| None)
        });
        let routed =
            report(nodes, "", |number, node| routed_31(number, node, |rail| plane(number, rail), |_| true));
        assert_has(&faults(&shared), &["mlx5_0:1: GPU 0's rail is in 10.200.1.0/24, like the others' GPU 1"]);
        for report in [shared, routed] {
            let found = faults(&report);
            assert_eq!(found.matches(&format!("n{odd} Breaks gpu_plane")).count(), 2, "{found}");
            assert_eq!(
                (found.lines().count(), setting(&report).as_str()),
                (2, "NICSEL_EXCLUDE=mlx5_0:1,mlx5_2:1")
            );
        }
    }
}

#[test]
fn a_routed_fabric_passes_and_the_nodes_without_routes_do_not() {
    for nodes in [2, 3, 100] {
        let healthy = report(nodes, "", |number, node| routed_31(number, node, |rail| rail, |_| true));
        assert_eq!(faults(&healthy), "");
    }
    let lost = report(100, "", |number, node| routed_31(number, node, |rail| rail, |_| number >= 60));
    assert!(faults(&lost).starts_with("n[0-59] Breaks no_path: it has no path to any other node"));
    assert_eq!(lost.findings.len(), 1);

    let one =
        report(100, "", |number, node| routed_31(number, node, |rail| rail, |rail| (number, rail) != (9, 2)));
    assert!(
        faults(&one).starts_with("n9 Breaks no_path: mlx5_4:1: it has no route") && one.findings.len() == 1
    );
}

#[test]
fn racks_in_subnets_of_their_own_pass_if_routes_join_them() {
    for (beyond, breaks) in [(Some("10.0.0.0/8"), false), (None, true)] {
        let report = report(6, "", |number, node| {
            let address = |rail| format!("10.{}.{rail}.{}/24", number / 4, number + 1);
            with_rails(node, address, |_| beyond.map(Into::into))
        });
        assert_eq!(
            (report.fails(false), report.findings.is_empty()),
            (breaks, !breaks),
            "{}",
            faults(&report)
        );
    }
}

/// Cable k joins one port of node k to one of the next. There is no switch.
#[test]
fn a_ring_passes_only_if_every_two_nodes_share_a_cable() {
    let ring = |size: u32| {
        report(size, "", |number, node| {
            node.devices.truncate(2);
            node.gpus.truncate(1);
            set_address(node, 0, &format!("10.40.{number}.1/24"));
            set_address(node, 1, &format!("10.40.{}.2/24", (number + size - 1) % size));
            set_routes(node, |_| None);
        })
    };
    assert!(!ring(2).fails(true) && !ring(3).fails(false));
    assert_eq!(Vec::from_iter(ring(3).findings.iter().map(|finding| finding.cause)), ["no_common_network"]);
    let four = faults(&ring(4));
    let pairs: Vec<&str> =
        four.lines().map(|line| line.split(": they share no subnet").next().unwrap()).collect();
    assert_eq!(
        pairs,
        [0, 1, 2, 3].map(|node| format!("n{node} Breaks no_path: it has no path to n{}", (node + 2) % 4))
    );
    assert!(
        faults(&ring(200)).starts_with("n[0-199] Breaks no_path: it has no path to most of the other nodes")
    );
}

#[test]
fn another_subnet_manager_is_named() {
    let config = config("");
    let mut survey = Survey::new(&config);
    for number in 0..3 {
        let mut node = example("dgx-storage");
        edit(&mut node, |json| {
            json["hostname"] = json!(format!("n{number}"));
            json["devices"][3]["ports"][0]["sm_lid"] = json!(if number == 2 { 9 } else { 1 });
        });
        survey.add(format!("n{number}").into(), node);
    }
    assert_eq!(
        faults(&survey.report()),
        "n2 Breaks other_subnet_manager: mlx5_3:1: subnet manager 0x9, and the others 0x1"
    );
}

#[test]
fn one_node_with_more_rails_does_not_make_a_routed_fabric_look_broken() {
    let report = report(4, "", |number, node| {
        (0..16).for_each(|rail| set_address(node, rail, &format!("10.{number}.{rail}.1/26")));
        node.devices.truncate(if number == 0 { 16 } else { 14 });
        node.gpus.clear();
    });
    assert!(
        faults(&report).starts_with("n[1-3] Slows rail_missing") && !report.fails(false),
        "{}",
        faults(&report)
    );
}

#[test]
fn storage_ports_make_up_for_no_loss() {
    let cases: [(Plant, &str); 2] = [
        (
            |node| _ = node.devices.remove(5),
            "n[1-2] Breaks rail_missing: it has 7 rails, not 8: mlx5_5:1 is missing",
        ),
        (|node| _ = node.gpus.remove(2), "n[1-2] Breaks gpu_missing: it has 7 GPUs, not 8"),
    ];
    let config = config("");
    for (plant, expected) in cases {
        let mut survey = Survey::new(&config);
        for number in 0..3 {
            let mut node = example("dgx-storage");
            node.hostname = None;
            if number > 0 {
                plant(&mut node);
            }
            survey.add(format!("n{number}").into(), node);
        }
        assert_eq!(faults(&survey.report()), expected);
    }
}
