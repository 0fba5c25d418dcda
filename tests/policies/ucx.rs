//! The tables of link and PCIe bandwidth are tested beside their code, in src/policy/ucx/rating.rs.

use nicsel::model::Kind::{self, InfiniBand, Roce};
use nicsel::model::{DeviceNode, Machine, PortState};
use nicsel::{Reason, Selection, WarningCode};
use serde_json::{from_value, json};

use crate::support::*;

const DEVICES: &str = "UCX_NET_DEVICES";
const INDEX: &str = "UCX_IB_GID_INDEX";
const PKEY: &str = "UCX_IB_PKEY";
const PREFIX: &str = "UCX_IB_SUBNET_PREFIX";
const SUBNETS: &str = "UCX_IB_ROCE_SUBNETS";

fn ucx(machine: &Machine, pairs: Pairs<'_>) -> Selection {
    select("ucx", machine, pairs)
}

#[test]
fn the_first_failing_check_decides() {
    let mut machine = machine(vec![device("mlx5_0", &[InfiniBand])]);
    let sound = machine.devices[0].clone();
    let broken = &mut machine.devices[0];
    broken.node = Some(DeviceNode::Denied("/dev/infiniband/uverbs0".into()));
    broken.ports[0] = port(3, Kind::Iwarp);
    (broken.ports[0].state, broken.ports[0].gid_slots) = (Some(PortState::ActiveDefer), Some(0));
    broken.ports[0].gids = Some(Vec::new());

    let mut verdicts = Vec::new();
    for repair in 0..7 {
        verdicts.push(ucx(&machine, &[(PREFIX, "fec0:0:0:0"), (DEVICES, "^mlx5_0")]).rejected[0].reason);
        let (device, sound) = (&mut machine.devices[0], &sound.ports[0]);
        let port = &mut device.ports[0];
        match repair {
            0 => device.node = None,
            1 => (port.kind, port.link_layer) = (sound.kind, sound.link_layer),
            2 => port.number = 1,
            3 => port.gid_slots = None,
            4 => port.state = sound.state,
            _ => port.gids = sound.gids.clone(),
        }
    }
    use Reason::*;
    assert_eq!(verdicts, [NoAccess, Unsupported, OverLimit, NoGids, PortDown, NoUsableGid, NotIncluded]);
}

#[test]
fn two_ports_of_a_device_are_kept_and_judged_alone() {
    let mut machine =
        machine(vec![device("a", &[Roce; 4]), device("efa", &[Kind::Efa]), device("us", &[Kind::Usnic])]);
    machine.devices[0].ports[0].gid_slots = Some(0);
    assert_eq!(ports(&ucx(&machine, &[])), "efa:1 a:2");
}

#[test]
fn net_devices_has_each_form() {
    let names = ["mlx5_1", "mlx5_2", "mlx5_10"].map(|name| device(name, &[Roce]));
    let mut machine = machine([vec![device("mlx5_0", &[Roce, Roce])], names.into()].concat());
    machine.devices[0].ports[0].interface = Some("eth0".into());
    machine.interfaces = vec![interface("eth0", "10.0.0.1/24"), interface("eth9", "10.0.9.1/24")];
    let all = "mlx5_0:1 mlx5_0:2 mlx5_1:1 mlx5_2:1 mlx5_10:1";
    for (list, passing, warning) in [
        ("all", all, ""),
        ("^all", all, ""),
        ("mlx5_0:1", "mlx5_0:1", ""),
        ("mlx5_2:1,mlx5_1:1", "mlx5_1:1 mlx5_2:1", ""),
        ("eth0", "", "TCP"),
        ("eth9,mlx5_1:1", "mlx5_1:1", ""),
        ("mlx5_0", "mlx5_0:1 mlx5_0:2", ""),
        ("mlx5_1", "mlx5_1:1", ""),
        ("^mlx5_0,mlx5_1:1", "mlx5_2:1 mlx5_10:1", ""),
        ("mlx5_0:2,^mlx5_1", "mlx5_0:2", "nothing matches \"^mlx5_1\""),
        ("mlx5_[0-2]:1", "mlx5_0:1 mlx5_1:1 mlx5_2:1", ""),
        ("mlx5_[01-02]", "mlx5_1:1 mlx5_2:1", ""),
        ("mlx5_[2-0]:1", "", "nothing matches \"mlx5_[2-0]:1\""),
        ("mlx5_[0-]:1", "", "nothing matches"),
        ("MLX5_1:1", "", "nothing matches"),
        ("mlx5_1:1,mlx5_1:1", "mlx5_1:1", "twice"),
    ] {
        let selection = ucx(&machine, &[(DEVICES, list)]);
        assert_eq!(ports(&selection), passing, "{list}");
        let said: String = selection.warnings.iter().map(|warning| warning.detail.as_str()).collect();
        assert!(said.contains(warning) && said.is_empty() == warning.is_empty(), "{list}: {said}");
    }
    assert!(
        warnings(&ucx(&machine, &[(DEVICES, "mlx5_[0-63]")]), WarningCode::UnmatchedItem).contains("mlx5_3")
    );
}

