//! What is wrong with a node by absolute rules, whatever the other nodes are like.

mod dead;
mod host;
mod links;
mod switches;

use super::difference::Differences;
use crate::model::Machine;
use crate::node::{Handicap, Node, PortFacts, Role};
use crate::select::{Candidate, Pool, PortRef, Reason};

/// A node, and what selection made of its ports.
pub(super) struct Inspection<'a> {
    node: &'a Node,
    pub machine: &'a Machine,
    pub pool: &'a Pool<'a>,
}

impl<'a> Inspection<'a> {
    pub(super) fn new(node: &'a Node, pool: &'a Pool<'a>) -> Self {
        Self { node, machine: &node.machine, pool }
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
        self.pool.candidates.iter().chain(self.slowed())
    }

    /// The rails that stand by only because their links have come up slow.
    pub(super) fn slowed(&self) -> impl Iterator<Item = &'a Candidate<'a>> + Clone {
        self.standing_by(|facts| {
            facts.role() == Role::Rail && matches!(facts.standing.handicap, Some(Handicap::Slow(_)))
        })
    }

    /// The usable ports that do not serve, and whose facts pass `test`.
    pub(super) fn standing_by(
        &self,
        test: fn(&PortFacts) -> bool,
    ) -> impl Iterator<Item = &'a Candidate<'a>> + Clone {
        let node = self.node;
        self.pool
            .standing_by
            .iter()
            .filter(move |nic| node.facts(nic.at).first_function.is_none() && test(node.facts(nic.at)))
    }

    fn reason(&self, at: PortRef<'_>) -> Option<Reason> {
        let refusal = self.pool.refused.iter().find(|(other, _)| std::ptr::eq(other.port, at.port));
        refusal.map(|(_, cause)| cause.reason)
    }
}

/// Whether two ports are on one model of card, as far as the source tells.
fn is_same_model(a: PortRef<'_>, b: PortRef<'_>) -> bool {
    a.device.software == b.device.software && a.device.pci_id.zip(b.device.pci_id).is_none_or(|(a, b)| a == b)
}
