//! Where a selection's explanation goes: the host's callback, or standard error if the user asked.

use std::ffi::{c_char, c_void};

use super::pointer::c_string;
use crate::{LogLevel, Selection};

/// How much a line of the log matters.
#[repr(i32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum nicsel_log_level {
    /// Something that may stop or slow the job.
    NICSEL_LOG_WARNING = 1,
    /// Part of the explanation.
    NICSEL_LOG_INFO = 2,
}

/// Receives one line, without a newline, valid during the call. It is called on the selecting thread,
/// with no lock held, and must return normally.
pub type nicsel_log_fn =
    Option<unsafe extern "C" fn(user: *mut c_void, level: nicsel_log_level, line: *const c_char)>;

#[derive(Clone, Copy, Default)]
pub(super) struct Logger {
    pub callback: nicsel_log_fn,
    pub user: *mut c_void,
}

impl Logger {
    pub(super) fn report(self, asked: LogLevel, selection: &Selection) {
        let Some(callback) = self.callback else { return print(asked, selection) };
        let explanation =
            selection.explanation().into_iter().map(|line| (nicsel_log_level::NICSEL_LOG_INFO, line));
        for (level, line) in
            explanation.chain(warnings(selection).map(|line| (nicsel_log_level::NICSEL_LOG_WARNING, line)))
        {
            // SAFETY: the host gave this function and its argument, and the line is a C string.
            unsafe { callback(self.user, level, c_string(&line).as_ptr()) };
        }
    }
}

fn warnings(selection: &Selection) -> impl Iterator<Item = String> {
    selection.failure().into_iter().chain(selection.warnings.iter().map(|warning| warning.detail.clone()))
}

/// Writes as much of a selection to standard error as `NICSEL_LOG` asked for.
pub fn print(asked: LogLevel, selection: &Selection) {
    print_explanation(asked, selection);
    if asked >= LogLevel::Warning {
        warnings(selection).for_each(|line| print_line(&format!("warning: {line}")));
    }
}

/// The same without the warnings, for a caller that always shows those.
pub fn print_explanation(asked: LogLevel, selection: &Selection) {
    if asked >= LogLevel::Info {
        selection.explanation().iter().for_each(|line| print_line(line));
    }
}

/// One `write` a line keeps ranks from interleaving, and takes no lock that `fork` could strand.
pub fn print_line(line: &str) {
    let line = format!("nicsel[{}]: {line}\n", std::process::id());
    // SAFETY: the bytes are readable. A log that cannot be written is no reason to fail.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}
