//! Turns the outcome of the stages into a selection, with its sentences.

use super::near::{Spot, Viewpoint};
use super::pool::{Candidate, Pool, PortRef, Scene};
use super::{Locality, Nic, Refusal, Rejection, Selection, Warning, WarningCode};
use crate::job::{Rank, Seat};
use crate::model::{Kind, Machine, is_limited_member};
use crate::order::Order;
use crate::policy::Choice;
use crate::text::{count, gbps, join, join_some};

/// The answer for a rank that was given the candidates at `chosen`.
pub(super) fn selection<'a>(
    scene: Scene<'a>,
    mut pool: Pool<'a>,
    rank: &Rank<'_>,
    chosen: &[usize],
) -> Selection {
    let nics = nics(scene, &pool.candidates, rank.seat, chosen);
    let spot = Spot::of(scene.machine, rank.seat);
    let viewpoint = Viewpoint::new(scene.machine, &spot);

    let mut warnings = node_warnings(scene.machine, &mut pool);
    warnings.extend(fewer_rails(rank.job.rails, pool.candidates.len()));
    warnings.extend(remote_warning(&viewpoint, &nics, &pool.refused));
    for (other, refusal) in
        scene.config.rules.passed_over(scene, Choice { pool: &pool.candidates, rank, chosen })
    {
        pool.refused.push((pool.candidates[other].at, refusal));
    }
    Selection { nics, rejected: rejections(pool.refused), warnings }
}

/// The whole pool, for no rank in particular.
pub(super) fn survey(scene: Scene<'_>, mut pool: Pool<'_>) -> Selection {
    pool.candidates.order_by_key(Candidate::rail_order);
    let nics =
        pool.candidates.iter().map(|candidate| nic(scene, candidate, Locality::Unknown, None)).collect();
    Selection { nics, warnings: node_warnings(scene.machine, &mut pool), rejected: rejections(pool.refused) }
}

pub(super) fn nics(scene: Scene<'_>, pool: &[Candidate<'_>], seat: &Seat, chosen: &[usize]) -> Vec<Nic> {
    let spot = Spot::of(scene.machine, seat);
    let viewpoint = Viewpoint::new(scene.machine, &spot);
    let describe = |candidate: &Candidate<'_>| {
        let locality = viewpoint.reach(&candidate.at.device.place).locality;
        nic(scene, candidate, locality, Some(nearness(scene.machine, &spot, candidate, locality)))
    };
    let mut nics: Vec<Nic> = chosen.iter().map(|&position| describe(&pool[position])).collect();
    scene.config.rules.limit_lids(&mut nics);
    nics
}

fn nic(scene: Scene<'_>, candidate: &Candidate<'_>, locality: Locality, nearness: Option<String>) -> Nic {
    let PortRef { device_index, device, port } = candidate.at;
    let gid = candidate.gid();
    let rate = port.bandwidth_mbps().map(|mbps| format!(" at {}", gbps(mbps))).unwrap_or_default();
    let facts = [
        Some(format!("{}{}{rate}", if device.software { "software " } else { "" }, port.kind)),
        port.bond.zip(port.rate_mbps).map(|(bond, each)| {
            format!("a bond of {} members, of which one queue pair gets {}", bond.members, gbps(each))
        }),
        gid.filter(|_| port.kind == Kind::Roce).map(|gid| {
            let version = gid.version.map(|version| format!(" ({version})")).unwrap_or_default();
            format!("address {}{version}", gid.ip())
        }),
        nearness,
    ];
    Nic {
        device: device.name.clone(),
        port: port.number,
        gid_index: candidate.gid_index,
        gid: gid.map(|gid| gid.address),
        roce_version: gid.and_then(|gid| gid.version),
        subnet: candidate.subnet,
        pkey_index: candidate.pkey_index,
        lid_count: candidate.lid_count,
        kind: port.kind,
        interface: gid.and_then(|gid| gid.interface.clone()).or(port.interface.clone()),
        pci: device.place.pci,
        numa_node: device.place.numa_node,
        bandwidth_mbps: port.bandwidth_mbps(),
        mtu: port.mtu.filter(|_| scene.config.probe),
        locality,
        detail: join(facts.iter().flatten(), ", "),
        list_position: None,
        device_index,
    }
}

fn nearness(machine: &Machine, spot: &Spot, candidate: &Candidate<'_>, locality: Locality) -> String {
    let whose = spot.gpu.map_or("the rank's".into(), |gpu| format!("GPU {gpu}'s"));
    match locality {
        Locality::Switch => format!("on {whose} PCIe switch"),
        Locality::HostBridge => format!("on {whose} host bridge"),
        Locality::NumaNode => format!("on {whose} NUMA node"),
        Locality::Socket => format!("on {whose} socket"),
        Locality::Remote => format!("remote from {whose} socket"),
        Locality::Unknown
            if machine.topology.nodes_near(&candidate.at.device.place).is_empty() || spot.gpu.is_some() =>
        {
            "locality unknown".into()
        }
        Locality::Unknown => "as near to the rank as any".into(),
    }
}

pub(super) fn rejections(mut refused: Vec<(PortRef<'_>, Refusal)>) -> Vec<Rejection> {
    refused.order_by_key(|(at, _)| (&at.device.name, at.port.number));
    refused.into_iter().map(|(at, refusal)| refusal.of(&at.device.name, at.port.number)).collect()
}

pub(super) fn node_warnings(machine: &Machine, pool: &mut Pool<'_>) -> Vec<Warning> {
    let mut warnings = std::mem::take(&mut pool.warnings);
    for device in machine.devices.iter().filter(|device| !device.garbled.is_empty()) {
        let detail = format!("{}: {}; taken as unknown", device.name, join(&device.garbled, ", "));
        warnings.push(WarningCode::GarbledValue.saying(detail));
    }
    for candidate in &pool.candidates {
        let key = candidate.at.port.pkeys.get(candidate.pkey_index as usize);
        if let Some(key) = key.filter(|&&key| is_limited_member(key)) {
            warnings.push(WarningCode::LimitedMembership.saying(format!(
                "{} has partition key {key:#06x}: it is a limited member, which cannot talk to another limited member",
                candidate.at
            )));
        }
    }
    warnings
}

pub(super) fn fewer_rails(rails: Option<u32>, available: usize) -> Option<Warning> {
    let rails = rails.filter(|&rails| rails != u32::MAX && available > 0 && rails as usize > available)?;
    Some(WarningCode::FewerRails.saying(format!(
        "{rails} rails were asked for, but the node has {}",
        count(available, "usable port")
    )))
}

fn remote_warning(
    viewpoint: &Viewpoint<'_>,
    nics: &[Nic],
    refused: &[(PortRef<'_>, Refusal)],
) -> Option<Warning> {
    if nics.is_empty() || nics.iter().any(|nic| nic.locality != Locality::Remote) {
        return None;
    }
    let local =
        refused.iter().filter(|(at, _)| viewpoint.reach(&at.device.place).locality <= Locality::Socket);
    let lost =
        join_some(local.map(|(at, refusal)| format!("{at} is nearer, but {}", refusal.detail)), ". ", 4);
    let names = join(nics.iter().map(Nic::name), ", ");
    let detail = format!("{names} is remote, on another socket than this rank. {lost}");
    Some(WarningCode::RemoteNic.saying(detail.trim_end_matches(". ")))
}
