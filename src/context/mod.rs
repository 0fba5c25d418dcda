//! Joins a source to selection: reads what an answer needs, and remembers the first plan.

mod pure;
mod reading;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use self::pure::{plan, select, survey};
use self::reading::Reading;
use crate::base::{Error, Result};
use crate::config::{Config, Request};
use crate::job::{Job, Knowledge, Placement, gpu};
use crate::model::{Detail, GpuIndex, Machine};
use crate::peers::Record;
use crate::select::engine::failover::Losses;
use crate::select::engine::offer::{self, Earlier};
use crate::select::engine::plan;
use crate::select::{Offer, Plan, Selection};
use crate::source::Source;
use crate::steer;
use crate::sys::lock::Latest;
use crate::sys::os;

/// A machine and the settings to judge it by. It holds no device or file open. Any number of threads
/// may use it at once, and a child of `fork` may go on using it.
pub struct Context {
    config: Config,
    readings: Latest<Readings>,
    /// How many have begun.
    refreshes: AtomicU64,
}

#[derive(Clone)]
struct Readings {
    /// The first that had a usable port. Plans are made for it.
    first: Reading,
    /// The latest, once there is another.
    latest: Option<Reading>,
    losses: Losses,
    /// Which refresh made them.
    serial: u64,
}

/// The readings, as one request sees them.
struct Views {
    now: Arc<Machine>,
    /// The first, once there is another.
    first: Option<Arc<Machine>>,
}

impl Context {
    /// Reads the machine.
    pub fn new(mut config: Config) -> Result<Self> {
        if let Source::Path(path) = &mut config.source {
            // It is read again later, when the caller may have changed directory.
            *path = std::path::absolute(&path).unwrap_or(path.clone());
        }
        let first = Readings::new(Reading::new(&config, Detail::empty())?);
        Ok(Self { config, readings: Latest::new(first), refreshes: AtomicU64::new(0) })
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// All that the source has on the machine, with port states as last read.
    pub fn machine(&self) -> Result<Machine> {
        Ok(Machine::clone(&self.views(&self.readings.get(), Detail::all())?.now))
    }

    /// How many GPUs the machine has.
    pub fn gpu_count(&self) -> Result<usize> {
        Ok(self.views(&self.readings.get(), Detail::GPUS)?.now.gpus.len())
    }

    /// The GPUs that this process sees, by position in PCI order, listed as its runtime numbers them.
    /// A GPU is there once for each visible partition. It is an error if their order cannot be told.
    #[doc(hidden)]
    pub fn visible_gpus(&self) -> Result<Vec<usize>> {
        let views = self.views(&self.readings.get(), Detail::GPUS | Detail::GPU_DEVICES)?;
        let gpus =
            gpu::by_ordinal(&views.now, &self.config.surroundings.visibility).map_err(Error::setting)?;
        Ok(gpus.into_iter().map(GpuIndex::index).collect())
    }

    /// Chooses a rank's NICs. What `job` leaves open comes from the settings, the launcher and the
    /// visible GPUs, and on the live machine from the process's affinity.
    pub fn select(&self, job: &Job) -> Result<Selection> {
        self.select_from(&Offer::Machine, job)
    }

    /// The same, among what the caller's own list offers.
    pub fn select_from(&self, offer: &Offer, job: &Job) -> Result<Selection> {
        let readings = self.readings.get();
        let needed = offer::detail(self.config.inputs(readings.now().machine()), &*self.config.rules, offer);
        self.with_request(&readings, job, needed, |request| request.select(offer, &request.rank.job))
    }

    /// Every local rank's NICs. `job` has the local size, and any placements in its peers.
    pub(crate) fn plan(&self, job: &Job) -> Result<Plan> {
        let Job { rails, destination, accelerator_rank, .. } = job.or(&self.config.job);
        let mut peers = job.peers.clone();
        peers.resize(job.local_size.unwrap_or(0) as usize, Placement::default());
        let job = Job { rails, destination, accelerator_rank, peers, ..Job::default() };
        let machine = self.views(&self.readings.get(), job.detail())?.now;
        plan::plan(self.config.inputs(&machine), &*self.config.rules, &job, &job.peers, Knowledge::Everyone)
    }

    /// Does `work` for a rank, with enough read of the machine to steer all of `offer`.
    pub(crate) fn for_steering<T>(
        &self,
        offer: &Offer,
        job: &Job,
        work: impl FnOnce(&Request<'_>) -> Result<T>,
    ) -> Result<T> {
        let readings = self.readings.get();
        self.with_request(&readings, job, steer::detail(readings.now().machine(), offer), work)
    }

    fn with_request<T>(
        &self,
        readings: &Arc<Readings>,
        job: &Job,
        needed: Detail,
        work: impl FnOnce(&Request<'_>) -> Result<T>,
    ) -> Result<T> {
        let config = &self.config;
        let job = job.or(&config.job);
        let Views { now, first } = self.views(readings, needed | config.surroundings.detail(&job))?;

        let affinity = if config.source.is_live() { os::affinity() } else { None };
        let rank = config.surroundings.complete(job, first.as_ref().unwrap_or(&now), affinity)?;
        let earlier = first.as_ref().map(|machine| Earlier { machine, losses: &readings.losses });
        work(&Request { config, machine: &now, earlier, rank })
    }

    /// What a peer needs to know of a selection that this context made.
    pub fn record(&self, selection: &Selection) -> Result<Record> {
        Record::of(&self.views(&self.readings.get(), Record::detail(selection))?.now, selection)
    }

    /// Reads the machine again. From now on a rank whose port has died gets another, of the same
    /// fabric, and every other rank gets what it had. After an error the context is unchanged.
    pub fn refresh(&self) -> Result<()> {
        let config = &self.config;
        let serial = self.refreshes.fetch_add(1, Ordering::SeqCst) + 1;
        let now = Reading::new(config, self.readings.get().first.detail())?;
        loop {
            let seen = self.readings.get();
            // A refresh that began after this one has finished first.
            if seen.serial > serial {
                return Ok(());
            }
            let first = seen.first.machine();
            let next = if config.node_ports(first).candidates.is_empty() {
                Readings { serial, ..Readings::new(now.clone()) }
            } else {
                let losses =
                    seen.losses.after(&config.usable_ports(first), &config.usable_ports(now.machine()));
                Readings { first: seen.first.clone(), latest: Some(now.clone()), losses, serial }
            };
            if self.readings.replace(&seen, Arc::new(next)) {
                return Ok(());
            }
        }
    }

    /// Reads whatever of `more` is missing, and keeps it for the next request.
    fn views(&self, seen: &Arc<Readings>, more: Detail) -> Result<Views> {
        let source = &self.config.source;
        let mut next = Readings::clone(seen);
        let first = next.first.read(source, more)?;
        let latest = next.latest.as_mut().map(|latest| latest.read(source, more)).transpose()?;
        if seen.first.with(more).is_none() || seen.now().with(more).is_none() {
            self.readings.replace(seen, Arc::new(next));
        }

        let Some(mut now) = latest else { return Ok(Views { now: first, first: None }) };
        // A GPU that has fallen off the bus must not renumber the others.
        if more.contains(Detail::GPUS) && now.gpus != first.gpus {
            Arc::make_mut(&mut now).gpus.clone_from(&first.gpus);
        }
        Ok(Views { now, first: Some(first) })
    }
}

impl Readings {
    fn new(first: Reading) -> Self {
        Self { first, latest: None, losses: Losses::default(), serial: 0 }
    }

    fn now(&self) -> &Reading {
        self.latest.as_ref().unwrap_or(&self.first)
    }
}
