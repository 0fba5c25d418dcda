//! How planes are told, and how a rank's rails go round them.

use nicsel::model::{Machine, PortState};
use nicsel::text::join;
use nicsel::{Job, Knowledge, Layout, Nic, Settings};

use crate::support::node::Node;
use crate::support::sysfs::Tree;
use crate::support::*;

/// `n0` and `n2` in one subnet and `n1` and `n3` in another, with a port of each on each socket.
fn two_subnets() -> Node {
    Node::with_addresses(&["10.1.0.1/24", "10.2.0.1/24", "10.1.0.2/24", "10.2.0.2/24"])
}

/// Each device's plane, in the order of their names.
fn planes(machine: &Machine, settings: &str) -> String {
    let mut nics = nicsel::survey(machine, &config(settings)).nics;
    nics.sort_by_key(Nic::id);
    join(nics.iter().map(|nic| nic.plane.map_or("?".into(), |plane| plane.to_string())), "")
}

fn four_ranks(machine: &Machine, settings: &str) -> String {
    let alone = devices(&plan(machine, settings, Layout::SocketBlock, 4, Knowledge::Alone));
    assert_eq!(devices(&plan(machine, settings, Layout::SocketBlock, 4, Knowledge::Everyone)), alone);
    alone
}

#[test]
fn subnets_are_one_plane_only_if_every_port_has_a_route_to_the_other() {
    let mut node = two_subnets();
    assert_eq!(planes(&node.machine(), ""), "0101");
    node.route(0, "10.2.0.0/24").route(2, "10.0.0.0/8");
    assert_eq!(planes(&node.machine(), ""), "0101", "no route leads back");
    node.route(1, "10.1.0.0/25").route(1, "10.1.0.128/25");
    assert_eq!(planes(&node.machine(), ""), "0101", "n3 has none");
    node.route(3, "0.0.0.0/0");
    assert_eq!(planes(&node.machine(), ""), "0000");
    assert_eq!(four_ranks(&node.machine(), ""), "n0 n1 n2 n3");
    assert_eq!(warnings(&select(&node.machine(), "")), "");
}

#[test]
fn a_subnet_between_two_others_does_not_join_them() {
    let mut node = Node::with_addresses(&["10.1.0.1/24", "10.2.0.1/24", "10.3.0.1/24"]);
    node.route(0, "10.2.0.0/24").route(1, "10.0.0.0/8").route(2, "10.2.0.0/24");
    assert_eq!(planes(&node.machine(), ""), "001");
}

#[test]
fn without_routes_planes_are_unknown_and_ranks_spread() {
    let machine = two_subnets().source_without_routes().load().unwrap();
    assert_eq!(planes(&machine, ""), "????");
    assert_eq!(four_ranks(&machine, ""), "n0 n1 n2 n3");
    assert_has(
        &warnings(&select(&machine, "")),
        &["several_subnets", "NICSEL_INCLUDE=10.1.0.0/24 (n0:1,n2:1) or"],
    );
    assert_eq!(planes(&machine, "include=n1,n3"), "00", "one subnet needs no route");
}

#[test]
fn subnet_managers_part_infiniband_ports_in_a_tree_and_in_its_capture() {
    let tree = Tree::new(2, 1, 4);
    for (number, lid) in [(0, "0x7"), (1, "0x1"), (2, "0x7"), (3, "0x0")] {
        tree.slot(0x11 + 2 * number, i32::from(number / 2))
            .infiniband(&format!("n{number}"), 200)
            .set("sm_lid", lid);
    }
    assert_eq!(planes(&tree.machine(), ""), "1010", "a port without a manager is no evidence");
    assert_eq!(nics(&tree.select("cpus=0")), "n1:1 gid 0");
    assert_has(&verdict(&tree.select("cpus=0"), "n0:1"), &["other_plane"]);
}

#[test]
fn alike_nodes_agree_on_the_order_whatever_is_dead_or_swapped() {
    let mut swapped = Node::with_addresses(&["10.2.0.9/24", "10.2.0.8/24", "10.1.0.9/24", "10.1.0.8/24"]);
    swapped.set("state", "down");
    for node in [two_subnets(), swapped] {
        for cpus in [0, 8] {
            let nics = select(&node.machine(), &format!("rails=2 cpus={cpus}")).nics;
            assert_eq!(join(nics.iter().filter_map(|nic| nic.subnet), " "), "10.1.0.0/24 10.2.0.0/24");
        }
    }
}

