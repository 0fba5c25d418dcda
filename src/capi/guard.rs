//! Turns the outcome of a call into its status.

use super::status::{nicsel_status, set_last_error};
use crate::base::Result;
use crate::edge::panic::catch_quietly;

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

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;
    use crate::capi::status::nicsel_last_error;

    fn message() -> String {
        // SAFETY: the buffer is NUL-terminated and lives as long as this thread.
        unsafe { CStr::from_ptr(nicsel_last_error()) }.to_str().unwrap().to_owned()
    }

    #[test]
    fn a_panic_becomes_a_status_that_names_it() {
        assert_eq!(status(|| panic!("index {}", 7)), nicsel_status::NICSEL_ERR_INTERNAL);
        assert_eq!(message(), "internal error in nicsel, please report it: index 7");
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        set_last_error(&"€".repeat(1000));
        assert_eq!(message(), "€".repeat(681) + "...");
    }
}
