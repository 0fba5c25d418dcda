//! Checking one node by absolute rules, on constructed trees.

use nicsel::check::Survey;
use nicsel::model::Machine;

use crate::support::cluster::faults;
use crate::support::sysfs::{Dir, Tree};
use crate::support::*;

fn alone(machine: Machine) -> String {
    let config = config("");
    let mut survey = Survey::new(&config);
    survey.add("n".into(), machine);
    let report = survey.report();
    assert!(!report.fails(false));
    faults(&report)
}

/// What is found, which must be the same in the tree's capture.
fn found(tree: &Tree) -> String {
    let found = alone(tree.machine());
    assert_eq!(alone(captured(&tree.machine()).load().unwrap()), found);
    found
}

#[track_caller]
fn assert_finds(tree: &Tree, start: &str) {
    let found = found(tree);
    assert!(found.starts_with(&format!("n {start}")) && !found.contains('\n'), "not just {start}:\n{found}");
}

fn set_link(function: &Dir, which: &str, speed: &str, width: u32) {
    function.set(&format!("{which}_link_speed"), format!("{speed} GT/s PCIe"));
    function.set(&format!("{which}_link_width"), width);
}

/// Eight InfiniBand rails beside eight GPUs, and every PCIe link as it should be.
fn gpu_node() -> Tree {
    let tree = Tree::with_gpus(|number, slot| {
        slot.mellanox("0x1021").infiniband(&format!("r{number}"), 400);
    });
    for (switch, slot, up) in (0..8).flat_map(|switch| (0..8).map(move |it| (switch, it / 4, it % 4))) {
        for which in ["current", "max"] {
            set_link(&above(&tree, switch, slot, up), which, "32.0", 16);
        }
    }
    tree
}

/// The NIC (slot 0) or the GPU (slot 1) of a switch, or the bridge that is `up` steps above it.
fn above(tree: &Tree, switch: u8, slot: u8, up: u8) -> Dir {
    let function = format!("sys/bus/pci/devices/0000:{:02x}:00.0", 0x10 * (switch + 1) + 3 + slot);
    tree.dir(&(function + &"/..".repeat(up.into())))
}

fn port(tree: &Tree, device: &str) -> Dir {
    tree.dir(&format!("sys/class/infiniband/{device}/ports/1"))
}

#[test]
fn a_dead_rail_is_named_and_a_spare_port_is_not() {
    let tree = gpu_node();
    // The second ports of the rails' cards, and a card for storage.
    for number in 0..8 {
        let card = tree.on_switch(number, 0, (number / 4).into());
        card.function(1).mellanox("0x1021").infiniband(&format!("spare{number}"), 10).down();
    }
    tree.slot(0xa1, 0)
        .mellanox("0x1021")
        .infiniband("storage", 10)
        .down()
        .dir("counters")
        .set("link_downed", 1);
    assert_eq!(found(&tree), "");

    port(&tree, "r3").down();
    assert_finds(&tree, "Slows rail_down: r3:1: the port is DOWN");
    port(&tree, "r3").up();
    port(&tree, "spare5").dir("counters").set("link_downed", 1);
    assert_finds(&tree, "Slows rail_down: spare5:1");
}

#[test]
fn without_gpus_a_port_is_a_rail_by_its_address_its_cable_or_its_like() {
    let tree = Tree::new(2, 1, 2);
    tree.slot(0x11, 0).infiniband("a", 200);
    let second = tree.slot(0x83, 1).infiniband("b", 10);
    second.down();
    assert_eq!(found(&tree), "");
    second.set("state", "2: INIT");
    assert_finds(&tree, "Slows rail_down: b:1: the port is INIT");
    second.down();
    tree.slot(0x81, 1).infiniband("c", 200);
    assert_finds(&tree, "Slows rail_down: b:1");

    let tree = Tree::new(1, 1, 2);
    tree.slot(0x11, 0).roce("a", 200, "eth0", "10.0.0.1");
    let second = tree.slot(0x13, 0).roce("b", 200, "eth1", "10.0.1.1");
    second.down();
    assert_finds(&tree, "Slows rail_down: b:1");
    second.without_address();
    assert_eq!(found(&tree), "");
}

