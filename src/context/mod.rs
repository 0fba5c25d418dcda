//! Joins a source to selection: reads what an answer needs, and remembers the first plan.

mod needs;
mod pure;
mod reading;
mod reports;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use self::pure::{plan, select, survey};
use self::reading::Reading;
use self::reports::{Asked, Reports};
use crate::base::text::Label;
use crate::base::{Error, Result};
use crate::config::{Config, Settings};
use crate::job::{Job, Knowledge, Placement, Rank, gpu};
use crate::model::{Detail, GpuIndex, Machine};
use crate::node::Node;
use crate::peers::Record;
use crate::select::engine::Scope;
use crate::select::engine::failover::{Earlier, Losses};
use crate::select::ports::items;
use crate::select::{Offer, Plan, Selection};
use crate::source::Source;
use crate::steer::Request;
use crate::sys::lock::Latest;
use crate::sys::{hearing, os};

/// A machine and the settings to judge it by. It holds no device or file open. Any number of threads
/// may use it at once, and a child of `fork` may go on using it.
pub struct Context {
    config: Config,
    readings: Latest<Readings>,
    /// How many have begun.
    refreshes: AtomicU64,
    hearings: Latest<Vec<Hearing>>,
    reports: Reports,
}

/// Pairs of interfaces that steering has asked about, and whether all were heard.
type Hearing = (Vec<(Label, Label)>, bool);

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
    now: Arc<Node>,
    /// The first, once there is another.
    first: Option<Arc<Node>>,
}

impl Context {
    /// Reads the machine.
    pub fn new(mut config: Config) -> Result<Self> {
        if let Source::Path(path) = &mut config.source {
            // It is read again later, when the caller may have changed directory.
            *path = std::path::absolute(&path).unwrap_or(path.clone());
        }
        let first = Reading::new(&config, None)?;
        Ok(Self::of(config, first))
    }

    /// Reads the machine for a host that must not lose its transport over a user's slip. A malformed `NICSEL_*` variable
    /// or site file is ignored, and every selection warns of that. Only the caller's own settings can fail.
    pub fn forgiving(settings: &Settings) -> Result<Self> {
        let attempt = |settings: &Settings| {
            let context = Self::new(settings.resolve()?)?;
            context.with_rank(&Offer::Machine, &Job::default(), false, |scope, _| {
                match items::misnamed_include(&scope.inputs.criteria.include, scope.inputs.machine) {
                    Some(complaint) if !settings.is_callers("include") => Err(Error::setting(complaint)),
                    _ => Ok(()),
                }
            })?;
            Ok(context)
        };
        let mut settings = settings.clone();
        settings.forgives = true;
        attempt(&settings).or_else(|error: Error| {
            settings.without_users(&error).iter().find_map(|fewer| attempt(fewer).ok()).ok_or(error)
        })
    }

    /// The same reading of the machine, judged by other settings. Only what those need besides is read, and once.
    /// The source stays this context's.
    pub fn derive(&self, mut config: Config) -> Result<Self> {
        (config.source, config.described) = (self.config.source.clone(), self.config.described.clone());
        let readings = self.readings.get();
        let wanted = needs::of_node(&config, &readings.now().node().machine);
        let machine = self.views(&readings, wanted)?.now.machine.clone();
        let first = Reading::of(&config, machine, readings.now().detail() | wanted)?;
        Ok(Self::of(config, first))
    }

