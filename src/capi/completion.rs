//! Failed completions. This is the caller's error path: no allocation, no lock, no panic, so no guard.

use std::ffi::{c_char, c_int};

use crate::base::{Error, Result};
use crate::edge::fi_abi::{fi_cq_err_entry, name_bytes};
use crate::transport::completion::{self, Class, Diagnosis, ErrorEntry};

/// What a failed completion calls for. Later releases may add values: treat those as
/// NICSEL_FAULT_UNKNOWN.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum nicsel_fault {
    /// The operation succeeded.
    NICSEL_FAULT_NONE = 0,
    /// An unknown code, or a NULL argument. It is safest to treat it as fatal.
    NICSEL_FAULT_UNKNOWN = 1,
    /// A receive ended without a message, as for a damaged packet. Post its buffer again.
    NICSEL_FAULT_REPOST = 2,
    /// Nothing was delivered and the endpoint is sound. Make progress, then post the operation again.
    NICSEL_FAULT_RETRY = 3,
    /// The operation was cancelled or flushed. Its buffer is the caller's again.
    NICSEL_FAULT_CANCELLED = 4,
    /// The message did not fit the receive. Fail that request (MPI_ERR_TRUNCATE) and go on.
    NICSEL_FAULT_TRUNCATED = 5,
    /// The connection to one peer is broken. Fail its operations, or connect again.
    NICSEL_FAULT_PEER_LOST = 6,
    /// This process's request, registration or limits are at fault. Posting it again will not help,
    /// and a verbs queue pair has stopped.
    NICSEL_FAULT_LOCAL = 7,
    /// The device, the queue or the data cannot be trusted. Stop using the endpoint.
    NICSEL_FAULT_FATAL = 8,
    /// Not a failure: an FI_PEEK found no message.
    NICSEL_FAULT_NO_MATCH = 9,
    /// Not a failure: under FI_SOURCE_ERR, a message arrived from the unknown address in `err_data`.
    NICSEL_FAULT_NEW_SENDER = 10,
}

const CLASSES: [(nicsel_fault, Class); 11] = [
    (nicsel_fault::NICSEL_FAULT_NONE, Class::Success),
    (nicsel_fault::NICSEL_FAULT_UNKNOWN, Class::Unknown),
    (nicsel_fault::NICSEL_FAULT_REPOST, Class::Repost),
    (nicsel_fault::NICSEL_FAULT_RETRY, Class::Retry),
    (nicsel_fault::NICSEL_FAULT_CANCELLED, Class::Cancelled),
    (nicsel_fault::NICSEL_FAULT_TRUNCATED, Class::Truncated),
    (nicsel_fault::NICSEL_FAULT_PEER_LOST, Class::PeerLost),
    (nicsel_fault::NICSEL_FAULT_LOCAL, Class::Local),
    (nicsel_fault::NICSEL_FAULT_FATAL, Class::Fatal),
    (nicsel_fault::NICSEL_FAULT_NO_MATCH, Class::NoMatch),
    (nicsel_fault::NICSEL_FAULT_NEW_SENDER, Class::NewSender),
];

impl From<Class> for nicsel_fault {
    fn from(class: Class) -> Self {
        CLASSES
            .iter()
            .find(|(_, ours)| *ours == class)
            .map_or(Self::NICSEL_FAULT_UNKNOWN, |(theirs, _)| *theirs)
    }
}

pub(super) fn class_of(fault: c_int) -> Result<Class> {
    let found = CLASSES.iter().find(|(theirs, _)| *theirs as c_int == fault).map(|(_, ours)| *ours);
    found.ok_or_else(|| Error::argument(format!("fault is {fault}, which this library does not know")))
}

/// Give the result of fi_cq_readerr() one meaning on every version of libfabric.
///
/// @param result  What fi_cq_readerr() returned.
/// @return 1 if an entry was read, 0 if none was waiting, or else the negative error code unchanged.
/// Threads: any. It allocates nothing and takes no lock.
#[unsafe(no_mangle)]
pub extern "C" fn nicsel_readerr_normalize(result: isize) -> isize {
    completion::entries_read(result)
}

/// Classify an entry from fi_cq_readerr().
///
/// @param provider   The endpoint's `fabric_attr->prov_name`, which gives `prov_errno` its meaning.
/// @param entry      Of any API version: only `flags`, `err` and `prov_errno` are read.
/// @param[out] cause NULL, or always set to a static sentence with the likely cause.
/// @return The class; NICSEL_FAULT_UNKNOWN if `provider` or `entry` is NULL.
/// Threads: any. It allocates nothing and takes no lock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_cq_error_classify(
    provider: *const c_char,
    entry: *const fi_cq_err_entry,
    cause: *mut *const c_char,
) -> nicsel_fault {
    // SAFETY: each is NULL or valid, and our struct is shorter than the oldest entry.
    let diagnosis = match unsafe { (name_bytes(provider), entry.as_ref()) } {
        (Some(provider), Some(&fi_cq_err_entry { flags, err, prov_errno, .. })) => {
            completion::of_error_entry(provider, ErrorEntry { flags, err, prov_errno })
        }
        (None, _) => (Class::Unknown, c"The provider's name is NULL."),
        (_, None) => (Class::Unknown, c"The error entry is NULL."),
    };
    // SAFETY: the caller passes NULL or a writable pointer.
    unsafe { report(diagnosis, cause) }
}

/// Classify the status of a verbs work completion.
///
/// @param status     An `enum ibv_wc_status`.
/// @param[out] cause NULL, or always set to a static sentence with the likely cause.
/// @return The class. Never one that invites posting again: a failure stops a connected queue pair.
/// Threads: any. It allocates nothing and takes no lock.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_wc_status_classify(status: c_int, cause: *mut *const c_char) -> nicsel_fault {
    // SAFETY: the caller passes NULL or a writable pointer.
    unsafe { report(completion::of_wc_status(status), cause) }
}

/// # Safety
/// `cause` is NULL or writable.
unsafe fn report((class, sentence): Diagnosis, cause: *mut *const c_char) -> nicsel_fault {
    if !cause.is_null() {
        // SAFETY: the caller's promise, and not NULL.
        unsafe { cause.write(sentence.as_ptr()) };
    }
    class.into()
}
