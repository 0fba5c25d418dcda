//! Where a selection's explanation goes: the caller's callback, or standard error if the user asked.

use std::ffi::{c_char, c_void};

use super::pointer::c_string;
use crate::config::LogLevel;
use crate::edge::log::{Logged, print};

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
    pub(super) fn report(self, asked: LogLevel, answer: &impl Logged) {
        let Some(callback) = self.callback else { return print(asked, answer) };
        let lines = answer.lines().into_iter().map(|line| (nicsel_log_level::NICSEL_LOG_INFO, line));
        let warnings =
            answer.warning_lines().into_iter().map(|line| (nicsel_log_level::NICSEL_LOG_WARNING, line));
        for (level, line) in lines.chain(warnings) {
            // SAFETY: the caller gave this function and its argument, and the line is a C string.
            unsafe { callback(self.user, level, c_string(&line).as_ptr()) };
        }
    }
}
