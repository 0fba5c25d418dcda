use nicsel::model::Kind::{self, InfiniBand, Roce};
use nicsel::model::{Machine, Place, PortState};
use nicsel::{Knowledge, Layout, Reason, Selection, WarningCode};
use serde_json::{from_value, json};

use crate::support::*;

const HCA: &str = "NCCL_IB_HCA";
const IPV6: (&str, &str) = ("NCCL_IB_ADDR_FAMILY", "AF_INET6");
const RANGE: &str = "NCCL_IB_ADDR_RANGE";

fn nccl(machine: &Machine, pairs: Pairs<'_>) -> Selection {
    select("nccl", machine, pairs)
}

fn with_gpus(nics: &[Place], gpus: &[Place]) -> Machine {
    let mut machine =
        machine((0..).zip(nics).map(|(n, place)| nic(&format!("nic{n}"), place.clone())).collect());
    machine.gpus = gpus.iter().cloned().map(gpu).collect();
    machine
}

fn by_gpu(machine: &Machine, pairs: Pairs<'_>) -> String {
    let ranks = Layout::Gpu.place(machine, machine.gpus.len() as u32).unwrap();
    plan(&config("nccl", pairs), machine, &ranks, Knowledge::Alone)
}

#[test]
fn hca_lists_match_by_prefix() {
    let all = "mlx5_0 mlx5_1 mlx5_10 mlx5_bond_0";
    let machine = machine(all.split(' ').map(|name| device(name, &[InfiniBand])).collect());
    for (list, selected) in [
        ("", all),
        ("=", all),
        ("mlx5", all),
        ("mlx5_1", "mlx5_1 mlx5_10"),
        ("mlx5_1:1", "mlx5_1 mlx5_10"),
        ("=mlx5_1", "mlx5_1"),
        ("^mlx5_1", "mlx5_0 mlx5_bond_0"),
        ("^=mlx5_1", "mlx5_0 mlx5_10 mlx5_bond_0"),
        ("=mlx5_1:1,mlx5_0:1", "mlx5_0 mlx5_1"),
        ("=mlx5_0::0:1", "mlx5_0"),
        ("mlx5_0,^mlx5_1", "mlx5_0"),
        ("=^mlx5_1", ""),
        ("^", ""),
        ("mlx5_0:x,mlx5_1:2", ""),
        (",,mlx5_0:1x, mlx5_1,MLX5_1", "mlx5_0"),
        (&format!("{}mlx5_0,mlx5_1", "x,".repeat(31)), "mlx5_0"),
    ] {
        assert_eq!(devices(&nccl(&machine, &[(HCA, list)])), selected, "{list}");
    }
}

#[test]
fn a_name_that_matches_longer_ones_is_pointed_out() {
    let machine = machine((0..12).map(|number| device(&format!("mlx5_{number}"), &[InfiniBand])).collect());
    let said = |list| warnings(&nccl(&machine, &[(HCA, list)]), WarningCode::SurprisingSetting);
    assert!(said("mlx5_1:1").contains("also matches mlx5_10:1, mlx5_11:1; start the list with = "));
    assert!(said("^mlx5_1").contains("also matches mlx5_10:1, mlx5_11:1; start the list with ^= "));
    assert_eq!(["=mlx5_1", "mlx5_2", "mlx5"].map(said), ["", "", ""]);
    assert!(warnings(&nccl(&machine, &[(HCA, "mlx4")]), WarningCode::UnmatchedItem).contains("mlx4"));
}

#[test]
fn ports_are_filtered_by_state_and_link_layer_only() {
    let kinds = [("down", Roce), ("efa", Kind::Efa), ("iwarp", Kind::Iwarp), ("no_gids", Roce)];
    let mut machine = machine(kinds.map(|(name, kind)| device(name, &[kind])).into());
    machine.devices[0].ports[0].state = Some(PortState::Down);
    machine.devices[3].ports[0].gid_slots = Some(0);
    let selection = nccl(&machine, &[]);
    assert_eq!(devices(&selection), "iwarp no_gids");
    assert!(warnings(&selection, WarningCode::UnusableNic).contains("no_gids:1"));
    assert_eq!(devices(&nccl(&machine, &[("NCCL_IB_DISABLE", "1")])), "");
}

