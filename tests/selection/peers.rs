//! Records, and the pairs that two of them give.

use nicsel::model::Machine;
use nicsel::peers::{Path, Record};
use nicsel::text::join;
use nicsel::{ErrorKind, Job, Selection};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::node::Node;
use crate::support::sysfs::Tree;
use crate::support::*;

fn record(machine: &Machine, settings: &str) -> Record {
    Record::of(machine, &select(machine, &format!("rails=all {settings}"))).unwrap()
}

/// "0-1 Direct, 1-0 Routed", or why there is no pair.
fn pairs(ours: &Record, theirs: &Record) -> String {
    match ours.pairs(theirs) {
        Ok(pairs) => {
            join(pairs.iter().map(|pair| format!("{}-{} {:?}", pair.rail, pair.peer_rail, pair.path)), ", ")
        }
        Err(why) => why.to_string(),
    }
}

fn between(ours: &Node, theirs: &Node, settings: &str) -> String {
    pairs(&record(&ours.machine(), settings), &record(&theirs.machine(), settings))
}

/// How a cluster is cabled.
#[derive(Clone, Copy, Debug)]
pub enum Wiring {
    /// A switch and a subnet for each rail.
    RailOnly,
    /// A /31 for each port, and a router for each rail.
    RoutedRails,
    /// A subnet for each node, and one router.
    Routed,
    /// Each node's even ports are cabled to the next node's odd ones.
    Ring,
    /// An InfiniBand fabric for each rail.
    Fabrics,
}

/// A port: which switch it is cabled to, its rate, and whether it is up.
type Port = (usize, u32, bool);

impl Wiring {
    /// The network that port `nic` of `node` is on. Ports talk if and only if this is equal.
    pub fn network(self, nodes: usize, node: usize, nic: usize, switch: usize) -> (usize, usize) {
        match self {
            Self::RailOnly | Self::RoutedRails | Self::Fabrics => (switch, 0),
            Self::Routed => (0, 0),
            Self::Ring => ((node + nodes - nic % 2) % nodes, nic / 2),
        }
    }

    pub fn machine(self, nodes: usize, number: usize, ports: &[Port]) -> Machine {
        let mut node = Node::default();
        for (nic, &(switch, mbps, is_up)) in ports.iter().enumerate() {
            let (socket, host) = (nic as u32 % 2, 8 * number + nic + 1);
            let (cable, strand) = self.network(nodes, number, nic, switch);
            match self {
                Self::RailOnly => node.roce(socket, &format!("10.{switch}.0.{host}/24")),
                Self::RoutedRails => node
                    .roce(socket, &format!("10.{switch}.{host}.1/31"))
                    .route(nic, &format!("10.{switch}.0.0/16")),
                Self::Routed => {
                    node.roce(socket, &format!("fd00:{number}::{host}/64")).route(nic, "fd00::/16")
                }
                Self::Ring => node.roce(socket, &format!("10.{cable}.{strand}.{}/30", 1 + nic % 2)),
                Self::Fabrics => node.infiniband(socket, switch as u16 + 1),
            };
            node.set("rate_mbps", mbps).set("state", if is_up { "active" } else { "down" });
        }
        node.machine()
    }
}

