//! Choosing again. The first plan stands; each failure moves only the ranks that it hit.

use std::collections::{BTreeMap, BTreeSet};

use super::keep_rails;
use crate::model::{Gid, PortId};
use crate::node::Node;
use crate::select::pool::{Candidate, Inputs, PerNic, Pool, PoolIndex};
use crate::select::ports::gid;
use crate::select::rules::Rules;
use crate::select::verdict::{Reason, Rejection};

/// The reading that plans are made for, and the ports that have died since.
#[derive(Clone, Copy)]
pub(crate) struct Earlier<'a> {
    pub node: &'a Node,
    pub losses: &'a Losses,
}

/// What has become of the first reading's rails.
pub(super) struct History<'a> {
    /// The ports that ranks draw from now.
    pub pool: Pool<'a>,
    /// `None` once every planned port is dead.
    pub first_plan: Option<FirstPlan<'a>>,
    /// Verdicts on the planned ports whose devices have gone.
    pub removed: Vec<Rejection>,
}

pub(super) struct FirstPlan<'a> {
    pub inputs: Inputs<'a>,
    pub rails: PerNic<Candidate<'a>>,
    /// Which of those rails were alive after each reading that found some dead.
    pub outages: Vec<PerNic<bool>>,
    /// Where each of those rails is in today's pool.
    pub today: PerNic<Option<PoolIndex>>,
}

/// The ports that worked at first and do not now, each with the reading that found it dead.
#[derive(Clone, Debug, Default)]
pub(crate) struct Losses {
    readings: u64,
    dead: BTreeMap<PortId, u64>,
}

impl Losses {
    /// The losses after one more reading, given the usable ports of the first and of this one.
    pub(crate) fn after(&self, first: &Pool<'_>, now: &Pool<'_>) -> Self {
        let working = now.positions();
        let mut dead = BTreeMap::new();
        for old in &first.candidates {
            let port = old.at.id();
            let new = working.get(&port).map(|&index| &now.candidates[index]);
            if new.is_none_or(|new| old.roce_gid().is_some_and(|gid| lacks_gid_like(new, gid))) {
                let reading = self.reading_of(&port);
                dead.insert(port, reading);
            }
        }
        Self { readings: self.readings + 1, dead }
    }

    /// The losses if each of `ports` died in turn.
    pub(super) fn and(&self, ports: &[PortId]) -> Self {
        let mut losses = self.clone();
        for port in ports {
            losses.dead.entry(port.clone()).or_insert(losses.readings);
            losses.readings += 1;
        }
        losses
    }

    pub(crate) fn has(&self, port: &PortId) -> bool {
        self.dead.contains_key(port)
    }

    /// The reading that found a port dead. One that none did has died since the last.
    fn reading_of(&self, port: &PortId) -> u64 {
        self.dead.get(port).copied().unwrap_or(self.readings)
    }
}

impl<'a> History<'a> {
    /// `planned` has the rails of the `first` reading, and `pool` the usable ports of `now`. `None` if there was no rail.
    pub(super) fn new(
        first: Inputs<'a>,
        planned: Pool<'a>,
        now: Inputs<'a>,
        mut pool: Pool<'a>,
        losses: &Losses,
        rules: &dyn Rules,
    ) -> Option<Self> {
        let sample = planned.candidates.first()?;
        let gone = planned.candidates.iter().filter(|nic| now.machine.device(&nic.at.device.name).is_none());
        let cause = Reason::Unreadable.because("the device has been removed");
        let removed = gone.map(|nic| cause.clone().of(&nic.at.device.name, nic.at.port.number)).collect();

        let in_plan = planned.positions();
        keep_gids(now, &mut pool, |nic| planned.candidates[*in_plan.get(&nic.at.id())?].roce_gid());
        let working = pool.positions();
        if in_plan.keys().all(|port| !working.contains_key(port)) {
            // Nothing of the plan is left, so ports that stood by get their turn.
            let fabric = sample.at.port.kind;
            let cause = Reason::OtherFabric.because(format!("the job is on {fabric}, where its peers are"));
            pool.refuse(|nic| (nic.at.port.kind != fabric).then(|| cause.clone()));
            keep_gids(now, &mut pool, |_| sample.roce_gid());
            return Some(Self { pool: keep_rails(now, rules, pool), first_plan: None, removed });
        }

        let outages = outages(&planned, &working, losses);
        keep_to_plan(&mut pool, &planned);
        let left = pool.positions();
        let today = planned.candidates.iter().map(|nic| left.get(&nic.at.id()).copied()).collect();
        let first_plan = FirstPlan { inputs: first, rails: planned.candidates, outages, today };
        Some(Self { pool, first_plan: Some(first_plan), removed })
    }
}

fn lacks_gid_like(nic: &Candidate<'_>, gid: &Gid) -> bool {
    nic.at.port.gids.is_some() && nic.gid_like(gid).is_none()
}

/// Gives each port a GID like its `planned` one, which peers expect. One that has none is as good as dead.
fn keep_gids<'a>(
    inputs: Inputs<'_>,
    pool: &mut Pool<'_>,
    planned: impl Fn(&Candidate<'_>) -> Option<&'a Gid>,
) {
    if inputs.criteria.gid_index.is_some() {
        return gid::require_forced(inputs, pool);
    }
    pool.refuse_as_broken(|nic| {
        let gid = planned(nic).filter(|gid| lacks_gid_like(nic, gid))?;
        let detail =
            format!("the job uses {} addresses, and it has none now; restore its address", gid.class());
        Some(Reason::NoAddress.because(detail))
    });
    for nic in &mut pool.candidates {
        if let Some(gid) = planned(nic).and_then(|gid| nic.gid_like(gid)) {
            nic.use_gid(inputs.machine, gid);
        }
    }
}

fn outages(planned: &Pool<'_>, working: &BTreeMap<PortId, PoolIndex>, losses: &Losses) -> Vec<PerNic<bool>> {
    let mut died_at = PerNic::new();
    for nic in &planned.candidates {
        let port = nic.at.id();
        died_at.push(if working.contains_key(&port) { None } else { Some(losses.reading_of(&port)) });
    }
    let mut readings = BTreeSet::<u64>::new();
    readings.extend(died_at.iter().flatten());
    let live_after = |reading| died_at.iter().map(|died| died.is_none_or(|died| died > reading)).collect();
    readings.into_iter().map(live_after).collect()
}

/// Leaves in `pool` only the ports of the first plan, each as that plan set it up.
fn keep_to_plan(pool: &mut Pool<'_>, planned: &Pool<'_>) {
    let in_plan = planned.positions();
    pool.refuse(|nic| {
        let port = nic.at.id();
        if in_plan.contains_key(&port) {
            return None;
        }
        let stood_by = planned.refused.iter().find(|(at, cause)| !cause.reason.is_fault() && at.id() == port);
        Some(match stood_by {
            Some((_, cause)) => cause.clone(),
            None => {
                Reason::Spare.because("it came up after the first plan; it serves if all planned ports fail")
            }
        })
    });
    for nic in &mut pool.candidates {
        let old = &planned.candidates[in_plan[&nic.at.id()]];
        (nic.pkey_index, nic.lid_count) = (old.pkey_index, old.lid_count);
        (nic.plane, nic.node_index) = (old.plane, old.node_index);
    }
    pool.warnings.clone_from(&planned.warnings);
}
