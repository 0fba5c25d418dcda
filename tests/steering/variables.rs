//! The same choices, as other libraries' variables.

use nicsel::Source;
use nicsel::text::join;

use crate::support::assert_has;
use crate::support::node::Node;
use crate::support::sysfs::Tree;
use crate::{Steered, rank};

/// Those whose names contain `part`, as `NAME=value` with blanks between them.
fn named(process: &Steered, part: &str) -> String {
    let set = process.set();
    join(
        set.iter().filter(|(name, _)| name.contains(part)).map(|(name, value)| format!("{name}={value}")),
        " ",
    )
}

fn warned(process: &Steered) -> String {
    join(process.changes().warnings.iter().map(|warning| &warning.detail), "\n")
}

#[test]
fn a_rank_gets_its_share_and_nccl_the_node() {
    let process = Steered::example("dgx-storage", &rank(1, 8));
    let rails = "mlx5_0:1,mlx5_3:1,mlx5_4:1,mlx5_5:1,mlx5_6:1,mlx5_9:1,mlx5_10:1,mlx5_11:1";
    assert_eq!(process.ucx_ports(), "mlx5_3:1");
    assert_eq!(named(&process, "HCA"), format!("NCCL_IB_HCA=={rails} NVSHMEM_HCA_LIST=mlx5_3:1"));
    assert_eq!(named(&process, "FI_"), "FI_VERBS_DEVICE_NAME=mlx5_3");
    assert_eq!(named(&process, "PSM3"), "PSM3_NIC=mlx5_3");
}

#[test]
fn neither_a_launcher_nor_a_lone_rank_is_put_on_one_nic() {
    let mut node = Node::with_addresses(&["10.1.0.1/24", "10.1.0.2/24", "10.1.0.3/24"]);
    for variables in ["", &rank(0, 1), &format!("{} NICSEL_PRELOAD=prune", rank(0, 4))] {
        let process = Steered::on(node.source(), variables);
        assert_eq!(process.ucx_ports(), if variables == rank(0, 1) { "n0:1,n1:1,n2:1" } else { "all" });
        assert_eq!(named(&process, "FI_") + &named(&process, "PSM3"), "");
    }
    node = Node::with_addresses(&["10.1.0.1/24", "10.1.0.2/24"]).set("state", "down").clone();
    assert_eq!(named(&Steered::on(node.source(), ""), "FI_"), "", "another node may have only the other");
}

#[test]
fn ucx_loses_only_rdma_ports() {
    let mut machine = crate::support::example("gpu-node");
    for (name, address, is_up) in
        [("eno1", "192.0.2.1/24", true), ("eno2", "192.0.3.1/24", false), ("veth", "fe80::1/64", true)]
    {
        let mut interface = nicsel::model::Interface::default();
        (interface.name, interface.addresses, interface.up) =
            (name.into(), vec![address.parse().unwrap()], Some(is_up));
        machine.interfaces.push(interface);
    }
    machine.interfaces.retain(|interface| ["eno1", "eno2", "veth"].contains(&interface.name.as_str()));
    let process =
        Steered::on(crate::support::captured(&machine), &format!("{} CUDA_VISIBLE_DEVICES=2,5", rank(1, 2)));
    assert_eq!(
        named(&process, "UCX"),
        "UCX_NET_DEVICES=mlx5_5:1,lo,eno1,cuda1-mlx5_5:1,cuda0-mlx5_5:1 UCX_WARN_INVALID_CONFIG=n"
    );
}

#[test]
fn ucx_is_given_no_more_names_than_it_takes() {
    let list = Steered::example("dgx-storage", &rank(0, 1)).set().remove("UCX_NET_DEVICES").unwrap();
    assert_eq!(list.split(',').count(), 64);
    assert_has(&list, &["mlx5_11:1,lo,", "cuda0-mlx5_0:1", "cuda7-mlx5_11:1"]);

    let mut node = Node::default();
    (0..72).for_each(|number| _ = node.infiniband(number % 2, 1));
    let process = Steered::on(node.source(), "NICSEL_EXCLUDE=n0");
    assert_eq!(process.ucx_ports(), "all");
    assert_has(&warned(&process), &["only 64 names"]);
}

