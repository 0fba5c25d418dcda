//! The entry points, and what they share. `preload/exports` gives them their public names.

#![allow(unsafe_code)]

mod libfabric;
#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
mod lookup;
mod verbs;

use std::cell::Cell;
use std::ffi::c_int;

use nicsel::Offer;
use nicsel::edge::panic::catch_quietly;

use crate::log;
use crate::session::Session;
use crate::steer::Steering;
use nicsel::edge::pinning::{Client, ModeSetting};

thread_local! {
    static INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Marks the thread as inside a hook. The calls that libfabric, librdmacm and nicsel's own probe make
/// meanwhile get the real answer, so that a list is cut once.
struct ReentryGuard {
    is_nested: bool,
}

impl ReentryGuard {
    fn begin() -> Self {
        Self { is_nested: INSIDE.replace(true) }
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
        log::line(format!("not steering: {cause}"));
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
    let environment = &nicsel::variable;
    let setting = ModeSetting::read(environment)?;
    if setting == ModeSetting::Off {
        return Ok(None);
    }
    let plan = || -> nicsel::Result<Edit<T>> {
        let (mut nodes, list) = read()?;
        let order = Steering { session: Session::current()?, setting, client, environment }.arrange(&list)?;
        let kept = order.into_iter().map(|position| std::mem::take(&mut nodes[position])).collect();
        nodes.retain(|node| !node.is_null());
        Ok(Edit { kept, dropped: nodes })
    };
    let edit = plan().map_err(|error| error.to_string())?;
    Ok((setting != ModeSetting::Observe).then_some(edit))
}
