//! The ways to select.

use super::context::nicsel_context;
use super::guard;
use super::pointer::{Output, null_argument};
use super::request::{self, nicsel_request};
use super::selection::nicsel_selection;
use super::status::nicsel_status::{self, NICSEL_NO_NIC, NICSEL_OK};
use super::status::set_last_error;
use crate::base::Result;
use crate::edge::fi_abi::fi_info;
use crate::edge::lists::{self, ibv_device};
use crate::edge::steering;
use crate::job::check_rank_count;
use crate::select::{Offer, Selection};

/// Choose a rank's NICs. Equal inputs give equal answers in every process, so ranks need not talk.
///
/// @param context        NULL to read the variables and this machine for this call alone.
/// @param request        NULL to leave all to the launcher and the affinity. Read during the call only.
/// @param[out] selection Set with NICSEL_OK and with NICSEL_NO_NIC. Release with nicsel_selection_free().
/// @return NICSEL_OK with at least one NIC, NICSEL_NO_NIC with none, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_select(
    context: *const nicsel_context,
    request: *const nicsel_request,
    selection: *mut *mut nicsel_selection,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let (output, chosen) = unsafe {
            (Output::required(selection, "selection")?, choose(context, request, &Offer::Machine)?)
        };
        let status = status_of(chosen.failure());
        output.give(nicsel_selection::new(chosen, &[], &[]));
        Ok(status)
    })
}

/// The same, among the devices of the caller's list. Each NIC's `ibv_device` is an entry of it.
///
/// @param list From ibv_get_device_list(), or any such array that ends in NULL. It is not changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_select_ibv_device(
    context: *const nicsel_context,
    request: *const nicsel_request,
    list: *const *mut ibv_device,
    selection: *mut *mut nicsel_selection,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let output = unsafe { Output::required(selection, "selection") }?;
        if list.is_null() {
            return Err(null_argument("list"));
        }
        // SAFETY: the header's contract, and not NULL.
        let (devices, offer) = unsafe { lists::read_devices(list) }?;
        // SAFETY: the header's contract.
        let chosen = unsafe { choose(context, request, &offer) }?;
        let status = status_of(chosen.failure());
        output.give(nicsel_selection::new(chosen, &devices, &[]));
        Ok(status)
    })
}

/// The same, among the entries of a libfabric list. Only entries of the head's type compete; the head
/// is the first entry that "provider-include" and "provider-exclude" allow.
///
/// @param list           From fi_getinfo(), or the tail of such a list. It is not changed.
/// @param fi_version     The result of fi_version(). A major version above 2 is NICSEL_ERR_UNSUPPORTED.
/// @param[out] entry     With NICSEL_OK the node of `list` whose `preference` is 0, and otherwise NULL.
/// @param[out] selection NULL, or as for nicsel_select(). Each NIC's `fi_info` is a node of `list`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_select_fi_info(
    context: *const nicsel_context,
    request: *const nicsel_request,
    list: *mut fi_info,
    fi_version: u32,
    entry: *mut *mut fi_info,
    selection: *mut *mut nicsel_selection,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let (output, entry) = unsafe { (Output::optional(selection), Output::required(entry, "entry")?) };
        if list.is_null() {
            return Err(null_argument("list"));
        }
        // SAFETY: the header's contract.
        let (infos, offer) = unsafe { lists::read_entries(list, fi_version) }?;
        // SAFETY: the header's contract.
        let chosen = unsafe { choose(context, request, &offer) }?;
        if let Some(position) =
            chosen.nics.iter().min_by_key(|nic| nic.preference).and_then(|nic| nic.list_position)
        {
            entry.store(infos[position]);
        }
        let status = status_of(chosen.failure());
        if let Some(output) = output {
            output.give(nicsel_selection::new(chosen, &[], &infos));
        }
        Ok(status)
    })
}

/// Choose for every local rank at once, on the machine as last read. Each gets what nicsel_select() would
/// give it on a new context, with the same `peer_cpus` and `peer_gpus`. Since 1.1.
///
/// @param request        Needs `local_size`. Only `peer_cpus` and `peer_gpus` tell where the ranks are.
/// @param[out] selection As for nicsel_select(). It has the NICs of local rank 0, then those of rank 1 and
///                       so on, each with its `local_rank`, and verdicts on the ports that are no rails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_select_all(
    context: *const nicsel_context,
    request: *const nicsel_request,
    selection: *mut *mut nicsel_selection,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let (output, context, job) = unsafe {
            (Output::required(selection, "selection")?, context.as_ref(), request::node_job(request)?)
        };
        check_rank_count(job.local_size.unwrap_or(0)).map_err(|error| error.about("request->local_size"))?;
        let plan = nicsel_context::with(context, |nicsel_context { context, logger }| {
            let plan = context.plan(&job)?;
            logger.report(context.config().log, &plan);
            Ok(plan)
        })?;
        output.give(nicsel_selection::of_node(&plan));
        Ok(status_of(plan.failure()))
    })
}

/// Work out the variables of `nicsel env`, which steer UCX, libfabric and NCCL in a rank that does not link
/// nicsel. The selection has the NICs that the variables give the rank, best first. No variable is set: read
/// them with nicsel_selection_variable(), also after NICSEL_NO_NIC, and apply all of them. A variable that the
/// user has set is left alone. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_steer(
    context: *const nicsel_context,
    request: *const nicsel_request,
    selection: *mut *mut nicsel_selection,
) -> nicsel_status {
    guard::status(|| {
        // SAFETY: the header's contract.
        let (output, context, job) =
            unsafe { (Output::required(selection, "selection")?, context.as_ref(), request::job(request)?) };
        let (chosen, changes) = nicsel_context::with(context, |nicsel_context { context, logger }| {
            let (chosen, changes) = steering::select(context, &job, "")?;
            logger.report(context.config().log, &chosen);
            Ok((chosen, changes))
        })?;
        let status = status_of(chosen.failure());
        output.give(nicsel_selection::new(chosen, &[], &[]).with_variables(&changes));
        Ok(status)
    })
}

/// # Safety
/// `context` and `request` are NULL or as the header describes them.
unsafe fn choose(
    context: *const nicsel_context,
    request: *const nicsel_request,
    offer: &Offer,
) -> Result<Selection> {
    // SAFETY: the caller's promise.
    let (context, job) = unsafe { (context.as_ref(), request::job(request)?) };
    nicsel_context::with(context, |nicsel_context { context, logger }| {
        let selection = context.select_from(offer, &job)?;
        logger.report(context.config().log, &selection);
        Ok(selection)
    })
}

fn status_of(failure: Option<String>) -> nicsel_status {
    let Some(failure) = failure else { return NICSEL_OK };
    set_last_error(&failure);
    NICSEL_NO_NIC
}