#[test]
fn thirty_two_ports_are_kept_in_pci_order() {
    let crowded = nccl(&machine(vec![device("a", &[Roce; 33])]), &[]);
    assert_eq!((crowded.nics.len(), reason(&crowded, "a:33")), (32, Reason::OverLimit));
    let machine = with_gpus(&[Place::default(), place(1, &[], 1), place(0, &[], 1)], &[]);
    assert_eq!(devices(&nccl(&machine, &[])), "nic2 nic1 nic0");
    assert_eq!(devices(&nccl(&machine, &[("NCCL_IB_DEVICE_PCI_ORDER", "0")])), "nic0 nic1 nic2");
}

#[test]
fn gids_differ_from_ucxs_without_an_ipv4_address() {
    let link_local = ["fe80::1 v1", "fe80::1 v2"];
    for (rest, by_default, with_ipv6, by_ucx) in [
        (&["10.0.0.1 v1", "10.0.0.1 v2"][..], 3, 0, 3),
        (&["10.0.0.1 v1", "10.0.0.1 v2", "10.9.0.1 v1", "10.9.0.1 v2"], 3, 0, 3),
        (&[], 0, 0, 1),
        (&["2001:db8::1 v1", "2001:db8::1 v2"], 0, 3, 3),
    ] {
        let machine = with_gids(Roce, &[&link_local, rest].concat());
        let chosen = [nccl(&machine, &[]), nccl(&machine, &[IPV6]), select("ucx", &machine, &[])];
        assert_eq!(
            chosen.map(|selection| gid_index(&selection).unwrap()),
            [by_default, with_ipv6, by_ucx],
            "{rest:?}"
        );
    }
}

#[test]
fn gid_settings_are_honoured_and_bad_ones_ignored_aloud() {
    let machine =
        with_gids(Roce, &["fe80::1 v1", "-", "10.0.0.1 v1", "10.0.0.1 v2", "10.9.0.1 v1", "10.9.0.1 v2"]);
    for (setting, index, warning) in [
        (("NCCL_IB_GID_INDEX", "4"), 4, ""),
        (("NCCL_IB_GID_INDEX", "-1"), 3, ""),
        (("NCCL_IB_GID_INDEX", "1"), 1, "index 1 is empty"),
        (("NCCL_IB_GID_INDEX", "best"), 0, "NCCL_IB_GID_INDEX: \"best\" is read as 0"),
        (("NCCL_IB_GID_INDEX", "4 # RoCE v2"), 4, "is read as 4"),
        (("NCCL_IB_GID_INDEX", "0x4"), 4, ""),
        (("NCCL_IB_ROCE_VERSION_NUM", "1"), 2, ""),
        (("NCCL_IB_ADDR_FAMILY", "ipv6"), 3, "is ignored"),
        ((RANGE, "10.9.0.0/16"), 5, ""),
        ((RANGE, "10.7.0.0/16"), 0, "is left with GID index 0"),
        ((RANGE, "10.9.0.0"), 3, "is ignored"),
        ((RANGE, "10.9.0.0/33"), 3, "is ignored"),
        ((RANGE, "2001:db8::/32"), 3, "is ignored"),
    ] {
        let selection = nccl(&machine, &[setting]);
        assert_eq!(gid_index(&selection), Some(index), "{setting:?}");
        let said: String = selection.warnings.iter().map(|warning| warning.detail.as_str()).collect();
        assert!(said.contains(warning) && said.is_empty() == warning.is_empty(), "{setting:?}: {said}");
    }
}

