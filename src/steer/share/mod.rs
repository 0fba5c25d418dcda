//! The ports that go to one rank, in order.

mod planes;
pub(super) mod stripe;

use std::collections::{BTreeMap, HashSet};

use self::planes::{RailPlanes, has_plane_for_all_gpus, would_cross_planes};
use super::rule::Case;
use super::{Client, JudgedList, Mode, Process, Request};
use crate::base::Result;
use crate::base::order::go_round;
use crate::job::{CheckedPlacement, Job, Rank};
use crate::model::PortId;
use crate::select::{Nic, Selection};

/// The rank's ports, and the selection that they come from unless it had them already.
pub(super) fn ports(
    request: Request<'_>,
    process: Process<'_>,
    client: Client,
    list: &JudgedList<'_>,
    case: &Case,
) -> Result<(Option<Selection>, Vec<PortId>)> {
    let planes = RailPlanes::of(list);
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
    if client == Client::Ucx && stripe::is_widened(request, case) {
        stripe::widen(request, list, &rank, &mut ports, stripe::width(process))?;
    }
    if *case == Case::UnknownGpu {
        add(&mut ports, of_possible_gpus(request, list, &rank)?, usize::MAX);
    }
    if client == Client::Libfabric || (client == Client::Ucx && would_cross_planes(request, list)) {
        planes.keep_first(&mut ports);
    }
    Ok((selection, ports))
}

/// Appends those of `more` that `ports` lacks, until there are `most`.
pub(super) fn add(ports: &mut Vec<PortId>, more: impl IntoIterator<Item = PortId>, most: usize) {
    let mut seen: HashSet<PortId> = ports.iter().cloned().collect();
    let room = most.saturating_sub(ports.len());
    ports.extend(more.into_iter().filter(|port| seen.insert(port.clone())).take(room));
}

/// Naming a GPU does not tell whom an unmodified program will talk to.
pub(super) fn steered(rank: &Rank) -> Rank {
    Rank { keeps_to_planes: rank.destination.is_none(), ..rank.clone() }
}

/// A share, if it can be told how many there are to share with. Otherwise a launcher's rank may be alone,
/// and its share is everything; but whoever places a rank by hand wants it on its nearest NICs.
fn rails_wanted(request: Request<'_>, case: &Case, planes: &RailPlanes) -> u32 {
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
