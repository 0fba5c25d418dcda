//! The parts of `make bench` that are easiest in Rust: `tree DIR`, `cluster DIR NODES`, `routed DIR NODES`,
//! `ping NODES` and `plan`.

#[path = "../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::time::{Duration, Instant};

use nicsel::model::{CpuSet, Device, Kind, Machine, Port};
use nicsel::{Knowledge, Layout};
use support::sysfs::{Dir, Tree};

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["tree", directory] => std::fs::rename(large_tree(Path::new(directory)).root(), directory).unwrap(),
        ["cluster", directory, nodes] => {
            support::cluster::write(Path::new(directory), nodes.parse().unwrap(), |_, _| {})
        }
        ["routed", directory, nodes] => {
            support::cluster::write(Path::new(directory), nodes.parse().unwrap(), give_own_subnets)
        }
        ["ping", nodes] => time_ping(nodes.parse().unwrap()),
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

/// 224 CPUs, 8 GPUs, 12 RoCE NICs of 256 GID slots and 160 other PCI functions, with the files that
/// a kernel has and hwloc reads.
fn large_tree(beside: &Path) -> Tree {
    let tree = Tree::within(beside.parent().unwrap()).with_cpus(2, 1, 56, 2);
    let mask = |cpus: &CpuSet| {
        let word = |word: u32| {
            format!(
                "{:08x}",
                cpus.iter().filter(|cpu| cpu / 32 == word).map(|cpu| 1u32 << (cpu % 32)).sum::<u32>()
            )
        };
        nicsel::text::join((0..7).rev().map(word), ",")
    };
    let sockets = tree.machine().topology.sockets;
    for cpu in 0..224 {
        let (core, socket): (CpuSet, _) =
            ([cpu % 112, cpu % 112 + 112].into_iter().collect(), &sockets[cpu as usize % 112 / 56].cpus);
        let directory = tree.dir(&format!("sys/devices/system/cpu/cpu{cpu}"));
        let topology = directory.set("online", 1).dir("topology");
        topology
            .set("core_id", cpu % 56)
            .set("die_id", 0)
            .set("thread_siblings", mask(&core))
            .set("core_cpus", mask(&core));
        topology
            .set("core_siblings", mask(socket))
            .set("package_cpus", mask(socket))
            .set("die_cpus", mask(socket));
        let caches = [
            (1, "Data", 48, &core),
            (1, "Instruction", 32, &core),
            (2, "Unified", 2048, &core),
            (3, "Unified", 107_520, socket),
        ];
        for (index, (level, kind, kilobytes, shared)) in caches.into_iter().enumerate() {
            let cache = directory.dir(&format!("cache/index{index}"));
            cache
                .set("level", level)
                .set("type", kind)
                .set("size", format!("{kilobytes}K"))
                .set("shared_cpu_map", mask(shared));
            cache.set("coherency_line_size", 64).set("number_of_sets", 64).set("physical_line_partition", 1);
        }
    }
    for socket in &sockets {
        tree.node(socket.id)
            .set("cpumap", mask(&socket.cpus))
            .set("meminfo", format!("Node {} MemTotal: 1000000000 kB", socket.id));
    }

    let identify = |function: &Dir, node: u8| {
        function
            .set("local_cpus", mask(&sockets[usize::from(node)].cpus))
            .set("vendor", "0x15b3")
            .set("device", "0x1021");
        function.set("current_link_speed", "32.0 GT/s PCIe").set("current_link_width", 16);
        function.clone()
    };
    for switch in 0..4 {
        let node = switch / 2;
        let slot = |slot| identify(&tree.on_switch(switch, slot, node.into()), node);
        (0..2).for_each(|gpu| _ = slot(gpu).gpu());
        for nic in 0..3 {
            let (number, function) = (3 * switch + nic, slot(2 + nic));
            let (interface, address) = (format!("eth{number}"), format!("10.0.0.{}", number + 1));
            let port = function.roce(&format!("mlx5_{number}"), 400, &interface, &address);
            port.slots(256).gid_pair(0, "fe80::1", &interface).gid_pair(2, &address, &interface);
        }
    }
    for other in 0..160u8 {
        let bus = format!("0000:{:02x}", 0x7f + 0x80 * (other / 80));
        let function =
            tree.pci(&format!("pci{bus}/{bus}:{:02x}.{}", other % 80 / 8, other % 8), (other / 80).into());
        identify(&function, other / 80).set("class", "0x088000");
    }
    tree.dir("proc");
    tree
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

fn time_ping(nodes: usize) {
    let (records, planted) = support::fabric::with_planted_faults(nodes);
    let time = |_| {
        let start = Instant::now();
        let report = nicsel::ping::judge(&records, &[]);
        let elapsed = start.elapsed();
        assert_eq!(support::fabric::causes(&report), planted);
        elapsed
    };
    let least = (0..5).map(time).min().unwrap();
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim();
    println!("{nodes} nodes: all {} faults named in {least:.1?}, {peak} with the records", planted.len());
}
