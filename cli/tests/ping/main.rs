//! The judging of `nicsel ping`, on simulated clusters. tests/lab/two-nodes/ping.sh sends real packets.

mod fabric;
mod fuzz;
#[path = "../../../tests/support/mod.rs"]
mod support;

use fabric::{Cluster, causes, cluster, records, swap, with_planted_faults};
use nicsel::text::{Label, join};
use nicsel_cli::ping::{Record, Report, Untested, judge};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const NONE: [&str; 0] = [];

fn report(cluster: &Cluster) -> Report {
    judge(&records(cluster), &[])
}

fn setting(report: &Report) -> Option<&str> {
    report.setting.as_ref().map(|setting| setting.value.as_str())
}

fn node(records: &mut [Option<Record>], slot: usize) -> &mut Record {
    records[slot].as_mut().unwrap()
}

#[test]
fn a_sound_cluster_gives_its_planes() {
    for nodes in [2, 3, 50] {
        let flat = report(&cluster(nodes, &[0, 0, 0]));
        assert_eq!((flat.ok, setting(&flat)), (true, Some("one")));
        let two = report(&cluster(nodes, &[0, 1, 0]));
        assert_eq!((two.ok, setting(&two)), (true, Some("mlx5_0:1,mlx5_2:1;mlx5_1:1")));
    }
}

#[test]
fn planes_that_selection_cannot_see_are_a_finding() {
    let mut nodes = cluster(4, &[0, 1, 1]);
    nodes.iter_mut().flatten().for_each(|cable| cable.plane = 0);
    let report = report(&nodes);
    assert_eq!(causes(&report), ["hidden_planes n[0-3]"]);
    assert_eq!((report.ok, setting(&report)), (false, Some("mlx5_0:1;mlx5_1:1,mlx5_2:1")));
    assert!(report.exclude.is_empty());
}

#[test]
fn no_setting_is_given_for_nodes_that_are_cabled_differently() {
    let mut nodes = cluster(5, &[0, 1, 1]);
    swap(&mut nodes[0], 0, 1);
    let five = report(&nodes);
    assert_eq!(causes(&five), ["swapped_cables n0 mlx5_0:1 mlx5_1:1"]);
    assert_eq!((setting(&five), join(&five.exclude, ",").as_str()), (None, "mlx5_0:1,mlx5_1:1"));
    assert_eq!(five.exclude_list(&support::config("exclude=mlx5_9")), "mlx5_9,mlx5_0:1,mlx5_1:1");

    nodes.truncate(2);
    assert_eq!(causes(&report(&nodes)), ["swapped_cables n0 mlx5_0:1 mlx5_1:1"], "its subnets give it away");

    nodes.iter_mut().for_each(|node| node.truncate(2));
    let two = report(&nodes);
    assert_eq!(causes(&two), ["swapped_cables n[0-1] mlx5_0:1 mlx5_1:1"]);
    assert!(two.findings[0].detail.contains("cannot tell which"));

    nodes = cluster(5, &[0, 1]);
    nodes[3][0].network = 1;
    assert_eq!(causes(&report(&nodes)), ["wrong_plane n3 mlx5_0:1"]);
    swap(&mut nodes[1], 0, 1);
    assert!(report(&nodes).exclude.is_empty(), "no rail would be left");
}

#[test]
fn ports_whose_addresses_went_with_their_cables_do_no_harm() {
    let mut nodes = cluster(5, &[0, 1]);
    nodes[2] = cluster(1, &[1, 0]).remove(0);
    let report = report(&nodes);
    assert_eq!(causes(&report), ["other_names n2 mlx5_0:1 mlx5_1:1"]);
    assert_eq!((report.ok, setting(&report)), (true, None));
}

#[test]
fn nodes_may_have_other_names_for_their_rails() {
    let mut nodes = cluster(2, &[0, 1]);
    nodes[1].iter_mut().for_each(|cable| cable.name.insert(0, 'v'));
    let report = report(&nodes);
    assert_eq!(causes(&report), NONE);
    assert_eq!(setting(&report), Some("mlx5_0:1,vmlx5_0:1;mlx5_1:1,vmlx5_1:1"));
}

