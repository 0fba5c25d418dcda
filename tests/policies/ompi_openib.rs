use nicsel::model::Kind::{self, InfiniBand, Roce};
use nicsel::model::{DeviceNode, Machine, PortState};
use nicsel::{Reason, Selection, WarningCode};

use crate::support::*;

/// Names that are not nicsel's own get openib's prefix.
fn scan(machine: &Machine, pairs: Pairs<'_>) -> Selection {
    let prefix = |name: &str| if ["cpus", "rails"].contains(&name) { "" } else { "btl_openib_" };
    let names: Vec<String> = pairs.iter().map(|(name, _)| format!("{}{name}", prefix(name))).collect();
    let pairs: Vec<(&str, &str)> =
        names.iter().zip(pairs).map(|(name, pair)| (name.as_str(), pair.1)).collect();
    select("ompi-openib", machine, &pairs)
}

const ALLOW_IB: (&str, &str) = ("allow_ib", "true");

fn two_cards() -> Machine {
    machine(vec![device("mlx4_0", &[Roce, Roce]), device("mlx5_0", &[Roce])])
}

#[test]
fn interface_lists_match_whole_names() {
    for (name, list, passing, warned) in [
        ("if_include", "mlx4_0", "mlx4_0:1 mlx4_0:2", ""),
        ("if_include", "mlx5_0,mlx4_0:2", "mlx4_0:2 mlx5_0:1", ""),
        ("if_include", "mlx4_0:1,mlx4_0", "mlx4_0:1 mlx4_0:2", ""),
        ("if_include", "mlx4_0:3", "", "mlx4_0:3"),
        ("if_include", "mlx4_0:0", "", "mlx4_0:0"),
        ("if_include", "mlx4_0:01", "", "mlx4_0:01"),
        ("if_include", "mlx4", "", "mlx4"),
        ("if_include", "MLX4_0", "", "MLX4_0"),
        ("if_include", "mlx4_0:1, mlx5_0", "mlx4_0:1", " mlx5_0"),
        ("if_include", "mlx4_0:1,mlx4_0:1", "mlx4_0:1", "mlx4_0:1"),
        ("if_include", "mlx5_0,mlx5_0", "mlx5_0:1", ""),
        ("if_exclude", "mlx4_0:1", "mlx4_0:2 mlx5_0:1", ""),
        ("if_exclude", "mlx4_0,mlx9_0", "mlx5_0:1", "mlx9_0"),
    ] {
        let selection = scan(&two_cards(), &[(name, list)]);
        assert_eq!(ports(&selection), passing, "{name}={list}");
        let warning = warnings(&selection, WarningCode::UnmatchedItem);
        assert_eq!(warning.split('"').skip(1).step_by(2).collect::<String>(), warned, "{name}={list}");
    }
    assert_eq!(scan(&two_cards(), &[("if_include", "mlx9_0"), ("warn_nonexistent_if", "0")]).warnings, []);
}

#[test]
fn an_item_for_a_dead_port_draws_no_warning() {
    let mut machine = two_cards();
    machine.devices[1].ports[0].state = Some(PortState::Down);
    let selection = scan(&machine, &[("if_include", "mlx5_0:1")]);
    assert_eq!((reason(&selection, "mlx5_0:1"), selection.warnings.len()), (Reason::PortDown, 0));
}

