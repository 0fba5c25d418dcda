//! The balancer against an exhaustive search, on small random machines.

use nicsel::model::Machine;
use nicsel::{GpuId, Knowledge, Layout, Placement, Source};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::support::{among, config, oracle};

const CORES: u32 = 2;

/// A card or a GPU: its NUMA node, and which of that node's bridges and switches it is under.
type Slot = (u32, u32, bool);

fn place(nodes: u32, (node, bridge, switch): Slot, bus: usize, function: usize) -> serde_json::Value {
    let root = node % nodes * 2 + bridge;
    let switches: Vec<String> = switch.then(|| format!("0001:{root:02x}:00.0")).into_iter().collect();
    json!({"pci": format!("0000:{bus:02x}:00.{function}"), "numa_node": node % nodes, "host_bridge": root.to_string(), "switches": switches})
}

fn machines() -> impl Strategy<Value = Machine> {
    let slot = (0..6u32, 0..2u32, any::<bool>());
    // No rate is half of another, so no port stands by.
    let rates = prop::collection::vec(prop::sample::select(vec![120_000, 150_000, 200_000, 200_000]), 1..=2);
    let cards = prop::collection::vec((slot.clone(), rates), 1..=3);
    let parts =
        (1..=3u32, 1..=2u32, prop::collection::vec(21..40u32, 36), cards, prop::collection::vec(slot, 1..=4));
    parts.prop_map(|(sockets, nodes_each, far, cards, gpus)| {
        let nodes = sockets * nodes_each;
        let cpus = |first: u32, count: u32| format!("{}-{}", first * CORES, (first + count) * CORES - 1);
        let distance = |a: u32, b: u32| if a == b { 10 } else if a / nodes_each == b / nodes_each { 12 } else { far[(a * 6 + b) as usize] };
        let numa_nodes: Vec<_> = (0..nodes).map(|id| json!({"id": id, "cpus": cpus(id, 1), "distances": (0..nodes).map(|other| distance(id, other)).collect::<Vec<_>>()})).collect();
        let sockets: Vec<_> = (0..sockets).map(|id| json!({"id": id, "cpus": cpus(id * nodes_each, nodes_each)})).collect();
        let gpus: Vec<_> = gpus.iter().enumerate().map(|(bus, &slot)| json!({"place": place(nodes, slot, 0x80 + bus, 0)})).collect();
        let mut devices = Vec::new();
        for (bus, (slot, rates)) in cards.iter().enumerate() {
            for (function, rate) in rates.iter().enumerate() {
                let port = json!({"number": 1, "kind": "infiniband", "rate_mbps": rate});
                devices.push(json!({"name": format!("n{}", devices.len()), "place": place(nodes, *slot, bus, function), "ports": [port]}));
            }
        }
        let machine = json!({"topology": {"sockets": sockets, "numa_nodes": numa_nodes}, "gpus": gpus, "devices": devices});
        Source::Text(json!({"format": "nicsel-capture", "version": 1, "machine": machine}).to_string().as_bytes().into()).load().unwrap()
    })
}

fn jobs() -> impl Strategy<Value = (Machine, Vec<Placement>)> {
    machines().prop_flat_map(|machine| {
        let (cpus, gpus) = (machine.topology.cpus().len() as u32, machine.gpus.len() as u32);
        let placement = prop_oneof![
            1 => Just(Placement::default()),
            4 => prop::collection::vec(0..cpus, 1..=2).prop_map(|cpus| Placement::on_cpus(cpus.into_iter().collect())),
            2 => (0..gpus).prop_map(|gpu| Placement::on_gpu(GpuId::Index(gpu))),
        ];
        (Just(machine), prop::collection::vec(placement, 1..=7))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_plan_is_better((machine, ranks) in jobs(), rails in 1..=3usize) {
        let plan = nicsel::plan(&machine, &config(&format!("rails={rails}")), &ranks, Knowledge::Everyone).unwrap();
        let (problem, hands) = oracle::of_plan(&machine, &ranks, &plan, rails);
        let score = problem.score(&hands);
        prop_assert_eq!(score.strays, 0);
        prop_assert_eq!(&score, &problem.best(&score));
    }

    #[test]
    fn no_plan_that_goes_round_the_planes_is_better_in_any(
        (mut machine, mut ranks) in jobs(), rails in 1..=4usize, planes in prop::collection::vec(0..3u8, 6),
    ) {
        for (device, plane) in machine.devices.iter_mut().zip(planes) {
            device.ports[0].subnet = format!("fec0:0:0:{plane}::/64").parse().ok();
        }
        ranks.iter_mut().for_each(|rank| rank.gpu = None);
        // Named ports serve however small their plane is.
        let config = config(&format!("rails={rails} gpu=none include=n0,n1,n2,n3,n4,n5"));
        let plan = nicsel::plan(&machine, &config, &ranks, Knowledge::Everyone).unwrap();
        for (problem, hands) in oracle::of_planes(&machine, &ranks, &plan, rails).expect("rails go round") {
            let score = problem.score(&hands);
            prop_assert_eq!(score.strays, 0);
            prop_assert_eq!(&score, &problem.best(&score));
        }
    }

    #[test]
    fn each_rank_gets_its_part_of_the_plan_in_any_order_of_devices(
        (machine, ranks) in jobs(), rails in 1..=2, order in Just((0..6).collect::<Vec<usize>>()).prop_shuffle(),
    ) {
        let config = config(&format!("rails={rails}"));
        let mut shuffled = machine.clone();
        shuffled.devices = order.iter().filter_map(|&position| machine.devices.get(position).cloned()).collect();
        for knowledge in [Knowledge::Everyone, Knowledge::Alone] {
            let json = |machine| serde_json::to_value(nicsel::plan(machine, &config, &ranks, knowledge).unwrap()).unwrap();
            prop_assert_eq!(json(&machine), json(&shuffled));
        }
        for rank in nicsel::plan(&shuffled, &config, &ranks, Knowledge::Everyone).unwrap().ranks {
            let job = among(&ranks, rank.local_rank as usize).or(config.job());
            prop_assert_eq!(nicsel::select(&shuffled, &config, &job).unwrap().nics, rank.nics);
        }
    }

    #[test]
    fn a_rank_alone_never_strays((machine, ranks) in jobs(), rails in 1..=3usize) {
        let plan = nicsel::plan(&machine, &config(&format!("rails={rails} gpu=none")), &ranks, Knowledge::Alone).unwrap();
        let (problem, hands) = oracle::of_plan(&machine, &ranks, &plan, rails);
        prop_assert_eq!(problem.score(&hands).strays, 0);
    }

    #[test]
    fn ranks_alone_reach_the_optimum_in_even_layouts(
        machine in machines(), ranks in 1..=9u32, layout in prop::sample::select(&Layout::NAMES[1..6]),
    ) {
        let placements = layout.1.place(&machine, ranks).unwrap();
        let plan = nicsel::plan(&machine, &config("gpu=none"), &placements, Knowledge::Alone).unwrap();
        let (problem, hands) = oracle::of_plan(&machine, &placements, &plan, 1);
        let score = problem.score(&hands);
        prop_assert_eq!(&score, &problem.best(&score));
    }
}
