//! Which ports are the node's rails, on the shapes that GPU clusters have.

use nicsel::check::Survey;
use nicsel::{Job, Knowledge, Layout, Locality, Offer, Source};

use crate::support::sysfs::{Dir, Tree};
use crate::support::*;

const EIGHT: &str = "r0 r1 r2 r3 r4 r5 r6 r7";

fn infiniband_rails() -> Tree {
    Tree::with_gpus(|number, slot| _ = slot.infiniband(&format!("r{number}"), 400))
}

fn roce_rail(number: u8, slot: Dir) {
    slot.roce(&format!("r{number}"), 400, &format!("rail{number}"), &format!("10.{number}.0.1"));
}

fn port(tree: &Tree, device: &str) -> Dir {
    tree.dir(&format!("sys/class/infiniband/{device}/ports/1"))
}

fn each_gpu(tree: &Tree, gpus: usize) -> String {
    nicsel::text::join((0..gpus).map(|gpu| tree.select(&format!("gpu={gpu}")).nics[0].device.clone()), " ")
}

/// The four functions of an HGX board's bridge. Root sees their VPD, and anyone their ids and link.
fn add_nvswitch_bridge(tree: &Tree, as_root: bool) {
    let card = tree.slot(0x05, 0);
    for number in 0..4 {
        let function = if number == 0 { card.clone() } else { card.function(number) };
        function.mellanox("0x1021").infiniband(&format!("z{number}"), 100);
        if as_root {
            function.vpd("VA", "MLX:MN=MLNX:SMDL=SW_MNG:MODL=C7010Z");
        } else {
            function.set("subsystem_vendor", "0x15b3").set("subsystem_device", "0x0087");
            function.set("max_link_speed", "16.0 GT/s PCIe").set("max_link_width", 2);
        }
    }
}

fn dgx() -> Tree {
    let tree = infiniband_rails();
    for socket in 0..2 {
        tree.slot(0xa1 + 2 * socket, socket.into()).infiniband(&format!("store{socket}"), 400);
    }
    tree
}

#[test]
fn storage_ports_at_the_rails_rate_stand_by_for_ranks_without_gpus_too() {
    let tree = dgx();
    assert_eq!(tree.rails(""), EIGHT);
    tree.assert_stands_by("store1", "not_beside_gpu");
    assert_eq!(loads(&plan(&tree.machine(), "", Layout::SocketBlock, 16, Knowledge::Everyone)), [2; 8]);
    assert_eq!(tree.rails("include=store*"), "store0 store1");
}

#[test]
fn a_dead_or_excluded_rail_does_not_bring_the_storage_ports_in() {
    let tree = dgx();
    assert_eq!(tree.rails("exclude=r0"), EIGHT[3..]);
    port(&tree, "r0").down();
    assert_eq!(tree.rails(""), EIGHT[3..]);
    assert_eq!(each_gpu(&tree, 1), "r1");
    port(&tree, "r0").unreadable("link_layer");
    assert_eq!(tree.rails(""), EIGHT[3..]);

    // libibverbs leaves out what it cannot open.
    let list = Offer::Devices(["store0", "r1", "r2"].map(Into::into).to_vec());
    let selection = tree.context("rails=all").select_from(&list, &Job::default()).unwrap();
    assert_eq!(nics(&selection), "r1:1 gid 0, r2:1 gid 0");
}

