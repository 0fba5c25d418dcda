//! What the caller tells a context of its ports and pairs. [`Failures`] judges; this file adds the clock and the lock.

use std::any::Any;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use super::Context;
use crate::base::{Error, Result};
use crate::job::Job;
use crate::peers::{Failures, Pair, Record, nic_at};
use crate::select::{Nic, Offer, Reason, Selection};
use crate::sys::lock::Guarded;
use crate::transport::completion::Class;

/// What a selection was made for, and by which context.
#[derive(Debug)]
pub(super) struct Asked {
    pub context: u64,
    pub offer: Offer,
    pub job: Job,
}

impl crate::select::Request for Asked {}

pub(super) struct Reports {
    /// Tells this context's selections from those of the process's other contexts.
    pub context: u64,
    began: Instant,
    failures: Guarded<Failures>,
}

impl Reports {
    pub(super) fn new() -> Self {
        static CONTEXTS: AtomicU64 = AtomicU64::new(0);
        let context = CONTEXTS.fetch_add(1, Ordering::Relaxed);
        Self { context, began: Instant::now(), failures: Guarded::default() }
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Failures, Duration) -> T) -> T {
        self.failures.with(|failures| work(failures, self.began.elapsed()))
    }
}

impl Context {
    /// The port of NIC number `rail` would not open. Later selections pass over it while it rests.
    pub fn report_unopened(&self, selection: &Selection, rail: usize) -> Result<()> {
        self.asked_for(selection)?;
        let nic = nic_at(selection, rail)?;
        self.reports.with(|failures, now| failures.unopened(nic, now));
        Ok(())
    }

    /// An operation on `pair` has ended as a function of [`completion`](crate::completion) says. It reads no file.
    pub fn report(
        &self,
        selection: &Selection,
        pair: Pair,
        peer: &Record,
        outcome: (Class, &CStr),
    ) -> Result<()> {
        self.asked_for(selection)?;
        self.reports.with(|failures, now| failures.completed(selection, pair, peer, outcome, now))
    }

    /// Like [`record`](Self::record), for one peer, which also learns what has failed between the two.
    pub fn record_for(&self, selection: &Selection, peer: &Record) -> Result<Record> {
        self.asked_for(selection)?;
        let own = self.record(selection)?;
        self.reports.with(|failures, now| failures.record_for(&own, selection, peer, now))
    }

    /// Reads the machine again, and selects as for `selection`. `None` if the rank's ports, GIDs and indexes are the
    /// same. A port that the rank has lost rests, so that a flapping link is not taken back each time it returns.
    pub fn refresh_selection(&self, selection: &Selection) -> Result<Option<Selection>> {
        let Asked { offer, job, .. } = self.asked_for(selection)?;
        self.refresh()?;
        let fresh = self.select_from(offer, job)?;

        let is_lost = |nic: &&Nic| {
            let mut verdicts = fresh.rejected.iter().filter(|verdict| verdict.id() == nic.id());
            verdicts.any(|verdict| verdict.reason.is_fault() || verdict.reason == Reason::NoAddress)
        };
        for nic in selection.nics.iter().filter(is_lost) {
            self.reports.with(|failures, now| failures.went_down(nic, now));
        }
        let address = |nic: &Nic| (nic.id(), nic.gid, nic.gid_index, nic.pkey, nic.pkey_index);
        let is_same = selection.nics.iter().map(address).eq(fresh.nics.iter().map(address));
        Ok((!is_same).then_some(fresh))
    }

    fn asked_for<'a>(&self, selection: &'a Selection) -> Result<&'a Asked> {
        let asked = selection.asked.as_deref().and_then(|asked| (asked as &dyn Any).downcast_ref::<Asked>());
        let asked = asked.filter(|asked| asked.context == self.reports.context);
        asked.ok_or_else(|| Error::argument("this context did not choose that selection for one rank"))
    }
}
