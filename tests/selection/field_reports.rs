//! Sixteen public reports of a wrong choice, each restated as a small machine with its right answer.

use nicsel::{GpuId, Job, Knowledge, Layout, Locality, Placement};

use crate::support::sysfs::Tree;
use crate::support::*;

/// The ranks' devices, which must not depend on whether the ranks know each other's places.
fn planned(tree: &Tree, layout: Layout, ranks: u32) -> (String, Vec<usize>) {
    let [together, alone] =
        [Knowledge::Everyone, Knowledge::Alone].map(|knows| plan(&tree.machine(), "", layout, ranks, knows));
    assert_eq!(loads(&together), loads(&alone));
    (devices(&alone), loads(&alone))
}

/// pytorch/tensorpipe#455
#[test]
fn the_first_device_has_no_cable() {
    let tree = Tree::new(1, 1, 4);
    let good = tree.slot(0x21, 0).infiniband("mlx5_0", 200);
    tree.slot(0x11, 0).infiniband("mlx5_1", 10).down();
    for order in [["mlx5_1", "mlx5_0"], ["mlx5_0", "mlx5_1"]] {
        let list = nicsel::Offer::Devices(order.map(Into::into).to_vec());
        let selection = tree.context("").select_from(&list, &Job::default()).unwrap();
        assert_eq!(nics(&selection), "mlx5_0:1 gid 0");
        assert_eq!(order[selection.nics[0].list_position.unwrap()], "mlx5_0");
        assert_has(&verdict(&selection, "mlx5_1:1"), &["port_down: the port is DOWN (Disabled)"]);
    }
    good.down();
    assert_has(&tree.select("").failure().unwrap(), &["no usable NIC. mlx5_0:1, mlx5_1:1: the port is DOWN"]);
}

/// NVIDIA/nccl#1412
#[test]
fn slow_ethernet_beside_infiniband() {
    let tree = Tree::new(1, 1, 8);
    for number in 0..3 {
        tree.slot(0x11 + 2 * number, 0).infiniband(&format!("mlx5_{number}"), 200);
    }
    for number in 3..5 {
        tree.slot(0x11 + 2 * number, 0).roce(
            &format!("mlx5_{number}"),
            40,
            &format!("eth{number}"),
            "192.0.2.1",
        );
    }
    assert_eq!(planned(&tree, Layout::Packed, 6).0, "mlx5_0 mlx5_1 mlx5_2 mlx5_0 mlx5_1 mlx5_2");
    assert_has(
        &verdict(&tree.select(""), "mlx5_4:1"),
        &["other_fabric", "RoCE at 40 Gb/s", "InfiniBand (3 ports at 200 Gb/s)"],
    );
    assert_eq!(nics(&tree.select("include=mlx5_3")), "mlx5_3:1 gid 3");
}

/// open-mpi/ompi#9881
#[test]
fn the_nearer_nic_is_the_wrong_one() {
    let tree = Tree::new(2, 1, 4);
    tree.slot(0x21, 0).roce("rocep33s0f1", 25, "eth0", "192.0.2.1");
    tree.slot(0x81, 1).infiniband("ibp129s0f0", 100);
    tree.interface("bond0");
    tree.pci("pci0000:80/0000:80:01.0/0000:81:00.1", 1).roce("rocep129s0f1", 100, "bond0", "198.51.100.1");
    assert_eq!(planned(&tree, Layout::NumaCyclic, 4).0, ["ibp129s0f0"; 4].join(" "));
    let remote = tree.select("cpus=0-3");
    assert_eq!(remote.nics[0].locality, Locality::Remote);
    assert_has(
        &warnings(&remote),
        &["remote_nic: ibp129s0f0:1 is remote", "rocep33s0f1:1 is nearer, but it is RoCE at 25 Gb/s"],
    );
    assert_eq!(warnings(&tree.select("cpus=4-7")), "");
}

/// kvcache-ai/Mooncake#2729
#[test]
fn a_private_address_beats_a_link_local_one() {
    let tree = Tree::new(1, 1, 8);
    for number in 0..8 {
        tree.slot(0x11 + 2 * number, 0).roce(
            &format!("mlx5_{number}"),
            200,
            &format!("eth{number}"),
            &format!("10.77.{number}.9"),
        );
    }
    let indexes: Vec<_> = tree.select("rails=8").nics.iter().map(|nic| nic.gid_index).collect();
    assert_eq!(indexes, [Some(3); 8]);
}

