//! Joins a source to selection: reads what an answer needs, and remembers the first plan.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::lock::Latest;
use crate::model::Machine;
use crate::select::failover::{Losses, reselect};
use crate::select::pool::Scene;
use crate::select::{admit, select, wanted};
use crate::source::{Scope, Source, described, verbs};
use crate::{Binding, Config, Job, Offer, Result, Selection, os};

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
    scope: Scope,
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
        let (first, scope) = read(&config, Scope::default())?;
        Ok(Self { config, readings: Latest::new(Readings::new(first, scope)), refreshes: AtomicU64::new(0) })
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// All that the source has on the machine, with port states as last read.
    pub fn machine(&self) -> Result<Machine> {
        Ok(self.readings_within(|_| Scope::ALL)?.now().clone())
    }

    /// How many GPUs the machine has.
    pub fn gpu_count(&self) -> Result<usize> {
        Ok(self.readings_within(|_| Scope { gpus: true, ..Scope::default() })?.now().gpus.len())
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
        let asked = Scope { tables: job.destination.is_some(), gpus: job.uses_gpus(), interfaces: false };
        let readings = self.readings_within(|machine| asked | offer.scope(machine, config))?;
        if job.placement.binding.is_none() && job.peers.is_empty() && config.source.is_live() {
            let cpus = os::affinity().map(|cpus| cpus.intersection(&readings.first.topology.cpus()));
            let is_bound = |cpus: &_| *cpus != readings.first.topology.cpus();
            job.placement.binding = cpus.filter(|cpus| !cpus.is_empty() && is_bound(cpus)).map(Binding::Cpus);
        }

        let view = offer.view(readings.now(), config, &Losses::default());
        let now = view.as_ref().map_or(readings.now(), |view| &view.machine);
        let mut selection = if readings.latest.is_none() {
            select(now, config, &job)?
        } else {
            let first_view = offer.view(&readings.first, config, &readings.losses);
            let first = first_view.as_ref().map_or(&readings.first, |view| &view.machine);
            reselect(first, now, &readings.losses, config, &job)?
        };
        if let Some(view) = view {
            offer.complete(config, view, &mut selection);
        }
        Ok(selection)
    }

    /// Reads the machine again. From now on a rank whose port has died gets another, of the same
    /// fabric, and every other rank gets what it had. After an error the context is unchanged.
    pub fn refresh(&self) -> Result<()> {
        let Config { source, .. } = &self.config;
        let serial = self.refreshes.fetch_add(1, Ordering::SeqCst) + 1;
        let (mut now, mut scope) = read(&self.config, self.readings.get().scope)?;
        loop {
            let seen = self.readings.get();
            // A refresh that began after this one has finished first.
            if seen.serial > serial {
                return Ok(());
            }
            let mut first = seen.first.clone();
            source.extend(&mut first, scope.without(seen.scope))?;
            source.extend(&mut now, seen.scope.without(scope))?;
            scope = scope | seen.scope;

            let scene = Scene { machine: &first, config: &self.config };
            let next = if admit(scene, &self.config.job).candidates.is_empty() {
                Readings { serial, ..Readings::new(now.clone(), scope) }
            } else {
                let losses = seen.losses.after(&first, &now, &self.config);
                Readings { first, latest: Some(now.clone()), losses, scope, serial }
            };
            if self.readings.replace(&seen, Arc::new(next)) {
                return Ok(());
            }
        }
    }

    fn readings_within(&self, needed: impl Fn(&Machine) -> Scope) -> Result<Arc<Readings>> {
        let seen = self.readings.get();
        let more = needed(seen.now()).without(seen.scope);
        if more == Scope::default() {
            return Ok(seen);
        }
        let mut next = Readings { scope: seen.scope | more, ..Readings::clone(&seen) };
        for machine in [&mut next.first].into_iter().chain(&mut next.latest) {
            self.config.source.extend(machine, more)?;
        }
        let next = Arc::new(next);
        self.readings.replace(&seen, next.clone());
        Ok(next)
    }
}

impl Readings {
    fn new(first: Machine, scope: Scope) -> Self {
        Self { first, latest: None, losses: Losses::default(), scope, serial: 0 }
    }

    fn now(&self) -> &Machine {
        self.latest.as_ref().unwrap_or(&self.first)
    }
}

/// Reads `scope`, and whatever more the settings need. Gives the machine and what was read of it.
fn read(config: &Config, scope: Scope) -> Result<(Machine, Scope)> {
    let by_hand = !config.described.is_empty();
    let mut scope = scope
        | config.rules.scope()
        | Scope { tables: config.gid_index.is_some(), gpus: false, interfaces: by_hand };
    let mut machine = config.source.load_within(scope)?;
    if by_hand {
        described::substitute(&mut machine, &config.described)?;
    } else if !scope.tables && wanted::picks_gids(config, &machine) {
        config.source.extend(&mut machine, Scope { tables: true, ..Scope::default() })?;
    }
    // Described ports are as the host gave them, so sysfs must never add tables to them.
    scope.tables |= by_hand || wanted::picks_gids(config, &machine);
    if config.probe && config.source.is_live() {
        probe(config, &mut machine)?;
    }
    Ok((machine, scope))
}

/// Opens only devices that have a port which the policy and the lists allow.
fn probe(config: &Config, machine: &mut Machine) -> Result<()> {
    let pool = admit(Scene { machine, config }, &config.job);
    let through_verbs =
        pool.candidates.iter().filter(|candidate| candidate.at.port.kind.has_verbs_provider());
    let allowed: Vec<usize> = through_verbs.map(|candidate| candidate.at.device_index).collect();
    verbs::probe(
        machine
            .devices
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| allowed.contains(index))
            .map(|(_, device)| device)
            .collect(),
    )
}