#[test]
fn bad_settings_are_named() {
    for bad in [
        (DEVICES, "all,mlx5_0:1"),
        (DEVICES, "mlx5_[0-64]"),
        (DEVICES, "mlx5_[0-4294967295]"),
        (INDEX, "-1"),
        (INDEX, "three"),
        (PREFIX, "fe80:0:0"),
        (PREFIX, "fe80::"),
        (SUBNETS, "10.0.0.0"),
        ("UCX_IB_FLID_ROUTE", "sometimes"),
    ] {
        assert_refused("ucx", &[bad]);
    }
    assert_refused("ucx", &[(INDEX, "3"), (SUBNETS, "10.0.0.0/8")]);
}

#[test]
fn gid_classes_rank_in_order() {
    let worst_first =
        ["fe80::1 v1", "2001:db8::1 v1", "10.0.0.1 v1", "fe80::1 v2", "2001:db8::1 v2", "10.0.0.1 v2"];
    for best in 0..worst_first.len() {
        let table = [&worst_first[..=best], &[worst_first[best]]].concat();
        assert_eq!(gid_index(&ucx(&with_gids(Roce, &table), &[])), Some(best as u32));
    }
    let multicast = with_gids(Roce, &["2001:db8::1 v2", "10.0.0.1", "ff0e::ffff:a00:1 v2"]);
    assert_eq!(gid_index(&ucx(&multicast, &[])), Some(2));
}

#[test]
fn an_entry_of_another_namespace_does_not_work() {
    let mut machine = with_gids(Roce, &["fe80::1 v1", "fe80::1 v2", "10.0.0.1 v2"]);
    let chosen = [2, 1, 0].map(|slot| {
        machine.devices[0].ports[0].gids.as_mut().unwrap()[slot].foreign = true;
        gid_index(&ucx(&machine, &[])).unwrap()
    });
    assert_eq!(chosen, [1, 0, 0]);
}

#[test]
fn a_port_is_judged_by_one_slot() {
    let machine = with_gids(Roce, &["-", "10.0.0.1 v2", "2001:db8:: v2"]);
    assert_eq!(reason(&ucx(&machine, &[(INDEX, "AUTO")]), "mlx5_0:1"), Reason::NoUsableGid);
    assert_eq!(gid_index(&ucx(&machine, &[(INDEX, "1")])), Some(1));
    assert_eq!(reason(&ucx(&machine, &[(INDEX, "2")]), "mlx5_0:1"), Reason::BadGidIndex);
}

#[test]
fn each_subnet_filter_acts_on_its_own_link_layer() {
    let roce = with_gids(Roce, &["fe80::1 v2", "10.1.0.1 v2", "10.2.0.1 v2"]);
    let infiniband = with_gids(InfiniBand, &["fec0:0:0:7::1"]);
    for (setting, on_roce, on_infiniband) in [
        ((SUBNETS, "all"), Some(1), Some(0)),
        ((SUBNETS, "10.2.0.0/16"), Some(2), Some(0)),
        ((SUBNETS, "^10.1.0.0/16"), Some(2), Some(0)),
        ((SUBNETS, "10.3.0.0/16,fe80::/10"), Some(0), Some(0)),
        ((SUBNETS, "10.3.0.0/16"), None, Some(0)),
        ((PREFIX, "fec0:0:0:7"), Some(1), Some(0)),
        ((PREFIX, "fe80:0:0:0"), Some(1), None),
    ] {
        let chosen = [&roce, &infiniband].map(|machine| gid_index(&ucx(machine, &[setting])));
        assert_eq!(chosen, [on_roce, on_infiniband], "{setting:?}");
    }
}

