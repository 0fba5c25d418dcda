//! Tells a read that failed for want of descriptors or memory from one that found nothing.
//!
//! The readers take any failure as "the source does not say". So each failure passes through [`noted`],
//! and [`watch`] fails the whole reading if one of them said nothing about the machine.

use std::cell::Cell;
use std::io;

use crate::base::{Error, Result};

thread_local! {
    static ERRNO: Cell<Option<i32>> = const { Cell::new(None) };
}

pub(super) fn noted<T>(outcome: io::Result<T>) -> io::Result<T> {
    if let Err(error) = &outcome
        && let Some(errno @ (libc::EMFILE | libc::ENFILE | libc::ENOMEM | libc::ENOBUFS)) =
            error.raw_os_error()
    {
        ERRNO.set(Some(errno));
    }
    outcome
}

pub(super) fn watch<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    ERRNO.set(None);
    let outcome = read();
    match ERRNO.take() {
        Some(errno) => {
            Err(Error::bad_source(format!("cannot read it: {}", io::Error::from_raw_os_error(errno))))
        }
        None => outcome,
    }
}