#[test]
fn a_port_in_the_rails_network_stands_by_only_where_the_node_does_not_need_it() {
    // Rails under the switches of `beside`, the others on root ports of these sockets.
    let rails = |gpus: &[(u8, i32)], beside: usize, others: &[i32]| {
        let tree = Tree::new(2, 1, 4);
        for (position, &(switch, socket)) in gpus.iter().enumerate() {
            tree.on_switch(switch, 1, socket).gpu();
            if position < beside {
                tree.on_switch(switch, 0, socket).infiniband(&format!("r{switch}"), 200);
            }
        }
        for (number, &socket) in (0..).zip(others) {
            tree.slot(0xa1 + 2 * number, socket).infiniband(&format!("x{number}"), 200);
        }
        tree.rails("")
    };
    assert_eq!(rails(&[(0, 0), (1, 1)], 2, &[0]), "r0 r1");
    assert_eq!(rails(&[(0, 0), (1, 1), (2, 1)], 2, &[0]), "r0 r1", "most GPUs have a port");
    assert_eq!(rails(&[(0, 0), (1, 1), (2, 1), (3, 0)], 2, &[0]), "r0 r1 x0", "only half the GPUs have one");
    assert_eq!(rails(&[(0, 0), (1, 1)], 2, &[0, 1]), "r0 r1 x0 x1", "they are only half");
    assert_eq!(rails(&[(0, 0), (1, 0)], 2, &[1]), "r0 r1 x0", "a socket has none of them");
}

#[test]
fn a_display_card_needs_no_rail() {
    let tree = dgx();
    tree.slot(0xb1, 0).display("0x030000", "0x1002", "0x6611");
    assert_eq!((tree.machine().gpus.len(), tree.rails("").as_str()), (9, EIGHT));
}

#[test]
fn slow_ports_beside_the_gpus_do_not_displace_those_that_dwarf_them() {
    let rails = |beside_gbps| {
        let tree = Tree::with_gpus(|number, slot| _ = slot.infiniband(&format!("r{number}"), beside_gbps));
        for socket in 0..2 {
            tree.slot(0xa1 + 2 * socket, socket.into()).infiniband(&format!("x{socket}"), 400);
        }
        tree.rails("")
    };
    assert_eq!([rails(100), rails(40)], [EIGHT, "x0 x1"]);
}

#[test]
fn a_roce_front_end_stands_by_at_the_rails_rate_or_below() {
    for front_end_gbps in [400, 100] {
        let tree = Tree::with_gpus(|number, slot| {
            slot.function(1).roce(&format!("s{number}"), 400, &format!("second{number}"), "10.9.0.1");
            roce_rail(number, slot);
        });
        tree.slot(0xa1, 0).roce("front", front_end_gbps, "eth0", "192.0.2.10");
        tree.slot(0xa3, 1).roce("spare", front_end_gbps, "eth1", "192.0.2.11").without_address();
        tree.route("eth0", "0.0.0.0/0", "192.0.2.1", 0);
        assert_eq!(tree.rails(""), format!("{EIGHT} {}", EIGHT.replace('r', "s")));
        assert_eq!(each_gpu(&tree, 8), EIGHT);
    }
}

#[test]
fn a_vms_own_nic_and_the_nvswitch_bridge_lose_to_the_rails() {
    let tree = infiniband_rails();
    add_nvswitch_bridge(&tree, true);
    tree.slot(0xa1, 0).roce("vpc", 400, "eth0", "192.0.2.10");
    assert_eq!((tree.rails("").as_str(), each_gpu(&tree, 8).as_str()), (EIGHT, EIGHT));
}

#[test]
fn the_nvswitch_bridge_is_no_fabric_for_root_or_for_anyone() {
    for as_root in [true, false] {
        let tree = Tree::new(2, 1, 4);
        add_nvswitch_bridge(&tree, as_root);
        assert_eq!(tree.rails(""), "");
        assert_has(&verdict(&tree.select(""), "z2:1"), &["management_function", "NVSwitches"]);
        assert_eq!(tree.rails("include=z1"), "z1");

        roce_rail(0, tree.slot(0x11, 0));
        assert_eq!(tree.rails(""), "r0");
        // Neither one that is down nor one that a pod was not given is a broken fabric.
        port(&tree, "z0").down();
        tree.dir("dev/infiniband").remove("uverbs1");
        let selection = tree.select("");
        assert_eq!(warnings(&selection), "");
        assert_has(&verdict(&selection, "z0:1"), &["management_function"]);
    }
}