#[test]
fn address_lists_compare_network_numbers() {
    let mut machine = machine(vec![device("mlx5_0", &[Roce])]);
    machine.devices[0].ports[0].interface = Some("eth0".into());
    machine.interfaces = vec![interface("eth0", "10.1.2.3/24")];
    for (network, matches, warning) in [
        ("10.1.2.0/24", true, ""),
        ("10.1.2.99/24", true, ""),
        ("10.1.2.0/23", true, ""),
        ("10.1.0.0/16", false, "write 10.1.2.0/24"),
        ("10.0.0.0/8", false, "write 10.1.2.0/24"),
        ("10.1.2.0", false, "is skipped"),
        ("eth0,10.1.2.0/24", true, "is skipped"),
    ] {
        let included = scan(&machine, &[("ipaddr_include", network)]);
        assert_eq!(included.nics.len(), usize::from(matches), "{network}");
        assert_eq!(
            scan(&machine, &[("ipaddr_exclude", network)]).nics.len(),
            usize::from(!matches),
            "{network}"
        );
        let said = warnings(&included, WarningCode::SurprisingSetting);
        assert!(said.contains(warning) && said.is_empty() == warning.is_empty(), "{network}: {said}");
    }

    machine.devices[0].ports[0] = port(1, InfiniBand);
    let selection = scan(&machine, &[ALLOW_IB, ("ipaddr_include", "10.9.0.0/16")]);
    assert_eq!(ports(&selection), "mlx5_0:1");
    assert!(warnings(&selection, WarningCode::SurprisingSetting).contains("InfiniBand"));
}

#[test]
fn bad_settings_are_named() {
    let lists = ["if_include", "if_exclude", "ipaddr_include", "ipaddr_exclude"]
        .map(|list| format!("btl_openib_{list}"));
    for (position, first) in lists.iter().enumerate() {
        lists[..position]
            .iter()
            .for_each(|second| assert_refused("ompi-openib", &[(first, "a"), (second, "b")]));
    }
    for (name, value) in [
        ("max_btls", "0"),
        ("max_btls", "-2"),
        ("pkey", "0xzz"),
        ("gid_index", "-1"),
        ("max_lmc", "99999999999999999999"),
        ("btls_per_lid", "0"),
        ("allow_ib", "perhaps"),
        ("device_type", "roce"),
    ] {
        assert_refused("ompi-openib", &[(&format!("btl_openib_{name}"), value)]);
    }
}

/// In openib each of these but the first disables the whole BTL.
#[test]
fn a_refused_infiniband_port_affects_no_other() {
    for (cards, ethernet, infiniband) in [
        (vec![device("a", &[Roce, InfiniBand])], "a:1", "a:2"),
        (vec![device("a", &[InfiniBand, Roce])], "a:2", "a:1"),
        (vec![device("a", &[Roce]), device("b", &[InfiniBand])], "a:1", "b:1"),
        (vec![device("a", &[InfiniBand]), device("b", &[Roce])], "b:1", "a:1"),
    ] {
        let machine = machine(cards);
        let selection = scan(&machine, &[("max_btls", "1")]);
        assert_eq!(
            (ports(&selection).as_str(), reason(&selection, infiniband)),
            (ethernet, Reason::Unsupported)
        );
        assert_eq!(ports(&scan(&machine, &[("if_exclude", infiniband)])), ethernet);
        assert_eq!(scan(&machine, &[ALLOW_IB]).nics.len(), 2);
    }
}

#[test]
fn devices_are_told_apart_by_transport() {
    let kinds =
        [("roce", Roce), ("iwarp", Kind::Iwarp), ("usnic", Kind::Usnic), ("efa", Kind::Efa), ("shut", Roce)];
    let mut machine = machine(kinds.map(|(name, kind)| device(name, &[kind])).into());
    machine.devices[4].node = Some(DeviceNode::Unregistered);
    let passing =
        ["all", "infiniband", "iwarp"].map(|wanted| devices(&scan(&machine, &[("device_type", wanted)])));
    assert_eq!(passing, ["roce iwarp", "roce", "iwarp"]);
}

