//! A selection, laid out for C.

use std::ffi::{CString, c_char};
use std::ptr;

use once_cell::race::OnceBox;

use super::answer::{Strings, nicsel_nic, nicsel_rank, nicsel_variable, nicsel_verdict, nicsel_warning};
use super::pointer::{self, c_string};
use crate::base::{Error, Result};
use crate::edge::fi_abi::{fi_info, name_bytes};
use crate::edge::lists::ibv_device;
use crate::job::RankReport;
use crate::select::{Plan, Rejection, Selection, Warning};
use crate::steer::variables::Changes;

/// A rank's NICs, and a verdict on every other port. It never changes, so any thread may read it.
pub struct nicsel_selection {
    nics: Vec<nicsel_nic>,
    verdicts: Vec<nicsel_verdict>,
    warnings: Vec<nicsel_warning>,
    variables: Vec<nicsel_variable>,
    rank: nicsel_rank,
    explanation: CString,
    json: OnceBox<CString>,
    /// The same answer, for the calls that take it further. `None` if it is for the whole node.
    answer: Option<Selection>,
    /// The caller's list that it was made from, if any.
    pub(super) devices: Vec<*mut ibv_device>,
    pub(super) infos: Vec<*mut fi_info>,
    strings: Strings,
}

impl nicsel_selection {
    /// At most one of `devices` and `infos` has entries: the list that the selection was made from.
    pub(super) fn new(selection: Selection, devices: &[*mut ibv_device], infos: &[*mut fi_info]) -> Self {
        let rank = selection.rank.clone().unwrap_or_default();
        let lines = if selection.rejected.is_empty() && selection.nics.is_empty() {
            vec![selection.summary()]
        } else {
            selection.explanation()
        };
        let mut this = Self::without_nics(&selection.rejected, &selection.warnings, &rank, &lines);
        for nic in &selection.nics {
            this.nics.push(nicsel_nic::new(nic, rank.local_rank, devices, infos, &mut this.strings));
        }
        Self { answer: Some(selection), devices: devices.into(), infos: infos.into(), ..this }
    }

    pub(super) fn of_one_rank(&self) -> Result<&Selection> {
        self.answer
            .as_ref()
            .ok_or_else(|| Error::argument("selection is for the whole node, and not for one rank"))
    }

    pub(super) fn of_node(plan: &Plan) -> Self {
        let mut this =
            Self::without_nics(&plan.rejected, &plan.warnings, &RankReport::default(), &plan.explanation());
        for rank in &plan.ranks {
            for nic in &rank.nics {
                this.nics.push(nicsel_nic::new(nic, Some(rank.local_rank), &[], &[], &mut this.strings));
            }
        }
        this
    }

    pub(super) fn with_variables(mut self, changes: &Changes) -> Self {
        let unset = changes.unset.iter().map(|name| (name.as_str(), None));
        let set = changes.set.iter().map(|(name, value)| (*name, Some(value)));
        for (name, value) in unset.chain(set) {
            self.variables.push(nicsel_variable {
                struct_size: size_of::<nicsel_variable>() as u32,
                reserved: 0,
                name: self.strings.keep(name),
                value: value.map_or(ptr::null(), |value| self.strings.keep(value)),
            });
        }
        self
    }

    fn without_nics(
        rejected: &[Rejection],
        warnings: &[Warning],
        rank: &RankReport,
        lines: &[String],
    ) -> Self {
        let mut strings = Strings::default();
        let verdicts = (rejected.iter())
            .map(|rejection| nicsel_verdict {
                struct_size: size_of::<nicsel_verdict>() as u32,
                port: rejection.port,
                device: strings.keep(&rejection.device),
                reason: strings.keep(rejection.reason.code()),
                detail: strings.keep(&rejection.detail),
            })
            .collect();
        let warnings = (warnings.iter())
            .map(|warning| nicsel_warning {
                struct_size: size_of::<nicsel_warning>() as u32,
                reserved: 0,
                code: strings.keep(warning.code.code()),
                detail: strings.keep(&warning.detail),
            })
            .collect();
        Self {
            nics: Vec::new(),
            verdicts,
            warnings,
            variables: Vec::new(),
            rank: nicsel_rank::new(rank, &mut strings),
            explanation: c_string(&(lines.join("\n") + "\n")),
            json: OnceBox::new(),
            answer: None,
            devices: Vec::new(),
            infos: Vec::new(),
            strings,
        }
    }
}