#[test]
fn infiniband_uses_a_routable_gid() {
    let index = |second, pairs| gid_index(&ucx(&with_gids(InfiniBand, &["fe80::1", second]), pairs)).unwrap();
    assert_eq!(index("fec0:0:12:0:14:500::1", &[]), 1);
    assert_eq!(index("fec0:0:12:0:14:500::1", &[("UCX_IB_FLID_ROUTE", "n")]), 0);
    assert_eq!(index("fec0:0:0:0:14:500::1", &[]), 0);
    assert_eq!(index("fec0:0:12:0:14:600::1", &[]), 0);
    assert_eq!(index("fec0:0:0:0:14:500::1", &[(INDEX, "1")]), 1);
}

#[test]
fn bandwidth_comes_before_distance() {
    let mut machine = machine(nics_on(&[2, 0, 2, 0]));
    for fast in [2, 3] {
        machine.devices[fast].ports[0].rate_mbps = Some(200_000);
    }
    machine.devices[3].place.link = from_value(json!({"speed_mts": 8000, "lanes": 8})).unwrap();
    assert_eq!(devices(&ucx(&machine, &[("cpus", "0")])), "nic2 nic1 nic0 nic3");
    let two = ucx(&machine, &[("cpus", "0"), ("rails", "2")]);
    assert_eq!([reason(&two, "nic0:1"), reason(&two, "nic3:1")], [Reason::Far, Reason::Slow]);
    assert_eq!(reason(&ucx(&machine, &[("rails", "2")]), "nic1:1"), Reason::Balanced);
}

#[test]
fn from_a_gpu_another_host_bridge_rates_above_its_own() {
    let mut other_bridge = place(0, &[], 0x81);
    other_bridge.host_bridge = Some("0000:80".into());
    let mut machine = machine(vec![
        nic("sys", place(2, &[], 1)),
        nic("phb", place(0, &[], 1)),
        nic("node", other_bridge),
        nic("switch", place(0, &[2], 4)),
    ]);
    machine.gpus = vec![gpu(place(0, &[2], 5))];
    machine.devices.iter_mut().for_each(|device| device.ports[0].rate_mbps = Some(200_000));
    assert_eq!(devices(&ucx(&machine, &[("gpu", "0")])), "switch node phb sys");
    let verdicts = ucx(&machine, &[("gpu", "0"), ("rails", "1")]).explanation().join("\n");
    // 17000, 19200 / 6 and 220 MiB/s, and 600 ns for the link.
    for rating in ["142.606 Gb/s and 900 ns", "26.843 Gb/s and 900 ns", "1.845 Gb/s and 1100 ns"] {
        assert!(verdicts.contains(rating), "{verdicts}");
    }
}

#[test]
fn the_partition_is_the_first_that_fits_and_full_membership_goes_first() {
    let with = |kind: Kind, keys: &[u16], asked: &str| {
        let mut machine = machine(vec![device("mlx5_0", &[kind])]);
        machine.devices[0].ports[0].pkeys = keys.to_vec();
        let selection = ucx(&machine, &[(PKEY, asked)]);
        selection.nics.first().map(|nic| nic.pkey_index).ok_or_else(|| reason(&selection, "mlx5_0:1"))
    };
    let keys = [0x7fff, 0, 0x0012, 0x8034, 0x8012, 0x0056];
    let asked = ["", "AUTO", "0x12", "0X56", "0x7fff"];
    assert_eq!(asked.map(|asked| with(InfiniBand, &keys, asked)), [3, 3, 4, 5, 0].map(Ok));
    assert_eq!(with(InfiniBand, &[0, 0x0012], ""), Ok(1));
    for asked in ["0x78", "0x8012", "0x0"] {
        assert_eq!(with(InfiniBand, &keys, asked), Err(Reason::NoPkey), "{asked}");
        assert_eq!(with(Roce, &[0xffff], asked), Ok(0), "{asked}");
    }
    assert_eq!(with(InfiniBand, &[0], ""), Err(Reason::NoPkey));
    assert_eq!(with(InfiniBand, &[], "0x12"), Ok(0), "a table that the source lacks");
    for bad in ["18", "0x", "default"] {
        assert_refused("ucx", &[(PKEY, bad)]);
    }
}