#[test]
fn ucx_is_told_to_use_all_of_a_wide_share() {
    let mut node = Node::default();
    (0..8).for_each(|number| _ = node.infiniband(number / 4, 1));
    let stripe = |node: &Node, variables: &str| named(&Steered::on(node.source(), variables), "RAILS");
    assert_eq!(stripe(&node, &rank(0, 1)), "UCX_MAX_RNDV_RAILS=4");
    assert_eq!(stripe(&node, &format!("{} NICSEL_INCLUDE=n0,n1,n2", rank(0, 1))), "UCX_MAX_RNDV_RAILS=3");
    for variables in
        [&rank(0, 4), "", "OMPI_COMM_WORLD_LOCAL_RANK=0", &format!("{} UCX_MAX_RNDV_RAILS=1", rank(0, 1))]
    {
        assert_eq!(stripe(&node, variables), "", "{variables}");
    }
    assert_eq!(
        stripe(node.clone().gpu(0).gpu(1), &rank(0, 1)),
        "",
        "the rank may start a worker for each GPU"
    );

    let mut rail_only = Node::default();
    (0..4).for_each(|number| _ = rail_only.infiniband(number / 2, number as u16 + 1));
    assert_eq!(stripe(&rail_only, &rank(0, 1)), "UCX_MAX_RNDV_RAILS=4");
    assert_eq!(stripe(&rail_only, &rank(0, 8)), "");
}

#[test]
fn libraries_are_told_to_keep_within_planes() {
    let told = |node: &Node| {
        let process = Steered::on(node.source(), &rank(0, 2));
        named(&process, "SUBNET") + " " + &named(&process, "CROSS")
    };
    let mut node = Node::with_addresses(&["10.1.0.1/24", "10.2.0.1/24"]);
    assert_eq!(told(&node), "UCX_IB_ROCE_LOCAL_SUBNET=y NCCL_CROSS_NIC=0");
    assert_eq!(
        told(node.route(0, "10.1.0.0/16").route(1, "10.2.0.0/16")),
        " NCCL_CROSS_NIC=0",
        "peers are routed"
    );
    assert_eq!(told(&Node::with_addresses(&["10.1.0.1/24", "10.1.0.2/24"])), " ");
}

#[test]
fn off_and_observe_set_nothing_and_prune_adds_nothing() {
    let under = |mode| Steered::example("dgx-storage", &format!("{} NICSEL_PRELOAD={mode}", rank(1, 8)));
    assert_eq!((under("off").set().len(), under("observe").set().len()), (0, 0));
    assert_has(&under("observe").changes().explanation.concat(), &["would set UCX_NET_DEVICES=mlx5_3:1,"]);
    assert_eq!(under("prune").set()["NCCL_IB_HCA"], under("").set()["NCCL_IB_HCA"]);
}

#[test]
fn nvshmem_gets_no_list_that_leaves_nothing_out() {
    let node = Node::with_addresses(&["10.1.0.1/24", "10.1.0.2/24"]);
    assert_eq!(named(&Steered::on(node.source(), ""), "NVSHMEM"), "");
    assert_eq!(named(&Steered::on(node.source(), "NICSEL_EXCLUDE=n0"), "NVSHMEM"), "NVSHMEM_HCA_LIST=n1:1");
}

#[test]
fn ucx_gets_a_list_if_it_may_use_an_rdma_transport() {
    for (transports, is_set) in [
        ("tcp,self", false),
        ("^ib", false),
        ("rc,TCP", true),
        ("^rc_gda", true),
        ("rc,sm,self", true),
        ("^tcp", true),
        ("^cuda_ipc", true),
        ("all", true),
    ] {
        let process = Steered::example("gpu-node", &format!("NICSEL_GPU=1 UCX_TLS={transports}"));
        assert_eq!(process.set().contains_key("UCX_NET_DEVICES"), is_set, "{transports}");
    }
    for mode in ["", "pin", "prune"] {
        let process = Steered::example("efa-node", &format!("NICSEL_GPU=1 NICSEL_PRELOAD={mode}"));
        assert_eq!(named(&process, "UCX") + &named(&process, "NCCL"), "");
    }
}