#[test]
fn a_data_card_is_no_bridge_by_its_subsystem_id_or_its_slot_alone() {
    for (subsystem, lanes) in [("0x0087", 16), ("0x0041", 2)] {
        let tree = Tree::new(1, 1, 2);
        let card = tree.slot(0x11, 0);
        card.mellanox("0x1021").set("subsystem_vendor", "0x15b3").set("subsystem_device", subsystem);
        card.set("max_link_speed", "16.0 GT/s PCIe").set("max_link_width", lanes).infiniband("r0", 100);
        assert_eq!(tree.rails(""), "r0");
    }
}

#[test]
fn hwloc_xml_shows_the_bridge_too() {
    let xml = r#"<topology version="2.0"><object type="Machine" cpuset="0x3">
        <object type="PCIDev" pci_busid="0000:73:00.0" pci_type="0207 [15b3:1021] [15b3:0087] 00"
                pci_link_speed="3.938462"><object type="OSDev" name="ibp115s0f0" osdev_type="3"/></object>
        <object type="PCIDev" pci_busid="0000:4f:00.0" pci_type="0200 [1d0f:efa3] [1d0f:efa3] 00"
                pci_link_speed="63.015385"><object type="OSDev" name="rdmap79s0" osdev_type="3"/></object>
        </object></topology>"#;
    let selection = select(&Source::Text(xml.as_bytes().into()).load().unwrap(), "");
    assert_eq!(nics(&selection), "rdmap79s0:1 gid 0");
    assert_has(&verdict(&selection, "ibp115s0f0:1"), &["management_function"]);
}

#[test]
fn a_pod_without_its_interfaces_has_no_nic_and_check_blames_it() {
    let good = Tree::with_gpus(roce_rail);
    let bad = Tree::with_gpus(|number, slot| {
        _ = slot.device(&format!("r{number}")).port(1, "Ethernet", 400).slots(4)
    });
    let config = config("");
    let mut survey = Survey::new(&config);
    for (name, tree) in [("bad", &bad), ("good", &good)] {
        add_nvswitch_bridge(tree, true);
        survey.add(name.into(), tree.machine());
    }
    assert_eq!((each_gpu(&good, 8).as_str(), good.select("").nics[0].gid_index), (EIGHT, Some(3)));
    assert_eq!((bad.rails(""), bad.rails("include=*")), (String::new(), String::new()));
    let report = survey.report();
    let blamed: Vec<_> =
        report.findings.iter().map(|finding| (finding.cause, finding.nodes[0].as_str())).collect();
    assert_eq!((blamed, report.setting), (vec![("no_nic", "bad")], None));
}

#[test]
fn the_smi_device_of_a_multi_plane_nic_is_never_chosen() {
    let tree = Tree::new(1, 1, 2);
    let function = tree.slot(0x11, 0);
    function.infiniband("mlx5_0", 800);
    let smi = function.device("smi0");
    for plane in 1..=4 {
        smi.port(plane, "InfiniBand", 200).gid(0, "fe80::5", "IB/RoCE v1", "");
    }
    for policy in ["auto", "ucx", "nccl"] {
        assert_eq!(tree.rails(&format!("policy={policy}")), "mlx5_0");
    }
    tree.dir("sys/class/infiniband_verbs").remove("uverbs1");
    assert_has(&verdict(&tree.select(""), "smi0:3"), &["management_function", "use mlx5_0"]);
}

