//! Records of a rank's rails, and the pairs that two of them give.

use std::ffi::c_void;

use super::context::nicsel_context;
use super::guard;
use super::pointer::{self, null_argument, required};
use super::selection::nicsel_selection;
use super::status::nicsel_status::{self, NICSEL_ERR_LENGTH, NICSEL_NO_NIC, NICSEL_OK};
use super::status::set_last_error;
use crate::base::Result;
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
/// architecture, and takes 16 bytes and some tens for each rail. Since 1.1.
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
        unsafe {
            let size = zeroed(size, "size")?;
            let answer = required(selection, "selection")?.of_one_rank()?;
            let ours = nicsel_context::with(context.as_ref(), |context| context.context.record(answer))?;
            write_record(&ours, record, capacity, size)
        }
    })
}

/// # Safety
/// `room` is NULL, or writable for `capacity` bytes.
pub(super) unsafe fn write_record(
    record: &Record,
    room: *mut c_void,
    capacity: usize,
    size: &mut usize,
) -> Result<nicsel_status> {
    if room.is_null() && capacity > 0 {
        return Err(null_argument("record"));
    }
    *size = record.as_bytes().len();
    if room.is_null() {
        return Ok(NICSEL_OK);
    }
    if capacity < *size {
        set_last_error(&format!("the record takes {size} bytes, and there is room for {capacity}"));
        return Ok(NICSEL_ERR_LENGTH);
    }
    // SAFETY: the caller's promise, and the record has been found to fit.
    unsafe { room.cast::<u8>().copy_from_nonoverlapping(record.as_bytes().as_ptr(), *size) };
    Ok(NICSEL_OK)
}

/// # Safety
/// `theirs` is NULL, or readable for `size` bytes.
pub(super) unsafe fn peers_record(theirs: *const c_void, size: usize) -> Result<Record> {
    // SAFETY: the caller's promise.
    let bytes = unsafe { pointer::bytes(theirs, size, "theirs") }?;
    Record::from_bytes(bytes).map_err(|error| error.about("the peer's record"))
}

/// Find which of this rank's rails to connect to which of a peer's: as many pairs as there can be with no
/// rail in two, and of those lists the fastest, best pair first. The peer gets the same list with the
/// ends exchanged, so when a pair fails, both go on to the next. Pairs that either record has as failed
/// are left out, unless no other is left. It reads nothing but its arguments, and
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
                peers_record(theirs, theirs_size)?,
            )
        };
        if pairs.is_null() && capacity > 0 {
            return Err(null_argument("pairs"));
        }
        let ours = Record::from_bytes(ours).map_err(|error| error.about("this rank's record"))?;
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
pub(super) unsafe fn zeroed<'a>(count: *mut usize, name: &str) -> Result<&'a mut usize> {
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