#[test]
fn infiniband_ignores_the_gid_index_and_looks_for_a_flid() {
    let machine = with_gids(InfiniBand, &["fe80::1", "fec0::1", "fec0:0:12::1"]);
    assert_eq!(gid_index(&nccl(&machine, &[("NCCL_IB_GID_INDEX", "2")])), Some(0));
    assert_eq!(gid_index(&nccl(&machine, &[("NCCL_IB_ROUTABLE_FLID_GID_INDEX", "2")])), Some(2));
    assert_eq!(gid_index(&nccl(&with_gids(InfiniBand, &["fe80::1", "fec0:0:12::1"]), &[])), Some(1));
}

#[test]
fn the_best_class_of_path_wins() {
    let nics = [place(0, &[2], 4), place(0, &[2, 5], 7), place(0, &[], 9), place(1, &[], 1)];
    let machine = with_gpus(&nics, &[place(0, &[2], 3)]);
    let chosen = ["", "^nic0", "^nic0,nic1", "nic3"].map(|list| by_gpu(&machine, &[(HCA, list)]));
    assert_eq!(chosen, ["nic0", "nic1", "nic2", "nic3"]);
    let selection = nccl(&machine, &[("gpu", "0")]);
    for (verdict, class) in selection.rejected.iter().zip(["PXB", "PHB", "SYS"]) {
        assert!(
            verdict.reason == Reason::Far && verdict.detail.contains(&format!("GPU is {class}")),
            "{verdict:?}"
        );
    }
    assert!(selection.rejected[0].detail.contains("nic0:1 is PIX"));
}

#[test]
fn bandwidth_comes_before_the_class() {
    let mut machine = with_gpus(&[place(0, &[2], 4), place(0, &[], 9)], &[place(0, &[2], 3)]);
    machine.devices[1].ports[0].rate_mbps = Some(200_000);
    let selection = nccl(&machine, &[("gpu", "0")]);
    assert_eq!((devices(&selection).as_str(), reason(&selection, "nic0:1")), ("nic1", Reason::Slow));
    // This link carries 12 GB/s, which is less than either NIC.
    machine.gpus[0].place.link = from_value(json!({"speed_mts": 8000, "lanes": 16})).unwrap();
    assert_eq!(by_gpu(&machine, &[]), "nic0");
}

#[test]
fn gpus_share_their_nics_without_talking() {
    let shared = |gpus: u8, nics: u8, policy| {
        let places = |first, count| (first..first + count).map(|bus| place(0, &[2], bus)).collect::<Vec<_>>();
        by_gpu(&with_gpus(&places(0x10, nics), &places(0x20, gpus)), &[("NCCL_NETDEVS_POLICY", policy)])
    };
    assert_eq!(shared(2, 2, ""), "nic0 nic1");
    assert_eq!(shared(2, 4, "AUTO"), "nic0+nic1 nic2+nic3");
    assert_eq!(shared(4, 4, ""), "nic0 nic2 nic1 nic3");
    assert_eq!(shared(4, 2, ""), "nic0 nic1 nic0 nic1");
    assert_eq!(shared(2, 3, ""), "nic0+nic1 nic1+nic2");
    assert_eq!(shared(2, 1, ""), "nic0 nic0");
    assert_eq!(shared(2, 2, "ALL"), "nic0+nic1 nic1+nic0");
    assert_eq!(shared(2, 4, "MAX:1"), "nic0 nic2");
    assert_eq!(shared(2, 2, "MAX:0"), "nic0 nic1");
}

#[test]
fn the_functions_of_a_card_are_one_nic() {
    for (second, switch) in [("0:04:00.1", "NCCL_IB_MERGE_NICS"), ("0:04:01.0", "NCCL_IB_MERGE_VFS")] {
        let mut machine =
            with_gpus(&[place(0, &[2], 4), place(0, &[2], 4)], &[place(0, &[2], 5), place(0, &[2], 6)]);
        machine.devices[1].place.pci = Some(second.parse().unwrap());
        assert_eq!(by_gpu(&machine, &[]), "nic0+nic1 nic0+nic1");
        assert_eq!(by_gpu(&machine, &[(switch, "0")]), "nic0 nic1");
    }
}