#[test]
fn infiniband_beats_a_bluefield_that_is_as_near() {
    let tree = Tree::new(2, 1, 4);
    for number in 0..4u8 {
        tree.on_switch(number, 0, (number / 2).into()).infiniband(&format!("r{number}"), 400);
        tree.slot(0xa1 + 2 * number, (number / 2).into()).gpu();
    }
    for socket in 0..2u8 {
        tree.on_switch(4 + socket, 0, socket.into()).roce(
            &format!("bf{socket}"),
            200,
            &format!("ns{socket}"),
            "192.0.2.1",
        );
    }
    assert_eq!((tree.rails(""), each_gpu(&tree, 4)), ("r0 r1 r2 r3".into(), "r0 r1 r2 r3".into()));
    tree.assert_stands_by("bf0", "other_fabric");
}

/// A node without GPUs whose ports have these addresses, each in a /24 with its route.
fn routed(addresses: &[&str]) -> Tree {
    let tree = Tree::new(1, 1, 2);
    for (number, address) in (0..).zip(addresses) {
        tree.slot(0x11 + 2 * number, 0).roce(&format!("r{number}"), 100, &format!("eth{number}"), address);
        tree.route(
            &format!("eth{number}"),
            &format!("{}.0/24", address.rsplit_once('.').unwrap().0),
            "0.0.0.0",
            0,
        );
    }
    tree.route("eth0", "0.0.0.0/0", "192.0.2.1", 100);
    tree
}

#[test]
fn the_default_routes_subnet_stands_by_where_another_is_as_fast() {
    let tree = routed(&["192.0.2.10", "10.0.0.1", "10.0.0.2"]);
    assert_eq!(tree.rails(""), "r1 r2");
    tree.assert_stands_by("r0", "default_route");
    tree.route("eth1", "0.0.0.0/0", "10.0.0.254", 200);
    assert_eq!(tree.rails(""), "r1 r2", "a fallback is not the default route");

    assert_eq!(routed(&["192.0.2.10", "10.0.0.1"]).rails(""), "r1");
    assert_eq!(routed(&["192.0.2.10", "192.0.2.11", "10.0.0.2", "10.0.0.3"]).rails(""), "r2 r3");
    assert_eq!(routed(&["192.0.2.10", "192.0.2.11"]).rails(""), "r0 r1", "no other network");
    assert_eq!(
        routed(&["192.0.2.10", "192.0.2.11", "192.0.2.12", "192.0.2.13", "10.0.0.1"]).rails(""),
        "r0 r1 r2 r3"
    );
    let tree = routed(&["192.0.2.10", "10.0.0.1", "10.0.0.2"]);
    tree.dir("proc").remove("net");
    assert_eq!(tree.rails(""), "r0 r1 r2", "without routes nothing is excluded");
}

#[test]
fn an_ipv6_default_route_counts_where_there_is_no_other() {
    let tree = Tree::new(1, 1, 2);
    for number in 0..3 {
        tree.slot(0x11 + 2 * number, 0).roce(
            &format!("r{number}"),
            100,
            &format!("eth{number}"),
            &format!("fd0{number}::1"),
        );
    }
    let (any, router) = ("0".repeat(32), format!("fe80{}1", "0".repeat(27)));
    let rows = format!(
        "{any} 00 {any} 00 {router} 00000400 00000001 00000000 00000003 eth1\n\
         {any} 00 {any} 00 {any} 00000001 00000001 00000000 00200200 lo"
    );
    tree.dir("proc/net").set("route", "Iface").set("ipv6_route", rows);
    assert_eq!(tree.rails(""), "r0 r2");
}

#[test]
fn a_gpus_rail_may_carry_the_default_route() {
    let tree = Tree::with_gpus(roce_rail);
    tree.route("rail0", "0.0.0.0/0", "10.0.0.254", 0);
    assert_eq!(tree.rails(""), EIGHT);

    // Here no other rule has the GPUs read.
    let tree = Tree::new(1, 1, 2);
    for number in 0..3 {
        roce_rail(number, tree.on_switch(0, number, 0));
    }
    tree.on_switch(0, 3, 0).gpu();
    tree.route("rail0", "0.0.0.0/0", "10.0.0.254", 0);
    assert_eq!(tree.rails("gpu=none"), "r0 r1 r2");
}