/// # Safety
/// `selection` is NULL or live.
unsafe fn item<T>(
    selection: *const nicsel_selection,
    list: fn(&nicsel_selection) -> &[T],
    index: usize,
) -> *const T {
    // SAFETY: the caller's promise.
    unsafe { selection.as_ref() }
        .and_then(|selection| list(selection).get(index))
        .map_or(ptr::null(), ptr::from_ref)
}

/// How many NICs the rank was given; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_selection_nic_count(selection: *const nicsel_selection) -> usize {
    // SAFETY: the header's contract.
    unsafe { selection.as_ref() }.map_or(0, |selection| selection.nics.len())
}

/// The rank's rail number `index`, from 0. NULL past the last, or for a NULL selection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_selection_nic(
    selection: *const nicsel_selection,
    index: usize,
) -> *const nicsel_nic {
    // SAFETY: the header's contract.
    unsafe { item(selection, |selection| &selection.nics, index) }
}

/// The verdict on one of the ports that were not chosen. NULL past the last, or for a NULL selection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_selection_verdict(
    selection: *const nicsel_selection,
    index: usize,
) -> *const nicsel_verdict {
    // SAFETY: the header's contract.
    unsafe { item(selection, |selection| &selection.verdicts, index) }
}

/// Look up one port. Since 1.2.
///
/// @param[out] verdict NULL, or set to why the port was not chosen. That is NULL for a chosen or an unknown port.
/// @return The NIC if the rank was given that port, and otherwise NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_selection_find(
    selection: *const nicsel_selection,
    device: *const c_char,
    port: u32,
    verdict: *mut *const nicsel_verdict,
) -> *const nicsel_nic {
    // SAFETY: the header's contract, and the selection's own names are C strings.
    unsafe {
        let (nics, verdicts) = selection.as_ref().map_or((&[][..], &[][..]), |it| (&it.nics, &it.verdicts));
        let is_it = |name, number| number == port && name_bytes(name) == name_bytes(device);
        let nic = nics.iter().find(|nic| is_it(nic.device, nic.port));
        if !verdict.is_null() {
            let found = verdicts.iter().find(|verdict| nic.is_none() && is_it(verdict.device, verdict.port));
            verdict.write(found.map_or(ptr::null(), ptr::from_ref));
        }
        nic.map_or(ptr::null(), ptr::from_ref)
    }
}

/// One of the warnings. NULL past the last, or for a NULL selection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_selection_warning(
    selection: *const nicsel_selection,
    index: usize,
) -> *const nicsel_warning {
    // SAFETY: the header's contract.
    unsafe { item(selection, |selection| &selection.warnings, index) }
}

/// One of the changes that nicsel_steer() asks for. NULL past the last, or for a NULL selection. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_selection_variable(
    selection: *const nicsel_selection,
    index: usize,
) -> *const nicsel_variable {
    // SAFETY: the header's contract.
    unsafe { item(selection, |selection| &selection.variables, index) }
}

/// The rank that the NICs were chosen for. NULL for a NULL selection. Since 1.1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_selection_rank(selection: *const nicsel_selection) -> *const nicsel_rank {
    // SAFETY: the header's contract.
    unsafe { selection.as_ref() }.map_or(ptr::null(), |selection| &selection.rank)
}

/// The NICs, the verdicts and what is known of the rank, as lines. It belongs to the selection; "" for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_selection_explanation(selection: *const nicsel_selection) -> *const c_char {
    // SAFETY: the header's contract.
    unsafe { selection.as_ref() }.map_or(c"".as_ptr(), |selection| selection.explanation.as_ptr())
}

/// One rank's selection as `nicsel select --json` prints it, for a binding in another language. It belongs to the
/// selection; "null" for NULL, and for the selection of a whole node. Since 1.2.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_selection_json(selection: *const nicsel_selection) -> *const c_char {
    // SAFETY: the header's contract.
    let Some(selection) = (unsafe { selection.as_ref() }) else { return c"null".as_ptr() };
    let write = || Box::new(c_string(&serde_json::to_string(&selection.answer).unwrap_or("null".into())));
    selection.json.get_or_init(write).as_ptr()
}

/// Release a selection, or NULL, and all that was read from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nicsel_selection_free(selection: *mut nicsel_selection) {
    // SAFETY: the header's contract.
    unsafe { pointer::free(selection) }
}