#[test]
fn a_rail_without_its_address_and_a_fabric_that_is_all_down_are_named() {
    let tree = Tree::with_gpus(|number, slot| {
        slot.roce(&format!("r{number}"), 400, &format!("eth{number}"), &format!("10.0.{number}.1"));
    });
    port(&tree, "r2").without_address();
    assert_finds(&tree, "Slows rail_unusable: r2:1: it has only link-local GIDs");

    let tree = Tree::with_gpus(|number, slot| _ = slot.infiniband(&format!("r{number}"), 10).down());
    tree.slot(0xa1, 0).roce("front", 25, "eth0", "192.0.2.1");
    assert_finds(&tree, "Slows rail_down: r0:1, r1:1, r2:1");
}

#[test]
fn of_the_built_in_machines_only_the_one_with_a_dead_rail_has_a_fault() {
    for name in nicsel::EXAMPLES {
        let expected =
            "n Slows rail_down: mlx5_0:1: the port is DOWN (Polling); check the cable and the switch port";
        assert_eq!(alone(example(name)), if *name == "gpu-node" { expected } else { "" }, "{name}");
    }
}

#[test]
fn a_gpu_or_a_nic_that_fell_off_the_bus_is_missed() {
    let tree = gpu_node();
    tree.dir("sys/bus/pci/devices").remove("0000:34:00.0");
    assert_finds(
        &tree,
        "MayBreak gpu_missing: PCIe switch 0000:31:00.0 has 0 GPUs, and the other switches have 1",
    );

    let tree = gpu_node();
    tree.dir("sys/class/infiniband").remove("r2");
    assert_finds(
        &tree,
        "Slows rail_missing: PCIe switch 0000:31:00.0 has 0 NICs, and the other switches have 1",
    );

    let tree = gpu_node();
    tree.on_switch(9, 0, 0).mellanox("0x1021").infiniband("storage", 400);
    assert_eq!(found(&tree), "");
}

#[test]
fn a_link_below_its_like_is_named_and_a_management_port_is_not() {
    let tree = gpu_node();
    port(&tree, "r1").set("rate", "200 Gb/sec (2X NDR)");
    assert_finds(
        &tree,
        "Slows slow_link: r1:1: its link runs at 200 Gb/s, and others of the node at 400 Gb/s",
    );

    let tree = Tree::new(1, 1, 2);
    tree.slot(0x11, 0).roce("rail", 200, "eth0", "10.0.0.1");
    tree.slot(0x13, 0).roce("management", 25, "eth1", "192.0.2.1");
    assert_eq!(found(&tree), "");

    let tree = Tree::new(1, 1, 2);
    tree.slot(0x11, 0).infiniband("only", 200).set("rate", "50 Gb/sec (1X HDR)");
    assert_finds(&tree, "Slows slow_link: only:1: its link runs at 50 Gb/s on a single lane");
}

#[test]
fn slower_links_beside_a_whole_set_of_fast_ones_were_built_so() {
    let with = |fast: u8, slow: u8| {
        let tree = Tree::new(1, 1, 2);
        for card in 0..fast + slow {
            tree.slot(0x11 + 2 * card, 0)
                .infiniband(&format!("n{card}"), if card < fast { 400 } else { 200 });
        }
        found(&tree)
    };
    assert_eq!(with(8, 2), "");
    assert!(with(7, 1).contains("slow_link: n7:1") && with(8, 1).contains("slow_link: n8:1"));
}

#[test]
fn a_bond_that_lost_a_member_is_named() {
    let tree = Tree::new(1, 1, 2);
    let card = tree.slot(0x11, 0);
    tree.interface("bond0").dir("bonding").set("slaves", "eth0 eth1").set("mode", "802.3ad 4");
    card.netdev("eth0").set("speed", 100_000).set("operstate", "up");
    let second = card.function(1).netdev("eth1");
    second.set("speed", 100_000).set("operstate", "up");
    card.roce("bonded", 100, "bond0", "10.0.0.1");
    let uncabled = card.function(2);
    uncabled.netdev("eth2").set("operstate", "down");
    uncabled.device("spare").port(1, "Ethernet", 100).down();
    assert_eq!(found(&tree), "");
    second.set("operstate", "down");
    assert_finds(&tree, "Slows slow_link: bonded:1: eth1 of its bond is down");
}

