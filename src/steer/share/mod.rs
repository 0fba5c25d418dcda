//! The ports that go to one rank, in order.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::rule::Case;
use super::{Client, JudgedList, Mode, Process, Request, named};
use crate::base::Result;
use crate::base::order::go_round;
use crate::job::{CheckedPlacement, Job, Rank};
use crate::model::PortId;
use crate::policy::Policy;
use crate::select::{Nic, Selection};

pub(super) const UCX_STRIPE: &str = "UCX_MAX_RNDV_RAILS";

/// The plane of each of the node's rails.
struct Planes(HashMap<PortId, Option<u32>>);

/// The rank's ports, and the selection that they come from unless it had them already.
pub(super) fn ports(
    request: Request<'_>,
    process: Process<'_>,
    client: Client,
    list: &JudgedList<'_>,
    case: &Case,
) -> Result<(Option<Selection>, Vec<PortId>)> {
    let planes = Planes(list.rails.nics.iter().map(|nic| (nic.id(), nic.plane)).collect());
    let mut rank = steered(request.rank);
    if *case != Case::Forced(Mode::Filter) {
        rank.rails = rank.rails.or(Some(rails_wanted(request, case, &planes)));
    }

    let mut earlier_shares = process.earlier_shares;
    if client == Client::Nvshmem && !has_plane_for_all_gpus(request, list) {
        (rank.keeps_to_planes, earlier_shares) = (false, &[]);
    }

    let mut earlier = earlier_shares.iter().map(|share| planes.listed(share));
    let (selection, mut ports) = match earlier.find(|share| planes.are_covered_by(share, rank.rails)) {
        Some(share) => (None, share),
        None => {
            let selection = list.select(&rank)?;
            let ports = best_first(&selection);
            (Some(selection), ports)
        }
    };
    if client == Client::Ucx && is_widened(request, case) {
        widen(request, list, &rank, &mut ports, ucx_stripe(process))?;
    }
    if *case == Case::UnknownGpu {
        add(&mut ports, of_possible_gpus(request, list, &rank)?, usize::MAX);
    }
    if client == Client::Libfabric || (client == Client::Ucx && would_cross_planes(request, list)) {
        planes.keep_first(&mut ports);
    }
    Ok((selection, ports))
}

/// UCX joins the nearest NICs of two bound ranks unless their subnets differ, and so cannot keep within Ethernet planes
/// that share a subnet.
fn would_cross_planes(request: Request<'_>, list: &JudgedList<'_>) -> bool {
    let mut planes = BTreeMap::new();
    let mut on_ethernet = list.rails.nics.iter().filter(|nic| nic.kind.is_ethernet() && nic.subnet.is_some());
    request.rank.placement.cpus.is_some()
        && on_ethernet.any(|nic| *planes.entry(nic.subnet).or_insert(nic.plane) != nic.plane)
}

/// Whether some plane has a NIC under every GPU's switch. On a rail-only network none has, so stock NVSHMEM, which takes
/// a nearest NIC, does not keep to one plane either.
fn has_plane_for_all_gpus(request: Request<'_>, list: &JudgedList<'_>) -> bool {
    let machine = request.scope.inputs.machine;
    let mut switches = BTreeMap::<Option<u32>, BTreeSet<_>>::new();
    for nic in &list.rails.nics {
        let switch = machine.device(&nic.device).and_then(|device| machine.switch_for_gpus(device));
        switches.entry(nic.plane).or_default().extend(switch);
    }
    let of_gpus: BTreeSet<_> = machine.compute_gpus().filter_map(|gpu| gpu.place.outer_switch()).collect();
    switches.values().any(|of_plane| of_plane.is_superset(&of_gpus))
}

/// Appends those of `more` that `ports` lacks, until there are `most`.
pub(super) fn add(ports: &mut Vec<PortId>, more: impl IntoIterator<Item = PortId>, most: usize) {
    let mut seen: HashSet<PortId> = ports.iter().cloned().collect();
    let room = most.saturating_sub(ports.len());
    ports.extend(more.into_iter().filter(|port| seen.insert(port.clone())).take(room));
}

/// Over how many rails UCX stripes a large message when nicsel tells it nothing.
pub(super) fn ucx_stripe(process: Process<'_>) -> usize {
    let users = named::users_value(process, UCX_STRIPE);
    users.and_then(|rails| rails.value.trim().parse().ok()).unwrap_or(2)
}

/// A GPU keeps to its own NICs, and a user who gives a mode, a number of rails or a policy gets just that.
fn is_widened(request: Request<'_>, case: &Case) -> bool {
    let Request { config, rank, .. } = request;
    !matches!(case, Case::Forced(_))
        && rank.placement.gpu.is_none()
        && rank.rails.is_none()
        && config.policy == Policy::Auto
}

