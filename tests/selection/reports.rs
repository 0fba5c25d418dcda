//! Failures that the caller reports: what rests, and whether two ends still meet.

use std::collections::HashSet;
use std::time::Duration;

use nicsel::completion::{Diagnosis, of_wc_status};
use nicsel::model::Machine;
use nicsel::peers::{Failures, Pair, Record};
use nicsel::{Context, ErrorKind, Job, Selection};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::peers::Wiring;
use crate::support::sysfs::Tree;
use crate::support::*;

const RETRY_EXCEEDED: i32 = 12;

fn silence() -> Diagnosis {
    of_wc_status(RETRY_EXCEEDED)
}

/// One rank, with a clock of its own.
struct End {
    selection: Selection,
    record: Record,
    failures: Failures,
    clock: Duration,
}

impl End {
    fn new(machine: &Machine, settings: &str, clock: u64) -> Self {
        let selection = select(machine, settings);
        let record = Record::of(machine, &selection).unwrap();
        Self { selection, record, failures: Failures::default(), clock: Duration::from_secs(clock) }
    }

    fn record_for(&self, peer: &Self) -> Record {
        self.failures.record_for(&self.record, &self.selection, &peer.record, self.clock).unwrap()
    }

    fn report(&mut self, pair: Pair, peer: &Self, outcome: Diagnosis) {
        self.failures.completed(&self.selection, pair, &peer.record, outcome, self.clock).unwrap();
    }
}

/// The best pair as each end sees it, once they have exchanged records.
fn meet(a: &End, b: &End) -> Option<[Pair; 2]> {
    let (of_a, of_b) = (a.record_for(b), b.record_for(a));
    let (ours, theirs) = (of_a.pairs(&of_b).ok()?, of_b.pairs(&of_a).unwrap());
    let mirrored = theirs.iter().map(|pair| (pair.peer_rail, pair.rail));
    assert!(ours.iter().map(|pair| (pair.rail, pair.peer_rail)).eq(mirrored));
    Some([ours[0], theirs[0]])
}

fn host(wiring: Wiring, number: usize, switches: &[usize]) -> Machine {
    let ports: Vec<_> = switches.iter().map(|&switch| (switch, 200_000, true)).collect();
    let mut machine = wiring.machine(8, number, &ports);
    machine.hostname = Some(format!("node{number}").into());
    machine
}

fn flat(number: usize, ports: usize) -> Machine {
    host(Wiring::RailOnly, number, &vec![0; ports])
}

/// Reports an error between one of the rank's rails and the best rail of `peer`.
fn fail(context: &Context, selection: &Selection, rail: usize, peer: &Record, outcome: Diagnosis) {
    let mut pair = context.record(selection).unwrap().pairs(peer).unwrap()[0];
    pair.rail = rail;
    context.report(selection, pair, peer, outcome).unwrap();
}

fn of_rank(context: &Context, local_rank: u32, local_size: u32) -> Selection {
    let mut job = Job::default();
    (job.local_rank, job.local_size) = (Some(local_rank), Some(local_size));
    context.select(&job).unwrap()
}

