//! Whether a node has all its rails and GPUs.

use std::cmp::Reverse;

use super::difference::{Difference, Differences};
use super::finding::Effect;
use super::profile::{Fault, Profile, Rail};
use super::reference::Reference;
use crate::base::text::{count, join_some};
use crate::model::Kind;
use crate::select::Reason;

/// The ports that stand by for their rate here, and are rails on the other nodes.
pub(super) fn slowed_rails<'a>(node: &'a Profile, reference: &Reference<'_>) -> Vec<&'a Rail> {
    // Ports that stand by on every node are slower still.
    let mut standby: Vec<&Rail> = node.standby.iter().collect();
    standby.sort_by_key(|rail| Reverse(rail.mbps));
    let unusual = standby.len().saturating_sub(reference.standby);
    standby.truncate(unusual.min(reference.rails.saturating_sub(node.rails.len())));
    standby
}

/// Whether the node calls its rails as the others do, so that names can tell which are lacking.
pub(super) fn has_usual_names(node: &Profile, reference: &Reference<'_>) -> bool {
    node.rails.iter().all(|rail| reference.names.contains(&rail.name))
}

/// Tells whether rails are lacking.
pub(super) fn compare_rails(node: &Profile, reference: &Reference<'_>, found: &mut Differences) -> bool {
    let usual_names = has_usual_names(node, reference);
    let works_elsewhere = |fault: &Fault| {
        let is_alive_elsewhere = fault.position.is_some_and(|position| reference.alive.contains(&position));
        (usual_names && reference.names.contains(&fault.name))
            || (is_alive_elsewhere && Some(fault.kind) == reference.fabric)
    };
    let present = node.rails.len() + slowed_rails(node, reference).len();
    let counts = format!("it has {}, not {}", count(present, "rail"), reference.rails);
    let is_short = present < reference.rails;
    if is_short {
        let mut faults =
            reference.fabric.map(|fabric| faults_of(node, fabric, reference)).unwrap_or_default();
        // Where neither names nor positions can tell, any port may be the cause.
        let any_dead = faults.iter().any(|fault| works_elsewhere(fault));
        faults.retain(|fault| works_elsewhere(fault) || !(usual_names || any_dead));
        found.add(shortage(node, reference, &faults, counts));
    } else if present > reference.rails {
        found.add(Difference::of_node(
            Effect::Slows,
            "extra_rail",
            counts + ", so its ranks outrun their peers",
        ));
    }

    for fault in node.faults.iter().filter(|fault| fault.position.is_some()) {
        let is_named = found.0.iter().any(|it| it.effect == Effect::Breaks && it.ports.contains(&fault.name));
        let mut expected = reference.expected.iter().flat_map(|class| &class.profile.faults);
        if !is_named && !expected.any(|theirs| theirs.position == fault.position) {
            let effect = if works_elsewhere(fault) { Effect::Breaks } else { Effect::Slows };
            found.add(Difference::of_port(effect, cause_of(fault), &fault.name, &fault.detail));
        }
    }
    is_short
}

fn shortage(node: &Profile, reference: &Reference<'_>, faults: &[&Fault], counts: String) -> Difference {
    if let Some(first) = faults.first() {
        let mut details: Vec<&str> = Vec::new();
        for fault in faults {
            if !details.contains(&fault.detail.as_str()) {
                details.push(&fault.detail);
            }
        }
        let sentence = |detail: &&str| {
            let names = faults.iter().filter(|fault| fault.detail == *detail).map(|fault| &fault.name);
            format!("{}: {detail}", join_some(names, ", ", 8))
        };
        let detail = format!("{counts}. {}", join_some(details.iter().map(sentence), ". ", 2));
        let ports = faults.iter().map(|fault| fault.name.clone()).collect();
        return Difference { ports, ..Difference::of_node(Effect::Breaks, cause_of(first), detail) };
    }

    let mut ports = if has_usual_names(node, reference) { reference.names.clone() } else { Vec::new() };
    ports.retain(|name| node.rails.iter().chain(&node.standby).all(|rail| rail.name != *name));
    let detail = match ports.len() {
        0 => format!("{counts}: a device is missing"),
        1 => format!("{counts}: {} is missing", ports[0]),
        _ => format!("{counts}: {} are missing", join_some(&ports, ", ", 8)),
    };
    // Most nodes may have been built with fewer.
    let is_as_built = node.rails.len() >= reference.commonest_rails && !node.own.has("rail_missing");
    let effect = if is_as_built { Effect::Slows } else { Effect::Breaks };
    Difference { ports, ..Difference::of_node(effect, "rail_missing", detail) }
}

fn cause_of(fault: &Fault) -> &'static str {
    match fault.reason {
        Reason::PortDown => "rail_down",
        Reason::NoDeviceNode | Reason::NoAccess | Reason::CannotOpen => "cannot_open",
        _ => "rail_unusable",
    }
}

/// The likeliest rails first.
pub(super) fn faults_of<'a>(node: &'a Profile, fabric: Kind, reference: &Reference<'_>) -> Vec<&'a Fault> {
    let mut faults: Vec<&Fault> =
        node.faults.iter().filter(|fault| [fabric, Kind::Unknown].contains(&fault.kind)).collect();
    // A switchdev function's ports never have GIDs, so they explain nothing that others don't.
    faults.sort_by_key(|fault| (!reference.names.contains(&fault.name), fault.reason == Reason::NoGids));
    faults
}

/// How many GPUs the node should have, if that is more than it has.
pub(super) fn due_gpus(node: &Profile, reference: &Reference<'_>) -> Option<usize> {
    // Nodes with another model of GPU may have been built with another number.
    let of_model = reference.gpus.get(&node.gpus.model).filter(|_| node.gpus.count() > 0);
    of_model.or(reference.gpus.values().max()).copied().filter(|&due| due > node.gpus.count())
}

pub(super) fn compare_gpus(node: &Profile, reference: &Reference<'_>, found: &mut Differences) {
    let (Some(due), has) = (due_gpus(node, reference), node.gpus.count()) else { return };
    // A job may well span nodes with none, or with half as many.
    let effect = if reference.expected.is_some() || 2 * has > due {
        Effect::Breaks
    } else if has == 0 {
        Effect::Differs
    } else {
        Effect::MayBreak
    };
    found.add(Difference::of_node(effect, "gpu_missing", format!("it has {}, not {due}", count(has, "GPU"))));
}
