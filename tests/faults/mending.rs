//! For a job's settings that are wrong, following each finding's line makes `check` pass.

use std::collections::{BTreeMap, BTreeSet};

use nicsel::check::{Mend, Report};

use crate::checking::{check, harms};
use crate::fault::Fault;
use crate::node::{Node, Role};
use crate::random::Random;
use crate::{built, design, support};

type Variables = BTreeMap<&'static str, String>;

/// Settings as people get them wrong. Each is one that cannot be right on `node`.
fn wrong_settings(random: &mut Random, node: &Node) -> Vec<(&'static str, String)> {
    let rail = &node.live_rails().next().unwrap().device;
    let mut all = vec![
        ("NCCL_IB_HCA", "mlx4_0".into()),
        ("NCCL_IB_HCA", "^mlx5".into()),
        ("NCCL_IB_HCA", format!("={rail}:2")),
        ("NCCL_IB_DISABLE", "1".into()),
        ("UCX_NET_DEVICES", "mlx5_99:1".into()),
        ("UCX_NET_DEVICES", "lo".into()),
        ("UCX_NET_DEVICES", "".into()),
        ("UCX_IB_GID_INDEX", "7".into()),
        ("UCX_IB_GID_INDEX", "x".into()),
        ("NVSHMEM_HCA_LIST", "mlx5".into()),
        ("NVSHMEM_HCA_PE_MAPPING", "mlx4_0:1:2".into()),
        ("FI_VERBS_DEVICE_NAME", "hfi1".into()),
        ("FI_VERBS_IFACE", "bond7".into()),
    ];
    for other in
        node.ports.iter().filter(|port| port.role != Role::Rail || !port.is_live()).map(|port| &port.device)
    {
        all.extend([("NCCL_IB_HCA", format!("={other}")), ("UCX_NET_DEVICES", format!("{other}:1"))]);
    }
    if !node.port(rail).is_infiniband() {
        let index = random.pick(&["0", "1", "2", "7"]);
        all.extend(["NCCL_IB_GID_INDEX", "NVSHMEM_IB_GID_INDEX"].map(|name| (name, index.into())));
        all.extend([
            ("UCX_IB_ROCE_SUBNETS", "172.16.0.0/12".into()),
            ("NCCL_IB_ROCE_VERSION_NUM", "1".into()),
        ]);
    }
    all
}

#[test]
fn following_the_printed_lines_makes_check_pass() {
    let mut random = Random(0x6d65_6e64);
    for design in design::draw(&mut random, 105) {
        let node = design.build();
        let machine = built::machine(&node);
        let judge = |variables: &Variables| {
            let words = variables.iter().map(|(name, value)| format!("{name}={value}"));
            check(&[("node", &machine)], &nicsel::text::join(words, " "))
        };
        let wrong = wrong_settings(&mut random, &node);
        let several = (0..4).map(|_| wrong[random.below(wrong.len())].clone()).collect();
        for mut variables in wrong.iter().map(|one| Variables::from([one.clone()])).chain([several]) {
            let (report, before) = (judge(&variables), format!("{variables:?} on {design:?}"));
            assert!(report.fails(true), "{before} passes");
            for mend in report.findings.into_iter().filter_map(|finding| finding.mend) {
                match mend.value {
                    Some(value) => variables.insert(mend.variable, value.as_str().into()),
                    None => variables.remove(mend.variable),
                };
            }
            assert_eq!(harms(&judge(&variables)), "", "{before} became {variables:?}");
        }
    }
}

/// Each line that a report offers, once.
fn lines(report: &Report) -> String {
    let mends: BTreeSet<_> = report.findings.iter().filter_map(|finding| finding.mend.as_ref()).collect();
    let line = |mend: &Mend| format!("{}={}", mend.variable, mend.value.as_deref().unwrap_or("(unset)"));
    nicsel::text::join(mends.into_iter().map(line), " ")
}

fn check_beside(usual: &Node, odd: &Node, variables: &str) -> Report {
    let [first, second, odd] =
        [usual.on_host(1), usual.on_host(2), odd.clone()].map(|node| built::machine(&node));
    check(&[("first", &first), ("second", &second), ("odd", &odd)], variables)
}

#[test]
fn no_line_follows_one_faulty_node_to_the_front_end() {
    let ports =
        vec![built::rail(0, 0, built::on_socket(0, 0), 200, built::infiniband(1)), built::front_end(25)];
    let node = Node { ports, ..Node::default() };
    let report = check_beside(&node, &Fault::NicGone.apply(&node, 0), "NCCL_IB_HCA==mlx5_0:1");
    assert_eq!(lines(&report), "");
    support::assert_has(&harms(&report), &["so NCCL falls back to TCP; repair the node's rails"]);
}

#[test]
fn a_cluster_gets_one_line_that_suits_its_sound_nodes() {
    let mut node = built::gpu_server(4, |_| (0, built::infiniband(7)));
    node.ports.push(built::storage(4, 0, 400, built::infiniband(1)));
    let with_dead_rail = check_beside(&node, &Fault::LinkDown.apply(&node, 1), "NCCL_IB_HCA=mlx5");
    assert_eq!(lines(&with_dead_rail), "NCCL_IB_HCA==mlx5_0:1,mlx5_1:1,mlx5_2:1,mlx5_3:1");

    // No list suits both, if one node gives a rail's name to its storage port.
    let mut renamed = node.clone();
    (renamed.ports[0].device, renamed.ports[4].device) = ("mlx5_4".into(), "mlx5_0".into());
    assert_eq!(lines(&check_beside(&node, &renamed, "NCCL_IB_HCA=mlx5")), "NCCL_IB_HCA=(unset)");
    assert_eq!(harms(&check_beside(&node, &renamed, "")), "");
}
