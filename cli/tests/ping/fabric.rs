//! The records that `nicsel ping` would leave on a simulated cluster.

use std::net::Ipv6Addr;

use nicsel_cli::ping::{Endpoint, Heard, Rail, Record, Report, peers};

/// A port, and what it is cabled to.
#[derive(Clone)]
pub struct Cable {
    pub name: String,
    /// Ports reach each other if they have the same.
    pub network: u32,
    /// What selection takes its plane to be.
    pub plane: u32,
    pub drops_full_size: bool,
}

pub type Cluster = Vec<Vec<Cable>>;

/// Alike nodes `n0`, `n1` and so on, whose port `mlx5_I:1` is on `networks[I]`, as selection knows.
pub fn cluster(nodes: usize, networks: &[u32]) -> Cluster {
    let cable = |(number, &network)| Cable {
        name: format!("mlx5_{number}:1"),
        network,
        plane: network,
        drops_full_size: false,
    };
    vec![networks.iter().enumerate().map(cable).collect(); nodes]
}

pub fn swap(node: &mut [Cable], one: usize, other: usize) {
    (node[one].network, node[other].network) = (node[other].network, node[one].network);
}

pub fn records(cluster: &Cluster) -> Vec<Option<Record>> {
    let endpoint =
        Endpoint { gid: Ipv6Addr::LOCALHOST, lid: 1, queue_pair: 17, mtu: 4096, needs_global_header: false };
    let record = |(slot, own): (u32, &Vec<Cable>)| {
        let peers = peers(slot, cluster.len() as u32);
        let heard = |&from: &u32| {
            let senders = |to: &Cable, is_full: bool| {
                let theirs = cluster[from as usize].iter().enumerate();
                let reaching =
                    theirs.filter(|(_, from)| from.network == to.network && !(is_full && to.drops_full_size));
                reaching.map(|(rail, _)| 1 << rail).sum()
            };
            let [small, full] =
                [false, true].map(|is_full| own.iter().map(|to| senders(to, is_full)).collect());
            Heard { from, small, full }
        };
        Some(Record {
            host: format!("n{slot}").into(),
            rank: Some(slot),
            rails: own
                .iter()
                .map(|cable| Rail { port: cable.name.as_str().into(), plane: Some(cable.plane), endpoint })
                .collect(),
            heard: peers.iter().map(heard).collect(),
            sent_to: peers,
            finished: true,
            ..Record::default()
        })
    };
    (0..).zip(cluster).map(record).collect()
}

/// Eight planes, with five faults at fixed fractions of the cluster, and the [`causes`] that they must give.
pub fn with_planted_faults(nodes: usize) -> (Vec<Option<Record>>, Vec<String>) {
    let [swapped, narrow, cut, stopped, absent] = [1, 2, 3, 4, 5].map(|sevenths| sevenths * nodes / 7);
    let mut cluster = cluster(nodes, &[0, 1, 2, 3, 4, 5, 6, 7]);
    swap(&mut cluster[swapped], 2, 5);
    cluster[narrow][3].drops_full_size = true;
    cluster[cut][7].network = 99;
    let mut records = records(&cluster);
    records[stopped].as_mut().unwrap().finished = false;
    records[absent] = None;
    let causes = vec![
        format!("drops_full_size n{narrow} mlx5_3:1"),
        format!("missing_host rank{absent}"),
        format!("no_path n{cut} mlx5_7:1"),
        format!("stopped n{stopped}"),
        format!("swapped_cables n{swapped} mlx5_2:1 mlx5_5:1"),
    ];
    (records, causes)
}

/// Each finding's cause, nodes and ports, sorted.
pub fn causes(report: &Report) -> Vec<String> {
    let line = |finding: &nicsel::check::Finding| {
        let ports = nicsel::text::join(&finding.ports, " ");
        format!("{} {} {ports}", finding.cause, nicsel::hosts::fold(&finding.nodes)).trim_end().to_owned()
    };
    let mut lines: Vec<String> = report.findings.iter().map(line).collect();
    lines.sort();
    lines
}
