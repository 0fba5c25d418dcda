//! Numbers the planes of the ports that serve: as the user declared them, or as the node's networks.

use std::collections::BTreeSet;

use super::items::{self, Rule};
use crate::base::text::join_some;
use crate::select::criteria::Planes;
use crate::select::filter::Filter;
use crate::select::pool::{Inputs, Plane, Pool, PoolIndex};
use crate::select::selection::Origin;
use crate::select::verdict::WarningCode;

/// Gives each rail its plane, where that can be told, and its index on the node.
pub(crate) fn label(inputs: Inputs<'_>, pool: &mut Pool<'_>) {
    let mut order: Vec<PoolIndex> = pool.candidates.indices().collect();
    match &inputs.criteria.planes {
        Planes::One => {
            for nic in &mut pool.candidates {
                nic.plane = Some(Plane { number: 0, origin: Origin::Declared });
            }
        }
        Planes::Listed(lists) => as_listed(inputs, lists, pool),
        Planes::Inferred => {
            for (&nic, number) in order.iter().zip(infer(inputs, pool, &order).unwrap_or_default()) {
                pool.candidates[nic].plane = Some(Plane { number, origin: Origin::Inferred });
            }
        }
    }

    order.sort_by_key(|&nic| pool.candidates[nic].rail_order());
    for (node_index, nic) in (0..).zip(order) {
        pool.candidates[nic].node_index = node_index;
    }
}

/// A port is in the first list that has the port. Unlisted ports come last, in planes of their own.
fn as_listed(inputs: Inputs<'_>, lists: &[Filter], pool: &mut Pool<'_>) {
    let planes: Vec<Vec<Rule<'_>>> = lists.iter().map(|list| items::rules(list, inputs.machine)).collect();
    let mut unlisted = Vec::new();
    for (index, nic) in pool.candidates.iter_mut_enumerated() {
        let has_nic = |rule: &Rule<'_>| {
            rule.matches_port(inputs.machine, nic.at)
                || nic.gid().is_some_and(|gid| rule.matches_gid(nic.at, gid))
        };
        match planes.iter().position(|rules| rules.iter().any(has_nic)) {
            Some(number) => nic.plane = Some(Plane { number: number as u32, origin: Origin::Declared }),
            None => unlisted.push(index),
        }
    }
    if unlisted.is_empty() {
        return;
    }

    let names = join_some(unlisted.iter().map(|&nic| pool.candidates[nic].at), ", ", 8);
    let detail = format!(
        "no list of the planes has {names}, so none of their ports is taken to reach those; add them"
    );
    pool.warnings.push(WarningCode::UnlistedPort.saying(detail));
    let numbers = infer(inputs, pool, &unlisted).unwrap_or_else(|| vec![0; unlisted.len()]);
    for (nic, number) in unlisted.into_iter().zip(numbers) {
        pool.candidates[nic].plane =
            Some(Plane { number: lists.len() as u32 + number, origin: Origin::Unlisted });
    }
}

/// The plane of each of `nics`, from 0. `None` if a port's network is unknown, or if Ethernet subnets differ and the
/// source lacks the routes that may join them.
fn infer(inputs: Inputs<'_>, pool: &Pool<'_>, nics: &[PoolIndex]) -> Option<Vec<u32>> {
    let (mut networks, mut on_ethernet) = (Vec::new(), BTreeSet::new());
    for nic in nics.iter().map(|&nic| &pool.candidates[nic]) {
        // A mirror policy may have chosen a GID in another subnet than the node's.
        let facts = inputs.node.facts(nic.at);
        let network = facts.network.filter(|_| facts.subnet == nic.subnet)?;
        networks.push(network);
        on_ethernet.extend(nic.at.port.kind.is_ethernet().then_some(network));
    }
    if on_ethernet.len() > 1 && inputs.machine.routes.is_none() {
        return None;
    }
    let in_order = Vec::from_iter(BTreeSet::from_iter(networks.iter().copied()));
    Some(networks.iter().map(|own| in_order.partition_point(|other| other < own) as u32).collect())
}
