//! What is wrong with a node by absolute rules, whatever the other nodes are like.

mod dead;
mod host;
mod links;
mod switches;

use super::difference::Differences;
use crate::model::Machine;
use crate::select::{Candidate, Pool, PortRef, Reason};

/// A node, and what selection made of its ports.
pub(super) struct Node<'a> {
    pub machine: &'a Machine,
    pub pool: &'a Pool<'a>,
    /// Rails that stand by only because their links have come up slow.
    pub slowed: Vec<&'a Candidate<'a>>,
}

impl<'a> Node<'a> {
    /// `slow` has every port that stands by for its rate, as a management port does by design.
    pub(super) fn new(machine: &'a Machine, pool: &'a Pool<'a>, slow: &[&'a Candidate<'a>]) -> Self {
        let mut node = Self { machine, pool, slowed: Vec::new() };
        let is_like_a_rail = |nic: &&Candidate<'_>| {
            let network = |nic: &Candidate<'_>| Some((nic.subnet?, nic.at.port.sm_lid));
            pool.candidates.iter().any(|rail| {
                let shares_network = network(nic).is_some() && network(nic) == network(rail);
                is_same_model(nic.at, rail.at) && (shares_network || machine.is_beside_gpu(nic.at.device))
            })
        };
        node.slowed = slow.iter().copied().filter(is_like_a_rail).collect();
        node
    }

    /// All but the dead rails, whose effect depends on the other nodes.
    pub(super) fn differences(&self) -> Differences {
        let mut found = Differences::default();
        links::judge(self, &mut found);
        switches::judge(self, &mut found);
        host::judge(self, &mut found);
        found
    }

    /// The rails that have a link, slow or not.
    pub(super) fn rails(&self) -> impl Iterator<Item = &'a Candidate<'a>> + Clone {
        self.pool.candidates.iter().chain(self.slowed.iter().copied())
    }

    fn reason(&self, at: PortRef<'_>) -> Option<Reason> {
        let refusal = self.pool.refused.iter().find(|(other, _)| std::ptr::eq(other.port, at.port));
        refusal.map(|(_, cause)| cause.reason)
    }
}

/// Or nothing says otherwise.
fn is_same_model(a: PortRef<'_>, b: PortRef<'_>) -> bool {
    a.device.software == b.device.software && a.device.pci_id.zip(b.device.pci_id).is_none_or(|(a, b)| a == b)
}
