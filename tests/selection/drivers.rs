//! What particular drivers report, and what their libraries need.

use nicsel::model::Kind;
use nicsel::{Context, Entry, Job, Offer, Source};

use crate::support::sysfs::{Dir, Tree};
use crate::support::*;

/// A Slingshot NIC that libfabric would list. Gives its function.
fn cassini(tree: &Tree, number: u8) -> Dir {
    let (function, name) = (tree.slot(0x11 + 2 * number, 0), format!("cxi{number}"));
    let netdev = function.netdev(&format!("hsn{number}"));
    netdev.set("operstate", "up").set("addr_assign_type", 3).set("address", "02:00:00:00:08:00");
    function.dir("properties").set("link", 1).set("speed", 200_000).set("pct_eq", 5);
    tree.dir("sys/class/cxi").link(&name, function.dir(&format!("cxi/{name}")).link("device", &function));
    tree.dir("dev").set(&name, "");
    function
}

fn listed(provider: &str, domain: &str) -> Offer {
    let mut entry = Entry::default();
    (entry.provider, entry.domain) = (provider.into(), domain.into());
    Offer::Entries(vec![entry])
}

#[test]
fn a_slingshot_nic_that_libfabric_would_skip_is_unusable() {
    type Break = fn(&Dir);
    let faults: [(Break, &str, &str); 4] = [
        (|nic| _ = nic.dir("properties").set("pct_eq", 0), "no_retry_handler: ", "CXIP_SKIP_RH_CHECK"),
        (
            |nic| _ = nic.dir("net/hsn0").set("addr_assign_type", 0),
            "no_fabric_address: hsn0",
            "CXIP_SKIP_AMA_CHECK",
        ),
        (
            |nic| _ = nic.dir("net/hsn0").set("address", "00:40:a6:00:00:01"),
            "no_fabric_address: hsn0",
            "CXIP_SKIP_AMA_CHECK",
        ),
        (
            |nic| _ = nic.remove("net"),
            "no_fabric_address: it has no network interface",
            "CXIP_SKIP_AMA_CHECK",
        ),
    ];
    for (plant, expected, skip) in faults {
        let tree = Tree::new(1, 1, 2);
        plant(&cassini(&tree, 0));
        cassini(&tree, 1);
        assert_eq!(tree.rails(""), "cxi1");
        assert_has(&verdict(&tree.select(""), "cxi0:1"), &[expected]);

        let config =
            settings("").set_source(tree.source()).resolve_in(&|name| (name == skip).then(String::new));
        assert_eq!(nics(&Context::new(config.unwrap()).unwrap().select(&Job::default()).unwrap()), "cxi0:1");
        assert_eq!(
            nics(&tree.context("").select_from(&listed("cxi", "cxi0"), &Job::default()).unwrap()),
            "cxi0:1"
        );
    }
}

#[test]
fn a_virtual_function_of_cassini_2_is_slingshot() {
    let xml = r#"<system><cpu numaid="0"><pci busid="0:1:0.1" class="0x020000" vendor="0x1590" device="0x0372"/></cpu></system>"#;
    assert_eq!(Source::Text(xml.as_bytes().into()).load().unwrap().devices[0].ports[0].kind, Kind::Slingshot);
}

#[test]
fn omni_path_needs_either_device_node_and_neither_once_it_is_listed() {
    let tree = Tree::new(1, 1, 2);
    let function = tree.slot(0x11, 0);
    function.infiniband("hfi1_0", 100);
    function.driver("hfi1");
    tree.dir("dev/infiniband").remove("uverbs0");
    assert_has(&verdict(&tree.select(""), "hfi1_0:1"), &["no_device_node"]);
    assert_eq!(
        tree.context("").select_from(&listed("psm2", "hfi1_0"), &Job::default()).unwrap().nics.len(),
        1
    );
    tree.dir("dev").set("hfi1_0", "");
    assert_eq!((tree.rails(""), tree.rails("policy=ucx")), ("hfi1_0".into(), String::new()));
}

