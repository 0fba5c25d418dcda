//! `ping NODES`: times the judging of a simulated cluster, for `make bench`.

#[path = "../tests/ping/fabric.rs"]
mod fabric;

use std::time::Instant;

fn main() {
    let nodes: usize = std::env::args()
        .skip(1)
        .find(|argument| argument != "--bench")
        .map_or(1000, |nodes| nodes.parse().unwrap());
    let (records, planted) = fabric::with_planted_faults(nodes);
    let time = |_| {
        let start = Instant::now();
        let report = nicsel_cli::ping::judge(&records, &[]);
        let elapsed = start.elapsed();
        assert_eq!(fabric::causes(&report), planted);
        elapsed
    };
    let least = (0..5).map(time).min().unwrap();
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim();
    println!("{nodes} nodes: all {} faults named in {least:.1?}, {peak} with the records", planted.len());
}