/// The most pairs, and then the most bandwidth, by trying every matching. `rates` is `None` for no path.
fn best_matching(rates: &[Vec<Option<u32>>], taken: u32) -> (usize, u32) {
    let Some((row, rest)) = rates.split_first() else { return (0, 0) };
    let mut best = best_matching(rest, taken);
    for (column, rate) in row.iter().enumerate().filter(|(column, _)| taken >> column & 1 == 0) {
        if let Some(rate) = rate {
            let (pairs, mbps) = best_matching(rest, taken | 1 << column);
            best = best.max((pairs + 1, mbps + rate));
        }
    }
    best
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn both_sides_get_the_best_matching_of_rails_that_really_talk(
        wiring in prop::sample::select(vec![Wiring::RailOnly, Wiring::RoutedRails, Wiring::Routed, Wiring::Ring, Wiring::Fabrics]),
        cluster in prop::collection::vec(
            prop::collection::vec((0..3usize, prop::sample::select(vec![120_000u32, 150_000, 200_000]), prop::bool::weighted(0.85)), 1..=5),
            2..=4,
        ),
        wishes in prop::collection::vec((prop::sample::select(vec!["all", "all", "2", "1"]), 0..16u32), 8),
    ) {
        // Two ranks on each node.
        let mut ranks: Vec<(usize, Selection, Record)> = Vec::new();
        for (rank, (rails, cpu)) in wishes.iter().enumerate().take(2 * cluster.len()) {
            let machine = wiring.machine(cluster.len(), rank / 2, &cluster[rank / 2]);
            let selection = select(&machine, &format!("rails={rails} cpus={cpu}"));
            let sent = Record::of(&machine, &selection).unwrap();
            prop_assert!(sent.as_bytes().len() <= 16 + 40 * selection.nics.len());
            ranks.push((rank / 2, selection, Record::from_bytes(sent.as_bytes()).unwrap()));
        }
        let ends = |node: usize, selection: &Selection| -> Vec<_> {
            let numbers = selection.nics.iter().map(|nic| nic.device[1..].parse::<usize>().unwrap());
            numbers.map(|nic| (wiring.network(cluster.len(), node, nic, cluster[node][nic].0), cluster[node][nic].1)).collect()
        };
        for (node, selection, ours) in &ranks {
            for (peer_node, peer_selection, theirs) in &ranks {
                let (own_ends, peer_ends) = (ends(*node, selection), ends(*peer_node, peer_selection));
                // One manager on each side may be a master and the standby that has taken over.
                let has_one_network = |ends: &[(_, u32)]| ends.iter().all(|end| end.0 == ends[0].0);
                let may_be_takeover = matches!(wiring, Wiring::Fabrics) && has_one_network(&own_ends) && has_one_network(&peer_ends);
                let rate = |a: &(_, u32), b: &(_, u32)| (a.0 == b.0 || may_be_takeover).then_some(a.1.min(b.1));
                let rates: Vec<Vec<_>> = own_ends.iter().map(|a| peer_ends.iter().map(|b| rate(a, b)).collect()).collect();

                let (here, there) = (ours.pairs(theirs).unwrap_or_default(), theirs.pairs(ours).unwrap_or_default());
                prop_assert!(here.iter().map(|pair| (pair.rail, pair.peer_rail)).eq(there.iter().map(|pair| (pair.peer_rail, pair.rail))));
                for pair in &here {
                    prop_assert!(pair.bandwidth_mbps.is_some());
                    prop_assert_eq!(pair.path == Path::Assumed, own_ends[pair.rail].0 != peer_ends[pair.peer_rail].0);
                    prop_assert_eq!(pair.bandwidth_mbps, rates[pair.rail][pair.peer_rail]);
                    prop_assert_eq!(here.iter().filter(|other| other.rail == pair.rail || other.peer_rail == pair.peer_rail).count(), 1);
                }
                prop_assert!(here.is_sorted_by(|a, b| a.bandwidth_mbps >= b.bandwidth_mbps));
                prop_assert_eq!((here.len(), here.iter().filter_map(|pair| pair.bandwidth_mbps).sum()), best_matching(&rates, 0));
            }
        }
    }
}

#[test]
fn favourites_meet_first() {
    let node = |host: u32| {
        Node::with_addresses(&[&format!("10.1.0.{host}/24"), &format!("10.1.0.1{host}/24")]).machine()
    };
    assert_eq!(pairs(&record(&node(1), "cpus=0"), &record(&node(2), "cpus=8")), "0-1 Direct, 1-0 Direct");
    assert_eq!(pairs(&record(&node(1), "cpus=8"), &record(&node(2), "cpus=8")), "1-1 Direct, 0-0 Direct");
}

#[test]
fn ranks_of_one_node_meet_on_the_port_that_they_share() {
    let node = Node::with_addresses(&["10.1.0.1/24", "10.1.0.2/24", "10.1.0.3/24"]).machine();
    assert_eq!(
        pairs(&record(&node, "include=n0,n1"), &record(&node, "include=n1,n2")),
        "1-0 Direct, 0-1 Direct"
    );
}

#[test]
fn each_obstacle_is_named() {
    let roce = |address| Node::with_addresses(&[address]);
    let infiniband =
        |sm_lid, pkey: u16| Node::default().infiniband(0, sm_lid).set("pkeys", vec![pkey]).clone();
    for (ours, theirs, cause) in [
        (
            roce("10.1.0.1/24"),
            roce("10.2.0.1/24"),
            "(RoCE 10.1.0.1/24) reaches one of the peer's (RoCE 10.2.0.1/24): they share no subnet",
        ),
        (roce("10.1.0.1/24").route(0, "10.0.0.0/8").clone(), roce("10.2.0.1/24"), "no routes to each other"),
        (roce("10.1.0.1/24"), roce("fd00::1/64"), "different classes of address"),
        (roce("10.1.0.1/24"), infiniband(1, 0xffff), "different fabrics"),
        (infiniband(1, 0xffff).infiniband(1, 3).clone(), infiniband(2, 0xffff), "different subnet managers"),
        (infiniband(1, 0x8012), infiniband(1, 0xffff), "different partitions"),
        (infiniband(1, 0x7fff), infiniband(1, 0x7fff), "limited members"),
        (infiniband(1, 0xffff), Node::default(), "the peer has no rail"),
    ] {
        assert_has(&between(&ours, &theirs, ""), &[cause]);
    }
    assert_eq!(between(&infiniband(1, 0x7fff), &infiniband(1, 0xffff), ""), "0-0 Direct");
    let mixed = infiniband(1, 0x7fff).infiniband(0, 1).clone();
    assert_eq!(between(&mixed, &mixed, ""), "1-1 Direct", "0-1 would read as 1-0 on the other side");
}

