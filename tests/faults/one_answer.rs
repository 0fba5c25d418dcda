//! Particular requests that two ways of asking must answer alike.

use nicsel::edge::steering;
use nicsel::{Job, Knowledge, Layout, Offer, Source, WarningCode};

use crate::c_api::{CContext, Peers};
use crate::support::sysfs::Tree;
use crate::{ask, built, support};

fn gpu_node() -> Source {
    Source::Example("gpu-node".into())
}

#[test]
fn plan_shows_what_torchruns_ranks_get() {
    let machine = built::machine(&built::gpu_server(8, built::subnet_each));
    let device = |rank| {
        let torchrun = format!("LOCAL_RANK={rank} LOCAL_WORLD_SIZE=8");
        let context = support::context_under(support::captured(&machine), "", &torchrun);
        context.select(&Job::default()).unwrap().nics[0].device.to_string()
    };
    let ranks: Vec<String> = (0..8).map(device).collect();
    for knowledge in [Knowledge::Alone, Knowledge::Everyone] {
        let plan = support::plan(&machine, "", Layout::Gpu, 8, knowledge);
        assert_eq!(support::devices(&plan), ranks.join(" "), "{knowledge:?}");
    }
}

#[test]
fn plan_gives_unbound_ranks_a_gpu_each_as_they_would_take() {
    let machine = support::example("efa-node");
    let devices = |knowledge| support::devices(&support::plan(&machine, "", Layout::Unbound, 8, knowledge));
    assert_eq!(devices(Knowledge::Everyone), devices(Knowledge::Alone));
}

/// Each Data Direct NIC is on a root port, and only its DMA function is beside a GPU.
#[test]
fn a_tree_and_its_capture_keep_storage_from_data_direct_rails() {
    let tree = Tree::new(2, 1, 4);
    for number in 0..4u8 {
        let (socket, card) = (i32::from(number / 2), format!("card{number}"));
        let nic = tree.slot(0xa1 + 2 * number, socket);
        nic.mellanox("0x1023").vpd("V3", &card).infiniband(&format!("mlx5_{number}"), 800);
        tree.on_switch(number, 0, socket).mellanox("0x2100").set("class", "0x080100").vpd("V3", &card);
        tree.on_switch(number, 1, socket).gpu();
    }
    tree.slot(0xc1, 0).mellanox("0x1023").infiniband("mlx5_4", 800);
    // `rails` also holds the tree's selection to the capture's.
    assert_eq!(tree.rails("gpu=none"), "mlx5_0 mlx5_1 mlx5_2 mlx5_3");
}

#[test]
fn select_all_finds_the_visible_gpus() {
    let context = CContext::new("example=gpu-node", "CUDA_VISIBLE_DEVICES=6,7");
    let peers = Peers { count: 2, ..Peers::default() };
    let expected = [["mlx5_6:1 gid 0"], ["mlx5_7:1 gid 0"]];
    assert_eq!(context.select_each(&peers), expected);
    assert_eq!(context.select_all(&peers), expected);
}

#[test]
fn env_leaves_no_port_to_other_ranks_that_its_variables_name() {
    let context = support::context(gpu_node(), "local-rank=0 local-size=1 gpu=none");
    let (selection, changes) = steering::select(&context, &Job::default(), "").unwrap();
    let (mut chosen, mut named) =
        (ask::devices(&selection.nics), ask::devices_in(&changes, "UCX_NET_DEVICES").unwrap());
    chosen.sort();
    named.sort();
    assert!(named.len() > 1, "a lone rank's share is every rail");
    assert_eq!(chosen, named);
}

#[test]
fn excluding_a_device_that_only_the_callers_list_lacks_is_no_mistake() {
    let offer = Offer::Devices(vec!["mlx5_1".into(), "mlx5_2".into()]);
    let unmatched = |settings| {
        let selection = support::context(gpu_node(), settings).select_from(&offer, &Job::default()).unwrap();
        selection.warnings.into_iter().find(|warning| warning.code == WarningCode::UnmatchedItem)
    };
    assert_eq!(unmatched("exclude=mlx5_3"), None);
    // The warning for a real mistake says what the machine has, not what the list has.
    support::assert_has(&unmatched("exclude=mlx5_99").unwrap().detail, &["mlx5_99", "mlx5_3"]);
}