/// NVIDIA/nccl#890 and NVIDIA/nccl#1587
#[test]
fn one_gid_index_cannot_fit_every_device() {
    let tree = Tree::new(1, 1, 4);
    for name in ["net1", "net2"] {
        tree.interface(name);
    }
    let first = tree.slot(0x11, 0).device("mlx5_1").port(1, "Ethernet", 100);
    first.slots(16).gid_pair(2, "192.0.2.11", "net1").dir("gids").unreadable("0");
    let second = tree.slot(0x13, 0).device("mlx5_2").port(1, "Ethernet", 100);
    second.slots(16).gid_pair(6, "198.51.100.11", "net2").gid_pair(8, "fe80::1", "net2");
    second.dir("gids").unreadable("2").unreadable("3").remove("4");

    assert_eq!(nics(&tree.select("rails=2")), "mlx5_1:1 gid 3, mlx5_2:1 gid 7");
    let forced = tree.select("rails=2 gid-index=3");
    assert_eq!(nics(&forced), "mlx5_1:1 gid 3");
    assert_has(&verdict(&forced, "mlx5_2:1"), &["bad_gid_index: GID index 3 is empty", "6, 7, 8, 9"]);
}

/// linux-rdma/rdma-core#1060
#[test]
fn a_container_sees_devices_that_it_cannot_open() {
    // In the second order, the digits of the devices and of their nodes disagree.
    for (order, expected) in
        [([0, 1, 2, 3], "mlx5_0 mlx5_2 mlx5_0 mlx5_2"), ([1, 0, 3, 2], "mlx5_1 mlx5_3 mlx5_1 mlx5_3")]
    {
        let tree = Tree::new(1, 1, 4);
        for number in order {
            let path = format!("pci0000:10/0000:10:0{0}.0/0000:1{0}:00.{1}", 1 + number / 2, number % 2);
            tree.pci(&path, 0).infiniband(&format!("mlx5_{number}"), 200);
        }
        tree.dir("dev/infiniband").remove("uverbs1").remove("uverbs3");
        assert_eq!(planned(&tree, Layout::Packed, 4).0, expected);
        let missing = verdict(&tree.select(""), &format!("mlx5_{}:1", order[3]));
        assert_has(&missing, &["no_device_node: /dev/infiniband/uverbs3 does not exist"]);
    }
}

/// NVIDIA/nccl#236
#[test]
fn names_match_whole() {
    let tree = Tree::new(1, 1, 4);
    for number in 0..12 {
        tree.slot(0x11 + 2 * number, 0).infiniband(&format!("mlx5_{number}"), 200);
    }
    assert_eq!(nics(&tree.select("rails=all include=mlx5_1:1")), "mlx5_1:1 gid 0");
    let rest = tree.select("rails=all exclude=mlx5_1");
    assert_eq!((rest.nics.len(), rest.rejected.len()), (11, 1));
    assert_eq!(verdict(&rest, "mlx5_1:1"), "excluded: the exclude list has mlx5_1");
}

/// openucx/ucx#8401
#[test]
fn equally_near_nics_are_all_used() {
    let tree = Tree::new(2, 1, 8);
    for number in 0..8 {
        let (switch, node) = (number / 2, i32::from(number / 4));
        tree.on_switch(switch, number % 2, node).gpu();
        tree.on_switch(switch, 2 + number % 2, node).infiniband(&format!("mlx5_{number}"), 200);
    }
    // The runtime may number the GPUs in any order, and a rank may not know its own number.
    for gpu in 0..8 {
        for rank in [
            format!("local-rank={gpu} local-size=8"),
            format!("local-rank={} local-size=8", gpu * 3 % 8),
            String::new(),
        ] {
            let selection = tree.select(&format!("gpu={gpu} {rank}"));
            assert_eq!(
                (nics(&selection), selection.nics[0].locality),
                (format!("mlx5_{gpu}:1 gid 0"), Locality::Switch)
            );
        }
    }
}

