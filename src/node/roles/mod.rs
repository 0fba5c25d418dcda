//! What each link is for. The first row of [`TABLE`] that names a link gives its role, and the links that no row names
//! are the rails. Every row goes by evidence that one fault leaves standing.

mod fabric;
mod front_end;
mod gpus;
mod group;
mod numbering;
mod stray;

use self::group::strongest;
use super::Family;
use super::link::{Link, Shape};
use crate::model::{Kind, Machine};

/// What a port is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The port manages NVSwitches or a NIC's planes.
    Management,
    /// The port stands for another function in a NIC's own switch, and has no GID table.
    Representor,
    /// The port is a part of an accelerator, such as Gaudi.
    Accelerator,
    Software,
    /// The rails are beside the GPUs, and the port is not.
    NotBesideGpu,
    /// The port's subnet has the default route.
    FrontEnd,
    /// The port's subnet has another RoCE version or class of address than the rails.
    OtherAddress,
    /// The port's subnet has half the rails' rate or less.
    SlowNetwork,
    /// The port's network is much smaller than the rails'.
    SmallNetwork,
    OtherFabric,
    /// The port was built as a rail, and is cabled or addressed into another network.
    Stray,
    Rail,
}

/// The links that serve together: the rails, or those that would be the rails without all earlier tiers.
pub(crate) struct Tier {
    pub kind: Kind,
    pub family: Option<Family>,
    /// How many of the links are up.
    pub links: usize,
    /// The usual rate of a link.
    pub mbps: u32,
    /// The same, unless that rate is a guess.
    pub known_mbps: Option<u32>,
}

/// A link's role beside each tier that comes before its own.
#[derive(Clone, Default)]
pub(super) struct Verdict {
    pub roles: Vec<Role>,
    pub is_doubtful: bool,
}

/// What a row has to go by.
struct Evidence<'a> {
    machine: &'a Machine,
    are_planes_declared: bool,
    /// The links that no earlier row has named. Never empty.
    links: &'a [&'a Link<'a>],
    /// The links that earlier rows have named.
    others: &'a [&'a Link<'a>],
}

/// A link that a row names.
struct Named<'a> {
    link: &'a Link<'a>,
    role: Role,
    /// Whether one fault could have given the link this role in place of another.
    is_doubtful: bool,
}

/// No row names all the links that it is given.
type Row = for<'a> fn(&Evidence<'a>) -> Vec<Named<'a>>;

const TABLE: [Row; 7] = [
    software,
    gpus::not_beside,
    front_end::with_default_route,
    numbering::outside_the_run,
    fabric::lesser_networks,
    fabric::other_kinds,
    stray::networks,
];

/// The tiers, and a verdict for each of `links`.
pub(super) fn decide(
    machine: &Machine,
    links: &[Link<'_>],
    are_planes_declared: bool,
) -> (Vec<Tier>, Vec<Verdict>) {
    let position = |link: &Link<'_>| links.partition_point(|earlier| earlier.port < link.port);
    let (mut tiers, mut verdicts) = (Vec::new(), vec![Verdict::default(); links.len()]);
    let mut left: Vec<&Link<'_>> = links.iter().collect();
    while !left.is_empty() {
        let (mut rails, mut others) = (left, Vec::new());
        for row in TABLE {
            for named in row(&Evidence { machine, are_planes_declared, links: &rails, others: &others }) {
                let verdict = &mut verdicts[position(named.link)];
                verdict.is_doubtful |= named.is_doubtful && tiers.is_empty();
                verdict.roles.extend(Some(named.role).filter(|&role| role != Role::Rail));
            }
            others.extend(rails.extract_if(.., |link| verdicts[position(link)].roles.len() > tiers.len()));
        }
        let Shape { kind, family, mbps, .. } = strongest(&rails).shape;
        let known_mbps =
            rails.iter().filter_map(|link| link.at.port.bandwidth_mbps()).find(|&own| own == mbps);
        let links = rails.iter().filter(|link| link.at.port.is_up()).count();
        tiers.push(Tier { kind, family, links, mbps, known_mbps });
        others.sort_by_key(|link| link.port);
        left = others;
    }
    (tiers, verdicts)
}

/// Soft-RoCE beside a real NIC.
fn software<'a>(evidence: &Evidence<'a>) -> Vec<Named<'a>> {
    if evidence.links.iter().all(|link| link.at.device.software) {
        return Vec::new();
    }
    name(evidence.links.iter().copied().filter(|link| link.at.device.software), Role::Software, false)
}

fn name<'a>(links: impl IntoIterator<Item = &'a Link<'a>>, role: Role, is_doubtful: bool) -> Vec<Named<'a>> {
    links.into_iter().map(|link| Named { link, role, is_doubtful }).collect()
}

impl Evidence<'_> {
    /// Whether two links are known to have no path to each other.
    fn are_apart(&self, one: &Link<'_>, other: &Link<'_>) -> bool {
        let are_routes_known = self.machine.routes.is_some() || !one.shape.kind.is_ethernet();
        one.shape.kind != other.shape.kind
            || (are_routes_known
                && one.network.zip(other.network).is_some_and(|(ours, theirs)| ours != theirs))
    }
}
