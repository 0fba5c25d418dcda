//! GIDs and partitions.

use nicsel::check::Survey;

use crate::support::sysfs::{Dir, Tree};
use crate::support::*;

/// RoCE ports `r0`, `r1`... at 100 Gb/s, each with its addresses from slot 2 on, as v1 and v2.
fn node(ports: &[&[&str]]) -> (Tree, Vec<Dir>) {
    let tree = Tree::new(1, 1, 2);
    let mut made = Vec::new();
    for (number, addresses) in (0..).zip(ports) {
        let interface = format!("eth{number}");
        let port = tree.slot(0x11 + 2 * number, 0).roce(&format!("r{number}"), 100, &interface, "10.0.0.1");
        port.without_address();
        for (position, address) in (1..).zip(*addresses) {
            port.gid_pair(2 * position, address, &interface);
        }
        made.push(port);
    }
    (tree, made)
}

fn all(tree: &Tree, settings: &str) -> String {
    nics(&tree.select(&format!("rails=all {settings}")))
}

#[test]
fn a_port_that_is_merely_up_stands_by_until_it_has_an_address() {
    let (tree, ports) = node(&[&[], &["10.0.0.1"], &["169.254.0.1"]]);
    assert_eq!(all(&tree, ""), "r1:1 gid 3");
    tree.assert_stands_by("r0", "no_address");
    assert_has(&verdict(&tree.select(""), "r0:1"), &["only link-local", "give eth0 one"]);
    ports[0].gid_pair(2, "10.0.0.2", "eth0");
    assert_eq!(tree.rails(""), "r0 r1");
    assert_eq!(all(&node(&[&[], &[]]).0, ""), "r0:1 gid 1, r1:1 gid 1");
}

#[test]
fn the_node_uses_the_best_class_of_address_that_half_of_it_has() {
    let both: &[&str] = &["10.0.0.1", "fd00::1"];
    assert_eq!(all(&node(&[both, &["fd00::2"], &["fd00::3"]]).0, ""), "r0:1 gid 5, r1:1 gid 3, r2:1 gid 3");
    // One port that lost its IPv4 address must not part the node from its peers.
    let (tree, _) = node(&[both, both, &["fd00::3"]]);
    assert_eq!(all(&tree, ""), "r0:1 gid 3, r1:1 gid 3");
    tree.assert_stands_by("r2", "no_address");
}

#[test]
fn the_node_uses_one_roce_version() {
    let (tree, ports) = node(&[&["10.0.0.1"], &["10.0.0.2"], &["10.0.0.3"]]);
    let only_v1 = |port: &Dir| _ = port.slots(8).gid(2, "10.0.0.9", "IB/RoCE v1", "eth0");
    only_v1(&ports[2]);
    assert_eq!(all(&tree, ""), "r0:1 gid 3, r1:1 gid 3");
    assert_has(&verdict(&tree.select(""), "r2:1"), &["no_address", "for RoCE v1, and the node uses RoCE v2"]);
    only_v1(&ports[1]);
    assert_eq!(all(&tree, ""), "r0:1 gid 2, r1:1 gid 2, r2:1 gid 2");
}

#[test]
fn a_routable_ipv6_address_beats_a_link_local_ipv4_one() {
    assert_eq!(all(&node(&[&["169.254.7.9", "2001:db8::9"]]).0, ""), "r0:1 gid 5");
}

#[test]
fn a_pods_gids_may_start_anywhere() {
    let tree = Tree::new(1, 1, 2);
    tree.interface("net1");
    let port = tree.slot(0x11, 0).device("r0").port(1, "Ethernet", 200);
    port.slots(10).gid_pair(4, "fe80::1", "net1").gid_pair(6, "10.156.0.9", "net1");
    assert_eq!(all(&tree, ""), "r0:1 gid 7");
}

#[test]
fn a_gid_on_a_tunnel_goes_after_one_on_the_interface_a_bond_or_a_vlan() {
    let (tree, ports) = node(&[&[]]);
    let vxlan = tree.interface("vx0");
    vxlan.set("uevent", "DEVTYPE=vxlan\nINTERFACE=vx0");
    tree.interface("gre1").set("type", 778);
    tree.interface("vx0.7").set("uevent", "DEVTYPE=vlan").link("lower_vx0", &vxlan);
    tree.interface("eth0.7")
        .set("uevent", "DEVTYPE=vlan")
        .link("lower_eth0", &tree.dir("sys/class/net/eth0"));
    tree.interface("bond1").set("uevent", "DEVTYPE=bond");
    for tunnel in ["vx0", "gre1", "vx0.7"] {
        for own in ["eth0", "eth0.7", "bond1"] {
            ports[0].gid_pair(2, "10.153.0.9", tunnel).gid_pair(4, "10.153.0.9", own);
            assert_eq!(all(&tree, ""), "r0:1 gid 5", "{tunnel} {own}");
        }
        assert_eq!(all(&tree, &format!("include={tunnel}")), "r0:1 gid 3");
    }
}

