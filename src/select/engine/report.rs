//! Turns the outcome of the stages into a selection, with its sentences.

use super::preference::Chosen;
use crate::base::text::{count, gbps, join, join_some};
use crate::job::{CheckedPlacement, Job, Rank};
use crate::model::{Machine, is_limited_member};
use crate::select::assign::distance::DistancesFrom;
use crate::select::pool::{Candidate, Candidates, Inputs, Pool, PortRef};
use crate::select::rules::{Choice, Rules};
use crate::select::selection::{Locality, Nic, Selection};
use crate::select::verdict::{Cause, Rejection, Warning, WarningCode};

/// The answer for a rank that was given `chosen`.
pub(super) fn selection(
    inputs: Inputs<'_>,
    rules: &dyn Rules,
    pool: &Pool<'_>,
    rank: &Rank,
    chosen: &Chosen,
) -> Selection {
    let nics = nics(inputs, rules, &pool.candidates, &rank.placement, chosen);
    let mut warnings = warnings(inputs.machine, pool, std::slice::from_ref(rank));
    warnings.extend(remote_warning(
        &DistancesFrom::rank(inputs.machine, &rank.placement),
        &nics,
        &pool.refused,
    ));

    let mut refused = pool.refused.clone();
    if !pool.candidates.is_empty() {
        let passed_over =
            rules.passed_over(inputs, Choice { pool: &pool.candidates, rank, chosen: &chosen.rails });
        refused.extend(passed_over.into_iter().map(|(other, cause)| (pool.candidates[other].at, cause)));
    }
    Selection { nics, rejected: rejections(refused), warnings, rank: Some(rank.report.clone()), asked: None }
}

/// The whole pool, for no rank in particular.
pub(super) fn survey(inputs: Inputs<'_>, pool: &Pool<'_>) -> Selection {
    let mut nics: Vec<Nic> =
        pool.candidates.iter().map(|candidate| unplaced_nic(inputs, candidate)).collect();
    nics.sort_by_key(|nic| nic.node_index);
    let (rejected, warnings) = (rejections(pool.refused.clone()), warnings(inputs.machine, pool, &[]));
    Selection { nics, rejected, warnings, rank: None, asked: None }
}

pub(super) fn nics(
    inputs: Inputs<'_>,
    rules: &dyn Rules,
    pool: &Candidates<'_>,
    placement: &CheckedPlacement,
    chosen: &Chosen,
) -> Vec<Nic> {
    let distances = DistancesFrom::rank(inputs.machine, placement);
    let mut nics = Vec::with_capacity(chosen.rails.len());
    for (&index, preference) in chosen.rails.iter().zip(chosen.preferences(pool, &distances)) {
        let candidate = &pool[index];
        let locality = distances.to_device(candidate.at.device).locality;
        let nearness = nearness(inputs.machine, placement, candidate, locality);
        nics.push(Nic { preference, ..nic(inputs, candidate, locality, Some(nearness)) });
    }
    rules.apply_limits(&mut nics);
    nics
}

/// A NIC that is for no rank in particular.
pub(super) fn unplaced_nic(inputs: Inputs<'_>, candidate: &Candidate<'_>) -> Nic {
    nic(inputs, candidate, Locality::Unknown, None)
}

fn nic(inputs: Inputs<'_>, candidate: &Candidate<'_>, locality: Locality, nearness: Option<String>) -> Nic {
    let PortRef { device_index, device, port, .. } = candidate.at;
    let gid = candidate.gid();
    let mut facts = describe(candidate);
    facts.extend(nearness);
    Nic {
        device: device.name.clone(),
        port: port.number,
        gid_index: candidate.gid_index,
        gid: gid.map(|gid| gid.address),
        roce_version: gid.and_then(|gid| gid.version),
        subnet: candidate.subnet,
        plane: candidate.plane.map(|plane| plane.number),
        preference: candidate.node_index,
        node_index: candidate.node_index,
        pkey_index: candidate.pkey_index,
        pkey: port
            .pkeys
            .get(candidate.pkey_index as usize)
            .copied()
            .filter(|_| port.kind.has_subnet_manager()),
        lid_count: candidate.lid_count,
        kind: port.kind,
        interface: candidate.interface().cloned(),
        pci: device.place.pci,
        numa_node: device.place.numa_node,
        bandwidth_mbps: port.bandwidth_mbps(),
        mtu: if inputs.criteria.heed_probe { port.mtu } else { None },
        locality,
        detail: facts.join(", "),
        list_position: None,
        plane_origin: candidate.plane.map(|plane| plane.origin).unwrap_or_default(),
        device_index,
    }
}