#[test]
fn a_narrow_pcie_link_is_found_at_the_nic_above_it_and_at_the_gpu() {
    let tree = gpu_node();
    for (slot, up, speed, width, expected) in [
        (0, 0, "32.0", 8, "r1:1: its PCIe link is 32.0 GT/s x8, and can do 32.0 GT/s x16"),
        (0, 0, "16.0", 16, "r1:1: its PCIe link is 16.0 GT/s x16, and can do"),
        (0, 2, "8.0", 16, "r1:1: the PCIe link above it, at switch 0000:21:00.0, is 8.0 GT/s x16"),
        (
            0,
            2,
            "32.0",
            4,
            "GPU 1 (0000:24:00.0), r1:1: the PCIe link above it, at switch 0000:21:00.0, is 32.0 GT/s x4",
        ),
        (1, 0, "32.0", 8, "GPU 1 (0000:24:00.0): its PCIe link is x8, and can do x16"),
    ] {
        set_link(&above(&tree, 1, slot, up), "current", speed, width);
        assert_finds(&tree, &format!("Slows slow_pcie: {expected}"));
        set_link(&above(&tree, 1, slot, up), "current", "32.0", 16);
    }
    // An idle GPU.
    set_link(&above(&tree, 1, 1, 0), "current", "2.5", 16);
    assert_eq!(found(&tree), "");
}

#[test]
fn qemus_switch_ports_are_no_slow_slots() {
    let tree = gpu_node();
    for switch in 0..8 {
        for (slot, up) in [(0, 1), (1, 1), (0, 2)] {
            ["current", "max"]
                .into_iter()
                .for_each(|which| set_link(&above(&tree, switch, slot, up), which, "2.5", 1));
        }
    }
    assert_eq!(found(&tree), "");
}

#[test]
fn a_virtual_function_without_a_guid_is_not_blamed_on_the_cable() {
    let tree = gpu_node();
    let port = port(&tree, "r1");
    port.dir("gids").set("0", "fe80:0000:0000:0000:0000:0000:0000:0000");
    assert_finds(
        &tree,
        "Slows rail_unusable: r1:1: it has no GUID; on the host, give the virtual function a GUID",
    );
    port.set("state", "1: DOWN").set("phys_state", "5: LinkUp");
    assert_finds(
        &tree,
        "Slows rail_down: r1:1: the port is DOWN (LinkUp); on the host, give the virtual function a GUID",
    );
}

#[test]
fn an_older_slot_is_a_fault_only_if_it_holds_the_port_back() {
    let tree = gpu_node();
    set_link(&above(&tree, 1, 0, 0), "current", "16.0", 16);
    for which in ["current", "max"] {
        set_link(&above(&tree, 1, 0, 1), which, "16.0", 16);
    }
    assert_finds(&tree, "Slows slow_pcie: r1:1: its PCIe link is 16.0 GT/s x16, too slow for its 400 Gb/s");
    (0..8).for_each(|number| _ = port(&tree, &format!("r{number}")).set("rate", "200 Gb/sec (4X HDR)"));
    assert_eq!(found(&tree), "");
}

#[test]
fn flaps_and_errors_are_weighed_against_the_time_since_boot() {
    let tree = Tree::new(1, 1, 2);
    let counters = tree.slot(0x11, 0).infiniband("ib", 200).dir("counters");
    counters.set("link_downed", 2).set("symbol_error", 7).set("port_rcv_errors", "N/A (no PMA)");
    assert_eq!(found(&tree), "");
    counters.set("link_downed", 12);
    assert_finds(&tree, "MayBreak flapping: ib:1: its link flaps (link_downed is 12)");
    tree.dir("proc").set("uptime", "86400000.51 7.00");
    assert_eq!(found(&tree), "");
    counters.set("symbol_error", 65535);
    assert_finds(&tree, "MayBreak port_errors: ib:1: it counts errors (symbol_error is 65535)");

    let tree = Tree::new(1, 1, 2);
    tree.slot(0x11, 0).roce("roce", 200, "eth0", "10.0.0.1");
    // mlx5 counts two for each setting that is tuned, and for a spare port that is merely set up.
    tree.slot(0x13, 0).roce("spare", 200, "eth1", "10.0.1.1").down().without_address();
    tree.dir("sys/class/net/eth1").set("carrier_changes", 2);
    tree.dir("sys/class/net/eth0").set("carrier_changes", 11);
    assert_eq!(found(&tree), "");
    tree.dir("sys/class/net/eth0").set("carrier_changes", 140);
    assert_finds(&tree, "MayBreak flapping: roce:1: its link flaps (carrier_changes is 140)");
}

