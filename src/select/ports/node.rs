//! Makes the [`Node`] of a machine, with the addresses that the user's settings point to.

use super::wanted::Wanted;
use super::{gid, partition};
use crate::model::Machine;
use crate::node::{Node, PortRef, PortSettings};
use crate::select::criteria::Criteria;

pub(crate) fn node(machine: Machine, criteria: &Criteria) -> Node {
    let wanted = Wanted::new(&machine, criteria, None);
    let settings = |at: PortRef<'_>| {
        let allowed = wanted.gids(at).unwrap_or_else(|_| at.gids().collect());
        let forced = gid::forced(criteria, at, &allowed);
        PortSettings {
            is_unfit: forced.is_err() || partition::lacks_named(criteria, at.port),
            gid_indexes: match forced {
                Ok(Some(index)) => vec![index],
                _ => allowed.iter().map(|gid| gid.index).collect(),
            },
        }
    };
    let settings: Vec<PortSettings> = PortRef::all(&machine).map(settings).collect();
    Node::new(machine, &settings, criteria.declares_planes())
}
