//! What a process keeps from one list to the next.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use nicsel::edge::library_files;
use nicsel::edge::steering::{self, Client, Mode, Process, Written};
use nicsel::model::PortId;
use nicsel::{Context, LogLevel, Offer, Result, Settings};
use once_cell::race::OnceBox;

use crate::append_only::AppendOnlySet;
use crate::log;

/// A burst of calls shares one reading of the ports.
const FRESH_FOR_MS: u64 = 100;
/// How long a thread that reads them again is trusted to finish. A child of `fork` may lack that thread.
const CLAIMED_FOR_MS: u64 = 10_000;

pub struct Session {
    context: Context,
    /// The program's arguments, each ending in NUL.
    arguments: String,
    written: Vec<Written>,
    /// A share holds for later lists, of either library, wherever the process has moved since.
    shares: AppendOnlySet<Vec<PortId>>,
    started: Instant,
    stale_at_ms: AtomicU64,
}

impl Session {
    fn new() -> Result<Self> {
        let config = Settings::new().resolve()?;
        Ok(Self {
            written: library_files::read(&nicsel::variable, &config, &library_directories()),
            context: Context::new(config)?,
            arguments: own_arguments(),
            shares: AppendOnlySet::new(),
            started: Instant::now(),
            stale_at_ms: FRESH_FOR_MS.into(),
        })
    }

    /// This process's, with recent port states. The settings are those at its first call that succeeds.
    pub fn current() -> Result<&'static Self> {
        static SESSION: OnceBox<Session> = OnceBox::new();
        // A failure is not kept, as it may have been for want of a descriptor.
        let session = SESSION.get_or_try_init(|| Self::new().map(Box::new))?;
        session.refresh_if_stale()?;
        Ok(session)
    }

    /// The positions in `list` that stay, in their new order. `None` leaves it as it is.
    pub fn arrange(&self, client: Client, list: &Offer) -> Result<Option<Vec<usize>>> {
        let (environment, config) = (&nicsel::variable, self.context.config());
        let mode = Mode::read(environment, Some(config))?;
        if mode == Mode::Off {
            return Ok(None);
        }
        let earlier_shares: Vec<&[PortId]> = self.shares.iter().map(Vec::as_slice).collect();
        let log_level = if mode == Mode::Observe { LogLevel::Info } else { config.log_level() };
        let process = Process {
            environment,
            written: &self.written,
            arguments: &self.arguments,
            mode,
            earlier_shares: &earlier_shares,
            wants_explanation: log_level >= LogLevel::Info,
        };
        let edit = steering::edit(&self.context, process, client, list)?;

        log::edit(log_level, &edit);
        for share in edit.shares {
            self.shares.add(share);
        }
        Ok((mode != Mode::Observe).then_some(edit.kept))
    }

    /// One thread reads, and meanwhile the others use the last reading.
    fn refresh_if_stale(&self) -> Result<()> {
        let now_ms = || self.started.elapsed().as_millis() as u64;
        let claim = |stale_at_ms| (now_ms() >= stale_at_ms).then(|| now_ms() + CLAIMED_FOR_MS);
        let is_live = self.context.config().source().is_live();
        if !is_live || self.stale_at_ms.fetch_update(Ordering::Relaxed, Ordering::Relaxed, claim).is_err() {
            return Ok(());
        }
        let outcome = self.context.refresh();
        self.stale_at_ms.store(now_ms() + FRESH_FOR_MS, Ordering::Relaxed);
        outcome
    }
}

/// Where this process has UCX, libfabric and Open MPI from. Each has a file of settings beside that directory.
fn library_directories() -> Vec<PathBuf> {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let mut directories = Vec::new();
    for line in String::from_utf8_lossy(&maps).lines() {
        if ["/libucs.so", "/libfabric.so", "/libopen-pal.so"].iter().any(|library| line.contains(library)) {
            directories.extend(
                line.find('/').and_then(|start| Path::new(&line[start..]).parent()).map(PathBuf::from),
            );
        }
    }
    directories.dedup();
    directories
}

fn own_arguments() -> String {
    let command = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    String::from_utf8_lossy(&command).split_once('\0').unwrap_or_default().1.to_owned()
}