    fn of(config: Config, first: Reading) -> Self {
        Self {
            config,
            readings: Latest::new(Readings::new(first)),
            refreshes: AtomicU64::new(0),
            hearings: Latest::new(Vec::new()),
            reports: Reports::new(),
        }
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// All that the source has on the machine, with port states as last read.
    pub fn machine(&self) -> Result<Machine> {
        self.machine_with(Detail::all())
    }

    pub(crate) fn machine_with(&self, detail: Detail) -> Result<Machine> {
        Ok(self.views(&self.readings.get(), detail)?.now.machine.clone())
    }

    /// The GPUs that this process sees, by position in PCI order, listed as its runtime numbers them.
    /// A GPU is there once for each visible partition. It is an error if their order cannot be told.
    #[doc(hidden)]
    pub fn visible_gpus(&self) -> Result<Vec<usize>> {
        let readings = self.readings.get();
        let node =
            self.views(&readings, needs::of_visible_gpus(&self.config, &readings.now().node().machine))?.now;
        let gpus =
            gpu::by_ordinal(&node.machine, &self.config.surroundings.visibility).map_err(Error::setting)?;
        Ok(gpus.into_iter().map(GpuIndex::index).collect())
    }

    /// Chooses a rank's NICs. What `job` leaves open comes from the settings, the launcher and the
    /// visible GPUs, and on the live machine from the process's affinity.
    pub fn select(&self, job: &Job) -> Result<Selection> {
        self.select_from(&Offer::Machine, job)
    }

    /// The same, among what the caller's own list offers.
    pub fn select_from(&self, offer: &Offer, job: &Job) -> Result<Selection> {
        let select = |scope: Scope<'_>, rank: &Rank| scope.select_from(offer, |rails| rails.select(rank));
        let asked = Asked { context: self.reports.context, offer: offer.clone(), job: job.clone() };
        Ok(Selection { asked: Some(Arc::new(asked)), ..self.with_rank(offer, job, false, select)? })
    }

    /// Every local rank's NICs. `job` has the local size, and any placements in its peers.
    pub(crate) fn plan(&self, job: &Job) -> Result<Plan> {
        let (config, readings) = (&self.config, self.readings.get());
        let unbound = vec![Placement::default(); job.local_size.unwrap_or(0) as usize];
        let (placements, knowledge) = if job.peers.is_empty() {
            (&unbound, Knowledge::Alone)
        } else {
            (&job.peers, Knowledge::Everyone)
        };
        let wishes = Job { local_rank: None, placement: Placement::default(), ..job.clone() };
        let needed = needs::of_job(config, &readings.now().node().machine, &wishes);
        pure::plan_on(
            &self.views(&readings, needed)?.now,
            config,
            &wishes.or(&config.job),
            placements,
            knowledge,
        )
    }

    /// Does `work` for a rank, with enough read of the machine to steer all of `offer`.
    pub(crate) fn for_steering<T>(
        &self,
        offer: &Offer,
        job: &Job,
        work: impl FnOnce(Request<'_>) -> Result<T>,
    ) -> Result<T> {
        self.with_rank(offer, job, true, |scope, rank| {
            let are_heard = &|pairs| self.are_heard(scope.inputs.machine, pairs);
            work(Request { config: &self.config, scope, rank, are_heard })
        })
    }

    /// A process asks once, so that all its lists agree. Only the live machine can be asked, and any other is believed.
    fn are_heard(&self, machine: &Machine, pairs: Vec<(Label, Label)>) -> bool {
        let seen = self.hearings.get();
        if let Some(&(_, are_heard)) = seen.iter().find(|(asked, _)| *asked == pairs) {
            return are_heard;
        }
        let are_heard = !self.config.source.is_live() || hearing::are_heard(machine, &pairs);
        self.hearings.replace(&seen, Arc::new([&seen[..], &[(pairs, are_heard)]].concat()));
        are_heard
    }

    fn with_rank<T>(
        &self,
        offer: &Offer,
        job: &Job,
        is_steered: bool,
        work: impl FnOnce(Scope<'_>, &Rank) -> Result<T>,
    ) -> Result<T> {
        let (config, readings) = (&self.config, self.readings.get());
        let (job, machine) = (job.or(&config.job), &readings.now().node().machine);
        let needed =
            needs::of_job(config, machine, &job) | needs::of_offer(config, machine, offer, is_steered);
        let Views { now, first } = self.views(&readings, needed)?;

        let affinity = if config.source.is_live() { os::affinity() } else { None };
        let rank = config.surroundings.rank(&job, &first.as_ref().unwrap_or(&now).machine, affinity)?;
        let earlier = first.as_ref().map(|node| Earlier { node, losses: &readings.losses });
        let resting = &self.reports.with(|failures, now| failures.resting_ports(now));
        work(Scope { earlier, resting, ..config.scope(&now, &job) }, &rank)
    }

    /// What a peer needs to know of a selection that this context made.
    pub fn record(&self, selection: &Selection) -> Result<Record> {
        Record::of(&self.views(&self.readings.get(), needs::of_record(selection))?.now.machine, selection)
    }

    /// Reads the machine again. From now on a rank whose port has died gets another, of the same
    /// fabric, and every other rank gets what it had. After an error the context is unchanged.
    pub fn refresh(&self) -> Result<()> {
        let config = &self.config;
        let serial = self.refreshes.fetch_add(1, Ordering::SeqCst) + 1;
        let now = Reading::new(config, Some(&self.readings.get().first))?;
        loop {
            let seen = self.readings.get();
            // A refresh that began after this one has finished first.
            if seen.serial > serial {
                return Ok(());
            }
            let first = seen.first.node();
            let next = if config.rails(first).candidates.is_empty() {
                Readings { serial, ..Readings::new(now.clone()) }
            } else {
                let losses = seen.losses.after(&config.usable_ports(first), &config.usable_ports(now.node()));
                Readings { first: seen.first.clone(), latest: Some(now.clone()), losses, serial }
            };
            if self.readings.replace(&seen, Arc::new(next)) {
                return Ok(());
            }
        }
    }

    /// Reads whatever of `more` is missing, and keeps it for the next request.
    fn views(&self, seen: &Arc<Readings>, more: Detail) -> Result<Views> {
        let mut next = Readings::clone(seen);
        let first = next.first.read(&self.config, more)?;
        let latest = next.latest.as_mut().map(|latest| latest.read(&self.config, more)).transpose()?;
        if seen.first.with(more).is_none() || seen.now().with(more).is_none() {
            self.readings.replace(seen, Arc::new(next));
        }

        Ok(match latest {
            Some(now) => Views { now, first: Some(first) },
            None => Views { now: first, first: None },
        })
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