/// Gives a rank `stripe` rails, since a lone sender with fewer would be slower than stock, as in a broadcast.
///
/// The rails that follow the rank's best come first, and for a bound rank only those on the same socket. Each rank thus
/// moves one step along the same ring, and the load stays as even as the shares are.
fn widen(
    request: Request<'_>,
    list: &JudgedList<'_>,
    rank: &Rank,
    ports: &mut Vec<PortId>,
    stripe: usize,
) -> Result<()> {
    let (rails, machine) = (&list.rails.nics, request.scope.inputs.machine);
    let Some(best) = rails.iter().position(|nic| ports.first() == Some(&nic.id())) else { return Ok(()) };
    let socket = |nic: &Nic| {
        let topology = &machine.topology;
        machine.device(&nic.device).map(|device| topology.socket_cpus(&topology.numa_near(&device.place)))
    };
    let (home, stripe) = (socket(&rails[best]), stripe.min(rails.len()));
    let ring = rails[best..].iter().chain(&rails[..best]);
    add(ports, ring.filter(|nic| rank.placement.cpus.is_none() || socket(nic) == home).map(Nic::id), stripe);
    if ports.len() < stripe {
        add(ports, best_first(&list.select(&rank.with_rails(Some(stripe as u32)))?), stripe);
    }
    Ok(())
}

/// Naming a GPU does not tell whom an unmodified program will talk to.
pub(super) fn steered(rank: &Rank) -> Rank {
    Rank { keeps_to_planes: rank.destination.is_none(), ..rank.clone() }
}

/// A share, if it can be told how many there are to share with. Otherwise a launcher's rank may be alone,
/// and its share is everything; but whoever places a rank by hand wants it on its nearest NICs.
fn rails_wanted(request: Request<'_>, case: &Case, planes: &Planes) -> u32 {
    let rank = &request.rank.report;
    let is_by_hand = rank.launcher.is_none() || *case == Case::Forced(Mode::Pin);
    if is_by_hand && rank.local_size.is_none() && rank.gpu.is_none() {
        planes.count().max(1) as u32
    } else {
        Job::RAILS_SHARE
    }
}

/// Nearest first, but round the planes: a client joins its n-th device to its peer's n-th.
pub(super) fn best_first(selection: &Selection) -> Vec<PortId> {
    let mut nics: Vec<&Nic> = selection.nics.iter().collect();
    nics.sort_by_key(|nic| nic.preference);
    let mut by_plane = BTreeMap::<Option<u32>, Vec<PortId>>::new();
    for nic in nics {
        by_plane.entry(nic.plane).or_default().push(nic.id());
    }
    go_round(by_plane.into_values().collect())
}

fn of_possible_gpus(request: Request<'_>, list: &JudgedList<'_>, rank: &Rank) -> Result<Vec<PortId>> {
    if rank.possible_gpus.len() == request.scope.inputs.machine.gpus.len() {
        return Ok(list.rails.nics.iter().map(Nic::id).collect());
    }
    let mut ports = Vec::new();
    for &gpu in &rank.possible_gpus {
        let placement = CheckedPlacement { gpu: Some(gpu), ..CheckedPlacement::default() };
        let on_gpu = Rank { placement, ..rank.with_rails(Some(Job::RAILS_SHARE)) };
        ports.extend(best_first(&list.selector.select(&on_gpu)?));
    }
    Ok(ports)
}

impl Planes {
    fn count(&self) -> usize {
        self.0.values().collect::<BTreeSet<_>>().len()
    }

    /// Those of `ports` that are among the rails.
    fn listed(&self, ports: &[PortId]) -> Vec<PortId> {
        ports.iter().filter(|port| self.0.contains_key(port)).cloned().collect()
    }

    /// Whether `ports` has a NIC in each plane that a rank with so many `rails` must be in.
    fn are_covered_by(&self, ports: &[PortId], rails: Option<u32>) -> bool {
        let planes: BTreeSet<&Option<u32>> = self.0.values().collect();
        let has = |plane: &Option<u32>| ports.iter().any(|port| self.0.get(port) == Some(plane));
        !ports.is_empty() && planes.into_iter().take(rails.unwrap_or(1) as usize).all(has)
    }

    /// A policy that ignores planes may have given the rank nothing in the first, and then it keeps what it has.
    fn keep_first(&self, ports: &mut Vec<PortId>) {
        let first = self.0.values().min();
        let is_in_first = |port: &PortId| self.0.get(port) == first;
        if self.count() > 1 && ports.iter().any(is_in_first) {
            ports.retain(is_in_first);
        }
    }
}
