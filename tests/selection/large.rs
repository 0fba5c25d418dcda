//! What keeps large nodes quick changes no answer, and what cannot be quick is refused.

use nicsel::{ErrorKind, Job, Knowledge, Layout, limits};

use crate::support::node::Node;
use crate::support::sysfs::Tree;
use crate::support::{assert_has, config, example, nics, plan, verdict, warnings};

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

#[test]
fn too_much_planning_is_refused_with_its_remedy() {
    let mut node = Node::default();
    for nic in 0..128 {
        node.infiniband(nic % 2, 1);
    }
    let machine = node.machine();
    let most = limits::PLANNING_STEPS / 4 / (8 * 128 * 2);
    let request = |ranks: usize, more: &str| {
        let config = config(&format!("local-rank=0 local-size={ranks} rails=8 {more}"));
        nicsel::select(&machine, &config, config.job())
    };
    assert_eq!(request(most, "").unwrap().nics.len(), 8);
    let error = request(most + 1, "").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Setting);
    assert_has(&error.to_string(), &["8 rails each x 128 usable ports", "include fewer ports"]);
    assert_eq!(request(most + 1, "exclude=n1*").unwrap().nics.len(), 8);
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
    let ranks = Layout::Unbound.place(&machine, 2049).unwrap();
    let error = nicsel::plan(&machine, &config("rails=share"), &ranks, Knowledge::Everyone).unwrap_err();
    assert_has(&error.to_string(), &["2049 ranks of 64 rails", "limit of 131072"]);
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
