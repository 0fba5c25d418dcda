//! The ports through which an HGX board manages its NVSwitches. They are InfiniBand, but no fabric.

use crate::select::pool::{Inputs, Pool, PortRef};
use crate::select::verdict::Reason;

pub(super) fn stand_by(inputs: Inputs<'_>, pool: &mut Pool<'_>) {
    let is_bridge = |at: &PortRef<'_>| at.device.is_nvswitch_bridge();
    let mut wanted = pool.candidates.iter().map(|nic| &nic.at).chain(&pool.broken);
    if !inputs.criteria.include.items.is_empty() && wanted.all(is_bridge) {
        return;
    }
    let cause = Reason::Management.because(
        "it leads only to this board's NVSwitches, and to no other node; leave it to the fabric manager",
    );
    pool.refuse(|nic| is_bridge(&nic.at).then(|| cause.clone()));
    // That one is down, or was kept out of a container, is nothing to repair.
    pool.broken.retain(|at| !is_bridge(at));
    for (at, earlier) in &mut pool.refused {
        if is_bridge(at) && earlier.reason.is_fault() {
            *earlier = cause.clone();
        }
    }
}
