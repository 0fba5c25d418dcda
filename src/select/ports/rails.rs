//! Which of the usable ports serve: the rails, or where no rail is left, the next tier of the node.

use std::collections::{BTreeMap, HashSet};

use super::{gid, items, partition, standby};
use crate::base::text::join_some;
use crate::model::{Kind, PortId};
use crate::node::{Handicap, Role, Standing};
use crate::select::pool::{Candidate, Inputs, Pool, PortRef};
use crate::select::verdict::{Reason, WarningCode};

pub(crate) fn choose(inputs: Inputs<'_>, pool: &mut Pool<'_>) {
    let node = inputs.node;
    let standing = |at: PortRef<'_>| node.facts(at).standing;
    let mut named = named_ports(inputs);

    // A port that leads to no other node serves only if the include list has nothing else.
    let mut wanted = pool.candidates.iter().map(|nic| nic.at).chain(pool.broken.iter().copied());
    let is_all_there_is =
        !inputs.criteria.include.items.is_empty() && wanted.all(|at| standing(at).tier == Standing::NEVER);
    let best = pool.candidates.iter().map(|nic| standing(nic.at)).min();
    let best = best.filter(|best| best.tier != Standing::NEVER || is_all_there_is);
    if !is_all_there_is {
        forgive_ports_that_lead_nowhere(inputs, pool);
    }

    named.extend(only_with_forced_gid(inputs, pool, best));

    let mut first_on_link = BTreeMap::new();
    pool.stand_by(|nic| {
        let facts = node.facts(nic.at);
        if named.contains(&nic.at.id()) {
            return None;
        }
        if Some(facts.standing) != best {
            return Some(standby::cause(node, nic, best.unwrap_or_default().tier));
        }
        // Second functions serve only when their link's first function is out, and then one is enough.
        let first = first_on_link.entry(facts.first_function.as_ref()?).or_insert(nic.at.id());
        (*first != nic.at.id()).then(|| standby::same_link(nic.at, first))
    });
    // A rail without an address needs mending, as a rail that is down does.
    let lack_address = pool.standing_by.iter().map(|nic| nic.at).filter(|&at| node.facts(at).lacks_address());
    pool.broken.extend(lack_address);

    if let Some(best) = best {
        warn_of_lost_rails(inputs, pool, best);
    }
    if best.is_some_and(|best| best.tier == 0) {
        warn_of_odd_ports(inputs, pool, &named);
    }
    gid::require_forced(inputs, pool);
    partition::first_full(pool);
}

/// The ports that serve whatever their role. An item such as `mlx5_8` or `10.10.0.0/16` names the best of the ports
/// that the item matches, so `mlx4_0` does not bring in the Ethernet port of an InfiniBand card.
fn named_ports(inputs: Inputs<'_>) -> HashSet<PortId> {
    let Inputs { machine, node, criteria, .. } = inputs;
    let mut named = HashSet::new();
    for rule in items::rules(&criteria.include, machine).iter().filter(|rule| rule.item.is_exact()) {
        let ports: Vec<PortRef<'_>> =
            PortRef::all(machine).filter(|&at| rule.matches_any(machine, at)).collect();
        let best = ports.iter().map(|&at| node.facts(at).standing).min();
        named.extend(ports.into_iter().filter(|&at| Some(node.facts(at).standing) == best).map(PortRef::id));
    }
    named
}

/// A forced index names a class of address. Where no port of the `best` standing has the index, the RoCE ports that have
/// it serve, unless they stand by for more than their address.
fn only_with_forced_gid(inputs: Inputs<'_>, pool: &Pool<'_>, best: Option<Standing>) -> Vec<PortId> {
    let facts = |nic: &Candidate<'_>| inputs.node.facts(nic.at);
    let forced = |nic: &Candidate<'_>| gid::forced(inputs.criteria, nic.at, &nic.allowed_gids);
    if pool.candidates.iter().any(|nic| Some(facts(nic).standing) == best && forced(nic).is_ok()) {
        return Vec::new();
    }
    let serves = |nic: &&Candidate<'_>| facts(nic).lacks_address() && matches!(forced(nic), Ok(Some(_)));
    pool.candidates.iter().filter(serves).map(|nic| nic.at.id()).collect()
}

