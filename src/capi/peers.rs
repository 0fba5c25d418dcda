//! Records of a rank's rails, and the pairs that two of them give.

use std::ffi::c_void;

use super::context::nicsel_context;
use super::guard;
use super::pointer::{self, null_argument};
use super::selection::nicsel_selection;
use super::status::nicsel_status::{self, NICSEL_ERR_LENGTH, NICSEL_NO_NIC, NICSEL_OK};
use super::status::set_last_error;
use crate::base::{Error, Result};
use crate::peers::{Pair, Path, Record};

/// How two rails reach each other.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum nicsel_path {
    /// Nothing that is known stands against it. Such pairs are given only where there are no others.
    NICSEL_PATH_ASSUMED = 0,
    /// They are in one subnet, or in one plane of the "planes" setting.
    NICSEL_PATH_DIRECT = 1,
    /// Each has a route to the other.
    NICSEL_PATH_ROUTED = 2,
}

/// Two rails that can talk. This struct never grows.
#[repr(C)]
pub struct nicsel_pair {
    /// This rank's end, as an index for nicsel_selection_nic().
    pub rail: u32,
    /// The peer's end, as an index into its selection.
    pub peer_rail: u32,
    /// The nominal rate of the slower end in megabits a second; 0 if neither is known.
    pub bandwidth_mbps: u32,
    /// How they reach each other.
    pub path: nicsel_path,
}

/// Write the record of a rank's rails, to be sent to its peers as any address is. It is the same on every
/// architecture, and takes 10 bytes and some tens for each rail. Since 1.1.
///
/// @param context     The one that made `selection`, or NULL if that was NULL.
/// @param selection   One rank's, of at most 255 NICs. One with none has a record too.
/// @param[out] record Room for `capacity` bytes. NULL with a capacity of 0 asks only for the size.
/// @param[out] size   The record's length, set with NICSEL_OK and NICSEL_ERR_LENGTH.
/// @return NICSEL_OK; NICSEL_ERR_LENGTH if `record` is too short, and then it is not written; or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_record_export(
    context: *const nicsel_context,
    selection: *const nicsel_selection,
    record: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let (context, selection, size) =
            unsafe { (context.as_ref(), selection.as_ref(), zeroed(size, "size")?) };
        let selection = selection.ok_or_else(|| null_argument("selection"))?;
        if record.is_null() && capacity > 0 {
            return Err(null_argument("record"));
        }
        let Some(answer) = &selection.answer else {
            return Err(Error::argument("selection is for the whole node, and a record is of one rank"));
        };
        let ours = nicsel_context::with(context, |context| context.context.record(answer))?;
        *size = ours.as_bytes().len();
        if record.is_null() {
            return Ok(NICSEL_OK);
        }
        if capacity < *size {
            set_last_error(&format!("the record takes {size} bytes, and there is room for {capacity}"));
            return Ok(NICSEL_ERR_LENGTH);
        }
        // SAFETY: the header's contract, and it has been found to fit.
        unsafe { record.cast::<u8>().copy_from_nonoverlapping(ours.as_bytes().as_ptr(), *size) };
        Ok(NICSEL_OK)
    })
}

/// Find which of this rank's rails to connect to which of a peer's: as many pairs as there can be with no
/// rail in two, and of those lists the fastest, best pair first. The peer gets the same list with the
/// ends exchanged, so when a pair fails, both go on to the next. It reads nothing but its arguments, and
/// keeps no memory. Since 1.1.
///
/// @param ours, theirs Records from nicsel_record_export(). Padding after either is ignored.
/// @param[out] pairs   Room for `capacity` pairs. There are no more than this rank has NICs.
/// @param[out] count   How many were written: the best `capacity` of them.
/// @return NICSEL_OK; NICSEL_NO_NIC if no two rails can talk, and nicsel_last_error() says why;
///         NICSEL_ERR_ARGUMENT for a cut or garbled record; NICSEL_ERR_UNSUPPORTED for a newer one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_record_pair(
    ours: *const c_void,
    ours_size: usize,
    theirs: *const c_void,
    theirs_size: usize,
    pairs: *mut nicsel_pair,
    capacity: usize,
    count: *mut usize,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let (count, ours, theirs) = unsafe {
            (
                zeroed(count, "count")?,
                pointer::bytes(ours, ours_size, "ours")?,
                pointer::bytes(theirs, theirs_size, "theirs")?,
            )
        };
        if pairs.is_null() && capacity > 0 {
            return Err(null_argument("pairs"));
        }
        let ours = Record::from_bytes(ours).map_err(|error| error.about("this rank's record"))?;
        let theirs = Record::from_bytes(theirs).map_err(|error| error.about("the peer's record"))?;
        let found = match ours.pairs(&theirs) {
            Ok(found) => found,
            Err(why) => {
                set_last_error(&why.to_string());
                return Ok(NICSEL_NO_NIC);
            }
        };
        *count = found.len().min(capacity);
        for (position, &pair) in found[..*count].iter().enumerate() {
            // SAFETY: the header's contract, and the position is below the capacity.
            unsafe { pairs.add(position).write(pair.into()) };
        }
        Ok(NICSEL_OK)
    })
}

/// A count that a call returns, which reads 0 after an error.
///
/// # Safety
/// `count` is NULL, or writable during `'a`.
unsafe fn zeroed<'a>(count: *mut usize, name: &str) -> Result<&'a mut usize> {
    if count.is_null() {
        return Err(null_argument(name));
    }
    // SAFETY: the caller's promise, and it is written before it is borrowed.
    unsafe {
        count.write(0);
        Ok(&mut *count)
    }
}

impl From<Pair> for nicsel_pair {
    fn from(pair: Pair) -> Self {
        Self {
            rail: pair.rail as u32,
            peer_rail: pair.peer_rail as u32,
            bandwidth_mbps: pair.bandwidth_mbps.unwrap_or(0),
            path: match pair.path {
                Path::Direct => nicsel_path::NICSEL_PATH_DIRECT,
                Path::Routed => nicsel_path::NICSEL_PATH_ROUTED,
                Path::Assumed => nicsel_path::NICSEL_PATH_ASSUMED,
            },
        }
    }
}
