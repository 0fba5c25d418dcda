//! One RoCE version and one class of address for the node, since the ends of a connection must agree.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::gid;
use crate::model::{AddressClass, Gid, Kind};
use crate::select::pool::{Candidate, Inputs, Pool};
use crate::select::verdict::{Cause, Reason};

pub(super) fn unify(inputs: Inputs<'_>, pool: &mut Pool<'_>) {
    let Some(model) = model_gid(pool) else { return };
    // A forced index says that the user knows the tables, but must not tip a choice between fabrics.
    let is_all_roce = pool.candidates.iter().all(|nic| nic.at.port.kind == Kind::Roce);
    let trusts_index = inputs.criteria.gid_index.is_some() && is_all_roce;
    pool.refuse_as_broken(|nic| {
        if trusts_index && gid::check_forced(inputs.criteria, nic).is_ok() {
            return None;
        }
        let own = nic.roce_gid()?;
        (!own.can_talk_to(model) && nic.gid_like(model).is_none()).then(|| cause(nic, own, model))
    });
    for nic in &mut pool.candidates {
        if nic.roce_gid().is_some_and(|own| !own.can_talk_to(model))
            && let Some(gid) = nic.gid_like(model)
        {
            nic.use_gid(inputs.machine, gid);
        }
    }
}

/// Whether a port whose table was read only up to its best GID may have to use another.
pub(super) fn may_need_other_gids(pool: &Pool<'_>) -> bool {
    let mut gids: Vec<&Gid> = pool.candidates.iter().filter_map(Candidate::roce_gid).collect();
    if gids.iter().any(|gid| has_address(gid)) {
        gids.retain(|gid| has_address(gid));
    }
    gids.iter().any(|gid| !gid.can_talk_to(gids[0]) || gid.preference() != gids[0].preference())
}

fn has_address(gid: &Gid) -> bool {
    gid.class() != AddressClass::LinkLocal
}

/// A GID of the sort that the node uses: the best sort that half the bandwidth can use, so that one odd
/// port does not part the node from its peers. Link-local ones count only where there are no others.
fn model_gid<'a>(pool: &Pool<'a>) -> Option<&'a Gid> {
    let mut ports: Vec<(&Candidate<'a>, &'a Gid)> =
        pool.candidates.iter().filter_map(|nic| Some((nic, nic.roce_gid()?))).collect();
    if ports.iter().any(|(_, gid)| has_address(gid)) {
        ports.retain(|(_, gid)| has_address(gid));
    }
    let mut sorts: Vec<&Gid> = ports.iter().map(|&(_, gid)| gid).collect();
    let sort_of = |gid: &Gid| (gid.version.is_none(), gid.version, gid.class(), gid.ip().is_ipv4());
    sorts.sort_by_key(|gid| (sort_of(gid), gid.preference()));
    sorts.dedup_by_key(|gid| sort_of(gid));

    let total = mbps_of_links(ports.iter().map(|&(nic, _)| nic));
    let carried = |sort: &Gid| {
        let able = ports.iter().filter(|(nic, own)| own.can_talk_to(sort) || nic.gid_like(sort).is_some());
        mbps_of_links(able.map(|&(nic, _)| nic))
    };
    let with_half = sorts.iter().copied().find(|sort| 2 * carried(sort) >= total);
    with_half.or_else(|| sorts.into_iter().min_by_key(|sort| Reverse(carried(sort))))
}

/// The functions of one physical port count once.
fn mbps_of_links<'a>(nics: impl Iterator<Item = &'a Candidate<'a>>) -> u64 {
    let mut seen = BTreeSet::new();
    let links = nics.filter(|nic| nic.at.link().is_none_or(|link| seen.insert(link)));
    links.map(|nic| u64::from(nic.at.port.bandwidth_mbps().unwrap_or(1))).sum()
}

fn cause(nic: &Candidate<'_>, own: &Gid, model: &Gid) -> Cause {
    let interface = own.interface.as_ref().or(nic.at.port.interface.as_ref());
    let interface = interface.map_or("its interface".into(), ToString::to_string);
    let class = model.class();
    Reason::NoAddress.because(match (own.version, model.version) {
        (Some(own), Some(usual)) if own != usual && has_address(model) == nic.roce_gid().is_some_and(has_address) => {
            format!("its address is for {own}, and the node uses {usual}; enable that on it, or include it alone")
        }
        _ if !has_address(own) => format!(
            "it has only link-local GIDs, and the node uses {class} addresses; give {interface} one, or include it alone"
        ),
        _ => format!("the node uses {class} addresses, and it has none; give {interface} one, or include it alone"),
    })
}
