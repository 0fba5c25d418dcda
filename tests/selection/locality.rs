//! Nearness on awkward machines, and ranks that do not fit theirs.

use nicsel::model::{Kind, Port};
use nicsel::{Job, Knowledge, Layout, Locality};

use crate::support::sysfs::Tree;
use crate::support::*;

/// Two sockets of two NUMA nodes with two threads a core, and NICs on nodes 0, 1 and 3.
fn clustered() -> Tree {
    let tree = Tree::with_threads(2, 2, 4, 2);
    for node in [0, 1, 3] {
        tree.slot(0x11 + 0x10 * node, node.into()).infiniband(&format!("n{node}"), 200);
    }
    tree
}

#[test]
fn spread_says_how_far_ranks_go() {
    let machine = clustered().machine();
    let packed = |settings| devices(&plan(&machine, settings, Layout::Packed, 3, Knowledge::Everyone));
    assert_eq!(packed("spread=nearest"), "n0 n0 n0");
    assert_eq!(packed(""), "n0 n1 n0");
    assert_eq!(packed("spread=node"), "n0 n1 n3");
}

#[test]
fn a_second_thread_is_where_its_core_is() {
    let tree = clustered();
    assert_eq!(tree.machine().topology.cores.to_string(), "0-15");
    assert_eq!(nics(&tree.select("cpus=20")), "n1:1 gid 0");
    assert_eq!(tree.select("cpus=24").nics[0].locality, Locality::Socket);
}

#[test]
fn a_task_confined_to_a_socket_stays_there_whatever_its_rank() {
    let tree = clustered();
    for rank in 0..6 {
        for size in ["", "local-size=6"] {
            assert_eq!(
                nics(&tree.select(&format!("cpus=8-15,24-31 local-rank={rank} {size}"))),
                "n3:1 gid 0"
            );
        }
    }
}

#[test]
fn rails_leave_the_socket_only_when_it_has_no_more() {
    let tree = clustered();
    assert_eq!(nics(&tree.select("cpus=0 rails=2")), "n0:1 gid 0, n1:1 gid 0");
    let beyond = tree.select("cpus=8 rails=5");
    assert_eq!(beyond.nics.len(), 3);
    assert_eq!(warnings(&beyond), "fewer_rails: 5 rails were asked for, but the node has 3 usable ports");
}

#[test]
fn unbound_ranks_take_turns_by_whatever_rank_they_have() {
    let machine = clustered().machine();
    let turns = |job: fn(&mut Job, u32)| {
        let device = |rank| {
            let mut request = Job::default();
            job(&mut request, rank);
            nicsel::select(&machine, &config(""), &request).unwrap().nics[0].device.to_string()
        };
        nicsel::text::join((0..4).map(device), " ")
    };
    assert_eq!(turns(|job, rank| job.local_rank = Some(rank)), "n0 n1 n3 n0");
    assert_eq!(turns(|job, rank| job.job_rank = Some(rank + 300_000)), "n0 n1 n3 n0");
    assert_eq!(turns(|job, rank| (job.local_rank, job.local_size) = (Some(rank), Some(4))), "n0 n1 n3 n0");
}

#[test]
fn a_package_rank_balances_any_layout() {
    let machine = example("gpu-node");
    // Local ranks 0, 4, 8 and 12 are the ones on socket 1.
    let chosen = (0..4).map(|turn| {
        nics(&select(&machine, &format!("cpus=40 local-rank={} local-size=16 package-rank={turn}", 4 * turn)))
    });
    assert_eq!(chosen.collect::<Vec<_>>(), [4, 5, 6, 7].map(|number| format!("mlx5_{number}:1 gid 0")));
}

#[test]
fn faster_nics_take_more_ranks() {
    let tree = Tree::new(1, 1, 8);
    tree.slot(0x11, 0).infiniband("slow", 150);
    tree.slot(0x13, 0).infiniband("fast", 200);
    assert_eq!(loads(&plan(&tree.machine(), "", Layout::Unbound, 7, Knowledge::Alone)), [3, 4]);
    assert_eq!(nics(&tree.select("")), "fast:1 gid 0");
}

#[test]
fn different_cards_come_before_two_ports_of_one() {
    let tree = Tree::new(1, 1, 8);
    for number in 0..4 {
        tree.pci(&format!("pci0000:10/0000:10:0{0}.0/0000:1{0}:00.{1}", 1 + number / 2, number % 2), 0)
            .infiniband(&format!("n{number}"), 200);
    }
    assert_eq!(devices(&plan(&tree.machine(), "", Layout::Packed, 2, Knowledge::Alone)), "n0 n2");
    assert_eq!(
        devices(&plan(&tree.machine(), "rails=2", Layout::Packed, 2, Knowledge::Alone)),
        "n0+n2 n1+n3"
    );
    assert_eq!(nics(&tree.select("rails=2 local-rank=1")), "n1:1 gid 0, n3:1 gid 0");
}