#[test]
fn max_btls_counts_the_modules_of_each_lid() {
    let mut machine = machine(vec![device("mlx4_0", &[InfiniBand, InfiniBand])]);
    machine.devices[0].ports.iter_mut().for_each(|port| port.lmc = Some(2));
    let lids = |pairs: Pairs<'_>| -> Vec<u32> {
        scan(&machine, &[&[ALLOW_IB], pairs].concat()).nics.iter().map(|nic| nic.lid_count).collect()
    };
    assert_eq!(lids(&[]), [1, 1]);
    assert_eq!(lids(&[("max_lmc", "0")]), [4, 4]);
    assert_eq!(lids(&[("max_lmc", "2")]), [2, 2]);
    assert_eq!(lids(&[("max_lmc", "0"), ("max_btls", "6")]), [4, 2]);
    assert_eq!(lids(&[("max_lmc", "0"), ("max_btls", "5"), ("btls_per_lid", "2")]), [3]);
    assert_eq!(reason(&scan(&machine, &[ALLOW_IB, ("max_btls", "1")]), "mlx4_0:2"), Reason::OverLimit);
    assert_eq!(reason(&scan(&machine, &[ALLOW_IB, ("rails", "1")]), "mlx4_0:2"), Reason::Balanced);
}

#[test]
fn the_partition_key_ignores_the_membership_bit() {
    let mut machine = machine(vec![device("mlx5_0", &[Roce])]);
    machine.devices[0].ports[0].pkeys = vec![0xffff, 0x0012, 0x8012, 0x8034];
    let index = |key| scan(&machine, &[("pkey", key)]).nics[0].pkey_index;
    assert_eq!(["0", "0x8000", "0x8012", "18", "0x34"].map(index), [0, 0, 1, 1, 3]);
    assert_eq!(reason(&scan(&machine, &[("pkey", "0x56")]), "mlx5_0:1"), Reason::NoPkey);
}

#[test]
fn the_gid_index_is_checked_against_the_tables_length_only() {
    let machine = with_gids(Roce, &["fe80::1 v1", "10.0.0.1 v2", "-"]);
    let at = |index| scan(&machine, &[("gid_index", index)]);
    assert_eq!(["", "1", "2", "3"].map(|index| gid_index(&at(index))), [Some(0), Some(1), Some(2), None]);
    assert!(warnings(&at("2"), WarningCode::UnusableNic).contains("index 2 is empty"));
    assert_eq!(reason(&at("4"), "mlx5_0:1"), Reason::BadGidIndex);
}

#[test]
fn two_ports_with_the_default_prefix_draw_a_warning() {
    let warns = |nodes: &[u32], wanted| {
        let selection = scan(&machine(nics_on(nodes)), &[ALLOW_IB, ("warn_default_gid_prefix", wanted)]);
        !warnings(&selection, WarningCode::DefaultSubnetPrefix).is_empty()
    };
    assert_eq!([warns(&[0, 0], ""), warns(&[0], ""), warns(&[0, 0], "false")], [true, false, false]);
}

#[test]
fn path_migration_is_said_to_be_left_to_the_caller() {
    let selection = scan(&two_cards(), &[("enable_apm_over_ports", "1")]);
    assert!(warnings(&selection, WarningCode::SurprisingSetting).contains("enable_apm_over_ports"));
}

#[test]
fn only_the_nearest_usable_devices_serve() {
    let mut machine = machine(nics_on(&[2, 2, 1, 0]));
    let near = |machine: &Machine, pairs: Pairs<'_>| devices(&scan(machine, &[&[ALLOW_IB], pairs].concat()));
    assert_eq!(near(&machine, &[("cpus", "0")]), "nic3");
    assert_eq!(near(&machine, &[("cpus", "0-7")]), "nic2 nic3");
    assert_eq!(near(&machine, &[("cpus", "0"), ("if_exclude", "nic2,nic3")]), "nic0 nic1");
    assert_eq!(near(&machine, &[("cpus", "0"), ("ignore_locality", "1")]), "nic0 nic1 nic2 nic3");
    assert_eq!(near(&machine, &[]), "nic0 nic1 nic2 nic3");
    assert_eq!(reason(&scan(&machine, &[ALLOW_IB, ("cpus", "0")]), "nic2:1"), Reason::Far);

    machine.devices[0].place.numa_node = None;
    assert_eq!(near(&machine, &[("cpus", "0")]), "nic0 nic3");
    machine.topology.numa_nodes.iter_mut().for_each(|node| node.distances.clear());
    assert_eq!(near(&machine, &[("cpus", "0")]), "nic0 nic1 nic2 nic3");
}