fn add_virtual_function(card: &Dir, number: u8, address: &str) {
    card.function(number).link("physfn", card).roce(
        &format!("vf{number}"),
        100,
        &format!("v{number}"),
        address,
    );
}

#[test]
fn a_virtual_function_is_no_second_rail_and_does_not_replace_its_front_end() {
    let tree = routed(&["192.0.2.10", "10.0.0.1"]);
    add_virtual_function(&tree.dir("sys/devices/pci0000:12/0000:12:01.0/0000:13:00.0"), 1, "10.0.0.2");
    assert_eq!(tree.rails(""), "r1");

    let tree = routed(&["192.0.2.10", "10.0.0.1", "10.0.0.2"]);
    add_virtual_function(&tree.dir("sys/devices/pci0000:10/0000:10:01.0/0000:11:00.0"), 1, "192.0.2.11");
    assert_eq!(tree.rails(""), "r1 r2");
}

#[test]
fn virtual_functions_do_not_outvote_the_rails_class_of_address() {
    let tree = Tree::new(1, 1, 2);
    let card = tree.slot(0x11, 0);
    card.roce("front", 100, "eth0", "192.0.2.10");
    (1..8).for_each(|number| add_virtual_function(&card, number, "192.0.2.11"));
    tree.slot(0x13, 0).roce("r0", 400, "rail0", "fd00::1");
    assert_eq!(tree.rails(""), "r0");
}

#[test]
fn functions_of_one_link_count_once_and_the_physical_one_goes_first() {
    let tree = Tree::with_gpus(|number, slot| {
        for function in 1..if number == 2 { 5 } else { 0 } {
            slot.function(function).link("physfn", &slot).infiniband(&format!("a{function}"), 200);
        }
        slot.infiniband(&format!("r{number}"), 200);
    });
    assert_eq!(loads(&plan(&tree.machine(), "", Layout::SocketBlock, 16, Knowledge::Everyone)), [2; 8]);
    assert_eq!(tree.rails(""), EIGHT);
    tree.assert_stands_by("a3", "same_link");
    assert_eq!(tree.rails("exclude=r*"), "a1");
}

#[test]
fn neither_virtual_functions_nor_sub_functions_multiply_a_links_bandwidth() {
    let tree = Tree::new(1, 1, 2);
    tree.slot(0x11, 0).infiniband("ib", 40);
    let card = tree.slot(0x13, 0);
    card.roce("pf", 25, "eth0", "10.0.0.1");
    for number in 1..5 {
        card.function(number).link("physfn", &card).roce(
            &format!("vf{number}"),
            25,
            &format!("v{number}"),
            "10.0.0.2",
        );
        let sub_function = card.dir(&format!("mlx5_core.sf.{number}"));
        sub_function.roce(&format!("sf{number}"), 25, &format!("s{number}"), "10.0.0.3");
    }
    assert_eq!((tree.rails(""), tree.rails("include=kind=roce")), ("ib".into(), "pf".into()));
}

#[test]
fn subnet_managers_tell_infiniband_fabrics_apart() {
    let tree = Tree::new(2, 1, 2);
    let ports = [0, 1]
        .map(|number| tree.slot(0x11 + 2 * number, number.into()).infiniband(&format!("r{number}"), 100));
    ports.iter().for_each(|port| _ = port.set("sm_lid", "0x1"));
    assert_eq!(warnings(&tree.select("")), "");
    ports[1].set("sm_lid", "0x2a");
    assert_has(&warnings(&tree.select("")), &["several_subnets", "r1:1 (subnet manager 0x2a)"]);
}

