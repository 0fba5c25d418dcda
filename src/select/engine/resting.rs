//! Takes out the ports that rest after failures that the caller has reported.

use crate::model::PortId;
use crate::select::pool::Pool;
use crate::select::verdict::Reason;

pub(crate) struct RestingPort {
    pub port: PortId,
    /// What failed, and when the port is tried again.
    pub detail: String,
    /// Whether the port may still carry something. One that would not open does not.
    pub is_a_path: bool,
}

/// Refuses the `resting` ports in `usable`, and returns those. The last path in a plane of `rails` stays: the fault may
/// be the peers', and no other plane leads to them.
pub(super) fn refuse(usable: &mut Pool<'_>, rails: &Pool<'_>, resting: &[RestingPort]) -> Vec<PortId> {
    let mut left: Vec<_> = rails.candidates.iter().map(|nic| (nic.at.id(), nic.plane)).collect();
    left.retain(|(rail, _)| resting.iter().all(|rest| rest.is_a_path || rest.port != *rail));
    let mut refused = Vec::new();
    for RestingPort { port, detail, .. } in resting {
        if let Some(&(_, plane)) = left.iter().find(|(rail, _)| rail == port)
            && !left.iter().any(|(other, its_plane)| other != port && *its_plane == plane)
        {
            continue;
        }
        left.retain(|(rail, _)| rail != port);
        usable.refuse_as_broken(|nic| (nic.at.id() == *port).then(|| Reason::Resting.because(detail)));
        refused.push(port.clone());
    }
    refused
}