#[test]
fn a_bond_has_the_rate_of_the_members_that_are_up() {
    let bandwidth = |mode: &str, first_is_up: bool| {
        let tree = Tree::new(1, 1, 2);
        let card = tree.slot(0x11, 0);
        let (state, speed) = if first_is_up { ("up", 200_000) } else { ("down", -1) };
        card.netdev("p0").set("operstate", state).set("speed", speed);
        card.function(1).netdev("p1").set("operstate", "up").set("speed", 200_000);
        tree.interface("bond0").dir("bonding").set("slaves", "p0 p1").set("mode", mode);
        let port = card.roce("mlx5_bond_0", 200, "bond0", "10.0.0.1");
        if !first_is_up {
            port.set("rate", "40 Gb/sec (4X QDR)");
        }
        tree.select("").nics[0].bandwidth_mbps.unwrap() / 1000
    };
    assert_eq!([true, false].map(|up| bandwidth("active-backup 1", up)), [200, 200]);
    assert_eq!([true, false].map(|up| bandwidth("802.3ad 4", up)), [400, 200]);
}

#[test]
fn mlx5s_stand_in_rate_gives_way_to_the_interfaces() {
    let tree = Tree::new(1, 1, 2);
    let card = tree.slot(0x11, 0);
    card.netdev("eth0").set("speed", 800_000);
    card.roce("mlx5_0", 40, "eth0", "10.0.0.1").set("rate", "40 Gb/sec (4X QDR)");
    assert_eq!(tree.select("").nics[0].bandwidth_mbps, Some(800_000));
}

#[test]
fn efas_rate_is_trusted_unless_it_is_the_old_drivers_100() {
    let bandwidth = |gbps| {
        let tree = Tree::new(1, 1, 2);
        let function = tree.slot(0x11, 0);
        function.infiniband("rdmap79s0", gbps).set("link_layer", "Unknown");
        function.driver("efa");
        tree.select("").nics[0].bandwidth_mbps
    };
    assert_eq!([400, 100].map(bandwidth), [Some(400_000), None]);
}

#[test]
fn a_usnic_port_in_init_lacks_an_address() {
    let tree = Tree::new(1, 1, 2);
    let device = tree.slot(0x11, 0).device("usnic_0");
    device.set("node_type", "6: usNIC UDP").port(1, "Ethernet", 40).set("state", "2: INIT");
    assert_has(&verdict(&tree.select(""), "usnic_0:1"), &["give its interface an IPv4 address"]);
}

#[test]
fn psm2s_entry_for_any_unit_is_not_taken_for_the_unit_that_it_is_named_after() {
    let tree = Tree::new(1, 1, 2);
    tree.slot(0x11, 0).driver("hfi1").infiniband("hfi1_0", 100);
    let entry = |pci| {
        let mut entry = nicsel::Entry::default();
        (entry.provider, entry.domain, entry.pci) = ("psm2".into(), "hfi1_0".into(), pci);
        entry
    };
    let list = nicsel::Offer::Entries(vec![entry(None), entry(tree.machine().devices[0].place.pci)]);
    let selection = tree.context("").select_from(&list, &nicsel::Job::default()).unwrap();
    assert_eq!(selection.nics[0].list_position, Some(1));
}

#[test]
fn a_folder_that_a_copy_lacks_excludes_no_verbs_device() {
    for (parent, folder) in [("sys/class", "infiniband_verbs"), ("dev", "infiniband")] {
        let tree = Tree::new(1, 1, 2);
        tree.slot(0x11, 0).infiniband("mlx5_0", 100);
        tree.dir("dev").set("null", "").dir("infiniband").remove("uverbs0");
        assert_has(&verdict(&tree.select(""), "mlx5_0:1"), &["no_device_node"]);
        tree.dir(parent).remove(folder);
        assert_eq!(tree.rails(""), "mlx5_0", "without {folder}");
    }
}

#[test]
fn a_copy_without_any_node_of_a_driver_excludes_none_of_its_devices() {
    let tree = Tree::new(1, 1, 2);
    (0..2).for_each(|number| _ = cassini(&tree, number));
    tree.dir("dev").remove("cxi0");
    assert_has(&verdict(&tree.select(""), "cxi0:1"), &["no_device_node"]);
    tree.dir("dev").remove("cxi1");
    assert_eq!(tree.rails(""), "cxi0 cxi1");

    let tree = Tree::new(1, 1, 2);
    let function = tree.slot(0x11, 0);
    function.infiniband("hfi1_0", 100);
    function.driver("hfi1");
    tree.dir("dev").remove("infiniband");
    let has_native_node = || nicsel::capture::write(&tree.machine()).contains("/dev/hfi1_0");
    assert_eq!((tree.rails(""), has_native_node()), ("hfi1_0".into(), false));
    tree.dir("dev").set("hfi1_1", "");
    assert!(has_native_node(), "the capture says that the node is missing");
}
