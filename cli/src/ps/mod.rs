//! Which ports the running processes really use, beside those that nicsel would give them.
//!
//! `process` and `traffic` read the kernel's files. The rest of this module judges, and touches nothing.

pub mod process;
pub mod traffic;

use std::collections::{BTreeMap, BTreeSet};

use nicsel::edge::queue_pairs::Sign;
use nicsel::model::{CpuSet, PortId};
use nicsel::text::{Label, join_some, without_remedy};
use nicsel::{Locality, Nic, Reason, Selection};
use serde::Serialize;

/// A rail that carries less than this part of what the busiest does is idle.
const IDLE_SHARE: f64 = 0.02;
/// A rail that carries less than this many Mbit/s is not busy, however little the others do.
const LEAST_BUSY: f64 = 0.1;

/// For each port on which a process has queue pairs, the strongest sign among them.
pub type Signs = BTreeMap<PortId, Sign>;

#[derive(Default, Serialize)]
pub struct Report {
    pub processes: Vec<ProcessRow>,
    pub ports: Vec<PortRow>,
    /// What could not be seen, a sentence each.
    pub unseen: Vec<String>,
}

#[derive(Serialize)]
pub struct ProcessRow {
    pub pid: u32,
    pub command: Label,
    pub local_rank: Option<u32>,
    pub cpus: Option<CpuSet>,
    pub gpu: Option<usize>,
    pub ports: Vec<Label>,
    /// The ports on which it has queue pairs that carry none of its data.
    pub also_open: Vec<Label>,
    pub would_use: Vec<Label>,
    pub marks: Vec<Mark>,
}

#[derive(Serialize)]
pub struct PortRow {
    pub port: Label,
    pub is_rail: bool,
    /// Why it is no rail.
    pub reason: Option<Reason>,
    pub processes: usize,
    /// `None` where the driver does not count.
    pub sent_mbps: Option<f64>,
    pub received_mbps: Option<f64>,
    pub is_idle: bool,
}

/// Something that is wrong with a port that a process uses.
#[derive(Serialize)]
pub struct Mark {
    pub port: Label,
    /// `dead`, `no_rail` or `far`.
    pub mark: &'static str,
    pub detail: String,
}

/// What nicsel makes of one process.
pub struct Advice {
    pub share: Selection,
    /// Every rail, with its nearness to the process.
    pub rails: Selection,
}

impl ProcessRow {
    /// A process that has connections or a driver's own queue pairs keeps plain datagrams only to set those up.
    pub fn new(pid: u32, command: Label, signs: &Signs, advice: &Advice) -> Self {
        let least =
            signs.values().copied().max().unwrap_or(Sign::None).clamp(Sign::Datagrams, Sign::Unconnected);
        let (used, open): (Vec<&PortId>, Vec<&PortId>) = signs.keys().partition(|&port| signs[port] >= least);
        let rank = advice.share.rank.clone().unwrap_or_default();
        Self {
            pid,
            command,
            local_rank: rank.local_rank,
            cpus: rank.cpus,
            gpu: rank.gpu,
            marks: used.iter().filter_map(|port| mark(port, &used, &advice.rails)).collect(),
            ports: used.into_iter().map(PortId::label).collect(),
            also_open: open.into_iter().map(PortId::label).collect(),
            would_use: BTreeSet::from_iter(advice.share.nics.iter().map(Nic::id))
                .iter()
                .map(PortId::label)
                .collect(),
        }
    }
}

fn mark(port: &PortId, used: &[&PortId], rails: &Selection) -> Option<Mark> {
    let (mark, detail) = match rails.nics.iter().find(|nic| nic.id() == *port) {
        Some(nic) if nic.locality == Locality::Remote => {
            let is_better = |other: &&Nic| other.locality < Locality::Unknown && !used.contains(&&other.id());
            let nearer: Vec<String> = rails.nics.iter().filter(is_better).map(Nic::name).collect();
            (
                "far",
                format!(
                    "it is on another socket, unlike {}",
                    join_some(Some(nearer).filter(|it| !it.is_empty())?, ", ", 4)
                ),
            )
        }
        Some(_) => return None,
        None => {
            let verdict = rails.rejected.iter().find(|rejected| rejected.id() == *port)?;
            let why = without_remedy(&verdict.detail);
            (if verdict.reason.is_fault() { "dead" } else { "no_rail" }, why.into())
        }
    };
    Some(Mark { port: port.label(), mark, detail })
}

/// The node's rails, and each other port that works or that a process uses. `rates` gives what a port has sent and
/// received.
pub fn ports(
    survey: &Selection,
    processes: &[ProcessRow],
    rates: impl Fn(&PortId) -> Option<[f64; 2]>,
) -> Vec<PortRow> {
    let mut users = BTreeMap::<&Label, usize>::new();
    for port in processes.iter().flat_map(|process| &process.ports) {
        *users.entry(port).or_default() += 1;
    }
    let rails = survey.nics.iter().map(|nic| (nic.id(), None));
    let others = survey.rejected.iter().map(|port| (port.id(), Some(port.reason)));
    let row = |(id, reason): (PortId, Option<Reason>)| {
        let (port, rates) = (id.label(), rates(&id));
        PortRow {
            processes: users.get(&port).copied().unwrap_or(0),
            port,
            is_rail: reason.is_none(),
            reason,
            sent_mbps: rates.map(|[sent, _]| sent),
            received_mbps: rates.map(|[_, received]| received),
            is_idle: false,
        }
    };
    let mut rows: Vec<PortRow> = BTreeMap::from_iter(rails.chain(others)).into_iter().map(row).collect();
    rows.retain(|row| row.processes > 0 || !matches!(row.reason, Some(Reason::NoGids | Reason::Management)));
    mark_idle_rails(&mut rows);
    rows
}

/// Traffic tells best. Without any, a rail is idle if no process uses it while some use another port.
fn mark_idle_rails(rows: &mut [PortRow]) {
    let load = |row: &PortRow| Some(row.sent_mbps? + row.received_mbps?);
    let busiest = rows.iter().filter(|row| row.is_rail).filter_map(load).fold(0.0, f64::max);
    let has_users = rows.iter().any(|row| row.processes > 0);
    for row in rows.iter_mut().filter(|row| row.is_rail) {
        row.is_idle = match load(row) {
            Some(load) if busiest >= LEAST_BUSY => load < IDLE_SHARE * busiest,
            _ => has_users && row.processes == 0,
        };
    }
}
