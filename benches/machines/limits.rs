//! Large nodes, and the costliest requests that the limits allow, each by the `nicsel` command in a fresh process.

use std::path::Path;
use std::process::Command;

use nicsel::{Policy, limits};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug)]
struct Shape {
    numa_nodes: usize,
    gpus: usize,
    ports: usize,
    subnets: usize,
}

const SHAPES: [Shape; 9] = [
    Shape { numa_nodes: 2, gpus: 0, ports: 12, subnets: 1 },
    Shape { numa_nodes: 16, gpus: 8, ports: 64, subnets: 2 },
    Shape { numa_nodes: 128, gpus: 64, ports: 64, subnets: 1 },
    Shape { numa_nodes: limits::DOMAINS, gpus: 0, ports: 12, subnets: 1 },
    Shape { numa_nodes: 8, gpus: 0, ports: 1280, subnets: 1 },
    Shape { numa_nodes: 2, gpus: 8, ports: limits::PORTS, subnets: 1 },
    Shape { numa_nodes: 2, gpus: 0, ports: limits::PORTS, subnets: limits::PORTS / 2 },
    Shape { numa_nodes: 2, gpus: 0, ports: limits::PORTS, subnets: limits::PORTS },
    Shape { numa_nodes: limits::DOMAINS, gpus: limits::DOMAINS, ports: limits::PORTS, subnets: 1 },
];

/// Nodes that must be answered quickly, each with its number of ranks.
const LARGE_NODES: [(Shape, usize); 3] = [
    (Shape { numa_nodes: 32, gpus: 0, ports: 32, subnets: 1 }, 768),
    (Shape { numa_nodes: 2, gpus: 72, ports: 72, subnets: 1 }, 288),
    (Shape { numa_nodes: 8, gpus: 72, ports: 128, subnets: 1 }, 2048),
];

#[derive(Clone, Default)]
struct Cost {
    seconds: f64,
    megabytes: f64,
    request: String,
}

pub fn time_largest_requests(directory: &Path) {
    let capture = directory.join("machine.json");
    time_large_nodes(&capture);
    for shape in SHAPES {
        std::fs::write(&capture, shape.capture().to_string()).unwrap();
        let costs: Vec<Cost> = shape.requests().into_iter().map(|request| run(&capture, request)).collect();
        let slowest = costs.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap();
        let largest = costs.iter().max_by(|a, b| a.megabytes.total_cmp(&b.megabytes)).unwrap();
        println!("{shape:?}, {} requests", costs.len());
        println!("  {:.2} s (target 1 s): {}", slowest.seconds, slowest.request);
        println!("  {:.0} MB (target 256 MB): {}", largest.megabytes, largest.request);
    }
    time_odd_bindings(&capture);
    time_host_list(&capture);
}

fn time_large_nodes(capture: &Path) {
    for (shape, ranks) in LARGE_NODES {
        std::fs::write(capture, shape.capture().to_string()).unwrap();
        let mut places = vec!["--gpu none --cpus 77", "--gpu none"];
        let mut layouts = vec!["packed", "numa-cyclic"];
        if shape.gpus > 0 {
            places.push("--gpu 3");
            layouts.push("gpu");
        }
        let mut commands = Vec::new();
        for place in places {
            let last = format!("--local-rank {} --local-size {ranks} {place}", ranks - 1);
            commands.extend([format!("select {last}"), format!("env {last}")]);
        }
        for layout in layouts {
            let plan = format!("plan --ranks {ranks} --layout {layout}");
            commands.extend([format!("{plan} --alone"), plan]);
        }
        let mut costs = Vec::new();
        for rails in ["1", "2", "8", "share"] {
            costs.extend(commands.iter().map(|command| run(capture, format!("{command} --rails {rails}"))));
        }
        let slowest = costs.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap();
        println!("{shape:?}, {ranks} ranks\n  {:.2} s (target 1 s): {}", slowest.seconds, slowest.request);
    }
}

/// Ranks in no usual layout share no work, so this costs what all their own selections would.
fn time_odd_bindings(capture: &Path) {
    std::fs::write(capture, Shape { numa_nodes: 8, ..SHAPES[0] }.capture().to_string()).unwrap();
    for ranks in [256, 1024] {
        let bindings = nicsel::text::join((0..ranks).map(|rank| rank * 7919 % limits::CPUS), ":");
        let cost = run(capture, format!("plan --alone --bindings {bindings}"));
        println!("plan --alone of {ranks} scattered ranks: {:.2} s, {:.0} MB", cost.seconds, cost.megabytes);
    }
}