/// An NVSwitch port or an accelerator's port that is down, or was kept out of a container, is nothing to repair.
fn forgive_ports_that_lead_nowhere(inputs: Inputs<'_>, pool: &mut Pool<'_>) {
    let cause = |at: PortRef<'_>| standby::leads_nowhere(inputs.node.facts(at).role());
    pool.broken.retain(|&at| cause(at).is_none());
    for (at, earlier) in pool.refused.iter_mut().filter(|(_, earlier)| earlier.reason.is_fault()) {
        if let Some(cause) = cause(*at) {
            *earlier = cause;
        }
    }
}

/// Warns where this node has lost the ports that alike nodes still use. An include list is the user's own choice of
/// network, and so no loss.
fn warn_of_lost_rails(inputs: Inputs<'_>, pool: &mut Pool<'_>, best: Standing) {
    let node = inputs.node;
    let Some(first_in_use) = pool.candidates.iter().map(|nic| node.facts(nic.at).network).min() else {
        return;
    };
    let is_better = |at: &PortRef<'_>| {
        let tier = node.facts(*at).standing.tier;
        tier < best.tier || (tier == best.tier && best.handicap == Some(Handicap::NoAddress))
    };
    let may_have_been_first = |at: &PortRef<'_>| {
        let is_known = !inputs.criteria.declares_planes()
            && (node.machine.routes.is_some() || !at.port.kind.is_ethernet());
        let network = node.facts(*at).network.filter(|_| is_known);
        // A port that is down shows no rate, so a node's only rail may then look like storage.
        let live = pool.candidates.raw[0].at;
        let is_other_card = at.port.kind == Kind::InfiniBand && at.device.pci_id != live.device.pci_id;
        let is_apart = network.map_or(is_other_card, |_| network != first_in_use);
        let is_rival = at.port.fault.is_some() || (!at.port.is_up() && is_apart);
        (network.is_some() && network < first_in_use)
            || (is_rival && pool.candidates.len() == 1 && inputs.criteria.include.items.is_empty())
    };

    let excluded =
        pool.refused.iter().filter(|(_, cause)| cause.reason == Reason::Excluded).map(|&(at, _)| at);
    let mut lost: Vec<PortRef<'_>> = pool.broken.iter().copied().chain(excluded).filter(is_better).collect();
    if lost.is_empty() {
        lost.extend(pool.broken.iter().copied().filter(may_have_been_first));
    }
    let Some(first) = lost.first() else { return };
    let (kind, in_use) = (first.port.kind, names(&pool.candidates.raw));
    pool.warnings.push(WarningCode::FabricDown.saying(format!(
        "this node uses {in_use} while {kind} is down or unusable on {}; nodes where it works may not agree. \
         Repair it, or include the same ports on every node",
        join_some(lost, ", ", 8)
    )));
}

/// Warns of the usable ports whose role is a fault, or is in doubt.
fn warn_of_odd_ports(inputs: Inputs<'_>, pool: &mut Pool<'_>, named: &HashSet<PortId>) {
    let facts = |nic: &Candidate<'_>| inputs.node.facts(nic.at);
    let usable =
        || pool.candidates.iter().chain(&pool.standing_by).filter(|nic| facts(nic).first_function.is_none());

    let strays = names(pool.standing_by.iter().filter(|nic| facts(nic).role() == Role::Stray));
    let doubtful = names(usable().filter(|nic| facts(nic).is_doubtful && !named.contains(&nic.at.id())));
    let has_choice = usable().count() > 1;
    if !strays.is_empty() {
        pool.warnings.push(WarningCode::SeveralSubnets.saying(format!(
            "{strays} cannot reach the node's other rails, and is left out; check the cable and the address"
        )));
    }
    if !doubtful.is_empty() && has_choice {
        pool.warnings.push(WarningCode::UncertainRole.saying(format!(
            "little tells whether {doubtful} is for the job, storage or the front end, so one fault could part this \
             node from the others; it uses {}. Include the job's ports on every node",
            names(&pool.candidates.raw)
        )));
    }
}

fn names<'a>(nics: impl IntoIterator<Item = &'a Candidate<'a>>) -> String {
    join_some(nics.into_iter().map(|nic| nic.at), ", ", 8)
}
