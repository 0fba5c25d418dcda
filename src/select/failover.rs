//! Choosing again. The first plan stands; each failure moves only the ranks that it hit.

use super::pool::{Candidate, Pool, Scene};
use super::{Reason, Selection, admit, gather, report, select};
use crate::job::Rank;
use crate::model::Machine;
use crate::order::Order;
use crate::text::Label;
use crate::{Config, Job, Result};

/// The ports that worked at first and do not now, each with the reading that found it dead.
#[derive(Clone, Debug, Default)]
pub(crate) struct Losses {
    readings: u64,
    /// The device, the port and the reading.
    dead: Vec<(Label, u32, u64)>,
}

impl Losses {
    /// The losses after one more reading of the machine.
    pub(crate) fn after(&self, first: &Machine, now: &Machine, config: &Config) -> Self {
        let [mut lost, working] =
            [first, now].map(|machine| admit(Scene { machine, config }, &config.job).candidates);
        lost.retain(|old| working.iter().all(|new| new.at.key() != old.at.key()));
        let entry =
            |old: &Candidate<'_>| (old.at.device.name.clone(), old.at.port.number, self.reading_of(old));
        Self { readings: self.readings + 1, dead: lost.iter().map(entry).collect() }
    }

    /// The reading that found a port dead, if it is.
    pub(crate) fn since(&self, (device, port): (&str, u32)) -> Option<u64> {
        self.dead.iter().find(|dead| dead.0 == *device && dead.1 == port).map(|dead| dead.2)
    }

    fn reading_of(&self, candidate: &Candidate<'_>) -> u64 {
        self.since(candidate.at.key()).unwrap_or(self.readings)
    }
}

/// Like [`select`] on `now`, but keeping to the plan for `first` wherever its ports still work.
pub(crate) fn reselect(
    first: &Machine,
    now: &Machine,
    losses: &Losses,
    config: &Config,
    job: &Job,
) -> Result<Selection> {
    let (first_scene, scene) = (Scene { machine: first, config }, Scene { machine: now, config });
    let planned = gather(first_scene, job);
    let Some(fabric) = planned.candidates.first().map(|candidate| candidate.at.port.kind) else {
        return select(now, config, job);
    };
    let (seat, peers) = job.seats(first)?;
    let rank = Rank { job, seat: &seat, peers: &peers };

    let mut pool = admit(scene, job);
    let position_now = |pool: &Pool<'_>, old: &Candidate<'_>| {
        pool.candidates.iter().position(|new| new.at.key() == old.at.key())
    };
    let died: Vec<Option<u64>> = planned
        .candidates
        .iter()
        .map(|old| position_now(&pool, old).is_none().then(|| losses.reading_of(old)))
        .collect();

    let chosen = if died.contains(&None) {
        keep_to_plan(&mut pool, &planned);
        let mut readings: Vec<u64> = died.iter().flatten().copied().collect();
        readings.order();
        readings.dedup();
        let live_after =
            |&reading: &u64| died.iter().map(|died| died.is_none_or(|died| died > reading)).collect();
        let outages: Vec<Vec<bool>> = readings.iter().map(live_after).collect();
        let chosen = config.rules.reassign(first_scene, &planned.candidates, &rank, &outages);
        chosen.iter().filter_map(|&old| position_now(&pool, &planned.candidates[old])).collect()
    } else {
        // Nothing of the plan is left, so ports that stood by get their turn.
        let refusal = Reason::OtherFabric.because(format!("the job is on {fabric}, where its peers are"));
        pool.refuse(|candidate| (candidate.at.port.kind != fabric).then(|| refusal.clone()));
        config.rules.narrow(scene, &mut pool);
        if pool.candidates.is_empty() {
            Vec::new()
        } else {
            config.rules.assign(scene, &pool.candidates, &rank)
        }
    };

    let mut selection = report::selection(scene, pool, &rank, &chosen);
    for gone in planned.candidates.iter().filter(|old| now.device(&old.at.device.name).is_none()) {
        let refusal = Reason::Unreadable.because("the device has been removed");
        selection.rejected.push(refusal.of(&gone.at.device.name, gone.at.port.number));
    }
    Ok(selection)
}

/// Leaves in `pool` only the ports of the first plan, each as that plan set it up.
fn keep_to_plan(pool: &mut Pool<'_>, planned: &Pool<'_>) {
    let in_plan = |new: &Candidate<'_>| planned.candidates.iter().find(|old| old.at.key() == new.at.key());
    pool.refuse(|new| {
        let stood_by = planned
            .refused
            .iter()
            .find(|(old, refusal)| old.key() == new.at.key() && !refusal.reason.is_fault());
        let spare =
            || Reason::Spare.because("it came up after the first plan; it serves if all planned ports fail");
        in_plan(new).is_none().then(|| stood_by.map_or_else(spare, |(_, refusal)| refusal.clone()))
    });
    for new in &mut pool.candidates {
        if let Some(old) = in_plan(new) {
            (new.pkey_index, new.lid_count) = (old.pkey_index, old.lid_count);
        }
    }
    pool.warnings.clone_from(&planned.warnings);
}
