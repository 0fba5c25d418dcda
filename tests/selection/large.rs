//! What keeps large nodes quick changes no answer, and what cannot be quick is refused.

use nicsel::edge::steering::{self, Mode, Process};
use nicsel::model::Machine;
use nicsel::{ErrorKind, Job, Knowledge, Layout, Source, limits};
use serde_json::{Value, json};

use crate::support::node::Node;
use crate::support::sysfs::Tree;
use crate::support::{
    assert_has, captured, config, context, environment, example, loads, nics, plan, verdict, warnings,
};

#[test]
fn a_plan_of_lone_ranks_is_what_each_selects() {
    let planes =
        Node::with_addresses(&["10.1.0.1/24", "10.2.0.1/24", "10.1.0.2/24", "10.2.0.2/24", "10.1.0.3/24"]);
    let layouts = [Layout::NumaBlock, Layout::NumaCyclic, Layout::Packed, Layout::Unbound];
    for (machine, size) in [(example("gpu-node"), 3), (example("gpu-node"), 13), (planes.machine(), 4)] {
        for (layout, rails) in
            layouts.into_iter().flat_map(|layout| ["1", "2", "share"].map(|rails| (layout, rails)))
        {
            let settings = format!("rails={rails}");
            let planned = plan(&machine, &settings, layout, size, Knowledge::Alone);
            let config = config(&settings);
            for (rank, placement) in planned.ranks.iter().zip(layout.place(&machine, size).unwrap()) {
                let mut job: Job = config.job().clone();
                (job.local_rank, job.local_size, job.placement) =
                    (Some(rank.local_rank), Some(size), placement);
                assert_eq!(
                    nics(&nicsel::select(&machine, &config, &job).unwrap()),
                    nicsel::text::join(&rank.nics, ", "),
                    "rank {} of {size}, {layout:?}, {settings}",
                    rank.local_rank
                );
            }
        }
    }
}

/// Two sockets and `cores` cores. The NICs and the GPUs are spread evenly over the NUMA nodes.
fn large_node(cores: usize, numa_nodes: usize, nics: usize, gpus: usize) -> Machine {
    let domains = |count: usize| -> Vec<Value> {
        let each = cores / count;
        (0..count)
            .map(|id| json!({"id": id, "cpus": format!("{}-{}", id * each, (id + 1) * each - 1)}))
            .collect()
    };
    let nic = |number: usize| {
        let place =
            json!({"pci": format!("0000:{number:02x}:00.0"), "numa_node": number * numa_nodes / nics});
        let gids = json!([{"index": 0, "address": format!("fe80::{:x}", number + 1)}]);
        let port = json!({"number": 1, "kind": "infiniband", "rate_mbps": 200_000, "gids": gids});
        json!({"name": format!("mlx5_{number}"), "place": place, "ports": [port]})
    };
    let gpu = |number: usize| {
        let place =
            json!({"pci": format!("0001:{number:02x}:00.0"), "numa_node": number * numa_nodes / gpus});
        json!({"vendor": "nvidia", "place": place})
    };
    let machine = json!({
        "topology": {"sockets": domains(2), "numa_nodes": domains(numa_nodes)},
        "gpus": Vec::from_iter((0..gpus).map(gpu)),
        "devices": Vec::from_iter((0..nics).map(nic)),
    });
    let capture = json!({"format": "nicsel-capture", "version": 1, "machine": machine});
    Source::Text(capture.to_string().as_bytes().into()).load().unwrap()
}

/// Plans `ranks` ranks in `layout`, for several numbers of rails. The busiest NIC must have `busiest` ranks for each
/// rail, rounded up. The last rank then selects alone, and must get its part of the plan.
#[track_caller]
fn assert_answered(machine: &Machine, layout: Layout, ranks: u32, busiest: f64) {
    for (rails, each) in [("1", 1), ("2", 2), ("8", 8), ("share", 1)] {
        let settings = format!("rails={rails}");
        let [informed, alone] = [Knowledge::Everyone, Knowledge::Alone]
            .map(|knowledge| plan(machine, &settings, layout, ranks, knowledge));
        for plan in [&informed, &alone] {
            assert!(plan.ranks.iter().all(|rank| !rank.is_far()), "{settings}");
            assert!(!loads(plan).contains(&0), "{settings}");
            if rails != "share" {
                assert!(plan.ranks.iter().all(|rank| rank.nics.len() == each), "{settings}");
                let most = (busiest * each as f64).ceil() as usize;
                assert_eq!(loads(plan).into_iter().max(), Some(most), "{settings}");
            }
        }

        let config = config(&format!("{settings} local-rank={} local-size={ranks}", ranks - 1));
        let mut job = config.job().clone();
        job.placement = layout.place(machine, ranks).unwrap().pop().unwrap();
        let selection = nicsel::select(machine, &config, &job).unwrap();
        assert_eq!(selection.nics, alone.ranks.last().unwrap().nics, "{settings}");
    }
}

#[test]
fn a_node_of_768_ranks_and_32_numa_nodes_is_answered() {
    let machine = large_node(768, 32, 32, 0);
    assert_answered(&machine, Layout::Packed, 768, 24.0);
    assert_answered(&machine, Layout::Unbound, 768, 24.0);
}

