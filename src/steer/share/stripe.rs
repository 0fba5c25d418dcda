//! UCX stripes a large message over several rails, so a steered rank gets as many as it would have used stock.

use super::{add, best_first};
use crate::base::Result;
use crate::job::Rank;
use crate::model::PortId;
use crate::policy::Policy;
use crate::select::Nic;
use crate::steer::rule::Case;
use crate::steer::{JudgedList, Process, Request, Written, named};

pub(in crate::steer) const VARIABLE: &str = "UCX_MAX_RNDV_RAILS";
/// UCX's other name for it.
const ALIAS: &str = "UCX_MAX_RNDV_LANES";

pub(in crate::steer) fn users_value(process: Process<'_>) -> Option<Written> {
    [VARIABLE, ALIAS].into_iter().find_map(|name| named::users_value(process, name))
}

/// Over how many rails UCX stripes a large message when nicsel tells it nothing.
pub(in crate::steer) fn width(process: Process<'_>) -> usize {
    users_value(process).and_then(|rails| rails.value.trim().parse().ok()).unwrap_or(2)
}

/// A GPU keeps to its own NICs, and a user who gives a mode, a number of rails or a policy gets just that.
pub(super) fn is_widened(request: Request<'_>, case: &Case) -> bool {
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
pub(super) fn widen(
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