#[test]
fn a_small_network_is_no_plane_and_a_dead_port_changes_no_order() {
    let with_dead = |addresses: &[&str], routes: &[(usize, &str)], dead: usize| {
        let mut node = Node::with_addresses(addresses);
        routes.iter().for_each(|&(nic, network)| _ = node.route(nic, network));
        let mut machine = node.machine();
        let healthy = planes(&machine, "");
        machine.devices[dead].ports[0].state = Some(PortState::Down);
        [healthy, planes(&machine, "")]
    };
    let with_storage = ["10.9.0.1/24", "10.9.0.2/24", "10.9.0.3/24", "10.1.0.1/24"];
    assert_eq!(with_dead(&with_storage, &[], 0), ["000", "00"]);
    let four = ["10.1.0.1/24", "10.2.0.1/24", "10.3.0.1/24", "10.4.0.1/24"];
    let routes = [(0, "10.3.0.0/24"), (2, "10.1.0.0/24"), (1, "10.4.0.0/24"), (3, "10.2.0.0/24")];
    assert_eq!(with_dead(&four, &routes, 0), ["0101", "101"]);
}

#[test]
fn rails_go_round_the_planes() {
    let machine = two_subnets().machine();
    assert_eq!(four_ranks(&machine, ""), "n0 n0 n2 n2");
    assert_eq!(four_ranks(&machine, "rails=2"), "n0+n1 n0+n1 n2+n3 n2+n3");
    assert_eq!(four_ranks(&machine, "rails=share"), "n0+n1 n0+n1 n2+n3 n2+n3");
    assert_eq!(nics(&select(&machine, "rails=all")).replace(":1 gid 3", ""), "n0, n1, n2, n3");

    let machine = example("two-planes");
    for (layout, ranks) in
        [Layout::SocketBlock, Layout::Packed].into_iter().flat_map(|it| [(it, 4), (it, 13)])
    {
        for rank in plan(&machine, "rails=2", layout, ranks, Knowledge::Alone).ranks {
            assert_eq!(join(rank.nics.iter().filter_map(|nic| nic.subnet), " "), "10.64.0.0/13 10.72.0.0/13");
        }
    }
}

#[test]
fn a_lone_ranks_two_rails_are_on_two_cards_where_each_card_has_both_planes() {
    let tree = Tree::new(1, 1, 4);
    for card in 0..2 {
        let first = tree.slot(0x11 + 2 * card, 0);
        first.infiniband(&format!("a{card}"), 200).set("sm_lid", "0x1");
        first.function(1).infiniband(&format!("b{card}"), 200).set("sm_lid", "0x2");
    }
    assert_eq!(nics(&tree.select("rails=2")), "a0:1 gid 0, b1:1 gid 0");
}

#[test]
fn a_named_gpu_or_a_destination_lifts_the_rule_and_a_gpu_that_was_found_does_not() {
    let mut node = Node::with_addresses(&["10.1.0.1/24", "10.2.0.1/24"]);
    node.gpu(0).gpu(1);
    let device = |settings, variables| {
        context_under(node.source(), settings, variables).select(&Job::default()).unwrap().nics[0]
            .device
            .to_string()
    };
    assert_eq!(device("gpu=1", ""), "n1");
    assert_eq!(device("destination=10.2.0.77", ""), "n1");
    assert_eq!(device("", "CUDA_VISIBLE_DEVICES=1 CUDA_DEVICE_ORDER=PCI_BUS_ID"), "n0");
    assert_eq!(device("", "LOCAL_RANK=1 LOCAL_WORLD_SIZE=2"), "n0");
    assert_eq!(device("planes=one", "LOCAL_RANK=1 LOCAL_WORLD_SIZE=2"), "n1");
    assert_eq!(device("gpu=none cpus=8", ""), "n0");
}

