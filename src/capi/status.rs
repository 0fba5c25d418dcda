//! Result codes and the message that goes with them.

use std::cell::Cell;
use std::ffi::c_char;

use crate::base::ErrorKind;

/// The release of this header. nicsel_version() gives that of the running library.
pub const NICSEL_VERSION_MAJOR: u32 = 1;
/// It goes up when something is added.
pub const NICSEL_VERSION_MINOR: u32 = 2;

/// The result of a call. After any status but NICSEL_OK, nicsel_last_error() names the cause, except
/// for the inline functions.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum nicsel_status {
    /// The call did what was asked.
    NICSEL_OK = 0,
    /// Not a fault: no port is usable, or none reaches the peer. A selection is still returned, and
    /// holds the verdicts.
    NICSEL_NO_NIC = 1,
    /// A NULL pointer, a short `struct_size`, an unknown flag or enum value, a bad described port or
    /// a bad record.
    NICSEL_ERR_ARGUMENT = 2,
    /// A malformed setting or variable, or a rank that does not fit the machine.
    NICSEL_ERR_SETTING = 3,
    /// The description of the machine cannot be read.
    NICSEL_ERR_SOURCE = 4,
    /// This build or this machine cannot do what was asked.
    NICSEL_ERR_UNSUPPORTED = 5,
    /// A length is too short for the message prefix or for a record, or would overflow.
    NICSEL_ERR_LENGTH = 6,
    /// A bug in nicsel. The call had no effect.
    NICSEL_ERR_INTERNAL = 7,
}

impl From<ErrorKind> for nicsel_status {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Argument => Self::NICSEL_ERR_ARGUMENT,
            ErrorKind::Setting => Self::NICSEL_ERR_SETTING,
            ErrorKind::Source => Self::NICSEL_ERR_SOURCE,
            ErrorKind::Unsupported => Self::NICSEL_ERR_UNSUPPORTED,
        }
    }
}

const MESSAGE_BYTES: usize = 2048;
const ELLIPSIS: &str = "...";

// It has no destructor, so it can be used while a thread is exiting.
thread_local! {
    static LAST_ERROR: Cell<[u8; MESSAGE_BYTES]> = const { Cell::new([0; MESSAGE_BYTES]) };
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

/// One sentence on why this thread's latest unsuccessful call did not return NICSEL_OK.
///
/// @return Never NULL; empty if no call has failed. Valid until this thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn nicsel_last_error() -> *const c_char {
    LAST_ERROR.with(|message| message.as_ptr().cast_const().cast())
}

/// The running library's release, such as "1.0.0". The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn nicsel_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
