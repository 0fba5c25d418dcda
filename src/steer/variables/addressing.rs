//! Where a library would choose another GID or partition than nicsel has.

use std::collections::BTreeSet;

use ipnet::IpNet;

use super::Writer;
use crate::model::{FULL_MEMBER, Gid, Kind};
use crate::policy::Policy;
use crate::select::{Criteria, Inputs, Nic, PortRef, Rules};

/// How to tell a library its GIDs.
pub(super) enum Gids {
    /// It finds them itself.
    Agreed,
    /// Every port has its GID in this slot.
    Index(u32),
    /// The slots differ, and these subnets have the GIDs. It is empty if a port's is unknown.
    Subnets(Vec<IpNet>),
}

impl Writer<'_> {
    /// For the library that `mirror` mirrors, when it is given `nics`.
    pub(super) fn gids(&self, mirror: Policy, nics: &[&Nic]) -> Gids {
        if let Some(index) = self.forced_gid_index(nics) {
            return Gids::Index(index);
        }
        let roce: Vec<&Nic> =
            nics.iter().copied().filter(|nic| nic.kind == Kind::Roce && nic.gid.is_some()).collect();
        let untold = mirror.rules(&|_| None);
        if untold.is_ok_and(|rules| roce.iter().all(|nic| self.own_gid_index(&*rules, nic) == nic.gid_index))
        {
            return Gids::Agreed;
        }
        if let Some(index) = common(nics.iter().map(|nic| nic.gid_index)).flatten() {
            return Gids::Index(index);
        }
        let subnets: Option<BTreeSet<IpNet>> = roce.iter().map(|nic| nic.subnet).collect();
        Gids::Subnets(subnets.into_iter().flatten().collect())
    }

    /// A forced index is for RoCE, and another fabric's ports may have nothing there.
    pub(super) fn forced_gid_index(&self, nics: &[&Nic]) -> Option<u32> {
        nics.first()?.gid_index.filter(|&index| self.request.config.criteria.gid_index == Some(index))
    }

    /// The partition that the user named, as a full member's key.
    pub(super) fn named_pkey(&self, nics: &[&Nic]) -> Option<u16> {
        let partition = self.request.config.criteria.partition?;
        nics.first()?.kind.has_subnet_manager().then_some(partition | FULL_MEMBER)
    }

    /// What the library chooses when it is told nothing.
    fn own_gid_index(&self, mirror: &dyn Rules, nic: &Nic) -> Option<u32> {
        let (node, criteria) = (self.request.scope.inputs.node, Criteria::default());
        let at = PortRef::of_device(&node.machine, nic.device_index).find(|at| at.port.number == nic.port)?;
        let gids: Vec<&Gid> = at.gids().collect();
        mirror.choose_gid(Inputs::new(node, &criteria), at, &gids).ok()?
    }
}

/// The value that all have.
pub(super) fn common<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}
