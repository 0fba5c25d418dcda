//! What a process keeps from one list to the next.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use nicsel::text::Label;
use nicsel::{Context, Nic, Result, Settings};
use once_cell::race::OnceBox;

use crate::ledger::Ledger;
use crate::mode::Mode;

/// A burst of calls shares one reading of the ports.
const FRESH_FOR_MS: u64 = 100;

/// A port, whichever list it was seen in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub device: Label,
    number: u32,
}

/// The ports that a rank was given, best first.
#[derive(PartialEq)]
pub struct Share {
    pub mode: Mode,
    pub ports: Vec<Port>,
}

pub struct Session {
    pub context: Context,
    /// The program's arguments, each ending in NUL.
    pub arguments: String,
    /// A share holds for later lists, of either library, wherever the process has moved since.
    pub shares: Ledger<Share>,
    started: Instant,
    read_at_ms: AtomicU64,
}

impl Port {
    pub fn of(nic: &Nic) -> Self {
        Self { device: nic.device.clone(), number: nic.port }
    }
}

impl Session {
    pub fn new(settings: &Settings, arguments: String) -> Result<Self> {
        let context = Context::new(settings.resolve()?)?;
        Ok(Self { context, arguments, shares: Ledger::new(), started: Instant::now(), read_at_ms: 0.into() })
    }

    /// This process's, with recent port states. The settings are those at its first call.
    pub fn current() -> Result<&'static Self> {
        static SESSION: OnceBox<Result<Session>> = OnceBox::new();
        let session = SESSION.get_or_init(|| Box::new(Self::new(&Settings::new(), own_arguments())));
        let session = session.as_ref().map_err(Clone::clone)?;
        session.refresh_if_stale()?;
        Ok(session)
    }

    fn refresh_if_stale(&self) -> Result<()> {
        let now_ms = || self.started.elapsed().as_millis() as u64;
        let is_stale = now_ms() > self.read_at_ms.load(Ordering::Acquire) + FRESH_FOR_MS;
        if is_stale && self.context.config().source().is_live() {
            self.context.refresh()?;
            self.read_at_ms.fetch_max(now_ms(), Ordering::Release);
        }
        Ok(())
    }
}

fn own_arguments() -> String {
    let command = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    String::from_utf8_lossy(&command).split_once('\0').unwrap_or_default().1.to_owned()
}
