//! Choosing again. The first plan stands; each failure moves only the ranks that it hit.

use std::collections::{BTreeMap, BTreeSet};

use super::preference::Chosen;
use super::work::check_work;
use super::{assign, choose_fabric, node_ports, report, select, usable_ports};
use crate::base::Result;
use crate::job::{CheckedJob, Job};
use crate::model::{Gid, PortId};
use crate::select::pool::{Candidate, Inputs, PerNic, Pool, PoolIndex};
use crate::select::ports::gid;
use crate::select::rules::Rules;
use crate::select::selection::Selection;
use crate::select::verdict::Reason;

/// The ports that worked at first and do not now, each with the reading that found it dead.
#[derive(Clone, Debug, Default)]
pub(crate) struct Losses {
    readings: u64,
    dead: BTreeMap<PortId, u64>,
}

impl Losses {
    /// The losses after one more reading, given the usable ports of the first and of this one.
    pub(crate) fn after(&self, first: &Pool<'_>, now: &Pool<'_>) -> Self {
        let working = positions(now);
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

    pub(crate) fn has(&self, port: &PortId) -> bool {
        self.dead.contains_key(port)
    }

    /// The reading that found a port dead. One that none did has died since the last.
    fn reading_of(&self, port: &PortId) -> u64 {
        self.dead.get(port).copied().unwrap_or(self.readings)
    }
}

/// Like [`select`] on `now`, but keeping to the plan for `first` wherever its ports still work.
pub(crate) fn reselect(
    first: Inputs<'_>,
    now: Inputs<'_>,
    losses: &Losses,
    rules: &dyn Rules,
    job: &Job,
) -> Result<Selection> {
    let planned = node_ports(first, rules, job);
    let Some(sample) = planned.candidates.first() else { return select(now, rules, job) };
    let checked = CheckedJob::new(job, first.machine)?;
    check_work(first.machine, job, planned.candidates.len(), job.knowledge())?;
    let rank = checked.rank();

    let mut pool = usable_ports(now, rules, job);
    let in_plan = positions(&planned);
    keep_gids(now, &mut pool, |nic| planned.candidates[*in_plan.get(&nic.at.id())?].roce_gid());
    let working = positions(&pool);
    let chosen = if planned.candidates.iter().any(|nic| working.contains_key(&nic.at.id())) {
        let outages = outages(&planned, &working, losses);
        let chosen =
            Chosen::by(rules, &rank, |rank| rules.reassign(first, &planned.candidates, rank, &outages));
        keep_to_plan(&mut pool, &planned);
        let left = positions(&pool);
        let today = |nic: PoolIndex| left.get(&planned.candidates[nic].at.id()).copied();
        let rails = chosen.rails.into_iter().filter_map(today).collect();
        Chosen { rails, favourite: chosen.favourite.and_then(today) }
    } else {
        // Nothing of the plan is left, so ports that stood by get their turn.
        let fabric = sample.at.port.kind;
        let cause = Reason::OtherFabric.because(format!("the job is on {fabric}, where its peers are"));
        pool.refuse(|nic| (nic.at.port.kind != fabric).then(|| cause.clone()));
        keep_gids(now, &mut pool, |_| sample.roce_gid());
        choose_fabric(now, rules, &mut pool);
        assign(now, rules, &pool, &rank)
    };

    let mut selection = report::selection(now, rules, pool, &rank, &chosen);
    for nic in &planned.candidates {
        if now.machine.device(&nic.at.device.name).is_none() {
            let cause = Reason::Unreadable.because("the device has been removed");
            selection.rejected.push(cause.of(&nic.at.device.name, nic.at.port.number));
        }
    }
    Ok(selection)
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

/// Where each port is in `pool`. Of two entries of a list for one port, the first counts.
fn positions(pool: &Pool<'_>) -> BTreeMap<PortId, PoolIndex> {
    let mut positions = BTreeMap::new();
    for (index, nic) in pool.candidates.iter_enumerated() {
        positions.entry(nic.at.id()).or_insert(index);
    }
    positions
}

/// Which planned ports were alive after each reading that found some dead.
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
    let in_plan = positions(planned);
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