#[test]
fn the_sick_are_blamed_however_many_they_are() {
    let mut nodes = cluster(64, &[0, 1]);
    for (number, node) in (100..).zip(&mut nodes[..40]) {
        node[1].network = number;
    }
    assert_eq!(causes(&report(&nodes)), ["no_path n[0-39] mlx5_1:1"]);

    nodes[..40].iter_mut().for_each(|node| node.truncate(1));
    let mut records = records(&nodes);
    (0..40).for_each(|slot| node(&mut records, slot).dead = vec!["mlx5_1:1".into(), "spare:1".into()]);
    assert_eq!(causes(&judge(&records, &[])), ["missing_rail n[0-39] mlx5_1:1"]);
}

#[test]
fn a_switch_without_an_uplink_is_named_by_its_nodes() {
    let mut nodes = cluster(128, &[0, 1]);
    nodes[32..64].iter_mut().for_each(|node| node[1].network = 9);
    assert_eq!(causes(&report(&nodes)), ["cut_off n[32-63] mlx5_1:1"]);
}

#[test]
fn a_rail_that_one_of_two_nodes_lacks_is_not_the_others_fault() {
    for (networks, effect) in [([0, 1], "breaks"), ([0, 0], "slows")] {
        let mut nodes = cluster(2, &networks);
        nodes[1].remove(0);
        let report = report(&nodes);
        assert_eq!(causes(&report), ["missing_rail n1 mlx5_0:1"]);
        assert_eq!(report.findings[0].effect.code(), effect);
    }
}

#[test]
fn a_path_that_works_one_way_is_broken() {
    let mut records = records(&cluster(9, &[0, 0]));
    for heard in &mut node(&mut records, 4).heard {
        (heard.small[1], heard.full[1]) = (0b01, 0b01);
    }
    let report = judge(&records, &[]);
    assert_eq!(causes(&report), ["broken_path n4 mlx5_1:1"]);
    assert_eq!(setting(&report), Some("one"));
}

#[test]
fn ports_that_meet_only_by_way_of_a_third_are_not_called_one_plane() {
    let mut records = records(&cluster(9, &[0, 0, 0]));
    for heard in records.iter_mut().flatten().flat_map(|record| &mut record.heard) {
        (heard.small, heard.full) = (vec![0b011, 0b111, 0b110], vec![0b011, 0b111, 0b110]);
    }
    let report = judge(&records, &[]);
    assert_eq!(causes(&report), ["broken_path n[0-8] mlx5_0:1 mlx5_2:1"]);
    assert_eq!(setting(&report), None);
}

#[test]
fn an_absent_node_has_the_best_name_that_is_known() {
    let mut records = records(&cluster(3, &[0]));
    records[1] = None;
    let named = |records: &[_], hosts: &str| causes(&judge(records, &nicsel::hosts::expand(hosts).unwrap()));
    assert_eq!(named(&records, "n[0-2].example"), ["missing_host n1.example"]);
    assert_eq!(named(&records, "alias[0-2]"), ["missing_host rank1"]);
    node(&mut records, 0).rank = None;
    assert_eq!(causes(&judge(&records, &[])), ["missing_host unknown1"]);
    records[2] = None;
    assert_eq!(named(&records, "n[0-2]"), ["missing_host n[1-2]"]);
}

#[test]
fn absent_racks_do_not_keep_the_others_from_being_judged() {
    let mut nodes = cluster(300, &[0, 1]);
    nodes[200][0].drops_full_size = true;
    let mut records = records(&nodes);
    records[10..42].fill(None);
    records[150..182].fill(None);
    assert_eq!(
        causes(&judge(&records, &[])),
        ["drops_full_size n200 mlx5_0:1", "missing_host rank[10-41,150-181]"]
    );
}

#[test]
fn what_was_not_tested_does_not_pass() {
    let sound = records(&cluster(2, &[0]));
    let with = |change: fn(&mut Record)| {
        let mut records = sound.clone();
        change(node(&mut records, 1));
        let report = judge(&records, &[]);
        assert!(!report.ok);
        causes(&report)
    };
    assert_eq!(with(|record| record.heard.clear()), ["cut_short n[0-1]"]);
    assert_eq!(with(|record| record.host = "n0".into()), ["duplicate_host n0"]);
    let unopened = |record: &mut Record| {
        record.untested =
            vec![Untested { port: Some(record.rails.remove(0).port), why: Label::from("no verbs") }]
    };
    assert_eq!(with(unopened), ["untested n1 mlx5_0:1"]);
}

