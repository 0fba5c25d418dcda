//! The node's physical links, each as it was built rather than as it runs today.
//!
//! A link that is dead, slow or without an address takes what it lacks from its likes: the links with the same model
//! of card in the same sort of place.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ipnet::IpNet;

use super::address::{Address, Family, PortSettings, RouteRank, has_table_read};
use super::network::Networks;
use super::{PortRef, Role};
use crate::model::{Kind, Machine, PciId, PortState};

/// A dedicated fabric whose ports are all down reports no true rate, and is taken to have at least this.
const DEDICATED_MBPS: u32 = 100_000;

/// What a port is to its physical link.
#[derive(Clone, Copy)]
pub(super) enum Function {
    /// The port stands for the link.
    First,
    /// A virtual function or the like, on the link of the port at this position.
    SecondTo(usize),
    /// The port leads to no other node's CPUs.
    NoLink(Role),
}

pub(super) struct Link<'a> {
    /// The position of the link's first function among the machine's ports.
    pub port: usize,
    pub at: PortRef<'a>,
    pub shape: Shape,
    /// The rate that the link itself reports, or 0.
    own_mbps: u32,
    /// The link's own IP subnet, on Ethernet.
    pub subnet: Option<IpNet>,
    /// The link's own segment, or that of its likes.
    pub segment: Option<usize>,
    pub network: Option<usize>,
    /// Whether the segment is only that of the link's likes.
    pub is_guessed: bool,
    pub default_route: Option<RouteRank>,
    pub is_beside_gpu: bool,
    /// The usual rate of the link's segment, if the link has less than half of that.
    pub falls_short_of: Option<u32>,
}

/// How the links of one segment were built. The planes of one design all have the same shape, and storage or a front
/// end usually has another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shape {
    pub kind: Kind,
    pub family: Option<Family>,
    pub mbps: u32,
    /// `None` for a link in no segment.
    pub prefix_len: Option<u8>,
    pub model: Option<PciId>,
}

