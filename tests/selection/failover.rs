//! Refreshing a context, and choosing again.

use nicsel::{Context, Job, Layout, Offer, Placement};

use crate::support::sysfs::{Dir, Tree};
use crate::support::*;

/// Two sockets with three InfiniBand NICs each, `n0` to `n5`, and a fast RoCE NIC.
fn node() -> (Tree, Vec<Dir>) {
    let tree = Tree::new(2, 1, 12);
    let ports = (0..6)
        .map(|number| {
            tree.slot(0x11 + 2 * number, i32::from(number / 3)).infiniband(&format!("n{number}"), 200)
        })
        .collect();
    tree.slot(0x31, 0).roce("ethernet", 400, "eth0", "192.0.2.1");
    (tree, ports)
}

/// Each rank's device after a refresh.
fn choices(context: &Context, jobs: &[Job]) -> Vec<String> {
    context.refresh().unwrap();
    jobs.iter()
        .map(|job| nicsel::text::join(context.select(job).unwrap().nics.iter().map(|nic| &nic.device), "+"))
        .collect()
}

/// The same ranks, knowing all places, only their own, and not even the local size.
fn at_each_level(placements: &[Placement]) -> [Vec<Job>; 3] {
    let alone = |rank: usize, size| {
        let mut job = Job::default();
        (job.local_rank, job.local_size, job.placement) = (Some(rank as u32), size, placements[rank].clone());
        job
    };
    let ranks = || 0..placements.len();
    [
        ranks().map(|rank| among(placements, rank)).collect(),
        ranks().map(|rank| alone(rank, Some(placements.len() as u32))).collect(),
        ranks().map(|rank| alone(rank, None)).collect(),
    ]
}

#[track_caller]
fn assert_only_moved_from(dead: &str, before: &[String], after: &[String]) {
    for (before, after) in before.iter().zip(after) {
        assert_eq!(before == dead, before != after, "{before} became {after}");
    }
}

#[test]
fn only_the_ranks_on_a_dead_port_move_and_they_return_with_it() {
    for layout in [Layout::SocketBlock, Layout::SocketCyclic] {
        let (tree, ports) = node();
        for jobs in at_each_level(&layout.place(&tree.machine(), 24).unwrap()) {
            let context = tree.context("");
            let count = |all: &[String], name| all.iter().filter(|own| *own == name).count();
            let first = choices(&context, &jobs);

            ports[1].down();
            let second = choices(&context, &jobs);
            assert_only_moved_from("n1", &first, &second);
            // A rank that lacks the local size cannot know that its neighbours alternate.
            let can_be_even =
                layout == Layout::SocketBlock || jobs[0].local_size.is_some() || !jobs[0].peers.is_empty();
            assert!(!can_be_even || ["n0", "n2"].map(|name| count(&second, name)) == [6, 6], "{second:?}");

            ports[4].down();
            ports[0].down();
            let third = choices(&context, &jobs);
            assert!(
                !can_be_even || ["n2", "n3", "n5"].map(|name| count(&third, name)) == [12, 6, 6],
                "{third:?}"
            );

            ports.iter().for_each(|port| _ = port.up());
            assert_eq!(choices(&context, &jobs), first);
        }
    }
}

#[test]
fn a_second_failure_leaves_those_that_the_first_moved() {
    let (tree, ports) = node();
    for jobs in at_each_level(&vec![Placement::default(); 17]) {
        let context = tree.context("");
        let mut before = choices(&context, &jobs);
        for number in [4, 0, 5, 2] {
            ports[number].down();
            let after = choices(&context, &jobs);
            assert_only_moved_from(&format!("n{number}"), &before, &after);
            before = after;
        }
        ports.iter().for_each(|port| _ = port.up());
    }
}

#[test]
fn ranks_stay_on_their_fabric_even_where_a_new_context_would_leave_it() {
    let (tree, ports) = node();
    let (context, job) = (tree.context(""), [Job::default()]);
    ports[..5].iter().for_each(|port| _ = port.down());
    let function = tree.slot(0x33, 0);
    function.roce("more_ethernet", 400, "eth1", "192.0.2.2");
    assert_eq!(choices(&context, &job), ["n5"]);

    ports[5].down();
    assert_eq!(nics(&tree.select("")), "ethernet:1 gid 3");
    assert_eq!(choices(&context, &job), [""]);
    assert_has(
        &verdict(&context.select(&job[0]).unwrap(), "ethernet:1"),
        &["other_fabric: the job is on InfiniBand"],
    );
}

#[test]
fn a_port_that_comes_up_later_is_a_spare() {
    let (tree, ports) = node();
    ports[0].down();
    let (context, job) = (tree.context("include=n0,n1"), [Job::default()]);
    ports[0].up();
    assert_eq!(choices(&context, &job), ["n1"]);
    assert_has(&verdict(&context.select(&job[0]).unwrap(), "n0:1"), &["spare"]);
    ports[1].down();
    assert_eq!(choices(&context, &job), ["n0"]);
}

#[test]
fn a_rank_keeps_its_other_rails_and_its_subnet() {
    let (tree, ports) = node();
    for number in [0, 4, 5] {
        ports[number].gid(0, "fec0::1", "IB/RoCE v1", "");
    }
    let (context, job) = (tree.context("cpus=0 rails=2"), [Job::default()]);
    assert_eq!(choices(&context, &job), ["n1+n0"]);
    ports[0].down();
    assert!(matches!(choices(&context, &job)[0].as_str(), "n1+n4" | "n1+n5"));
}

#[test]
fn a_removed_device_moves_only_its_ranks_though_lists_omit_it() {
    let (tree, _) = node();
    let context = tree.context("");
    let [_, jobs, _] = at_each_level(&vec![Placement::default(); 6]);
    let from_list = |names: &[&str]| -> Vec<String> {
        let list = Offer::Devices(names.iter().map(|&name| name.into()).collect());
        jobs.iter()
            .map(|job| names[context.select_from(&list, job).unwrap().nics[0].list_position.unwrap()].into())
            .collect()
    };
    let first = from_list(&["n0", "n1", "n2", "n3", "n4", "n5"]);
    tree.dir("sys/class/infiniband").remove("n1");
    context.refresh().unwrap();
    assert_only_moved_from("n1", &first, &from_list(&["n5", "n4", "n3", "n2", "n0"]));
    assert_eq!(
        verdict(&context.select(&jobs[0]).unwrap(), "n1:1"),
        "unreadable: the device has been removed"
    );
}

#[test]
fn a_failed_refresh_changes_nothing() {
    let (tree, _) = node();
    let context = tree.context("");
    tree.dir(".").remove("sys");
    assert_has(&context.refresh().unwrap_err().to_string(), &["holds no sys/"]);
    assert_eq!(nics(&context.select(&Job::default()).unwrap()), "n0:1 gid 0");
}