#[test]
fn planted_faults_are_named_among_ten_thousand_nodes() {
    let (records, expected) = with_planted_faults(10_000);
    assert_eq!(causes(&judge(&records, &[])), expected);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn one_fault_is_blamed_on_its_port_alone(
        size in 3..40usize,
        networks in prop::collection::vec(0..3u32, 1..6),
        (sick, port, other) in any::<(prop::sample::Index, prop::sample::Index, prop::sample::Index)>(),
        fault in 0..3,
    ) {
        let mut nodes = cluster(size, &networks);
        let (sick, port, other) = (sick.index(size), port.index(networks.len()), other.index(networks.len()));
        let expected = match fault {
            0 if networks[port] != networks[other] => {
                swap(&mut nodes[sick], port, other);
                format!("swapped_cables n{sick} mlx5_{}:1 mlx5_{}:1", port.min(other), port.max(other))
            }
            1 => {
                nodes[sick][port].drops_full_size = true;
                format!("drops_full_size n{sick} mlx5_{port}:1")
            }
            _ => {
                nodes[sick][port].network = 99;
                format!("no_path n{sick} mlx5_{port}:1")
            }
        };
        prop_assert_eq!(causes(&report(&nodes)), [expected]);
    }

    #[test]
    fn a_run_that_passes_has_a_setting_that_is_true_of_every_node(
        size in 2..6usize,
        moves in prop::collection::vec((0..6usize, 0..3usize, 0..3u32), 0..4),
    ) {
        let mut nodes = cluster(size, &[0, 1, 1]);
        moves.into_iter().for_each(|(node, port, network)| nodes[node % size][port].network = network);
        let report = report(&nodes);
        if report.ok {
            let plane = |name: &str| report.planes.iter().position(|plane| plane.iter().any(|port| port == name));
            for (one, other) in nodes.iter().flatten().flat_map(|one| nodes.iter().flatten().map(move |other| (one, other))) {
                prop_assert_eq!(plane(&one.name) == plane(&other.name), one.network == other.network);
            }
        }
    }
}

#[test]
fn kept_inputs_no_longer_panic() {
    let inputs = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ping/inputs");
    let files: Vec<_> = inputs.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        println!("{file:?}");
        fuzz::ping(&std::fs::read(file).unwrap());
    }
}

const SEED: &[u8] = include_bytes!("inputs/seed");

/// Changing only digits keeps most records readable, so that the judging is reached.
fn with_other_digits() -> impl Strategy<Value = Vec<u8>> {
    let digits: Vec<usize> = (0..SEED.len()).filter(|&position| SEED[position].is_ascii_digit()).collect();
    prop::collection::vec((prop::sample::select(digits), b'0'..=b'9'), 1..=11).prop_map(|edits| {
        let mut bytes = SEED.to_vec();
        for (position, digit) in edits {
            bytes[position] = digit;
        }
        bytes
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_records_do_not_panic(bytes in with_other_digits()) {
        fuzz::ping(&bytes);
    }
}

#[test]
fn a_rail_that_could_send_nothing_is_untested_and_no_cable_is_blamed() {
    let mut cluster = cluster(4, &[0, 1, 2]);
    cluster[2][1].network = 99;
    let mut records = records(&cluster);
    records[2].as_mut().unwrap().withdraw_rail(1, "ibv_create_ah failed: Cannot allocate memory".into());
    let report = judge(&records, &[]);
    assert_eq!(causes(&report), ["untested n2 mlx5_1:1"]);
    assert!(report.findings[0].detail.contains("ibv_create_ah"));
}

#[test]
fn either_end_may_need_a_global_header() {
    let plain = records(&cluster(2, &[0]))[0].as_ref().unwrap().rails[0].endpoint;
    let demanding = nicsel_cli::ping::Endpoint { needs_global_header: true, ..plain };
    assert!(!plain.takes_global_header(plain));
    assert!(plain.takes_global_header(demanding) && demanding.takes_global_header(plain));
}