/// What each of `ports` is to its link.
pub(super) fn functions(
    machine: &Machine,
    ports: &[PortRef<'_>],
    addresses: &[Address<'_>],
    settings: &[PortSettings],
) -> Vec<Function> {
    let mut functions = Vec::with_capacity(ports.len());
    for device in ports.chunk_by(|a, b| a.device_index == b.device_index) {
        let role = role_of_device(machine, device[0]);
        // The hundreds of ports of a switchdev function have GID tables without slots.
        let lacks_table = |&at: &PortRef<'_>| has_table_read(at) && at.port.gid_slots == Some(0);
        let is_switchdev = device.iter().any(lacks_table);
        functions.extend(device.iter().map(|at| match role {
            Some(role) => Function::NoLink(role),
            None if lacks_table(at) || (is_switchdev && !at.port.is_up()) => {
                Function::NoLink(Role::Representor)
            }
            None => Function::First,
        }));
    }

    let mut on_link = BTreeMap::<_, Vec<usize>>::new();
    for (port, at) in ports.iter().enumerate() {
        if let (Function::First, Some(link)) = (functions[port], at.link()) {
            on_link.entry((link, at.port.kind, at.device.software)).or_default().push(port);
        }
    }
    // The physical function stands for its link, unless a pod or the settings can use only a virtual one.
    let precedence = |&port: &usize| {
        let at = ports[port];
        let has_address = addresses[port].family.is_some_and(|family| !family.is_link_local());
        let is_virtual = at.device.parent_function().is_some();
        let is_out = at.device.is_shut_hardware() || !at.port.is_up();
        (is_out, settings[port].is_unfit, !is_out && !has_address, is_virtual, at.pci_order())
    };
    for sharers in on_link.into_values() {
        let first = sharers.iter().copied().min_by_key(precedence).unwrap_or_default();
        let is_virtual = |port: usize| ports[port].device.parent_function().is_some();
        // Two physical functions are two links, even where a source gives them one address.
        for &port in sharers.iter().filter(|&&port| port != first && (is_virtual(port) || is_virtual(first)))
        {
            functions[port] = Function::SecondTo(first);
        }
    }
    functions
}

fn role_of_device(machine: &Machine, at: PortRef<'_>) -> Option<Role> {
    if at.device.is_nvswitch_bridge() || machine.nic_managed_by(at.device).is_some() {
        Some(Role::Management)
    } else if machine.is_accelerator(at.device) {
        Some(Role::Accelerator)
    } else {
        None
    }
}

pub(super) fn links<'a>(
    machine: &Machine,
    ports: &[PortRef<'a>],
    functions: &[Function],
    addresses: &[Address<'_>],
    networks: &Networks,
) -> Vec<Link<'a>> {
    let link = |port: usize| {
        let (at, address, segment) = (ports[port], &addresses[port], networks.segment_of[port]);
        let shape = Shape {
            kind: at.port.kind,
            family: address.family,
            mbps: true_rate(at).unwrap_or(0),
            prefix_len: segment.map(|segment| networks.segments[segment].key.subnet.prefix_len()),
            model: at.device.pci_id.filter(|_| !at.device.is_anothers_function()),
        };
        Link {
            port,
            at,
            shape,
            own_mbps: shape.mbps,
            subnet: address.subnet.filter(|_| at.port.kind.is_ethernet()).map(|subnet| subnet.trunc()),
            segment,
            network: segment.map(|segment| networks.segments[segment].network),
            is_guessed: false,
            default_route: address.default_route,
            is_beside_gpu: machine.is_beside_gpu(at.device),
            falls_short_of: None,
        }
    };
    let firsts = (0..ports.len()).filter(|&port| matches!(functions[port], Function::First));
    let mut links: Vec<Link<'_>> = firsts.map(link).collect();

    let mut segments: Vec<Vec<usize>> = vec![Vec::new(); networks.segments.len()];
    for (position, link) in links.iter().enumerate() {
        link.segment.into_iter().for_each(|segment| segments[segment].push(position));
    }
    segments.retain(|members| !members.is_empty());
    for members in &segments {
        share_shape(&mut links, members);
    }
    join_likes(&mut links, &segments);
    guess_rates(&mut links);
    links
}

/// A port that is not up may report a stand-in. InfiniBand has two lanes or more by design, so a single lane is at most
/// half of the link.
fn true_rate(at: PortRef<'_>) -> Option<u32> {
    let is_told = at.port.is_up() && !at.device.is_anothers_function();
    let has_lost_lanes = at.port.kind == Kind::InfiniBand && at.port.lanes == Some(1);
    Some(at.port.bandwidth_mbps().filter(|_| is_told)? << u32::from(has_lost_lanes))
}

/// Gives the links of one segment the rate and the model that most of them have.
fn share_shape(links: &mut [Link<'_>], members: &[usize]) {
    let rates = tally(members.iter().map(|&link| links[link].shape.mbps).filter(|&mbps| mbps > 0));
    let busiest = rates.iter().max_by_key(|&(&mbps, &links)| u64::from(mbps) * links).map(|(&mbps, _)| mbps);
    let (mut mbps, mut model) = (
        commonest(&rates).unwrap_or(0),
        commonest(&tally(members.iter().filter_map(|&link| links[link].shape.model))),
    );
    // Two cards of one model differ in rate because one link has slowed. Two of different models are more likely a
    // storage port, and a rail that was cabled into the storage switch.
    if let [one, other] = *members
        && !links[one].is_like(&links[other])
        && let Some(slower) = [links[one].shape, links[other].shape]
            .into_iter()
            .filter(|shape| shape.mbps > 0)
            .min_by_key(|shape| shape.mbps)
    {
        (mbps, model) = (slower.mbps, slower.model);
    }
    for &link in members {
        let link = &mut links[link];
        let own = link.at.port.bandwidth_mbps().filter(|_| link.shape.mbps > 0);
        link.falls_short_of = busiest.filter(|&usual| own.is_some_and(|own| 2 * own < usual));
        (link.shape.mbps, link.shape.model) = (mbps, model);
    }
}

fn tally<T: Ord>(values: impl Iterator<Item = T>) -> BTreeMap<T, u64> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts
}

/// Of equally common values, the greatest.
fn commonest<T: Copy>(counts: &BTreeMap<T, u64>) -> Option<T> {
    counts.iter().max_by_key(|&(_, count)| count).map(|(&value, _)| value)
}

/// Puts each link whose network cannot be read into a segment of its likes. Links come in pairs, so a segment with an
/// odd number is the likeliest to lack one.
fn join_likes(links: &mut [Link<'_>], segments: &[Vec<usize>]) {
    let is_front_end =
        |members: &&Vec<usize>| members.iter().any(|&link| links[link].default_route.is_some());
    let homes: Vec<&Vec<usize>> = segments.iter().filter(|members| !is_front_end(members)).collect();
    let mut sizes: Vec<usize> = homes.iter().map(|members| members.len()).collect();
    for own in 0..links.len() {
        if links[own].segment.is_some() || links[own].default_route.is_some() {
            continue;
        }
        let like_in =
            |home: usize| homes[home].iter().copied().find(|&other| links[own].may_join(&links[other]));
        let likes = (0..homes.len()).filter_map(|home| Some((home, like_in(home)?)));
        let need = |&(home, like): &(usize, usize)| {
            (sizes[home].is_multiple_of(2), Reverse(links[like].shape.mbps), sizes[home])
        };
        if let Some((home, like)) = likes.min_by_key(need) {
            sizes[home] += 1;
            let Link { shape, segment, network, .. } = links[like];
            (links[own].shape, links[own].segment, links[own].network) = (shape, segment, network);
            links[own].is_guessed = true;
        }
    }
}

/// Gives each link that has no rate yet that of the fastest link of its model, of its kind or of the node.
fn guess_rates(links: &mut [Link<'_>]) {
    let mut fastest = BTreeMap::new();
    for Shape { kind, model, mbps, .. } in links.iter().map(|link| link.shape).filter(|shape| shape.mbps > 0)
    {
        for key in [(Some(kind), Some(model)), (Some(kind), None), (None, None)] {
            fastest.entry(key).and_modify(|known: &mut u32| *known = mbps.max(*known)).or_insert(mbps);
        }
    }
    for link in links.iter_mut().filter(|link| link.shape.mbps == 0) {
        let Shape { kind, model, .. } = link.shape;
        // An Ethernet port that is meant to be used has an address, even while the port is down.
        let is_spare =
            !link.at.port.is_up() && link.segment.is_none() && (kind.is_ethernet() || kind == Kind::Unknown);
        if is_spare {
            continue;
        }
        let of_kind = fastest.get(&(Some(kind), Some(model))).or(fastest.get(&(Some(kind), None)));
        let least = if link.at.port.is_up() || kind.is_ethernet() { 1 } else { DEDICATED_MBPS };
        link.shape.mbps =
            of_kind.copied().unwrap_or(fastest.get(&(None, None)).map_or(least, |&any| any.max(least)));
    }
}

impl Link<'_> {
    /// The link's own rate, where that is more than the usual one of its segment.
    pub(super) fn mbps(&self) -> u32 {
        self.shape.mbps.max(self.own_mbps)
    }

    /// Whether the two have one model of card in one sort of place, as far as the source tells.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.at.device, other.at.device);
        let is_unreadable = self.shape.kind == Kind::Unknown && self.at.port.fault.is_some();
        (self.shape.kind == other.shape.kind || is_unreadable)
            && self.shape.model.zip(other.shape.model).is_none_or(|(ours, theirs)| ours == theirs)
            && ours.software == theirs.software
            && ours.place.switches.len() == theirs.place.switches.len()
    }

    /// The second port of a card often has no cable by design, so a port that is down joins only the same connector.
    fn may_join(&self, other: &Self) -> bool {
        let is_down = self.at.port.state == Some(PortState::Down);
        self.is_like(other)
            && self.is_beside_gpu == other.is_beside_gpu
            && (self.shape.mbps == 0 || self.shape.mbps == other.shape.mbps)
            && (!is_down || self.at.connector() == other.at.connector())
    }
}
