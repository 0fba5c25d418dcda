//! Comparing nodes.

use nicsel::check::{Effect, Report, Survey};
use nicsel::model::{DeviceNode, Kind, Machine, PortState, RoceVersion};

use crate::support::cluster::{self, set_address};
use crate::support::*;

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

/// The findings that single out nodes, a line each.
fn faults(report: &Report) -> String {
    let findings = report.findings.iter().filter(|finding| finding.effect != Effect::DependsOnRouting);
    let lines = findings.map(|it| {
        format!("{} {:?} {}: {}", nicsel::text::join(&it.nodes, ","), it.effect, it.cause, it.detail)
    });
    nicsel::text::join(lines, "\n")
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
    type Plant = fn(&mut Machine);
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
            "Breaks mtu: mlx5_3:1: MTU 1024, and the others MTU 4096",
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
                (report.breaks(), report.alike.len()),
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
    assert!(!healthy.breaks());
    assert_has(
        &healthy.findings[0].detail,
        &["2 planes (10.64.0.0/13, 10.72.0.0/13)", "NICSEL_INCLUDE=10.64.0.0/13"],
    );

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
    assert!(!report(4, "include=10.72.0.0/13", one_plane).breaks());
}

#[test]
fn a_node_that_fell_back_to_ethernet_is_named_with_the_setting_that_unites_all() {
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
    assert_eq!(setting(&report), "NICSEL_INCLUDE=kind=roce");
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
