use nicsel::model::Kind::{InfiniBand, Roce, Slingshot};
use nicsel::model::{DeviceNode, PortState};
use nicsel::{Knowledge, Layout, Offer, Reason};

use crate::support::*;

const POLICY: &str = "tensorpipe";

#[test]
fn every_rank_takes_the_first_device_of_the_list() {
    let machine = machine(nics_on(&[0, 0, 2]));
    let list = || Offer::Devices(["nic1", "nic0", "nic2"].map(Into::into).into());
    let selection = select_from(POLICY, &machine, list(), &[("cpus", "8"), ("local-rank", "1")]);
    assert_eq!(
        (selection.summary().as_str(), reason(&selection, "nic2:1")),
        ("using nic1:1 gid 0", Reason::OverLimit)
    );
    assert_eq!(devices(&select_from(POLICY, &machine, list(), &[("rails", "2")])), "nic1 nic0");
}

#[test]
fn devices_that_cannot_work_are_skipped() {
    let mut all = ["down", "shut", "no_gids"].map(|name| device(name, &[InfiniBand])).to_vec();
    all.extend([device("cxi0", &[Slingshot]), device("dual", &[InfiniBand, InfiniBand])]);
    all[0].ports[0].state = Some(PortState::Down);
    all[1].node = Some(DeviceNode::Missing("/dev/infiniband/uverbs1".into()));
    all[2].ports[0].gid_slots = Some(0);
    all[4].ports[0].state = Some(PortState::Init);
    assert_eq!(ports(&select(POLICY, &machine(all.clone()), &[])), "dual:2");

    all.pop();
    let nothing = select(POLICY, &machine(all), &[]);
    assert_eq!((nothing.nics.len(), nothing.rejected.len()), (0, 4));
}

#[test]
fn an_empty_list_is_no_error() {
    assert!(select_from(POLICY, &machine(Vec::new()), Offer::Devices(Vec::new()), &[]).failure().is_some());
}

#[test]
fn the_gid_index_is_0() {
    assert_eq!(gid_index(&select(POLICY, &with_gids(Roce, &["fe80::1 v1", "10.0.0.1 v2"]), &[])), Some(0));
    let in_a_pod = select(POLICY, &with_gids(Roce, &["-", "10.0.0.1 v2"]), &[]);
    assert_eq!(reason(&in_a_pod, "mlx5_0:1"), Reason::BadGidIndex);
}

#[test]
fn gpus_under_one_switch_share_out_its_nics() {
    let places = [place(2, &[], 1), place(0, &[2], 4), place(0, &[2], 5)];
    let mut machine = machine((0..).zip(places).map(|(n, place)| nic(&format!("nic{n}"), place)).collect());
    machine.gpus = [place(0, &[2], 6), place(0, &[2], 7), place(3, &[], 1)].map(gpu).into();
    let ranks = Layout::Gpu.place(&machine, 3).unwrap();
    assert_eq!(plan(&config(POLICY, &[]), &machine, &ranks, Knowledge::Alone), "nic1 nic2 nic0");
    let first = select(POLICY, &machine, &[("gpu", "0")]);
    assert_eq!([reason(&first, "nic0:1"), reason(&first, "nic2:1")], [Reason::Far, Reason::Balanced]);
}
