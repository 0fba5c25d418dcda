//! For a job's settings that are wrong, following each finding's line makes `check` pass.

use std::collections::BTreeMap;

use crate::checking::{check, harms};
use crate::node::{Node, Role};
use crate::random::Random;
use crate::{built, design};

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
