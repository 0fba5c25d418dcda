//! The links of one shape, and what they are worth against others.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::model::Kind;
use crate::node::link::{Link, Shape};

pub(super) struct Group<'a> {
    pub shape: Shape,
    pub links: Vec<&'a Link<'a>>,
}

/// The strongest first.
pub(super) fn by_shape<'a>(links: &[&'a Link<'a>]) -> Vec<Group<'a>> {
    let mut by_shape = BTreeMap::<Shape, Vec<&Link<'_>>>::new();
    for &link in links {
        by_shape.entry(link.shape).or_default().push(link);
    }
    let mut groups: Vec<Group<'_>> =
        by_shape.into_iter().map(|(shape, links)| Group { shape, links }).collect();
    groups.sort_by_key(|group| {
        let Shape { kind, family, mbps, prefix_len, .. } = group.shape;
        (Reverse(group.worth()), kind, prefix_len.is_none(), Reverse(mbps), family)
    });
    groups
}

/// `links` is not empty.
pub(super) fn strongest<'a>(links: &[&'a Link<'a>]) -> Group<'a> {
    by_shape(links).swap_remove(0)
}

impl Group<'_> {
    pub(super) fn len(&self) -> usize {
        self.links.len()
    }

    pub(super) fn mbps(&self) -> u64 {
        u64::from(self.shape.mbps) * self.len() as u64
    }

    pub(super) fn is_link_local(&self) -> bool {
        self.shape.family.is_some_and(|family| family.is_link_local())
    }

    /// What the group's bandwidth counts for. A port has a link-local address merely for being up, so such ports
    /// count half.
    pub(super) fn worth(&self) -> u64 {
        match self.shape.kind {
            Kind::Unknown => 0,
            _ if self.is_link_local() => self.mbps() / 2,
            kind => kind.worth(self.mbps()),
        }
    }
}

/// Whether `more` links bring `rails` up to a number that nodes are built with, as in 7 + 1 or 6 + 2.
pub(super) fn completes(rails: usize, more: usize) -> bool {
    (more == 1 && rails % 2 == 1) || (more < rails && (rails + more).is_power_of_two())
}