#[test]
fn sparse_and_cpuless_numa_nodes() {
    let tree = Tree::new(2, 1, 4);
    tree.dir("sys/devices/system/node").remove("node1");
    tree.node(0).set("distance", "10 40 80");
    tree.node(8).set("cpulist", "4-7").set("distance", "40 10 20");
    tree.node(252).set("cpulist", "").set("distance", "80 20 10");
    tree.slot(0x11, 0).infiniband("first", 100);
    tree.slot(0x81, 252).infiniband("by_memory", 100);
    assert_eq!(
        devices(&plan(&tree.machine(), "", Layout::NumaCyclic, 4, Knowledge::Alone)),
        "first by_memory first by_memory"
    );
}

#[test]
fn more_than_1024_cpus() {
    let tree = Tree::with_threads(8, 1, 80, 2);
    tree.slot(0x11, 0).infiniband("first", 100);
    tree.slot(0xf1, 7).infiniband("last", 100);
    // Some firmware interleaves the numbers, which makes for a list of any length.
    tree.node(7).set("cpulist", nicsel::text::join((560..640).chain(1200..1280), ","));
    assert_eq!(nics(&tree.select("cpus=1279")), "last:1 gid 0");
}

#[test]
fn a_trimmed_tree_still_has_its_sockets() {
    let tree = Tree::new(2, 2, 1);
    (0..4).for_each(|cpu| {
        _ = tree.dir(&format!("sys/devices/system/cpu/cpu{cpu}/topology")).remove("core_siblings_list")
    });
    tree.dir("sys/devices/system/cpu").remove("online");
    let sockets: Vec<String> =
        tree.machine().topology.sockets.iter().map(|socket| socket.cpus.to_string()).collect();
    assert_eq!(sockets, ["0-1", "2-3"]);
}

#[test]
fn gpus_are_those_that_compute() {
    let tree = Tree::new(1, 1, 2);
    for (bus, class, vendor, device) in [
        (0x11, "0x030000", "0x1a03", "0x2000"),
        (0x13, "0x030000", "0x102b", "0x0536"),
        (0x15, "0x030000", "0x1002", "0x515e"),
        (0x17, "0x068000", "0x10de", "0x22a3"),
        (0x21, "0x030000", "0x10de", "0x2684"),
        (0x23, "0x120000", "0x1002", "0x74a1"),
        (0x25, "0x038000", "0x8086", "0x0bd5"),
    ] {
        tree.slot(bus, 0).display(class, vendor, device);
    }
    tree.pci("pci0000:00/0000:00:02.0", 0).display("0x030000", "0x8086", "0x4680");
    assert_eq!(
        nicsel::text::join(tree.machine().gpus.iter().filter_map(|gpu| gpu.vendor), " "),
        "NVIDIA AMD Intel"
    );
}

#[test]
fn a_rank_that_does_not_fit_is_an_error_that_names_the_value() {
    let machine = example("gpu-node");
    for (settings, expected) in [
        ("cpus=60-64", "the binding 60-64 is outside this machine, whose CPUs are 0-63"),
        ("gpu=8", "there is no GPU 8; this machine has 8 GPUs 0000:13:00.0,"),
        ("gpu=0000:15:00.0", "there is no GPU 0000:15:00.0"),
        ("local-rank=4 local-size=4", "local rank 4 is not below the local size 4"),
    ] {
        let config = config(settings);
        assert_has(&nicsel::select(&machine, &config, config.job()).unwrap_err().to_string(), &[expected]);
    }
    let mut wide = machine.clone();
    wide.devices[1].ports = (1..=64).map(|number| Port::new(number, Kind::InfiniBand)).collect();
    for settings in ["rails=all", "policy=ompi-openib btl_openib_allow_ib=1"] {
        let ranks = Layout::Unbound.place(&wide, 8192).unwrap();
        let error =
            nicsel::plan(&wide, &config(&format!("include=mlx5_1 {settings}")), &ranks, Knowledge::Everyone)
                .unwrap_err();
        assert_has(&error.to_string(), &["8192 ranks of", "limit of 262144"]);
    }
    assert_has(&Layout::Packed.place(&machine, 8193).unwrap_err().to_string(), &["8193", "8192"]);
}