#[test]
fn a_forced_gid_index_is_for_roce_and_moves_no_node_to_another_network() {
    assert_eq!(nics(&select(&example("gpu-node"), "gid-index=3")), "mlx5_1:1 gid 0");
    assert_eq!(warnings(&select(&example("gpu-node"), "gid-index=3")), "");

    let (tree, _) = node(&[&["10.0.0.1"], &["10.0.0.2"]]);
    tree.slot(0x21, 0).infiniband("slow_ib", 40);
    tree.slot(0x23, 0).roce("front", 25, "eth9", "192.0.2.1").gid_pair(4, "192.0.2.2", "eth9");
    assert_eq!(all(&tree, "gid-index=2"), "r0:1 gid 2, r1:1 gid 2");
    let selection = tree.select("gid-index=5");
    assert_eq!(nics(&selection), "");
    assert_has(&verdict(&selection, "r0:1"), &["bad_gid_index"]);
}

#[test]
fn ports_without_an_address_stand_by_under_a_forced_index_too() {
    let tree = Tree::new(1, 1, 2);
    tree.slot(0x11, 0).roce("r0", 25, "eth0", "10.0.0.1");
    tree.slot(0x13, 0).roce("bare", 400, "eth1", "10.0.0.2").without_address();
    assert_eq!(all(&tree, "gid-index=3"), "r0:1 gid 3");
    assert_eq!(all(&tree, "gid-index=1"), "bare:1 gid 1", "the user chose link-local addresses");

    tree.slot(0x15, 0).infiniband("ib", 100);
    assert_eq!(["", "gid-index=3", "gid-index=1"].map(|settings| tree.rails(settings)), ["ib"; 3]);
}

#[test]
fn a_port_whose_table_a_copy_lost_goes_after_one_that_is_known_to_work() {
    let (tree, ports) = node(&[&["10.0.0.1"], &["10.0.0.2"]]);
    ports[0].remove("gids");
    assert_eq!((nics(&tree.select("")), tree.rails("")), ("r1:1 gid 3".into(), "r0 r1".into()));
}

fn in_partitions(keys: &[&str]) -> Tree {
    let tree = Tree::new(1, 1, 2);
    let table = tree.slot(0x11, 0).infiniband("r0", 200).dir("pkeys");
    for (slot, key) in keys.iter().enumerate() {
        table.set(&slot.to_string(), key);
    }
    tree
}

#[test]
fn the_partition_is_the_first_with_full_membership() {
    let tree = in_partitions(&["0x7fff", "0x0000", "0x8000", "0x8012", "0x8013"]);
    let selection = tree.select("");
    assert_eq!((selection.nics[0].pkey_index, warnings(&selection)), (3, String::new()));
    let config = config("");
    let mut survey = Survey::new(&config);
    ["a", "b"].into_iter().for_each(|name| survey.add(name.into(), tree.machine()));
    assert_eq!(survey.report().findings, []);

    assert_has(
        &warnings(&in_partitions(&["0x7fff", "0x0012"]).select("")),
        &["limited_membership", "0x7fff"],
    );
}

#[test]
fn a_virtual_function_stands_for_its_link_where_only_it_is_in_the_partition() {
    let tree = Tree::new(1, 1, 2);
    let card = tree.slot(0x11, 0);
    card.infiniband("r0", 200).dir("pkeys").set("0", "0xffff");
    card.function(1).link("physfn", &card).infiniband("vf", 200).dir("pkeys").set("0", "0x8005");
    assert_eq!([tree.rails(""), tree.rails("pkey=0x8005")], ["r0", "vf"]);
}

#[test]
fn pkey_names_another_partition_in_either_membership() {
    let tree = in_partitions(&["0xffff", "0x0012", "0x8012", "0x0013"]);
    let index = |key: &str| tree.select(&format!("pkey={key}")).nics[0].pkey_index;
    assert_eq!(["0x8012", "0X12", "18", "0x8013", "0x7FFF"].map(index), [2, 2, 2, 3, 0]);

    tree.slot(0x13, 0).roce("front", 25, "eth0", "192.0.2.1");
    let selection = tree.select("pkey=0x14");
    assert_eq!(nics(&selection), "");
    assert_has(&verdict(&selection, "r0:1"), &["no_pkey", "not in partition 0x8014, only in 0xffff, 0x0012"]);
    for bad in ["0", "0x8000", "0x10000", "default"] {
        assert_has(&settings("").set("pkey", bad).unwrap_err().to_string(), &["pkey", bad, "0x8012"]);
    }
}