/// openucx/ucx#5965
#[test]
fn bluefield_functions_without_gids() {
    let tree = Tree::new(1, 1, 8);
    for function in 0..2 {
        let physical = tree.pci(&format!("pci0000:00/0000:00:00.0/0000:03:00.{function}"), -1);
        let device = physical.device(&format!("mlx5_{function}"));
        (1..=300).for_each(|number| _ = device.port(number, "Ethernet", 100));
        let scalable = physical.dir(&format!("mlx5_core.sf.{function}"));
        let interface = format!("sf{function}");
        scalable.set("sfnum", 1).netdev(&interface);
        let port = scalable.device(&format!("mlx5_{}", function + 2)).port(1, "Ethernet", 100);
        port.gid(0, "fe80::1", "RoCE v2", &interface).gid(1, "192.0.2.1", "RoCE v2", &interface);
    }
    let selection = tree.select("");
    assert_eq!((nics(&selection), warnings(&selection)), ("mlx5_2:1 gid 1".into(), String::new()));
    assert_eq!(selection.nics[0].pci.unwrap().to_string(), "0000:03:00.0");
    assert_has(&verdict(&selection, "mlx5_1:300"), &["no_gids"]);

    // The check is per port: a good one survives among the bad, whatever its number.
    tree.dir("sys/class/infiniband/mlx5_0/ports/7").gid(0, "192.0.2.7", "RoCE v2", "sf0");
    assert_eq!(nics(&tree.select("include=mlx5_0")), "mlx5_0:7 gid 0");
}

/// NVIDIA/nccl#1015
#[test]
fn a_bond_is_rated_as_the_sum_of_its_members() {
    let tree = Tree::new(1, 1, 4);
    let function = tree.slot(0x11, 0);
    function.netdev("eth0");
    let other = tree.pci("pci0000:10/0000:10:01.0/0000:11:00.1", 0);
    other.netdev("eth1");
    let bond = tree.interface("bond0");
    bond.set("speed", 200_000).dir("bonding").set("slaves", "eth0 eth1").set("mode", "802.3ad 4");
    let port = function.roce("mlx5_bond_0", 100, "bond0", "192.0.2.1");
    let bandwidth = || tree.select("").nics[0].bandwidth_mbps.unwrap();

    assert_eq!((nics(&tree.select("")).as_str(), bandwidth()), ("mlx5_bond_0:1 gid 3", 200_000));
    assert_has(
        &tree.select("").nics[0].detail,
        &["a bond of 2 members, of which one queue pair gets 100 Gb/s"],
    );

    tree.interface("bond0.7").link("lower_bond0", &bond);
    port.gid_pair(2, "192.0.2.1", "bond0.7");
    assert_eq!(bandwidth(), 200_000, "under a VLAN");
    bond.set("speed", 100_000);
    assert_eq!(bandwidth(), 100_000, "with a member down");
    bond.set("speed", 200_000).dir("bonding").set("mode", "active-backup 1");
    assert_eq!(bandwidth(), 100_000);
    bond.dir("bonding").set("mode", "802.3ad 4");
    other.roce("mlx5_1", 100, "bond0", "192.0.2.1");
    assert_eq!(bandwidth(), 100_000, "a bond in software, whose members have a device each");
}

/// Azure/azhpc-images#491
#[test]
fn the_same_card_has_different_names() {
    for (infiniband, ethernet) in [("mlx5_ib0", "mlx5_an0"), ("mlx5_0", "mlx5_1")] {
        let tree = Tree::new(1, 1, 4);
        tree.slot(0x21, 0).infiniband(infiniband, 200);
        tree.slot(0x11, 0).roce(ethernet, 100, "eth1", "10.0.0.4");
        for settings in ["", "include=kind=infiniband"] {
            assert_eq!(nics(&tree.select(settings)), format!("{infiniband}:1 gid 0"));
        }
        if infiniband == "mlx5_0" {
            let pinned = tree.select("include=mlx5_ib0");
            assert_eq!(nics(&pinned), "");
            assert_has(
                &warnings(&pinned),
                &[
                    "nothing matches mlx5_ib0",
                    "mlx5_0:1 (kind=infiniband)",
                    "mlx5_1:1 (kind=roce, eth1, 10.0.0.4)",
                ],
            );
        }
    }
}