#[test]
fn the_planes_setting_takes_the_place_of_subnets() {
    let ours = Node::with_addresses(&["10.1.0.1/24", "10.1.0.2/24"]);
    let mut theirs = Node::default();
    theirs.roce(0, "10.1.0.3/24").set("state", "down").roce(1, "10.1.0.4/24");
    assert_eq!(between(&ours, &theirs, ""), "0-0 Direct");
    assert_eq!(between(&ours, &theirs, "planes=n0;n1"), "1-0 Direct");
    assert_eq!(between(&ours, &theirs, "planes=n0"), "1-0 Direct", "an unlisted port reaches no listed one");
    assert_eq!(between(&ours, &Node::with_addresses(&["10.9.0.1/24"]), "planes=one"), "0-0 Direct");
}

#[test]
fn a_guess_serves_only_where_nothing_is_known_to_work() {
    let of = |addresses| record(&Node::with_addresses(addresses).source_without_routes().load().unwrap(), "");
    let ours = of(&["10.1.0.1/24", "10.2.0.1/24"]);
    assert_eq!(pairs(&ours, &of(&["10.1.0.2/24", "10.3.0.2/24"])), "0-0 Direct");
    assert_eq!(pairs(&ours, &of(&["10.0.1.2/24", "10.1.1.2/24"])), "0-1 Assumed, 1-0 Assumed");
}

#[test]
fn any_number_of_routes_fits_in_tens_of_bytes() {
    let node = |leaf: usize| {
        let mut node = Node::with_addresses(&[&format!("10.1.{}.1/24", 2 * leaf)]);
        (0..100).for_each(|other| _ = node.route(0, &format!("10.1.{}.0/24", 2 * other)));
        node
    };
    assert!(record(&node(0).machine(), "").as_bytes().len() <= 10 + 21 + 8 * 5);
    assert_eq!(between(&node(0), &node(77), ""), "0-0 Assumed");
    assert_has(&between(&node(0), &Node::with_addresses(&["10.2.0.1/8"]), ""), &["no routes"]);
}

#[test]
fn a_context_reads_what_a_record_needs_although_selection_did_not() {
    let record = |lid: &str| {
        let tree = Tree::new(1, 1, 2);
        tree.slot(0x11, 0).infiniband("n0", 100).set("sm_lid", lid);
        let context = tree.context("");
        context.record(&context.select(&Job::default()).unwrap()).unwrap()
    };
    assert_eq!(pairs(&record("0x1"), &record("0x1")), "0-0 Direct");
    assert_eq!(pairs(&record("0x1"), &record("0x2")), "0-0 Assumed");
}

/// Written from the table in src/peers/wire.rs, with the checksum from zlib.
const VERSION_2: [u8; 40] = [
    78, 83, 2, 1, 0, 40, 2, 2, 0, 0, 3, 13, 64, 0, 0, 0, 0, 0, 0, 4, 10, 1, 0, 9, 24, 1, 1, 15, 10, 2, 0, 0,
    0, 0, 0, 0, 147, 214, 255, 196,
];

/// The same rail from release 1.1. Every later release has to read it.
const VERSION_1: [u8; 34] = [
    78, 83, 1, 1, 0, 34, 2, 2, 0, 0, 3, 13, 64, 0, 0, 0, 0, 0, 0, 4, 10, 1, 0, 9, 24, 1, 1, 15, 10, 2, 245,
    175, 202, 190,
];

#[test]
fn the_bytes_are_as_the_table_says() {
    let machine = Node::with_addresses(&["10.1.0.9/24"]).route(0, "10.2.0.0/15").machine();
    assert_eq!(record(&machine, "").as_bytes(), VERSION_2);
    assert_eq!(Record::from_bytes(&[&VERSION_2[..], &[0; 30]].concat()), Ok(record(&machine, "")));
}

#[test]
fn a_record_of_version_1_pairs_as_its_successor_does() {
    let peer = record(&Node::with_addresses(&["10.2.0.7/24"]).route(0, "10.1.0.0/16").machine(), "");
    for bytes in [&VERSION_1[..], &VERSION_2] {
        assert_eq!(pairs(&Record::from_bytes(bytes).unwrap(), &peer), "0-0 Routed");
    }
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    for length in 0..VERSION_2.len() {
        assert_has(&Record::from_bytes(&VERSION_2[..length]).unwrap_err().to_string(), &["cut short"]);
    }
    for bit in 0..8 * VERSION_2.len() {
        let mut bytes = VERSION_2;
        bytes[bit / 8] ^= 1 << (bit % 8);
        let error = Record::from_bytes(&bytes).unwrap_err();
        assert_eq!(error.kind() == ErrorKind::Unsupported, bytes[2] > 2, "{error}");
    }
    assert_has(&Record::from_bytes(b"NS\x03...").unwrap_err().to_string(), &["version 3", "one release"]);
}
