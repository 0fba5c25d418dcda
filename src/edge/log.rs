//! The log on standard error, which only `NICSEL_LOG` turns on.

use std::ffi::c_int;
use std::io::IsTerminal;
use std::mem::MaybeUninit;
use std::os::fd::BorrowedFd;
use std::ptr;

use rustix::fs::{FileType, fstat};
use rustix::io::{Errno, FdFlags, fcntl_getfd};

use crate::base::parse::switch;
use crate::config::LogLevel;
use crate::select::{Plan, Selection, warning_lines};
use crate::sys::os::variable;

/// An answer that can be logged.
pub trait Logged {
    /// Its explanation.
    fn lines(&self) -> Vec<String>;

    /// Why there is no NIC, if that is so, and every warning.
    fn warning_lines(&self) -> Vec<String>;
}

impl Logged for Selection {
    fn lines(&self) -> Vec<String> {
        self.explanation()
    }

    fn warning_lines(&self) -> Vec<String> {
        warning_lines(self.failure(), &self.warnings)
    }
}

impl Logged for Plan {
    fn lines(&self) -> Vec<String> {
        self.explanation()
    }

    fn warning_lines(&self) -> Vec<String> {
        warning_lines(self.failure(), &self.warnings)
    }
}

/// Writes as much of an answer to standard error as `NICSEL_LOG` asked for.
pub fn print(asked: LogLevel, answer: &impl Logged) {
    print_explanation(asked, answer);
    if asked >= LogLevel::Warning {
        answer.warning_lines().iter().for_each(|line| print_line(&format!("warning: {line}")));
    }
}

/// The same without the warnings, for a caller that always shows those.
pub fn print_explanation(asked: LogLevel, answer: &impl Logged) {
    if asked >= LogLevel::Info {
        answer.lines().iter().for_each(|line| print_line(line));
    }
}

/// One `write` a line keeps ranks from interleaving, and takes no lock that `fork` could strand.
pub fn print_line(line: &str) {
    let line = format!("nicsel[{}]: {line}\n", std::process::id());
    // A log that cannot be written is no reason to fail.
    without_signals(|| rustix::io::write(descriptor(libc::STDERR_FILENO), line.as_bytes()).err());
}

/// Whether a failure may be told without being asked for. A program that closed standard error has given
/// descriptor 2 to the next file or socket that it opened, and that looks the same as `2>file`.
pub fn may_print_unasked() -> bool {
    if variable("NICSEL_LOG")
        .is_some_and(|value| !value.trim().is_empty() && !matches!(switch(&value), Ok(false)))
    {
        return true;
    }
    let error = descriptor(libc::STDERR_FILENO);
    let (Ok(flags), Ok(file)) = (fcntl_getfd(error), fstat(error)) else { return false };
    // What closes on exec was not inherited.
    if flags.contains(FdFlags::CLOEXEC) {
        return false;
    }
    let is_output_too = fstat(descriptor(libc::STDOUT_FILENO))
        .is_ok_and(|output| (output.st_dev, output.st_ino) == (file.st_dev, file.st_ino));
    is_output_too || FileType::from_raw_mode(file.st_mode) == FileType::Fifo || error.is_terminal()
}

fn descriptor(number: c_int) -> BorrowedFd<'static> {
    // SAFETY: if it is closed, a call on it fails and does no more.
    unsafe { BorrowedFd::borrow_raw(number) }
}

/// Holds back the signals that a write can raise, and takes away the one that goes with the error of `write`.
fn without_signals(write: impl FnOnce() -> Option<Errno>) {
    let set_of = |signals: &[c_int]| {
        let mut set = MaybeUninit::uninit();
        // SAFETY: the first call fills the set.
        unsafe {
            libc::sigemptyset(set.as_mut_ptr());
            for &signal in signals {
                libc::sigaddset(set.as_mut_ptr(), signal);
            }
            set.assume_init()
        }
    };
    let (mut mask, mut pending) = (set_of(&[]), set_of(&[]));
    // SAFETY: the sets are valid, and only this thread's mask changes.
    unsafe {
        libc::pthread_sigmask(libc::SIG_BLOCK, &set_of(&[libc::SIGPIPE, libc::SIGXFSZ]), &mut mask);
        libc::sigpending(&mut pending);
    }
    let raised = match write() {
        Some(Errno::PIPE) => Some(libc::SIGPIPE),
        Some(Errno::FBIG) => Some(libc::SIGXFSZ),
        _ => None,
    };
    // SAFETY: the sets are valid, and a time of zero does not wait.
    unsafe {
        // One that was pending already is the program's.
        if let Some(signal) = raised.filter(|&signal| libc::sigismember(&pending, signal) == 0) {
            libc::sigtimedwait(
                &set_of(&[signal]),
                ptr::null_mut(),
                &libc::timespec { tv_sec: 0, tv_nsec: 0 },
            );
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
    }
}