fn time_host_list(capture: &Path) {
    let hosts = format!("{}[1-{}]", "n".repeat(58), limits::HOSTS);
    let cost = measure(format!("check --json --hosts {hosts}"), &[capture]);
    println!("check of the longest host list: {:.2} s, {:.0} MB", cost.seconds, cost.megabytes);
}

fn run(capture: &Path, request: String) -> Cost {
    measure(request, &[Path::new("--from"), capture])
}

/// The time is that of the CPU. A refusal is an answer too, and has to be as quick.
fn measure(request: String, last: &[&Path]) -> Cost {
    let mut command = Command::new("/usr/bin/time");
    command.args(["-f", "%U %S %M", "nicsel"]).args(request.split(' ')).args(last);
    let errors = String::from_utf8(command.output().unwrap().stderr).unwrap();
    let figures: Vec<f64> = errors.lines().last().unwrap().split(' ').map(|it| it.parse().unwrap()).collect();
    Cost { seconds: figures[0] + figures[1], megabytes: figures[2] * 1.024e-3, request }
}

impl Shape {
    /// For each number of rails, as many ranks as are allowed.
    fn requests(self) -> Vec<String> {
        let mut requests = Vec::new();
        for rails in ["1", "2", "32", "share", "all"] {
            let ranks = self.most_ranks(rails);
            // No usual layout has the last rank on this CPU, so it tries them all.
            let last = format!("--local-rank {} --local-size {ranks} --cpus 77", ranks - 1);
            for spread in ["socket", "node"] {
                for command in [
                    format!("select {last}"),
                    format!("env {last}"),
                    format!("select --local-rank {}", ranks - 1),
                    format!("plan --ranks {ranks} --layout numa-cyclic"),
                    format!("plan --ranks {ranks} --alone"),
                ] {
                    requests.push(format!("{command} --rails {rails} --spread {spread}"));
                }
            }
            if rails == "1" {
                requests.extend(
                    Policy::NAMES.iter().map(|(name, _)| format!("plan --ranks {ranks} --policy {name}")),
                );
            }
        }
        requests
    }

    fn most_ranks(self, rails: &str) -> usize {
        let each = rails.parse().unwrap_or(1);
        let given = match rails {
            "all" => self.ports,
            "share" => self.subnets,
            _ => each,
        };
        let fits = |&ranks: &usize| {
            let places = self.numa_nodes.max(self.gpus).min(ranks);
            let steps = ranks * each * (self.ports + places) + places * places * self.ports;
            steps <= limits::PLANNING_STEPS && ranks * given <= limits::RAILS_ON_NODE
        };
        (1..=limits::RANKS as usize).rfind(fits).unwrap_or(1)
    }

    /// It has as many CPUs as are allowed, and two NUMA nodes on a socket.
    fn capture(self) -> Value {
        let domains = |count: usize| -> Vec<Value> {
            let each = limits::CPUS as usize / count;
            (0..count)
                .map(|id| json!({"id": id, "cpus": format!("{}-{}", id * each, (id + 1) * each - 1)}))
                .collect()
        };
        let place = |number: usize, device: u8| json!({"pci": format!("{number:04x}:01:{device:02x}.0"), "numa_node": number % self.numa_nodes});
        let nic = |number: usize| {
            let gids = json!([{"index": 0, "address": format!("fec0:0:0:{:x}::{:x}", number % self.subnets, number + 1)}]);
            let port = json!({"number": 1, "kind": "infiniband", "rate_mbps": 200_000, "gids": gids});
            json!({"name": format!("mlx5_{number}"), "place": place(number, 0), "ports": [port]})
        };
        let gpu = |number| json!({"vendor": "nvidia", "place": place(number, 1)});
        let machine = json!({
            "topology": {"sockets": domains(self.numa_nodes / 2), "numa_nodes": domains(self.numa_nodes)},
            "gpus": Vec::from_iter((0..self.gpus).map(gpu)),
            "devices": Vec::from_iter((0..self.ports).map(nic)),
        });
        json!({"format": "nicsel-capture", "version": 1, "machine": machine})
    }
}
