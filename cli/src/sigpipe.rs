//! Hands SIGPIPE on to a command as this process was given it.
//!
//! Rust ignores the signal before `main`, and resets it to the default for a command.

#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use libc::{SIG_DFL, SIG_IGN, SIGPIPE, signal};

static INHERITED: AtomicUsize = AtomicUsize::new(SIG_DFL);

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = remember;

extern "C" fn remember() {
    // SAFETY: it installs no handler, and Rust is about to do the same.
    INHERITED.store(unsafe { signal(SIGPIPE, SIG_IGN) }, Ordering::Relaxed);
}

pub fn keep_for(command: &mut Command) {
    let restore = || {
        // SAFETY: it puts back what the process had.
        unsafe { signal(SIGPIPE, INHERITED.load(Ordering::Relaxed)) };
        Ok(())
    };
    // SAFETY: `signal` may be called between fork and exec.
    unsafe { command.pre_exec(restore) };
}