/// vllm-project/vllm#44919
#[test]
fn two_planes_that_do_not_route() {
    let mut machine = example("two-planes");
    assert_has(
        &warnings(&select(&machine, "")),
        &["several_subnets", "10.64.0.0/13 (mlx5_0:1,mlx5_2:1,", "10.72.0.0/13 (mlx5_1:1,"],
    );
    for (settings, plane) in [
        ("include=10.64.0.0/13", 0),
        ("include=10.72.0.0/13", 1),
        ("destination=10.75.1.2", 1),
        ("exclude=10.64.0.0/13", 1),
    ] {
        for gpu in 0..8 {
            let selection = select(&machine, &format!("{settings} gpu={gpu}"));
            assert_eq!(
                (nics(&selection), warnings(&selection)),
                (format!("mlx5_{}:1 gid 3", 2 * gpu + plane), String::new())
            );
        }
    }
    machine.devices[4].ports[0].pkeys = vec![0x7fff];
    assert_has(&warnings(&select(&machine, "")), &["limited_membership: mlx5_4:1 has partition key 0x7fff"]);
}

/// aws/aws-ofi-nccl#873
#[test]
fn a_nic_on_no_numa_node() {
    let tree = Tree::new(2, 1, 8);
    for gpu in 0..8 {
        tree.pci(&format!("pci0000:00/0000:00:1{gpu}.0"), gpu / 4).gpu();
    }
    let add_efa = |number| {
        let function = tree.pci(&format!("pci0000:00/0000:00:0{number}.0"), -1);
        let device = function.set("local_cpulist", "0-15").device(&format!("efa_{number}"));
        device.set("node_type", "7: unspecified").port(1, "Unknown", 100).gid(0, "fe80::1", "IB/RoCE v1", "");
        function.driver("efa");
    };
    add_efa(0);
    assert_eq!(planned(&tree, Layout::Gpu, 8).1, [8]);
    for rank in ["gpu=0", "gpu=7", "cpus=0"] {
        let nic = &tree.select(rank).nics[0];
        assert_eq!((nic.locality, nic.numa_node, nic.kind.code()), (Locality::Unknown, None, "efa"));
    }
    add_efa(1);
    assert_eq!(planned(&tree, Layout::Gpu, 8).1, [4, 4]);
}

/// pmodels/mpich#7908
#[test]
fn alternating_ranks_use_every_nic() {
    let tree = Tree::new(2, 1, 8);
    for number in 0..8 {
        tree.slot(0x11 + 2 * number, i32::from(number / 4)).infiniband(&format!("nic{number}"), 200);
    }
    for layout in [Layout::NumaCyclic, Layout::NumaBlock] {
        let plan = plan(&tree.machine(), "", layout, 8, Knowledge::Alone);
        assert_eq!(loads(&plan), [1; 8]);
        assert!(plan.ranks.iter().all(|rank| rank.nics[0].locality == Locality::NumaNode));
    }
}

/// open-mpi/ompi#7857
#[test]
fn more_sockets_than_nics() {
    let tree = Tree::new(4, 1, 3);
    tree.slot(0x11, 0).infiniband("mlx5_0", 100);
    tree.slot(0xc1, 3).infiniband("mlx5_2", 100);
    assert_eq!(planned(&tree, Layout::SocketBlock, 12).1, [6, 6]);
    for (node, row) in [(0, "10 16 21 21"), (1, "16 10 21 21"), (2, "21 21 10 16"), (3, "21 21 16 10")] {
        tree.node(node).set("distance", row);
    }
    assert_eq!(planned(&tree, Layout::SocketBlock, 12).0, [["mlx5_0"; 6], ["mlx5_2"; 6]].concat().join(" "));
}

/// openucx/ucx#11259
#[test]
fn the_answer_follows_the_gpu_of_each_request() {
    let tree = Tree::new(2, 1, 8);
    for switch in 0..2 {
        (0..4).for_each(|slot| _ = tree.on_switch(switch, slot, switch.into()).gpu());
        tree.on_switch(switch, 4, switch.into()).infiniband(&format!("mlx5_{switch}"), 200);
    }
    let context = tree.context("cpus=0");
    for (gpu, expected) in [(0, "mlx5_0:1 gid 0"), (7, "mlx5_1:1 gid 0"), (0, "mlx5_0:1 gid 0")] {
        let mut job = Job::default();
        job.placement = Placement::on_gpu(GpuId::Index(gpu));
        assert_eq!(nics(&context.select(&job).unwrap()), expected);
    }
}
