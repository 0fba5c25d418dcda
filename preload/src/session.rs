//! What a process keeps from one list to the next.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use nicsel::model::PortId;
use nicsel::{Context, Result, Settings};
use once_cell::race::OnceBox;

use crate::append_only::AppendOnlySet;
use nicsel::edge::pinning::Mode;

/// A burst of calls shares one reading of the ports.
const FRESH_FOR_MS: u64 = 100;
/// How long a thread that reads them again is trusted to finish. A child of `fork` may lack that thread.
const CLAIMED_FOR_MS: u64 = 10_000;

/// The ports that a rank was given, best first.
#[derive(PartialEq)]
pub struct Share {
    pub mode: Mode,
    pub ports: Vec<PortId>,
}

pub struct Session {
    pub context: Context,
    /// The program's arguments, each ending in NUL.
    pub arguments: String,
    /// A share holds for later lists, of either library, wherever the process has moved since.
    pub shares: AppendOnlySet<Share>,
    started: Instant,
    stale_at_ms: AtomicU64,
}

impl Session {
    pub fn new(settings: &Settings, arguments: String) -> Result<Self> {
        let context = Context::new(settings.resolve()?)?;
        Ok(Self {
            context,
            arguments,
            shares: AppendOnlySet::new(),
            started: Instant::now(),
            stale_at_ms: FRESH_FOR_MS.into(),
        })
    }

    /// This process's, with recent port states. The settings are those at its first call that succeeds.
    pub fn current() -> Result<&'static Self> {
        static SESSION: OnceBox<Session> = OnceBox::new();
        // A failure is not kept, as it may have been for want of a descriptor.
        let session =
            SESSION.get_or_try_init(|| Self::new(&Settings::new(), own_arguments()).map(Box::new))?;
        session.refresh_if_stale()?;
        Ok(session)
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

fn own_arguments() -> String {
    let command = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    String::from_utf8_lossy(&command).split_once('\0').unwrap_or_default().1.to_owned()
}