#[test]
fn efa_and_slingshot_are_narrowed_only_where_nccl_cannot_be_the_reader() {
    assert_eq!(Steered::example("efa-node", &rank(3, 8)).set()["FI_EFA_IFACE"].split(',').count(), 32);
    assert_eq!(
        Steered::example("slingshot-node", &rank(1, 4)).set()["FI_CXI_DEVICE_NAME"],
        "cxi0,cxi1,cxi2,cxi3"
    );
    let mut machine = crate::support::example("slingshot-node");
    machine.gpus.clear();
    assert_eq!(
        Steered::on(crate::support::captured(&machine), &rank(1, 4)).set()["FI_CXI_DEVICE_NAME"],
        "cxi1"
    );
}

#[test]
fn omni_path_gets_its_unit_and_its_partition() {
    let mut machine = Node::default()
        .infiniband(0, 1)
        .set("kind", "omnipath")
        .infiniband(1, 1)
        .set("kind", "omnipath")
        .machine();
    for (unit, device) in machine.devices.iter_mut().enumerate() {
        (device.name, device.ports[0].pkeys) = (format!("hfi1_{unit}").into(), vec![0x8001, 0x8012]);
    }
    let process = Steered::on(crate::support::captured(&machine), "NICSEL_CPUS=8 NICSEL_PKEY=0x12");
    assert_eq!(named(&process, "HFI"), "FI_OPX_HFI_SELECT=1 HFI_UNIT=1");
    assert_eq!(
        named(&process, "PKEY"),
        "FI_OPX_PKEY=0x8012 NCCL_IB_PKEY=1 PSM2_PKEY=0x8012 UCX_IB_PKEY=0x12"
    );
}

#[test]
fn nccl_is_told_a_partition_that_is_not_the_first() {
    let with = |pkeys: [Vec<u16>; 2]| {
        let mut node = Node::default();
        pkeys.into_iter().for_each(|pkeys| _ = node.infiniband(0, 1).set("pkeys", pkeys));
        Steered::on(node.source(), "")
    };
    assert_eq!(named(&with([vec![0x7fff, 0x8012], vec![0x7fff, 0x8012]]), "PKEY"), "NCCL_IB_PKEY=1");
    assert_eq!(named(&with([vec![0xffff], vec![0xffff]]), "PKEY"), "");
    assert_has(&warned(&with([vec![0x7fff, 0x8012], vec![0x8012]])), &["different indices"]);
}

