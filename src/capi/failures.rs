//! Failures that the caller reports.

use std::ffi::{CStr, c_char, c_int, c_void};

use super::completion::class_of;
use super::context::nicsel_context;
use super::guard;
use super::peers::{self, nicsel_pair};
use super::pointer::{Output, required};
use super::selection::nicsel_selection;
use super::status::nicsel_status::{self, NICSEL_OK};
use crate::peers::{Pair, Path};

/// Tell the context that a port would not open. While the port rests, selections give the rank the next port, and
/// NICSEL_NO_NIC once none is left. Since 1.2.
///
/// @param selection One rank's, which `context` made.
/// @param rail      An index for nicsel_selection_nic().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_report_unopened(
    context: *mut nicsel_context,
    selection: *const nicsel_selection,
    rail: usize,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract. The references are shared, as other threads may be selecting.
        let (context, selection) =
            unsafe { (required(context, "context")?, required(selection, "selection")?) };
        context.context.report_unopened(selection.of_one_rank()?, rail).map(|()| NICSEL_OK)
    })
}

/// Tell the context that an operation on a pair has failed, or with NICSEL_FAULT_NONE that the pair works.
///
/// A pair that fails rests. If a port fails with three nodes, the port rests. A flushed operation and a mistake of the
/// caller's count against nothing, so every failed completion may be reported. It reads no file. Since 1.2.
///
/// @param pair   From nicsel_record_pair(), with the record of `selection` and `theirs`.
/// @param fault  A nicsel_fault.
/// @param cause  NULL, or the sentence that came with `fault`. It tells a peer that refused from one that is silent.
/// @return NICSEL_OK, or NICSEL_ERR_ARGUMENT for an unknown rail or class or a bad record, and then nothing changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_report_pair(
    context: *mut nicsel_context,
    selection: *const nicsel_selection,
    theirs: *const c_void,
    theirs_size: usize,
    pair: *const nicsel_pair,
    fault: c_int,
    cause: *const c_char,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract. A pair starts with its two rails; its enum is not read, as it may hold anything.
        let (context, selection, theirs, &[rail, peer_rail], cause) = unsafe {
            (
                required(context, "context")?,
                required(selection, "selection")?,
                peers::peers_record(theirs, theirs_size)?,
                required(pair.cast::<[u32; 2]>(), "pair")?,
                if cause.is_null() { c"" } else { CStr::from_ptr(cause) },
            )
        };
        let pair = Pair {
            rail: rail as usize,
            peer_rail: peer_rail as usize,
            bandwidth_mbps: None,
            path: Path::Assumed,
        };
        context.context.report(selection.of_one_rank()?, pair, &theirs, (class_of(fault)?, cause))?;
        Ok(NICSEL_OK)
    })
}

/// Like nicsel_record_export(), for one peer. The record also says which pairs have failed between the two, so that
/// nicsel_record_pair() gives both ends the same working pairs, whichever of them reported. Since 1.2.
///
/// @param theirs Any earlier record of that peer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_record_export_for(
    context: *const nicsel_context,
    selection: *const nicsel_selection,
    theirs: *const c_void,
    theirs_size: usize,
    record: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        unsafe {
            let size = peers::zeroed(size, "size")?;
            let (context, selection) = (required(context, "context")?, required(selection, "selection")?);
            let theirs = peers::peers_record(theirs, theirs_size)?;
            let ours = context.context.record_for(selection.of_one_rank()?, &theirs)?;
            peers::write_record(&ours, record, capacity, size)
        }
    })
}

/// Read the machine again, as nicsel_context_refresh() does, and say whether the rank's own ports, GIDs or indexes have
/// changed. A port that the rank has lost rests, so a flapping link is not taken back each time it returns. Since 1.2.
///
/// @param selection    One rank's, which `context` made. It stays valid.
/// @param[out] changed NULL if nothing has changed. Otherwise the answer to the same request now, which may have no NIC:
///                     export its record, and release it with nicsel_selection_free().
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_selection_refresh(
    context: *mut nicsel_context,
    selection: *const nicsel_selection,
    changed: *mut *mut nicsel_selection,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let (output, nicsel_context { context, logger }, selection) = unsafe {
            (
                Output::required(changed, "changed")?,
                required(context, "context")?,
                required(selection, "selection")?,
            )
        };
        if let Some(fresh) = context.refresh_selection(selection.of_one_rank()?)? {
            logger.report(context.config().log, &fresh);
            output.give(nicsel_selection::new(fresh, &selection.devices, &selection.infos));
        }
        Ok(NICSEL_OK)
    })
}
