//! One fabric for the node, the same for every rank.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::base::text::{count, gbps, join_some};
use crate::model::Kind;
use crate::select::pool::{Pool, PortRef};
use crate::select::verdict::{Reason, WarningCode};

/// A down port reports no true rate. A dedicated fabric's is taken to have at least this.
const DEDICATED_MBPS: u32 = 100_000;

/// The ports of one kind that are fast enough to serve.
#[derive(Clone, Copy)]
struct Group {
    kind: Kind,
    ports: u64,
    /// The rate that carries most of the bandwidth.
    reference_mbps: Option<u32>,
    total_mbps: Option<u64>,
}

pub(super) fn prefer_hardware(pool: &mut Pool<'_>) {
    if pool.candidates.iter().any(|candidate| !candidate.at.device.software) {
        let cause = Reason::Software
            .because("it is a software device, and there is hardware; include it alone to use it");
        pool.refuse(|candidate| candidate.at.device.software.then(|| cause.clone()));
    }
}

pub(super) fn choose(pool: &mut Pool<'_>) {
    let mut rates = BTreeMap::<Kind, Vec<Option<u32>>>::new();
    for nic in &pool.candidates {
        rates.entry(nic.at.port.kind).or_default().push(nic.at.port.bandwidth_mbps());
    }
    let groups: Vec<Group> = rates.iter().map(|(&kind, rates)| Group::new(kind, rates)).collect();
    let Some(winner) = winner(&groups) else { return };

    pool.refuse(|candidate| {
        let (kind, rate) = (candidate.at.port.kind, candidate.at.port.bandwidth_mbps());
        let own =
            format!("it is {kind}{}", rate.map(|rate| format!(" at {}", gbps(rate))).unwrap_or_default());
        if kind != winner.kind {
            let detail =
                format!("{own}, and this node uses {}; include it alone to use it", winner.describe());
            return Some(Reason::OtherFabric.because(detail));
        }
        if winner.serves(rate) {
            return None;
        }
        let usual = gbps(winner.reference_mbps?);
        Some(Reason::Slow.because(format!(
            "{own}, no more than half the usual {usual}; check its cable, or include it alone"
        )))
    });
    warn_of_broken_fabric(pool, &groups, winner);
}

impl Group {
    fn new(kind: Kind, rates: &[Option<u32>]) -> Self {
        let mut carried = BTreeMap::<u32, u64>::new();
        for &rate in rates.iter().flatten() {
            *carried.entry(rate).or_default() += u64::from(rate);
        }
        let reference_mbps = carried.into_iter().max_by_key(|&(rate, sum)| (sum, rate)).map(|(rate, _)| rate);
        let group = Self { kind, ports: 0, reference_mbps, total_mbps: None };
        let serving = || rates.iter().filter(|&&rate| group.serves(rate));
        let total_mbps = serving().map(|rate| rate.or(reference_mbps).map(u64::from)).sum();
        Self { ports: serving().count() as u64, total_mbps, ..group }
    }

    fn serves(self, rate: Option<u32>) -> bool {
        rate.zip(self.reference_mbps).is_none_or(|(rate, reference)| 2 * u64::from(rate) > reference.into())
    }

    fn describe(self) -> String {
        let rate = self.reference_mbps.map(|rate| format!(" at {}", gbps(rate))).unwrap_or_default();
        format!("{} ({}{rate})", self.kind, count(self.ports as usize, "port"))
    }
}

fn winner(groups: &[Group]) -> Option<Group> {
    let known: Vec<Group> = groups.iter().copied().filter(|group| group.kind != Kind::Unknown).collect();
    let rates_known = known.iter().all(|group| group.total_mbps.is_some());
    let score = |group: &Group| {
        let size = match group.total_mbps {
            Some(mbps) if rates_known => mbps,
            _ => group.ports,
        };
        // Dedicated kinds sort first, and so win a tie.
        (group.kind.worth(size), Reverse(group.kind))
    };
    known.into_iter().max_by_key(score).or(groups.first().copied())
}

fn warn_of_broken_fabric(pool: &mut Pool<'_>, groups: &[Group], chosen: Group) {
    if !chosen.kind.is_ethernet() {
        return;
    }
    let mut broken = BTreeMap::<Kind, Vec<PortRef<'_>>>::new();
    for &at in &pool.broken {
        if !at.port.kind.is_ethernet() && at.port.kind != Kind::Unknown {
            broken.entry(at.port.kind).or_default().push(at);
        }
    }
    for (kind, ports) in broken {
        let working = groups.iter().find(|group| group.kind == kind);
        let rate = working
            .and_then(|group| group.reference_mbps)
            .unwrap_or(chosen.reference_mbps.unwrap_or(0).max(DEDICATED_MBPS));
        let repaired = Group::new(
            kind,
            &vec![Some(rate); ports.len() + working.map_or(0, |group| group.ports as usize)],
        );
        if winner(&[repaired, chosen]).is_some_and(|group| group.kind == kind) {
            pool.warnings.push(WarningCode::FabricDown.saying(format!(
                "this node uses {} because {kind} is down or unusable on {}; nodes where it works will not agree. \
                 Repair it, or include kind={} on every node",
                chosen.kind,
                join_some(ports, ", ", 8),
                chosen.kind.code(),
            )));
        }
    }
}