#[test]
fn a_gid_is_named_only_where_the_library_would_take_another() {
    let tree = Tree::new(1, 1, 2);
    for (number, slot) in [(0, 4), (1, 6)] {
        let interface = format!("eth{number}");
        let port = tree.slot(0x11 + 2 * number, 0).roce(
            &format!("n{number}"),
            100,
            &interface,
            &format!("10.1.0.{number}"),
        );
        port.gid_pair(slot, &format!("10.2.0.{number}"), &interface);
    }
    let gids = |variables: &str| named(&Steered::on(tree.source(), variables), "GID");
    assert_eq!(gids(""), "");
    let second = "NICSEL_INCLUDE=10.2.0.0/24";
    assert_eq!(gids(&format!("{second} {} NICSEL_RAILS=1", rank(1, 2))), "UCX_IB_GID_INDEX=7");
    assert_has(&warned(&Steered::on(tree.source(), second)), &["UCX may choose other GIDs", "NCCL may"]);
    let one = format!("{second} NICSEL_EXCLUDE=n1");
    assert_eq!(gids(&one), "NCCL_IB_GID_INDEX=5 NVSHMEM_IB_GID_INDEX=5 UCX_IB_GID_INDEX=5");
    assert_eq!(
        gids(&format!("{one} UCX_IB_ROCE_SUBNETS=10.1.0.0/24 NCCL_IB_HCA=n1")),
        "NVSHMEM_IB_GID_INDEX=5"
    );

    let mut machine = tree.machine();
    for number in 0..2 {
        let mut interface = nicsel::model::Interface::default();
        (interface.name, interface.addresses) =
            (format!("eth{number}").into(), vec![format!("10.2.0.{number}/24").parse().unwrap()]);
        machine.interfaces.retain(|other| other.name != interface.name);
        machine.interfaces.push(interface);
    }
    let with_prefixes = Steered::on(crate::support::captured(&machine), second);
    assert_eq!(named(&with_prefixes, "SUBNETS"), "UCX_IB_ROCE_SUBNETS=10.2.0.0/24");
    assert_eq!(
        named(&with_prefixes, "RANGE"),
        "NCCL_IB_ADDR_RANGE=10.2.0.0/24 NVSHMEM_IB_ADDR_RANGE=10.2.0.0/24"
    );
}

#[test]
fn an_interface_is_named_only_if_it_has_an_address() {
    let of = |example| named(&Steered::example(example, "NICSEL_INCLUDE=mlx5_1"), "FI_");
    assert_eq!(of("two-planes"), "FI_VERBS_DEVICE_NAME=mlx5_1 FI_VERBS_IFACE=eth1");
    assert_eq!(of("dgx-storage"), "FI_VERBS_DEVICE_NAME=mlx5_1");
}

#[test]
fn a_library_whose_devices_the_user_named_gets_none_named() {
    let process = Steered::example(
        "gpu-node",
        "NICSEL_GPU=2 MPICH_CH4_OFI_PREF_NIC=1 NVSHMEM_HCA_PE_MAPPING=mlx5_1:1:8",
    );
    assert_eq!(
        process.set().into_keys().collect::<Vec<_>>(),
        ["NCCL_IB_HCA", "NICSEL_MARKS", "UCX_NET_DEVICES", "UCX_WARN_INVALID_CONFIG"]
    );
    // libfabric's ucx provider passes its own list on to UCX, but only if UCX has none.
    for (list, is_steered) in [("mlx5_1:1", false), ("auto", true)] {
        let process = Steered::example("gpu-node", &format!("NICSEL_GPU=2 FI_UCX_DEVICES={list}"));
        assert_eq!(process.set().contains_key("UCX_NET_DEVICES"), is_steered);
    }
}

#[test]
fn a_source_without_device_names_says_why_nothing_is_set() {
    let xml = r#"<system version="1"><cpu numaid="0" affinity="ff"><pci busid="0000:3b:00.0" class="0x020700"/></cpu></system>"#;
    let mut slingshot = crate::support::example("slingshot-node");
    slingshot.devices[0].name = "hsi0".into();
    for (source, cause) in [
        (Source::Text(xml.as_bytes().into()), "knows 0000:3b:00.0 by no device name"),
        (crate::support::captured(&slingshot), "knows hsi0 by its interface"),
    ] {
        let process = Steered::on(source, "");
        assert_eq!(process.set().len(), 0);
        assert_has(&warned(&process), &[cause]);
    }
}

#[test]
fn on_a_rail_only_network_nvshmem_gets_its_gpus_nic_and_ucx_every_plane() {
    let tree = Tree::with_gpus(|number, slot| {
        _ = slot.infiniband(&format!("r{number}"), 400).set("sm_lid", number + 1)
    });
    let process = Steered::on(tree.source(), &rank(5, 8));
    assert_eq!(process.set()["NVSHMEM_HCA_LIST"], "r5:1");
    assert_eq!(process.set()["NCCL_CROSS_NIC"], "0");
    assert_eq!(process.ucx_ports(), "all");
}
