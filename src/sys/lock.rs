//! A lock that a child of `fork` can take even if another thread of the parent held it.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use parking_lot::lock_api::{GuardSend, Mutex, RawMutex};

/// Holds the id of the process whose thread has the lock, or 0. No thread ever parks on it, since a
/// child would inherit the queue of waiters without the waiters.
struct HolderProcess(AtomicU32);

// SAFETY: a thread takes the lock only by swapping out a value other than its own process id, so
// at most one thread of a process holds it, and other processes have their own copy of the memory.
unsafe impl RawMutex for HolderProcess {
    const INIT: Self = Self(AtomicU32::new(0));
    type GuardMarker = GuardSend;

    fn lock(&self) {
        while !self.try_lock() {
            std::thread::yield_now();
        }
    }

    fn try_lock(&self) -> bool {
        let us = std::process::id();
        self.0
            .fetch_update(Ordering::Acquire, Ordering::Relaxed, |holder| (holder != us).then_some(us))
            .is_ok()
    }

    unsafe fn unlock(&self) {
        self.0.store(0, Ordering::Release);
    }
}

/// The latest version of a value that is replaced whole. One pointer is all that the lock guards, so
/// a child finds the old version or the new one, never a mixture.
pub(crate) struct Latest<T>(Mutex<HolderProcess, Arc<T>>);

impl<T> Latest<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Mutex::new(Arc::new(value)))
    }

    pub(crate) fn get(&self) -> Arc<T> {
        self.0.lock().clone()
    }

    /// Stores `next` unless another thread has replaced `seen` meanwhile.
    pub(crate) fn replace(&self, seen: &Arc<T>, next: Arc<T>) -> bool {
        let mut latest = self.0.lock();
        let unchanged = Arc::ptr_eq(&latest, seen);
        if unchanged {
            // `seen` keeps the old version alive, so it is never freed under the lock.
            drop(std::mem::replace(&mut *latest, next));
        }
        unchanged
    }
}

/// A value that is changed in place. A child of `fork` that finds it half changed starts with a new one.
#[derive(Default)]
pub(crate) struct Guarded<T: Default> {
    value: Mutex<HolderProcess, T>,
    is_changing: AtomicBool,
}

impl<T: Default> Guarded<T> {
    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut value = self.value.lock();
        if self.is_changing.swap(true, Ordering::AcqRel) {
            // Its pointers cannot be trusted, even to free them.
            std::mem::forget(std::mem::take(&mut *value));
        }
        let result = work(&mut value);
        self.is_changing.store(false, Ordering::Release);
        result
    }
}

impl<T: Default> Drop for Guarded<T> {
    fn drop(&mut self) {
        self.with(|_| ());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_holder_in_this_process_blocks() {
        let inherited = HolderProcess(AtomicU32::new(std::process::id() + 1));
        assert!(inherited.try_lock());
        assert!(!inherited.try_lock());
    }

    #[test]
    fn a_value_that_was_left_half_changed_starts_anew() {
        let guarded = Guarded::<u32>::default();
        guarded.with(|value| *value = 7);
        assert_eq!(guarded.with(|value| *value), 7);
        guarded.is_changing.store(true, Ordering::Relaxed);
        assert_eq!(guarded.with(|value| *value), 0);
    }

    #[test]
    fn a_stale_replacement_is_refused() {
        let latest = Latest::new(1);
        let seen = latest.get();
        assert!(latest.replace(&seen, Arc::new(2)));
        assert!(!latest.replace(&seen, Arc::new(3)));
        assert_eq!(*latest.get(), 2);
    }

    #[test]
    fn threads_lose_no_replacement() {
        let latest = Latest::new(0);
        let add_one = || loop {
            let seen = latest.get();
            if latest.replace(&seen, Arc::new(*seen + 1)) {
                break;
            }
        };
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| (0..1000).for_each(|_| add_one()));
            }
        });
        assert_eq!(*latest.get(), 4000);
    }
}
