//! `fi_getinfo`. Hints are laid out for the caller's version of it, so each version forwards to its own.

use std::ffi::{c_char, c_int, c_void};
use std::mem::transmute;
use std::ptr;

use nicsel::edge::constants::{FI_ENODATA, FI_ENOSYS, FI_PROV_ATTR_ONLY, OFI_PRIVATE_FLAGS};
use nicsel::edge::fi_abi::fi_info;
use nicsel::edge::lists::read_entries;

use super::{Edit, ReentryGuard, guarded, plan_edit};
use crate::loader::{Address, Binding, Library, Lookup, Symbol};

type GetInfo =
    unsafe extern "C" fn(u32, *const c_char, *const c_char, u64, *const c_void, *mut *mut fi_info) -> c_int;
type FreeInfo = unsafe extern "C" fn(*mut fi_info);
type GetVersion = unsafe extern "C" fn() -> u32;

pub static LIBRARY: Library<2> = Library::new(c"fi_getinfo", [c"fi_freeinfo", c"fi_version"]);

macro_rules! versions {
    ($($hook:ident: $symbol:ident = $version:literal,)*) => {
        $(
            static $symbol: Symbol<2> = Symbol::new(&LIBRARY, $version);

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $hook(
                api: u32,
                node: *const c_char,
                service: *const c_char,
                flags: u64,
                hints: *const c_void,
                info: *mut *mut fi_info,
            ) -> c_int {
                // SAFETY: the arguments are the real function's.
                unsafe {
                    let call = |real: GetInfo| real(api, node, service, flags, hints, info);
                    get_info(&|| $symbol.for_caller(), flags, info, &call)
                }
            }
        )*

        static VERSIONS: &[&Symbol<2>] = &[$(&$symbol),*];
    };
}

versions! {
    nicsel_hook_fi_getinfo_1_0: V1_0 = c"FABRIC_1.0",
    nicsel_hook_fi_getinfo_1_1: V1_1 = c"FABRIC_1.1",
    nicsel_hook_fi_getinfo_1_2: V1_2 = c"FABRIC_1.2",
    nicsel_hook_fi_getinfo_1_3: V1_3 = c"FABRIC_1.3",
    nicsel_hook_fi_getinfo_1_7: V1_7 = c"FABRIC_1.7",
    nicsel_hook_fi_getinfo_1_8: V1_8 = c"FABRIC_1.8",
    nicsel_hook_fi_getinfo_1_9: V1_9 = c"FABRIC_1.9",
    nicsel_hook_fi_getinfo_1_10: V1_10 = c"FABRIC_1.10",
}

static SLOTS: &[GetInfo] = for_each_slot!(looked_up);

unsafe extern "C" fn looked_up<const SLOT: usize>(
    api: u32,
    node: *const c_char,
    service: *const c_char,
    flags: u64,
    hints: *const c_void,
    info: *mut *mut fi_info,
) -> c_int {
    // SAFETY: the arguments are the real function's.
    unsafe {
        get_info(&|| LIBRARY.in_slot(SLOT), flags, info, &|real| real(api, node, service, flags, hints, info))
    }
}

/// The hook that stands in for `found`.
pub fn hook_for(found: Address, lookup: Lookup) -> Option<*const c_void> {
    if !VERSIONS.iter().any(|symbol| symbol.is(found)) {
        return None;
    }
    SLOTS.get(LIBRARY.slot_for(found, lookup)?).map(|&hook| hook as *const c_void)
}

/// # Safety
/// `call` passes `flags` and `info` to the function that it is given.
unsafe fn get_info(
    bind: &dyn Fn() -> Option<Binding<2>>,
    flags: u64,
    info: *mut *mut fi_info,
    call: &dyn Fn(GetInfo) -> c_int,
) -> c_int {
    let guard = ReentryGuard::begin();
    let Some(binding) = guarded(|| Ok(bind())) else { return -FI_ENOSYS };
    // SAFETY: this is the function's type.
    let status = call(unsafe { transmute::<*mut c_void, GetInfo>(binding.function.get()) });
    let (Some(client), Some([free, version])) = (binding.client, binding.companions) else { return status };
    if status != 0 || guard.is_nested || flags & (OFI_PRIVATE_FLAGS | FI_PROV_ATTR_ONLY) != 0 {
        return status;
    }
    // SAFETY: the call succeeded, so `*info` is a fresh list of the library that `free` and `version`
    // belong to.
    let steered = guarded(|| unsafe {
        let version = transmute::<*mut c_void, GetVersion>(version.get())();
        let Some(edit) = plan_edit(client, || read_entries(*info, version))? else { return Ok(None) };
        *info = apply(&edit, transmute::<*mut c_void, FreeInfo>(free.get()));
        Ok(Some(if edit.kept.is_empty() { -FI_ENODATA } else { 0 }))
    });
    steered.unwrap_or(status)
}

/// Frees what is dropped, and gives the new head.
///
/// # Safety
/// `edit` divides the nodes of a list that nobody else has, and `free` is their library's.
unsafe fn apply(edit: &Edit<fi_info>, free: FreeInfo) -> *mut fi_info {
    let link = |nodes: &[*mut fi_info]| {
        nodes.iter().rfold(ptr::null_mut(), |next, &node| {
            // SAFETY: the caller's promise.
            unsafe { (*node).next = next };
            node
        })
    };
    // SAFETY: libfabric frees a list node by node, and accepts NULL.
    unsafe { free(link(&edit.dropped)) };
    link(&edit.kept)
}
