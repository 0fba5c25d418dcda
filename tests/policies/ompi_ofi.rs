//! The recorded cases and the test of an entry's type run through the C API, in c-tests/.

use nicsel::model::{Kind, Machine, PortState};
use nicsel::{Entry, Job, Knowledge, Offer, Reason, Selection, WarningCode};

use crate::support::*;

const POLICY: &str = "ompi-ofi";
const VERBS: &str = "verbs;ofi_rxm";

fn from_list(machine: &Machine, entries: &[Entry], pairs: Pairs<'_>) -> Selection {
    select_from(POLICY, machine, Offer::Entries(entries.to_vec()), pairs)
}

fn position(machine: &Machine, entries: &[Entry], pairs: Pairs<'_>) -> Option<usize> {
    from_list(machine, entries, pairs).nics.first()?.list_position
}

#[test]
fn provider_lists_match_a_prefix_in_either_case() {
    let entries = ["tcp;ofi_rxm", "psm2", "psm3", VERBS].map(|provider| entry(provider, provider, None));
    for (name, list, head) in [
        ("opal_common_ofi_provider_include", "", Some(0)),
        ("opal_common_ofi_provider_include", "tcp", Some(0)),
        ("mtl_ofi_provider_include", "PSM", Some(1)),
        ("btl_ofi_provider_include", "verbs,psm3", Some(2)),
        ("opal_common_ofi_provider_include", "ofi_rxm", None),
        ("mtl_ofi_provider_exclude", "tcp,psm", Some(3)),
        ("provider-exclude", "tcp,psm2", Some(2)),
    ] {
        assert_eq!(position(&Machine::default(), &entries, &[(name, list)]), head, "{name}={list}");
    }
}

#[test]
fn bad_settings_are_named() {
    assert_refused(
        POLICY,
        &[("opal_common_ofi_provider_include", "a"), ("opal_common_ofi_provider_exclude", "b")],
    );
    assert_refused(POLICY, &[("opal_common_ofi_accelerator_rank", "first")]);
}

#[test]
fn the_numa_node_is_nearest_then_the_package() {
    let machine = machine(nics_on(&[2, 1, 0]));
    assert_eq!(devices(&select(POLICY, &machine, &[("cpus", "0"), ("rails", "all")])), "nic2 nic1 nic0");
    assert_eq!(reason(&select(POLICY, &machine, &[("cpus", "0")]), "nic1:1"), Reason::Far);
    assert_eq!(reason(&select(POLICY, &machine, &[("cpus", "0-7")]), "nic2:1"), Reason::Balanced);
}

#[test]
fn an_earlier_unbound_peer_leaves_the_job_wide_rank_to_decide() {
    let machine = machine(nics_on(&[0, 0]));
    let choice = |first: nicsel::Placement| {
        let mut job = Job::default();
        (job.local_rank, job.job_rank) = (Some(1), Some(4));
        job.peers = [vec![first], on_cpus(&["1"])].concat();
        devices(&nicsel::select(&machine, &config(POLICY, &[]), &job).unwrap())
    };
    assert_eq!(choice(on_cpus(&["0"]).remove(0)), "nic1");
    assert_eq!(choice(nicsel::Placement::default()), "nic0");
}

#[test]
fn the_package_rank_is_counted_from_the_peers() {
    let ranks = on_cpus(&["0", "8", "1", "9"]);
    let plan = plan(&config(POLICY, &[]), &machine(nics_on(&[0, 0, 2, 2])), &ranks, Knowledge::Everyone);
    assert_eq!(plan, "nic0 nic2 nic1 nic3");
}

#[test]
fn the_accelerator_rule_counts_edges_at_any_depth() {
    let places = [place(0, &[], 1), place(2, &[], 1), place(2, &[2], 5), place(2, &[2], 6), place(3, &[], 1)];
    let mut machine = machine((0..).zip(places).map(|(n, place)| nic(&format!("nic{n}"), place)).collect());
    machine.gpus = vec![gpu(place(2, &[2, 7], 9))];
    let choice = |pairs: Pairs<'_>| {
        devices(&select(POLICY, &machine, &[&[("gpu", "0"), ("cpus", "0")], pairs].concat()))
    };
    assert_eq!(choice(&[]), "nic0");
    assert_eq!(choice(&[("opal_common_ofi_accelerator_rank", "0")]), "nic2");
    assert_eq!(choice(&[("accelerator-rank", "3"), ("rails", "all")]), "nic3 nic2 nic1 nic4 nic0");

    let pairs = [("gpu", "0"), ("accelerator-rank", "0")];
    let (far, near) = (entry(VERBS, "nic0", Some("0:01:00.0")), entry(VERBS, "nic2", Some("2:05:00.0")));
    let (without_pci, unknown) = (entry(VERBS, "nic3", None), entry(VERBS, "other", Some("9:01:00.0")));
    assert_eq!(position(&machine, &[without_pci, far.clone()], &pairs), Some(1));
    assert_eq!(position(&machine, &[far.clone(), near.clone()], &pairs), Some(1));
    assert_eq!(position(&machine, &[far, near, unknown], &pairs), Some(0));
}

#[test]
fn a_nic_that_is_listed_twice_gets_two_turns() {
    let entries = ["nic0", "nic0", "nic1"].map(|domain| entry(VERBS, domain, None));
    let machine = machine(nics_on(&[0, 0]));
    let turns =
        ["0", "1", "2", "3"].map(|rank| position(&machine, &entries, &[("local-rank", rank)]).unwrap());
    assert_eq!(turns, [0, 1, 2, 0]);
    assert_eq!(reason(&from_list(&machine, &entries, &[]), "nic0:1"), Reason::Duplicate);
}

#[test]
fn a_dead_port_is_used_with_a_warning_only_if_it_is_listed() {
    let mut machine = machine(nics_on(&[0, 0]));
    machine.devices[0].ports[0].state = Some(PortState::Down);
    let listed = from_list(&machine, &[entry(VERBS, "nic0", None), entry(VERBS, "nic1", None)], &[]);
    assert_eq!(devices(&listed), "nic0");
    assert!(warnings(&listed, WarningCode::UnusableNic).contains("nic0:1"));
    assert_eq!(devices(&select(POLICY, &machine, &[])), "nic1");
}

#[test]
fn without_a_list_one_provider_and_one_fabric_name_compete() {
    let mut other_subnet = with_gids(Kind::InfiniBand, &["fec0::1"]).devices;
    let mut all = vec![device("ib", &[Kind::InfiniBand]), device("roce", &[Kind::Roce])];
    all.append(&mut other_subnet);
    let selection = select(POLICY, &machine(all.clone()), &[("rails", "all")]);
    assert_eq!(
        (devices(&selection).as_str(), reason(&selection, "mlx5_0:1")),
        ("ib roce", Reason::OtherType)
    );

    all.push(device("efa", &[Kind::Efa]));
    assert_eq!(devices(&select(POLICY, &machine(all.clone()), &[])), "efa");
    assert_eq!(devices(&select(POLICY, &machine(all), &[("mtl_ofi_provider_exclude", "efa")])), "ib");
}
