//! The parts of `make bench` that are easiest in Rust: `tree NAME DIR`, `cluster DIR NODES`,
//! `routed DIR NODES`, `limits DIR` and `plan`.

mod limits;
#[path = "../../tests/support/mod.rs"]
mod support;
mod trees;

use std::path::Path;
use std::time::{Duration, Instant};

use nicsel::model::{Device, Kind, Machine, Port};
use nicsel::{Knowledge, Layout};
use support::sysfs::Tree;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["tree", name, directory] => trees::write(name, Path::new(directory)),
        ["limits", directory] => limits::time_largest_requests(Path::new(directory)),
        ["cluster", directory, nodes] => {
            support::cluster::write(Path::new(directory), nodes.parse().unwrap(), |_, _| {})
        }
        ["routed", directory, nodes] => {
            support::cluster::write(Path::new(directory), nodes.parse().unwrap(), give_own_subnets)
        }
        _ => time_plans(),
    }
}

/// A /31 for each rail and a route to its plane, so that no two nodes are alike.
fn give_own_subnets(number: u32, node: &mut Machine) {
    let plane = |rail: usize| std::net::Ipv4Addr::new(10, 16 * rail as u8, 0, 0);
    for rail in 0..node.devices.len() {
        let address = std::net::Ipv4Addr::from(plane(rail).to_bits() + 2 * number + 1);
        support::cluster::set_address(node, rail, &format!("{address}/31"));
    }
    support::cluster::set_routes(node, |rail| Some(format!("{}/12", plane(rail))));
}

/// Two sockets of four NUMA nodes, with the NICs dealt to the nodes.
fn with_nics(nics: u32) -> Machine {
    let mut machine = Tree::new(2, 4, 16).machine();
    for number in 0..nics {
        let mut device = Device::new(format!("mlx5_{number}"), vec![Port::new(1, Kind::InfiniBand)]);
        device.place.numa_node = Some(number % 8);
        device.place.pci = format!("{number:02x}:00.0").parse().ok();
        machine.devices.push(device);
    }
    machine
}

fn time_plans() {
    let config = support::config("");
    let sizes = [(102, 12), (1024, 12), (102, 128), (1024, 128)];
    let jobs = sizes.map(|(ranks, nics)| {
        let machine = with_nics(nics);
        let placements = Layout::NumaCyclic.place(&machine, ranks).unwrap();
        (machine, placements)
    });
    // Taking turns spreads the machine's noise over all four alike.
    let mut least = [Duration::MAX; 4];
    for _ in 0..25 {
        for ((machine, placements), least) in jobs.iter().zip(&mut least) {
            let start = Instant::now();
            std::hint::black_box(nicsel::plan(machine, &config, placements, Knowledge::Everyone).unwrap());
            *least = start.elapsed().min(*least);
        }
    }
    for (small, large) in [(0, 1), (2, 3), (0, 2), (1, 3)] {
        let describe =
            |size: usize| format!("{} ranks on {} NICs {:.2?}", sizes[size].0, sizes[size].1, least[size]);
        println!(
            "{}, {}: {:.1}x (target 15x)",
            describe(small),
            describe(large),
            least[large].div_duration_f64(least[small])
        );
    }
}