#[test]
fn a_node_of_288_ranks_and_72_gpus_is_answered() {
    let machine = large_node(288, 2, 72, 72);
    for layout in [Layout::Packed, Layout::Unbound, Layout::Gpu] {
        assert_answered(&machine, layout, 288, 4.0);
    }
}

#[test]
fn a_node_of_2048_ranks_128_nics_and_72_gpus_is_answered() {
    let machine = large_node(2048, 8, 128, 72);
    assert_answered(&machine, Layout::Packed, 2048, 16.0);
    assert_answered(&machine, Layout::Unbound, 2048, 16.0);
    // The first NUMA node has 16 NICs, and 9 GPUs with 29 ranks each.
    assert_answered(&machine, Layout::Gpu, 2048, 9.0 * 29.0 / 16.0);
}

#[test]
fn a_rank_of_a_large_node_is_steered_to_nics_of_its_socket() {
    let source = captured(&large_node(2048, 8, 128, 72));
    for place in ["cpus=2047 gpu=none", "gpu=71"] {
        let context = context(source.clone(), &format!("local-rank=2047 local-size=2048 rails=8 {place}"));
        let environment = &environment("");
        let mode = Mode::read(environment, None).unwrap();
        let process = Process {
            environment,
            written: &[],
            arguments: "",
            mode,
            earlier_shares: &[],
            wants_explanation: false,
        };
        let changes = steering::variables(&context, process, &Job::default()).unwrap();
        let (_, devices) = changes.1.set.iter().find(|(name, _)| *name == "UCX_NET_DEVICES").unwrap();
        let number = |device: &str| device.strip_prefix("mlx5_")?.strip_suffix(":1")?.parse().ok();
        let numbers: Vec<usize> = devices.split(',').filter_map(number).collect();
        assert!(numbers.len() == 8 && numbers.iter().all(|&number| number >= 64), "{place}: {devices}");
    }
}

#[test]
fn too_much_planning_is_refused_with_its_remedy() {
    let machine = large_node(16, 2, 128, 0);
    let most = (limits::PLANNING_STEPS - 2 * 2 * 128) / (8 * (128 + 2));
    let request = |ranks: usize, more: &str| {
        let config = config(&format!("local-rank=0 local-size={ranks} rails=8 {more}"));
        nicsel::select(&machine, &config, config.job())
    };
    assert_eq!(request(most, "").unwrap().nics.len(), 8);
    let error = request(most + 1, "").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Setting);
    assert_has(&error.to_string(), &["8 rails each, on 128 usable ports", "include fewer ports"]);
    assert_eq!(request(most + 1, "exclude=mlx5_1*").unwrap().nics.len(), 8);
}

#[test]
fn too_many_gpus_for_the_ports_are_refused_even_for_one_rank() {
    let config = config("gpu=0");
    let error = nicsel::select(&large_node(16, 2, 128, 256), &config, config.job()).unwrap_err();
    assert_has(&error.to_string(), &["256 NUMA nodes or GPUs", "include fewer ports"]);
}

#[test]
fn other_pods_functions_are_read_only_for_a_capture() {
    let tree = Tree::new(1, 1, 2);
    for nic in 0..3 {
        let (name, interface, address) =
            (format!("mlx5_{nic}"), format!("eth{nic}"), format!("10.0.0.{}", nic + 1));
        tree.slot(0x11 + 2 * nic, 0).roce(&name, 100, &interface, &address);
    }
    tree.dir("dev/infiniband").remove("uverbs0").remove("uverbs2");

    let selection = tree.select("rails=all");
    assert_eq!(nics(&selection), "mlx5_1:1 gid 3");
    assert_has(&verdict(&selection, "mlx5_0:1"), &["no_device_node"]);

    tree.dir("sys/class/infiniband/mlx5_0/ports/1/gids").set("0", "garbled");
    assert_eq!(warnings(&tree.context("").select(&Job::default()).unwrap()), "");
    assert_has(&nicsel::capture::write(&tree.machine()), &["ports/1/gids/0 reads"]);
}

#[test]
fn shares_count_against_the_limit_on_rails() {
    let mut node = Node::default();
    for plane in 1..=64 {
        node.infiniband(0, plane);
    }
    let machine = node.machine();
    let ranks = Layout::Unbound.place(&machine, 4097).unwrap();
    let error = nicsel::plan(&machine, &config("rails=share"), &ranks, Knowledge::Everyone).unwrap_err();
    assert_has(&error.to_string(), &["4097 ranks of 64 rails", "limit of 262144"]);
}

#[test]
fn of_many_planes_only_the_first_are_offered() {
    let mut node = Node::default();
    for plane in 1..=20 {
        node.infiniband(0, plane);
    }
    let config = config("");
    let selection = nicsel::select(&node.machine(), &config, config.job()).unwrap();
    let warning = &selection.warnings[0].detail;
    assert_has(warning, &["in 20 planes"]);
    assert_eq!(warning.matches(" or ").count(), 15, "{warning}");
}