/// What a NIC is, in phrases.
fn describe(candidate: &Candidate<'_>) -> Vec<String> {
    let PortRef { device, port, .. } = candidate.at;
    let software = if device.software { "software " } else { "" };
    let rate = port.bandwidth_mbps().map(|mbps| format!(" at {}", gbps(mbps))).unwrap_or_default();
    let mut facts = vec![format!("{software}{}{rate}", port.kind)];
    if let (Some(bond), Some(each)) = (port.bond, port.rate_mbps) {
        facts.push(format!(
            "a bond of {} members, of which one queue pair gets {}",
            bond.members,
            gbps(each)
        ));
    }
    if let Some(gid) = candidate.roce_gid() {
        let version = gid.version.map(|version| format!(" ({version})")).unwrap_or_default();
        facts.push(format!("address {}{version}", gid.ip()));
    }
    facts
}

fn nearness(
    machine: &Machine,
    placement: &CheckedPlacement,
    candidate: &Candidate<'_>,
    locality: Locality,
) -> String {
    let gpu = placement.gpu;
    let whose = match gpu {
        Some(gpu) => format!("GPU {gpu}'s"),
        None if placement.visible_gpus.is_empty() => "the rank's".into(),
        None => "a visible GPU's".into(),
    };
    match locality {
        Locality::Switch => format!("on {whose} PCIe switch"),
        Locality::HostBridge => format!("on {whose} host bridge"),
        Locality::NumaNode => format!("on {whose} NUMA node"),
        Locality::Socket => format!("on {whose} socket"),
        Locality::Remote => format!("remote from {whose} socket"),
        Locality::Unknown
            if machine.topology.numa_near(&candidate.at.device.place).is_empty() || gpu.is_some() =>
        {
            "locality unknown".into()
        }
        Locality::Unknown => "as near to the rank as any".into(),
    }
}

pub(super) fn rejections(mut refused: Vec<(PortRef<'_>, Cause)>) -> Vec<Rejection> {
    refused.sort_by_cached_key(|(at, _)| at.id());
    refused.into_iter().map(|(at, cause)| cause.of(&at.device.name, at.port.number)).collect()
}

/// The warnings on the node, and those that `ranks` have in common.
pub(super) fn warnings(machine: &Machine, pool: &Pool<'_>, ranks: &[Rank]) -> Vec<Warning> {
    let mut warnings = pool.warnings.clone();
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

    let Some(first) = ranks.first() else { return warnings };
    warnings.extend(fewer_rails(first.rails, pool.candidates.len()));
    if ranks.iter().any(|rank| rank.placement.gpu.is_some()) {
        warnings.extend(unknown_data_direct(machine, &pool.candidates));
    }
    warnings.extend(first.warnings.iter().map(|warning| WarningCode::IgnoredVariable.saying(warning)));
    warnings
}

fn fewer_rails(rails: Option<u32>, available: usize) -> Option<Warning> {
    let rails = rails?;
    if rails >= Job::RAILS_SHARE || available == 0 || rails as usize <= available {
        return None;
    }
    Some(WarningCode::FewerRails.saying(format!(
        "{rails} rails were asked for, but the node has {}",
        count(available, "usable port")
    )))
}

fn unknown_data_direct(node: &Machine, pool: &Candidates<'_>) -> Option<Warning> {
    let untied = pool.iter().filter(|nic| node.place_for_gpus(nic.at.device).is_none());
    let untied = join_some(untied.map(|nic| nic.at), ", ", 8);
    if untied.is_empty() {
        return None;
    }
    Some(WarningCode::UnknownDataDirect.saying(format!(
        "{untied} may reach a GPU through a Data Direct function, and only VPD tells which; \
         take a capture as root, and give it as the source"
    )))
}

fn remote_warning(
    distances: &DistancesFrom<'_>,
    nics: &[Nic],
    refused: &[(PortRef<'_>, Cause)],
) -> Option<Warning> {
    if nics.is_empty() || nics.iter().any(|nic| nic.locality != Locality::Remote) {
        return None;
    }
    let local = refused.iter().filter(|(at, _)| distances.to_device(at.device).locality <= Locality::Socket);
    let lost = join_some(local.map(|(at, cause)| format!("{at} is nearer, but {}", cause.detail)), ". ", 4);
    let names = join(nics.iter().map(Nic::name), ", ");
    let detail = format!("{names} is remote, on another socket than this rank. {lost}");
    Some(WarningCode::RemoteNic.saying(detail.trim_end_matches(". ")))
}
