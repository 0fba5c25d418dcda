//! A plan in the terminal: a table of ranks, and a load bar for each NIC.

use nicsel::text::{count, gbps, join};
use nicsel::{Locality, Nic, NicLoad, Plan, RankPlan};

use super::{numbered, table, table_under, verdict_rows};

const BAR_CELLS: f64 = 24.0;

pub fn lines(plan: &Plan) -> Vec<String> {
    let mut sections = Vec::new();
    if plan.failure().is_none() {
        sections.push(table_under(&["RANK", "RUNS ON", "NEARNESS", "NIC"], plan.ranks.iter().map(rank_row)));
        let bars = plan.loads.iter().zip(fullness(plan)).map(|(load, fullness)| load_row(load, fullness));
        sections.push(table_under(&["NIC", "RATE", "LOAD", ""], bars));
    }
    if !plan.rejected.is_empty() {
        sections.push([vec!["NOT USED".into()], table(verdict_rows(&plan.rejected))].concat());
    }
    sections.join(&String::new())
}

/// Each NIC's ranks for its bandwidth, as a fraction of the busiest NIC's.
pub fn fullness(plan: &Plan) -> Vec<f64> {
    let slowest = plan.loads.iter().filter_map(|load| load.bandwidth_mbps).min().unwrap_or(1);
    let pressure =
        |load: &NicLoad| load.ranks.len() as f64 / f64::from(load.bandwidth_mbps.unwrap_or(slowest));
    let most = plan.loads.iter().map(pressure).fold(f64::MIN_POSITIVE, f64::max);
    plan.loads.iter().map(|load| pressure(load) / most).collect()
}

fn rank_row(rank: &RankPlan) -> Vec<String> {
    let place = match (rank.gpu, &rank.cpus) {
        (Some(gpu), _) => format!("GPU {gpu}"),
        (None, Some(cpus)) => numbered("CPU", cpus.len(), cpus),
        (None, None) => "any CPU".into(),
    };
    vec![rank.local_rank.to_string(), place, nearness(&rank.nics).into(), join(&rank.nics, ", ")]
}

/// What the farthest of `nics` shares with their rank.
pub fn nearness(nics: &[Nic]) -> &'static str {
    match nics.iter().map(|nic| nic.locality).max() {
        Some(Locality::Switch) => "PCIe switch",
        Some(Locality::HostBridge) => "host bridge",
        Some(Locality::NumaNode) => "NUMA node",
        Some(Locality::Socket) => "socket",
        Some(Locality::Remote) => "REMOTE",
        _ => "-",
    }
}

fn load_row(load: &NicLoad, fullness: f64) -> Vec<String> {
    let bar = "█".repeat((fullness * BAR_CELLS).ceil() as usize);
    let ranks = if load.ranks.is_empty() { "idle".into() } else { count(load.ranks.len(), "rank") };
    vec![load.name(), load.bandwidth_mbps.map_or("-".into(), gbps), bar, ranks]
}
