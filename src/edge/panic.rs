//! Keeps panics on this side of the C boundary.

use std::cell::Cell;
use std::ffi::c_int;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};

const PTHREAD_CANCEL_DISABLE: c_int = 1;

// It has no destructor, so it can be used while a thread is exiting.
thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `body`, and turns a panic into a sentence without printing anything.
pub fn catch_quietly<T>(body: impl FnOnce() -> T) -> Result<T, String> {
    silence_guarded_panics();
    let was_guarded = GUARDED.replace(true);
    // A cancellation would unwind through `catch_unwind`, which aborts. It waits for the caller's next call.
    let no_cancellation = NoCancellation::begin();
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    drop(no_cancellation);
    GUARDED.set(was_guarded);
    outcome.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let cause = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        format!("internal error in nicsel, please report it: {cause}")
    })
}

/// While it lives, a cancellation of this thread waits.
pub struct NoCancellation {
    previous: c_int,
}

impl NoCancellation {
    /// From now on.
    pub fn begin() -> Self {
        Self { previous: set_cancel_state(PTHREAD_CANCEL_DISABLE) }
    }
}

impl Drop for NoCancellation {
    fn drop(&mut self) {
        set_cancel_state(self.previous);
    }
}

/// Gives the state that it replaces.
fn set_cancel_state(state: c_int) -> c_int {
    unsafe extern "C" {
        fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
    }
    let mut previous = state;
    // SAFETY: `previous` is writable.
    unsafe { pthread_setcancelstate(state, &mut previous) };
    previous
}

/// A Rust host shares the hook with us, so its own panics still reach the hook that it had.
fn silence_guarded_panics() {
    // Not a `Once`: nobody may wait here, or a child of fork could wait for ever.
    static INSTALLED: AtomicBool = AtomicBool::new(false);
    if std::thread::panicking() || INSTALLED.swap(true, Ordering::Relaxed) {
        return;
    }
    let previous = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !GUARDED.get() {
            previous(info);
        }
    }));
}