fn peer(number: usize, settings: &str) -> Record {
    End::new(&flat(number, 4), settings, 0).record
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// In each outage some ports and some pairs carry nothing. A try takes up to a minute, and either end or both report.
    #[test]
    fn two_ends_try_no_pair_twice_before_they_find_one_that_works(
        wiring in prop::sample::select(vec![Wiring::RailOnly, Wiring::RoutedRails, Wiring::Routed, Wiring::Fabrics]),
        switches in [prop::collection::vec(0..2usize, 1..=4), prop::collection::vec(0..2usize, 1..=4)],
        outages in prop::collection::vec((any::<[u8; 2]>(), any::<u16>(), 0..2000u64), 1..6),
        tries in prop::collection::vec((1..60_000u64, 1..=3u8), 16),
    ) {
        let [mut a, mut b] = [0, 1].map(|end| End::new(&host(wiring, end, &switches[end]), "rails=all", 1000 * end as u64));
        let switch = |end: &End, number: usize, rail: usize| {
            let name = &end.selection.nics[rail].device;
            let nic: usize = name.trim_start_matches('n').parse().unwrap();
            wiring.network(8, number, nic, switches[number][nic])
        };
        let (rails, peer_rails) = (a.selection.nics.len(), b.selection.nics.len());
        let all: Vec<(usize, usize)> = (0..rails).flat_map(|ours| (0..peer_rails).map(move |theirs| (ours, theirs))).collect();
        let cabled: Vec<_> = all.into_iter().filter(|&(ours, theirs)| switch(&a, 0, ours) == switch(&b, 1, theirs)).collect();

        for (dead_ports, dead_pairs, quiet_seconds) in outages {
            let is_dead = |bits: u8, rail: usize| bits >> (2 * rail) & 3 == 0;
            let works = |&(ours, theirs): &(usize, usize)| {
                cabled.contains(&(ours, theirs)) && !is_dead(dead_ports[0], ours) && !is_dead(dead_ports[1], theirs)
                    && dead_pairs >> (4 * ours + theirs) & 1 == 0
            };
            let mut tried = HashSet::new();
            for &(milliseconds, reporters) in &tries {
                let Some([ours, theirs]) = meet(&a, &b) else {
                    prop_assert!(cabled.is_empty());
                    break;
                };
                let ends = (ours.rail, ours.peer_rail);
                prop_assert!(tried.insert(ends) || !cabled.iter().any(works), "{ends:?} twice");
                let outcome = if works(&ends) { of_wc_status(0) } else { silence() };
                for end in [&mut a, &mut b] {
                    end.clock += Duration::from_millis(milliseconds);
                }
                if reporters & 1 != 0 {
                    a.report(ours, &b, outcome);
                }
                if reporters & 2 != 0 {
                    b.report(theirs, &a, outcome);
                }
                if works(&ends) {
                    break;
                }
            }
            prop_assert_eq!(tried.iter().any(works), cabled.iter().any(works));
            for end in [&mut a, &mut b] {
                end.clock += Duration::from_secs(quiet_seconds);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn only_the_ranks_of_a_port_that_failed_with_several_nodes_move(
        ports in 2..=6usize,
        ranks in 1..=12u32,
        errors in prop::collection::vec((0..6usize, 1..=4usize, 0..4u32), 1..16),
    ) {
        let context = context(captured(&flat(0, ports)), "");
        let mut job = Job::default();
        job.rails = Some(u32::MAX);
        let all = context.select(&job).unwrap();
        let devices = || (0..ranks).map(|rank| of_rank(&context, rank, ranks).nics[0].device.clone()).collect::<Vec<_>>();
        let mut unreached = vec![HashSet::new(); ports];
        for (rail, node, peers_rank) in errors {
            let (rail, before) = (rail % ports, devices());
            fail(&context, &all, rail, &peer(node, &format!("local-rank={peers_rank} local-size=4")), silence());
            unreached[rail].insert(node);

            let is_bad = |rail: usize| unreached[rail].len() >= 3;
            for (old, new) in before.into_iter().zip(devices()) {
                let must_move = old == all.nics[rail].device && is_bad(rail) && !(0..ports).all(is_bad);
                prop_assert_eq!(old != new, must_move);
            }
        }
    }
}

#[test]
fn a_dead_node_rests_no_port_however_many_ranks_it_has() {
    let context = context(captured(&flat(0, 4)), "rails=all");
    let all = of_rank(&context, 0, 1);
    for (rail, rank) in (0..4).flat_map(|rail| (0..8).map(move |rank| (rail, rank))) {
        fail(&context, &all, rail, &peer(1, &format!("local-rank={rank} local-size=8")), silence());
    }
    assert_eq!(of_rank(&context, 0, 1), all);
}

#[test]
fn the_verdict_names_the_errors_and_the_next_try() {
    let context = context(captured(&flat(0, 2)), "");
    let first = of_rank(&context, 0, 2);
    for node in 1..=4 {
        fail(&context, &first, 0, &peer(node, ""), silence());
    }
    let next = of_rank(&context, 0, 2);
    assert_eq!(next.nics[0].device.as_str(), "n1");
    let parts = ["not n0:1 (resting): 4 operations failed", "it is tried again in 1", "Retry exceeded"];
    assert_has(&next.explanation().join("\n"), &parts);

    // The last port stays, and a success ends the first one's rest.
    for node in 1..=3 {
        fail(&context, &next, 0, &peer(node, ""), silence());
    }
    assert_eq!(of_rank(&context, 0, 2).nics[0].device.as_str(), "n1");
    fail(&context, &first, 0, &peer(1, ""), of_wc_status(0));
    assert_eq!(of_rank(&context, 0, 2).nics[0].device.as_str(), "n0");
}

#[test]
fn flushes_refusals_and_the_callers_mistakes_count_against_nothing() {
    // A local length or protection error, a flush, an invalid request, a bad remote key, and no receive posted.
    for status in [1, 4, 5, 9, 10, 13] {
        let context = context(captured(&flat(0, 2)), "");
        let first = of_rank(&context, 0, 2);
        for node in 1..=5 {
            fail(&context, &first, 0, &peer(node, ""), of_wc_status(status));
        }
        assert_eq!(of_rank(&context, 0, 2), first, "{status}");
        assert_eq!(context.record_for(&first, &peer(1, "")), context.record(&first), "{status}");
    }
}

#[test]
fn a_failed_pair_leaves_the_others_as_they_are_and_returns_after_its_rest() {
    let [a, mut b] = [0, 1].map(|node| End::new(&flat(node, 3), "rails=all", 0));
    let ends = |a: &End, b: &End| {
        let pairs = a.record_for(b).pairs(&b.record_for(a)).unwrap();
        pairs.iter().map(|pair| (pair.rail, pair.peer_rail)).collect::<Vec<_>>()
    };
    for rest in [15, 30, 60] {
        assert_eq!(ends(&a, &b), [(0, 0), (1, 1), (2, 2)]);
        b.report(meet(&a, &b).unwrap()[1], &a, silence());
        b.clock += Duration::from_secs(rest - 1);
        assert_eq!(ends(&a, &b), [(1, 1), (2, 2)]);
        b.clock += Duration::from_secs(1);
    }
}

#[test]
fn the_last_port_of_a_plane_does_not_rest() {
    let planes = |node| host(Wiring::RailOnly, node, &[0, 1]);
    let context = context(captured(&planes(0)), "");
    let first = of_rank(&context, 0, 1);
    for node in 1..=3 {
        fail(&context, &first, 0, &End::new(&planes(node), "", 0).record, silence());
    }
    assert_eq!(of_rank(&context, 0, 1), first);
}

#[test]
fn ports_that_will_not_open_are_passed_over_until_none_is_left() {
    for policy in ["auto", "ompi-openib btl_openib_allow_ib=1", "tensorpipe", "ucx", "all"] {
        let context = context(
            captured(&example("dgx-storage")),
            &format!("policy={policy} cpus=0 include=mlx5_0,mlx5_3,mlx5_9"),
        );
        let mut refused = HashSet::new();
        let last = loop {
            let selection = of_rank(&context, 0, 1);
            let Some(nic) = selection.nics.first() else { break selection };
            assert!(refused.insert(nic.id()), "{policy}");
            context.report_unopened(&selection, 0).unwrap();
        };
        assert_eq!(refused.len(), 3, "{policy}");
        assert_has(&last.summary(), &["it would not open"]);
    }
}

#[test]
fn a_refresh_tells_of_the_ranks_own_changes_and_keeps_a_flapping_port_out() {
    let tree = Tree::new(1, 1, 4);
    let ports = [1, 2, 3]
        .map(|n| tree.slot(n, 0).roce(&format!("mlx5_{n}"), 100, &format!("eth{n}"), &format!("10.0.0.{n}")));
    let context = tree.context("");
    let first = of_rank(&context, 0, 3);
    ports[2].down();
    assert_eq!(context.refresh_selection(&first), Ok(None));

    ports[0].without_address().gid_pair(4, "10.0.0.1", "eth1");
    let moved = context.refresh_selection(&first).unwrap().unwrap();
    assert_eq!(nics(&moved), "mlx5_1:1 gid 5");

    ports[0].down();
    let second = context.refresh_selection(&moved).unwrap().unwrap();
    ports[0].up();
    assert_eq!((second.nics[0].device.as_str(), context.refresh_selection(&second)), ("mlx5_2", Ok(None)));
}

#[test]
fn an_unknown_selection_or_rail_is_refused() {
    let [ours, other] = [0, 0].map(|node| context(captured(&flat(node, 2)), ""));
    let (first, theirs) = (of_rank(&ours, 0, 2), peer(1, ""));
    let mut pair = ours.record(&first).unwrap().pairs(&theirs).unwrap()[0];
    pair.peer_rail = 1;
    for (error, part) in [
        (other.report_unopened(&first, 0), "this context did not choose"),
        (ours.report_unopened(&first, 1), "the selection has 1 rail, and so no rail 1"),
        (ours.report(&first, pair, &theirs, silence()), "the peer's record has 1 rail"),
    ] {
        let error = error.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Argument);
        assert_has(&error.to_string(), &[part]);
    }
    assert_eq!(of_rank(&ours, 0, 2), first);
}

#[test]
fn the_oldest_of_too_many_failed_nodes_is_forgotten() {
    let (mut own, mut machine) = (End::new(&flat(0, 1), "", 0), flat(1, 1));
    let template = select(&machine, "");
    let peers: Vec<Record> = (0..=16_384)
        .map(|node| {
            machine.hostname = Some(format!("n{node}").into());
            Record::of(&machine, &template).unwrap()
        })
        .collect();
    let pair = own.record.pairs(&peers[0]).unwrap()[0];
    for peer in &peers {
        own.failures.completed(&own.selection, pair, peer, silence(), own.clock).unwrap();
    }
    // By now the port's own rest is over.
    let later = Duration::from_secs(20);
    let is_known =
        |peer| own.failures.record_for(&own.record, &own.selection, peer, later).unwrap() != own.record;
    assert_eq!([&peers[0], &peers[1], &peers[16_384]].map(is_known), [false, true, true]);
}
