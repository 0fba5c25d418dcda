//! Paths inside a plane that lose packets, and the end to blame.

use index_vec::{IndexVec, index_vec};
use nicsel::check::Effect;
use nicsel::text::Label;

use super::blame::{Blame, Fault, list};
use super::fabric::{Fabric, Outcome, Path, PortIndex};

/// How many of one port's paths have failed.
#[derive(Clone, Copy, Default)]
struct Share {
    failed: u32,
    tried: u32,
}

/// Tells whether the planes hold for most nodes. They do not if, say, A reaches B and B reaches C, but A not C.
pub(super) fn judge<'a>(fabric: &Fabric<'a>, blame: &mut Blame<'a>) -> bool {
    let mut add = |node: usize, cause, ports: Vec<&'a Label>, detail| {
        blame.add(&fabric.nodes[node].host, Fault { effect: Effect::Breaks, cause, ports, detail });
    };
    let group = |port: PortIndex| fabric.ports[port].group;

    let carries_small = |path: &Path| path.outcome != Outcome::Nothing;
    for (node, ports) in culprits(fabric, carries_small, Outcome::SmallOnly) {
        let detail = format!(
            "small packets get to and from {}, but full-size ones are lost; check the MTU of the switch ports on the way",
            list(&ports)
        );
        add(node, "drops_full_size", ports, detail);
    }

    let is_in_a_plane =
        |&Path { ends: [one, other], .. }: &Path| group(one).is_some() && group(one) == group(other);
    let broken = culprits(fabric, is_in_a_plane, Outcome::Nothing);
    let is_mostly_sound = 2 * broken.len() < fabric.nodes.len();
    for (node, ports) in broken {
        let detail = format!(
            "some ports of the same plane are not reached by {}; check routes, ARP settings and the switches",
            list(&ports)
        );
        add(node, "broken_path", ports, detail);
    }
    is_mostly_sound
}

/// Of the paths that `counts`, each one that ends in `failure` is blamed on the end that has the greater
/// share of such, or on both. Gives each node with its ports.
fn culprits<'a>(
    fabric: &Fabric<'a>,
    counts: impl Fn(&Path) -> bool,
    failure: Outcome,
) -> Vec<(usize, Vec<&'a Label>)> {
    let paths = || fabric.paths.iter().filter(|path| counts(path));
    let mut shares: IndexVec<PortIndex, Share> = index_vec![Share::default(); fabric.ports.len()];
    for path in paths() {
        for end in path.ends {
            shares[end].tried += 1;
            shares[end].failed += u32::from(path.outcome == failure);
        }
    }

    let mut is_blamed: IndexVec<PortIndex, bool> = index_vec![false; fabric.ports.len()];
    for &Path { ends: [one, other], .. } in paths().filter(|path| path.outcome == failure) {
        let order =
            (shares[one].failed * shares[other].tried).cmp(&(shares[other].failed * shares[one].tried));
        is_blamed[one] |= order.is_ge();
        is_blamed[other] |= order.is_le();
    }

    let blamed =
        |node| fabric.ports_of(node).filter(|&port| is_blamed[port]).map(|port| fabric.name(port)).collect();
    let nodes = (0..fabric.nodes.len()).map(|node| (node, blamed(node)));
    nodes.filter(|(_, ports): &(_, Vec<_>)| !ports.is_empty()).collect()
}
