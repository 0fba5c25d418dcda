//! The entry points, and what they share. `preload/exports` gives them their public names.

#![allow(unsafe_code)]
#![cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(dead_code))]

/// A hook for each slot of a library, since a function pointer can carry no data. A lookup that needs one
/// more gets the real function.
macro_rules! for_each_slot {
    ($hook:ident) => {
        for_each_slot!($hook: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($hook:ident: $($slot:literal)*) => {
        &[$($hook::<$slot>),*]
    };
}

mod libfabric;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod lookup;
mod verbs;

use std::cell::Cell;
use std::ffi::c_int;

use nicsel::Offer;
use nicsel::edge::panic::{NoCancellation, catch_quietly};
use nicsel::edge::steering::{Client, Mode};

use crate::log;
use crate::session::Session;

thread_local! {
    static INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Marks the thread as inside a hook. The calls that libfabric, librdmacm and nicsel's own probe make
/// meanwhile get the real answer, so that a list is cut once.
struct ReentryGuard {
    is_nested: bool,
    /// Held over the real function too: cancelled in there, a thread would unwind through the hook.
    _no_cancellation: NoCancellation,
}

impl ReentryGuard {
    fn begin() -> Self {
        Self { _no_cancellation: NoCancellation::begin(), is_nested: INSIDE.replace(true) }
    }
}

impl Drop for ReentryGuard {
    fn drop(&mut self) {
        INSIDE.set(self.is_nested);
    }
}

fn set_errno(value: c_int) {
    // SAFETY: this thread's errno is always writable.
    unsafe { *libc::__errno_location() = value };
}

/// Runs the shim's own work, of which the program sees no panic and no errno. A failure is told once.
fn guarded<T>(work: impl FnOnce() -> Result<Option<T>, String>) -> Option<T> {
    let errno = std::io::Error::last_os_error().raw_os_error().unwrap_or(0);
    let outcome = catch_quietly(work).and_then(|outcome| outcome).unwrap_or_else(|cause| {
        log::failure(format!("not steering: {cause}"));
        None
    });
    set_errno(errno);
    outcome
}

/// The nodes of a list, divided.
struct Edit<T> {
    /// In their new order.
    kept: Vec<*mut T>,
    dropped: Vec<*mut T>,
}

/// What to do to the list that `read` reads. `None` leaves it as it is.
fn plan_edit<T>(
    client: Client,
    read: impl FnOnce() -> nicsel::Result<(Vec<*mut T>, Offer)>,
) -> Result<Option<Edit<T>>, String> {
    let plan = || -> nicsel::Result<Option<Edit<T>>> {
        // The variable alone can turn the shim off, before anything is read.
        if Mode::read(&nicsel::variable, None)? == Mode::Off {
            return Ok(None);
        }
        let (mut nodes, list) = read()?;
        let Some(order) = Session::current()?.arrange(client, &list)? else { return Ok(None) };
        let kept = order.into_iter().map(|position| std::mem::take(&mut nodes[position])).collect();
        nodes.retain(|node| !node.is_null());
        Ok(Some(Edit { kept, dropped: nodes }))
    };
    plan().map_err(|error| error.to_string())
}
