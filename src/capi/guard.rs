//! Keeps panics on this side of the C boundary, and keeps each thread's last error.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};

use super::status::nicsel_status;
use crate::Result;

const PTHREAD_CANCEL_DISABLE: c_int = 1;
const MESSAGE_BYTES: usize = 2048;
const ELLIPSIS: &str = "...";

// Neither has a destructor, so they can be used while a thread is exiting.
thread_local! {
    static LAST_ERROR: Cell<[u8; MESSAGE_BYTES]> = const { Cell::new([0; MESSAGE_BYTES]) };
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn last_error() -> *const c_char {
    LAST_ERROR.with(|message| message.as_ptr().cast_const().cast())
}

pub(super) fn set_last_error(message: &str) {
    let room = MESSAGE_BYTES - ELLIPSIS.len() - 1;
    let kept = (0..=room.min(message.len())).rfind(|&end| message.is_char_boundary(end)).unwrap_or(0);
    let mut bytes = [0; MESSAGE_BYTES];
    bytes[..kept].copy_from_slice(&message.as_bytes()[..kept]);
    if kept < message.len() {
        bytes[kept..kept + ELLIPSIS.len()].copy_from_slice(ELLIPSIS.as_bytes());
    }
    LAST_ERROR.set(bytes);
}

/// Runs the body of an entry point that returns a status.
pub(super) fn status(body: impl FnOnce() -> Result<nicsel_status>) -> nicsel_status {
    let (status, message) = match catch_quietly(body) {
        Ok(Ok(status)) => return status,
        Ok(Err(error)) => (error.kind().into(), error.to_string()),
        Err(cause) => (nicsel_status::NICSEL_ERR_INTERNAL, cause),
    };
    set_last_error(&message);
    status
}

/// Runs `body`, and turns a panic into a sentence without printing anything.
pub fn catch_quietly<T>(body: impl FnOnce() -> T) -> std::result::Result<T, String> {
    silence_guarded_panics();
    let was_guarded = GUARDED.replace(true);
    // A cancellation would unwind through `catch_unwind`, which aborts. It waits for the host's next call.
    let cancel_state = set_cancel_state(PTHREAD_CANCEL_DISABLE);
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    set_cancel_state(cancel_state);
    GUARDED.set(was_guarded);
    outcome.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let cause = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        format!("internal error in nicsel, please report it: {cause}")
    })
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

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    fn message() -> String {
        // SAFETY: the buffer is NUL-terminated and lives as long as this thread.
        unsafe { CStr::from_ptr(last_error()) }.to_str().unwrap().to_owned()
    }

    #[test]
    fn a_panic_becomes_a_status_that_names_it() {
        assert_eq!(status(|| panic!("index {}", 7)), nicsel_status::NICSEL_ERR_INTERNAL);
        assert_eq!(message(), "internal error in nicsel, please report it: index 7");
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        set_last_error(&"€".repeat(MESSAGE_BYTES));
        assert_eq!(message(), "€".repeat(681) + "...");
    }
}