#[test]
fn the_setting_overrides_what_is_seen() {
    let machine = two_subnets().machine();
    assert_eq!(planes(&machine, "planes=ONE"), "0000");
    assert_eq!(planes(&machine, "planes=n3;n0,n1:1,n2;"), "1110");
    assert_eq!(planes(&machine, "planes=10.2.0.0/24;eth0,eth2"), "1010");
    assert_eq!(warnings(&select(&machine, "planes=n0,n1;n*")), "");
    assert_eq!(planes(&machine, "planes=n0;n1;n2;n3 exclude=n1"), "023", "a plane keeps its number");

    assert_eq!(planes(&machine, "planes=n2,n9"), "1202");
    let warned = warnings(&select(&machine, "planes=n2,n9"));
    assert_has(&warned, &["in the planes, nothing matches n9", "unlisted_port", "n0:1, n1:1, n3:1"]);
    for (bad, cause) in
        [(";", "neither \"one\" nor lists"), ("n0 n1", "stray ' '"), ("n0;10.0.0/8", "10.0.0/8")]
    {
        assert_has(&Settings::new().set("planes", bad).unwrap_err().to_string(), &["planes: ", cause]);
    }
}

#[test]
fn a_rail_that_lives_keeps_its_position() {
    let tree = Tree::new(2, 1, 4);
    let port = |number: u8| {
        let port = tree.slot(0x11 + 2 * number, i32::from(number / 4)).infiniband(&format!("n{number}"), 200);
        port.set("sm_lid", "0x1");
        port
    };
    let ports: Vec<_> = (0..8).map(port).collect();
    let (flat, parted) = (tree.context("rails=3 cpus=4"), tree.context("rails=2 cpus=4 planes=n0,n4;n*"));
    let rails = || {
        [&flat, &parted].map(|context| {
            context.refresh().unwrap();
            join(context.select(&Job::default()).unwrap().nics.iter().map(|nic| &nic.device), "+")
        })
    };
    assert_eq!(rails(), ["n4+n5+n6", "n4+n7"]);
    ports[4].down();
    assert_eq!(rails(), ["n7+n5+n6", "n0+n7"], "its own plane comes before nearness");
    ports[0].down();
    assert_eq!(rails(), ["n7+n5+n6", "n6+n7"], "another plane serves when its own has no port");
    ports[0].up();
    ports[4].up();
    assert_eq!(rails(), ["n4+n5+n6", "n4+n7"]);
}

#[test]
fn all_rails_keep_one_order_and_each_rank_prefers_its_own() {
    let flat = Node::with_addresses(&["10.1.0.1/24", "10.1.0.2/24", "10.1.0.3/24", "10.1.0.4/24"]).machine();
    for (machine, expected) in [
        (flat, ["0123", "1023", "2301", "2310"]),
        (two_subnets().machine(), ["0123", "0123", "3201", "3201"]),
    ] {
        for knowledge in [Knowledge::Everyone, Knowledge::Alone] {
            let plan = plan(&machine, "rails=all", Layout::SocketBlock, 4, knowledge);
            assert_eq!(devices(&plan), ["n0+n1+n2+n3"; 4].join(" "));
            let preferences =
                plan.ranks.iter().map(|rank| join(rank.nics.iter().map(|nic| nic.preference), ""));
            assert_eq!(preferences.collect::<Vec<_>>(), expected);
        }
    }
    let nic = &select(&example("gpu-node"), "gpu=5").nics[0];
    assert_eq!((nic.device.as_str(), nic.node_index, nic.preference), ("mlx5_5", 4, 0));
}

#[test]
fn declared_planes_hold_while_a_standby_manager_takes_over() {
    let tree = Tree::new(1, 1, 4);
    for number in 0..4 {
        let port = tree.slot(0x11 + 2 * number, 0).infiniband(&format!("n{number}"), 200);
        port.set("sm_lid", if number < 2 { "0x1" } else { "0x2" });
    }
    let planes = |settings| join(tree.select(settings).nics.iter().map(|nic| nic.plane.unwrap()), " ");
    assert_eq!(planes("rails=all"), "0 1 0 1");
    assert_eq!(planes("rails=all planes=one"), "0 0 0 0");
}

#[test]
fn a_routed_rail_that_gains_a_default_route_is_told_from_a_front_end_just_like_it() {
    let mut node = Node::with_addresses(&["10.8.0.1/24", "10.8.1.1/24", "10.0.0.1/24"]);
    node.route(0, "10.8.0.0/16").route(1, "10.8.0.0/16").default_route(2).default_route(0);
    let rails = select(&node.machine(), "rails=all").nics;
    assert_eq!(join(rails.iter().map(|nic| &nic.device), " "), "n0 n1");
}
