//! The sysfs trees that start-up is measured on.

use std::path::Path;

use nicsel::model::CpuSet;

use crate::support::sysfs::{Dir, Tree};

/// `name` is `large`, `pod`, `routed`, or a number of NICs.
pub fn write(name: &str, directory: &Path) {
    let tree = Tree::within(directory.parent().unwrap());
    let tree = match name {
        "large" => large(tree),
        "pod" => pod(tree),
        "routed" => with_nics(tree, 4, |nic| format!("10.{nic}.0.1")),
        nics => with_nics(tree, nics.parse().unwrap(), |nic| format!("10.0.{}.{}", nic / 250, nic % 250 + 1)),
    };
    std::fs::rename(tree.root(), directory).unwrap();
}

/// 224 CPUs, 8 GPUs, 12 RoCE NICs of 256 GID slots and 160 other PCI functions, with the files that
/// a kernel has and hwloc reads.
fn large(tree: Tree) -> Tree {
    let tree = tree.with_cpus(2, 1, 56, 2);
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

/// 64 virtual functions of 255 GID slots, of which the pod may open the first.
fn pod(tree: Tree) -> Tree {
    let tree = tree.with_cpus(2, 1, 8, 2);
    let physical = tree.slot(0x11, 0);
    for number in 0..64 {
        let function =
            tree.pci(&format!("pci0000:10/0000:10:01.0/0000:11:{:02x}.{}", 1 + number / 8, number % 8), 0);
        let port =
            function.link("physfn", &physical).device(&format!("mlx5_{number}")).port(1, "Ethernet", 200);
        port.slots(255);
        if number == 0 {
            function.netdev("net1");
            port.gid_pair(0, "fe80::1", "net1").gid_pair(2, "10.0.0.1", "net1");
        } else {
            tree.dir("dev/infiniband").remove(&format!("uverbs{number}"));
        }
    }
    tree
}

/// RoCE NICs that are dealt to two sockets.
fn with_nics(tree: Tree, nics: u32, address: fn(u32) -> String) -> Tree {
    let tree = tree.with_cpus(2, 1, 8, 1);
    for nic in 0..nics {
        let function =
            tree.pci(&format!("pci{nic:04x}:00/{nic:04x}:00:01.0/{nic:04x}:01:00.0"), nic as i32 % 2);
        function.roce(&format!("mlx5_{nic}"), 200, &format!("eth{nic}"), &address(nic));
    }
    tree
}