/// Four NICs whose DMA functions are under the switches of GPUs 1, 0, 3 and 2.
fn data_direct(with_vpd: bool) -> Tree {
    let tree = Tree::new(2, 1, 4);
    for number in 0..4u8 {
        let (nic, dma) = (
            tree.slot(0xa1 + 2 * number, (number / 2).into()),
            tree.on_switch(number ^ 1, 0, (number / 2).into()),
        );
        nic.mellanox("0x1023").infiniband(&format!("r{number}"), 800);
        dma.mellanox("0x2100").set("class", "0x080100");
        tree.on_switch(number, 1, (number / 2).into()).gpu();
        if with_vpd {
            [nic, dma].iter().for_each(|function| _ = function.vpd("V3", &format!("card{number}")));
        }
    }
    tree
}

#[test]
fn a_data_direct_nic_is_as_near_as_its_dma_function() {
    let tree = data_direct(true);
    assert_eq!(each_gpu(&tree, 4), "r1 r0 r3 r2");
    assert_eq!(tree.select("gpu=0").nics[0].locality, Locality::Switch);
}

#[test]
fn without_vpd_its_nearness_to_a_gpu_is_unknown_and_said_to_be() {
    let tree = data_direct(false);
    let selection = tree.select("gpu=3");
    assert_eq!((selection.nics[0].locality, selection.nics[0].numa_node), (Locality::Unknown, Some(1)));
    assert_has(&warnings(&selection), &["unknown_data_direct", "as root"]);
    assert_eq!(warnings(&tree.select("cpus=0")), "");
}

#[test]
fn the_built_in_look_alikes_have_the_rails_of_their_models() {
    let by_gpu = |name, gpus| devices(&plan(&example(name), "", Layout::Gpu, gpus, Knowledge::Alone));
    let rails = |name| select(&example(name), "rails=all").nics.len();
    assert_eq!(by_gpu("dgx-storage", 8), "mlx5_0 mlx5_3 mlx5_4 mlx5_5 mlx5_6 mlx5_9 mlx5_10 mlx5_11");
    assert_eq!(by_gpu("hgx-pod", 2), "mlx5_4 mlx5_5");
    assert_eq!(by_gpu("efa-node", 2), "rdmap19s0 rdmap35s0");
    assert_eq!(by_gpu("slingshot-node", 4), "cxi0 cxi1 cxi2 cxi3");
    assert_eq!(["dgx-storage", "hgx-pod", "efa-node", "slingshot-node"].map(rails), [8, 2, 32, 4]);
}

#[test]
#[ignore = "needs ../shared"]
fn recorded_gpu_nodes_keep_each_gpu_on_its_own_nics() {
    let each = |count, names: &[&str]| {
        names.iter().flat_map(|&name| vec![name; count]).collect::<Vec<_>>().join(" ")
    };
    let slingshot = ["hsi0", "hsi1", "hsi2", "hsi3"];
    for (file, expected) in [
        ("tuolumne-spx.hwloc2.xml", each(1, &slingshot)),
        ("tuolumne-cpx.hwloc2.xml", each(6, &slingshot)),
        ("llnl-ipa20.hwloc2.xml", each(4, &["mlx5_0"])),
        ("rccl-ts1-mixed-rate.nccl.xml", each(4, &["mlx5_0", "mlx5_2"])),
    ] {
        let machine = Source::Path(shared("cases/files").join(file)).load().unwrap();
        let ranks = expected.split(' ').count() as u32;
        assert_eq!(devices(&plan(&machine, "", Layout::Gpu, ranks, Knowledge::Everyone)), expected, "{file}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_recorded_h100_node_has_eight_rails() {
    let tree = Tree::within(&std::env::temp_dir());
    let archive = shared("cases/files").join("gpud-h100.sysclass.tar.gz");
    assert!(
        std::process::Command::new("tar")
            .arg("-xf")
            .arg(archive)
            .arg("-C")
            .arg(tree.root())
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(tree.rails(""), "mlx5_0 mlx5_1 mlx5_4 mlx5_5 mlx5_6 mlx5_7 mlx5_8 mlx5_9");
}
