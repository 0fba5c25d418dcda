//! Joins a source to selection: reads what an answer needs, and remembers the first plan.

mod pure;
mod read;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use self::pure::{plan, select, survey};
use self::read::read;
use crate::base::Result;
use crate::config::Config;
use crate::job::{Binding, Job};
use crate::model::{Detail, Machine};
use crate::select::engine::failover::Losses;
use crate::select::engine::offer::{self, Earlier};
use crate::select::{Offer, Selection};
use crate::source::Source;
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
    first: Machine,
    /// The latest, once there is another.
    latest: Option<Machine>,
    losses: Losses,
    detail: Detail,
    /// Which refresh made them.
    serial: u64,
}

impl Context {
    /// Reads the machine.
    pub fn new(mut config: Config) -> Result<Self> {
        if let Source::Path(path) = &mut config.source {
            // It is read again later, when the host may have changed directory.
            *path = std::path::absolute(&path).unwrap_or(path.clone());
        }
        let (first, detail) = read(&config, Detail::empty())?;
        Ok(Self { config, readings: Latest::new(Readings::new(first, detail)), refreshes: AtomicU64::new(0) })
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// All that the source has on the machine, with port states as last read.
    pub fn machine(&self) -> Result<Machine> {
        Ok(self.readings_within(|_| Detail::all())?.now().clone())
    }

    /// How many GPUs the machine has.
    pub fn gpu_count(&self) -> Result<usize> {
        Ok(self.readings_within(|_| Detail::GPUS)?.now().gpus.len())
    }

    /// Chooses a rank's NICs. What `job` leaves open comes from the settings and the launcher, and
    /// on the live machine from the process's affinity.
    pub fn select(&self, job: &Job) -> Result<Selection> {
        self.select_from(&Offer::Machine, job)
    }

    /// The same, among what the caller's own list offers.
    pub fn select_from(&self, offer: &Offer, job: &Job) -> Result<Selection> {
        let config = &self.config;
        let mut job = job.or(&config.job);
        let mut needed = Detail::empty();
        needed.set(Detail::TABLES, job.destination.is_some());
        needed.set(Detail::GPUS, job.uses_gpus());
        let readings = self.readings_within(|machine| {
            needed | offer::detail(config.inputs(machine), &*config.rules, offer)
        })?;
        if job.placement.binding.is_none() && job.peers.is_empty() && config.source.is_live() {
            job.placement.binding = own_binding(&readings.first);
        }
        offer::select_from(config.inputs(readings.now()), readings.earlier(), &*config.rules, offer, &job)
    }

    /// Reads the machine again. From now on a rank whose port has died gets another, of the same
    /// fabric, and every other rank gets what it had. After an error the context is unchanged.
    pub fn refresh(&self) -> Result<()> {
        let Config { source, .. } = &self.config;
        let serial = self.refreshes.fetch_add(1, Ordering::SeqCst) + 1;
        let (mut now, mut detail) = read(&self.config, self.readings.get().detail)?;
        loop {
            let seen = self.readings.get();
            // A refresh that began after this one has finished first.
            if seen.serial > serial {
                return Ok(());
            }
            let mut first = seen.first.clone();
            source.extend(&mut first, detail - seen.detail)?;
            source.extend(&mut now, seen.detail - detail)?;
            detail |= seen.detail;

            let usable_at_first = self.config.usable_ports(&first);
            let next = if usable_at_first.candidates.is_empty() {
                Readings { serial, ..Readings::new(now.clone(), detail) }
            } else {
                let losses = seen.losses.after(&usable_at_first, &self.config.usable_ports(&now));
                Readings { first, latest: Some(now.clone()), losses, detail, serial }
            };
            if self.readings.replace(&seen, Arc::new(next)) {
                return Ok(());
            }
        }
    }

    fn readings_within(&self, needed: impl Fn(&Machine) -> Detail) -> Result<Arc<Readings>> {
        let seen = self.readings.get();
        let more = needed(seen.now()) - seen.detail;
        if more.is_empty() {
            return Ok(seen);
        }
        let mut next = Readings { detail: seen.detail | more, ..Readings::clone(&seen) };
        for machine in [&mut next.first].into_iter().chain(&mut next.latest) {
            self.config.source.extend(machine, more)?;
        }
        let next = Arc::new(next);
        self.readings.replace(&seen, next.clone());
        Ok(next)
    }
}

impl Readings {
    fn new(first: Machine, detail: Detail) -> Self {
        Self { first, latest: None, losses: Losses::default(), detail, serial: 0 }
    }

    fn now(&self) -> &Machine {
        self.latest.as_ref().unwrap_or(&self.first)
    }

    fn earlier(&self) -> Option<Earlier<'_>> {
        self.latest.is_some().then_some(Earlier { machine: &self.first, losses: &self.losses })
    }
}

/// This process's affinity, if that is less than the whole machine.
fn own_binding(machine: &Machine) -> Option<Binding> {
    let all = machine.topology.cpus();
    let cpus = os::affinity()?.intersection(&all);
    if cpus.is_empty() || cpus == all {
        return None;
    }
    Some(Binding::Cpus(cpus))
}