#[test]
fn a_low_limit_on_locked_memory_is_named_unless_it_was_lifted() {
    let tree = Tree::new(1, 1, 2);
    tree.slot(0x11, 0).infiniband("ib", 200);
    let process = tree.dir("proc/self");
    let limit = |soft| {
        let above = "Limit  Soft Limit  Hard Limit  Units\n".repeat(9);
        process.set("limits", format!("{above}Max locked memory   {soft}   unlimited   bytes"));
    };
    limit("unlimited");
    assert_eq!(found(&tree), "");
    limit("8388608");
    process.set("status", "CapEff:\t000001ffffffffff");
    assert_finds(&tree, "MayBreak locked_memory: the limit on locked memory is 8 MiB");
    process.set("status", "CapEff:\t00000000a80465fb");
    assert_eq!(found(&tree), "");
}

#[test]
fn rails_in_one_subnet_need_their_arp_settings() {
    let with_subnets = |third_bytes: [u8; 2]| {
        let tree = Tree::new(1, 1, 2);
        for (number, byte) in (0..).zip(third_bytes) {
            let interface = format!("eth{number}");
            let address = format!("10.0.{byte}.{}", number + 1);
            tree.slot(0x11 + 2 * number, 0).roce(&format!("r{number}"), 200, &interface, &address);
            tree.route(&interface, &format!("10.0.{byte}.0/24"), "0.0.0.0", 0);
            tree.dir(&format!("proc/sys/net/ipv4/conf/{interface}"))
                .set("arp_ignore", 0)
                .set("arp_filter", 0);
        }
        tree
    };
    assert_eq!(found(&with_subnets([0, 1])), "");
    let tree = with_subnets([0, 0]);
    assert_finds(&tree, "MayBreak arp_flux: r0:1 (eth0), r1:1 (eth1): in 10.0.0.0/24 each answers ARP");
    let all = tree.dir("proc/sys/net/ipv4/conf/all");
    all.set("arp_ignore", 2).set("rp_filter", 2);
    assert_eq!(found(&tree), "");
    all.set("rp_filter", 1);
    assert_finds(
        &tree,
        "MayBreak arp_flux: r0:1 (eth0), r1:1 (eth1): in 10.0.0.0/24 arp_filter=1 or rp_filter=1",
    );
    all.set("rp_filter", 0).set("arp_ignore", 0).set("arp_filter", 1);
    assert_finds(
        &tree,
        "MayBreak arp_flux: r0:1 (eth0), r1:1 (eth1): in 10.0.0.0/24 arp_filter=1 or rp_filter=1",
    );
}

#[test]
fn firmware_is_read() {
    let tree = gpu_node();
    for number in 0..8 {
        let version = if number == 4 { "28.40.1000" } else { "28.39.1002" };
        tree.dir(&format!("sys/class/infiniband/r{number}")).set("fw_ver", version);
    }
    assert_finds(&tree, "Differs firmware: r4:1: firmware 28.40.1000, and the others 28.39.1002");
}

#[test]
#[ignore = "needs ../shared"]
fn recorded_machines_have_dead_rails_only_beside_gpus() {
    for file in shared("topologies").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_name().unwrap().to_str().unwrap();
        if name.ends_with(".xml") && !name.starts_with("ompi-case") {
            let found = alone(nicsel::Source::Path(file.clone()).load().unwrap());
            let expected =
                if name.starts_with("lenovo") { "n Slows rail_down: mlx5_0:1, mlx5_3:1" } else { "" };
            assert_eq!(found.split(": the port is DOWN").next(), Some(expected), "{name}");
        }
    }
}
