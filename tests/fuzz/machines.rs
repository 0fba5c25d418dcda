//! The machines that the targets start from.

use std::path::PathBuf;

use nicsel::Source;
use serde_json::json;

use super::support::node::Node;
use super::support::sysfs::Tree;
use super::support::{captured, cluster};

/// Four GPUs of each vendor, and four of two models. The last of each has two partitions.
pub fn with_gpus() -> Vec<Source> {
    let mut node = Node::with_addresses(&["192.0.2.1/24", "192.0.2.2/24"]);
    node.gpu(0).gpu(0).gpu(1).gpu(1);
    let mut sources = Vec::new();
    for (vendor, models) in [
        ("nvidia", ["10de:2330"; 2]),
        ("nvidia", ["10de:2330", "10de:20b0"]),
        ("amd", ["1002:74a1"; 2]),
        ("intel", ["8086:0bd6"; 2]),
    ] {
        let mut machine = node.machine();
        cluster::edit(&mut machine, |json| {
            for (number, gpu) in json["gpus"].as_array_mut().unwrap().iter_mut().enumerate() {
                let device = json!({"uuid": format!("GPU-a{number}00")});
                gpu["vendor"] = vendor.into();
                gpu["pci_id"] = models[number % 2].into();
                gpu["devices"] = vec![device; if number == 3 { 2 } else { 1 }].into();
            }
        });
        sources.push(captured(&machine));
    }
    sources
}

/// A tree with one of most things, and its files with their contents.
pub fn tree() -> (Tree, Vec<(PathBuf, Vec<u8>)>) {
    let tree = Tree::with_threads(2, 1, 1, 2);
    add_gpus(&tree);
    add_host_files(&tree);
    tree.interface("bond0")
        .set("speed", 200_000)
        .dir("bonding")
        .set("slaves", "eth0 eth1")
        .set("mode", "802.3ad 4");
    let function = tree.on_switch(0, 1, 0);
    function
        .set("current_link_speed", "16.0 GT/s PCIe")
        .set("current_link_width", 16)
        .set("local_cpulist", "0,2");
    function.netdev("eth0").set("speed", 100_000).set("mtu", 9000).set("operstate", "up");
    function.roce("mlx5_0", 100, "bond0", "192.0.2.1");
    let data_direct = tree.slot(0x81, 1);
    let port = data_direct.mellanox("0x1023").vpd("V3", "card0").infiniband("mlx5_1", 200);
    port.set("lid_mask_count", 0).set("sm_lid", "0x1").dir("counters").set("link_downed", 1);
    tree.on_switch(0, 2, 0).mellanox("0x2100").set("class", "0x080100").vpd("V3", "card0");
    tree.dir("sys/devices/virtual")
        .device("rxe0")
        .set("parent", "eth0")
        .port(1, "Ethernet", 10)
        .gid(0, "fe80::1", "RoCE v2", "eth0");

    let (mut directories, mut files) = (vec![tree.root().to_owned()], Vec::new());
    while let Some(directory) = directories.pop() {
        for entry in directory.read_dir().unwrap().map(Result::unwrap) {
            match entry.file_type().unwrap() {
                kind if kind.is_dir() => directories.push(entry.path()),
                kind if kind.is_file() => files.push((entry.path(), std::fs::read(entry.path()).unwrap())),
                _ => {}
            }
        }
    }
    assert!(files.len() < 0xff, "a byte can pick each");
    files.sort();
    (tree, files)
}

fn add_gpus(tree: &Tree) {
    tree.on_switch(0, 0, 0).gpu();
    tree.dir("proc/driver/nvidia/gpus/0000:13:00.0").set(
        "information",
        "GPU UUID: GPU-46f77619-68bf-0000-0000-000000000001\nDevice Minor: 0\nGPU Excluded: No",
    );
    tree.slot(0x91, 1).display("0x120000", "0x1002", "0x74a1");
    tree.dir("sys/class/kfd/kfd/topology/nodes/1")
        .set("properties", "location_id 37120\ndomain 0\ndrm_render_minor 128\nunique_id 77");
}

fn add_host_files(tree: &Tree) {
    tree.route("bond0", "192.0.2.0/24", "0.0.0.0", 0);
    tree.route("bond0", "0.0.0.0/0", "192.0.2.254", 100);
    let (network, anywhere) = (format!("20010db8{:024}", 0), "0".repeat(32));
    tree.dir("proc/net").set("ipv6_route", format!("{network} 20 {anywhere} 00 {anywhere} 100 1 0 1 bond0"));
    tree.dir("proc/self").set("limits", "Max locked memory 65536 65536 bytes").set("status", "CapEff:\t00");
    tree.dir("proc").set("uptime", "90000.5 1.0").dir("sys/net/ipv4/conf/all").set("arp_ignore", 0);
}
