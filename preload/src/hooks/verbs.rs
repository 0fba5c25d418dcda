//! `ibv_get_device_list`.

use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ptr;

use nicsel::edge::lists::{ibv_device, read_devices};

use super::{Edit, ReentryGuard, guarded, plan_edit, set_errno};
use crate::loader::{Address, Binding, Library, Lookup, Symbol};

type List = *mut *mut ibv_device;
type GetList = unsafe extern "C" fn(*mut c_int) -> List;
type FreeList = unsafe extern "C" fn(List);

pub static LIBRARY: Library<1> = Library::new(c"ibv_get_device_list", [c"ibv_free_device_list"]);

/// `IBVERBS_1.0` has other structs, and calls this version for its list.
static SYMBOL: Symbol<1> = Symbol::new(&LIBRARY, c"IBVERBS_1.1");

static SLOTS: &[GetList] = for_each_slot!(looked_up);

#[unsafe(no_mangle)]
unsafe extern "C" fn nicsel_hook_ibv_get_device_list(count: *mut c_int) -> List {
    // SAFETY: the argument is the real function's.
    unsafe { get_device_list(count, &|| SYMBOL.for_caller()) }
}

unsafe extern "C" fn looked_up<const SLOT: usize>(count: *mut c_int) -> List {
    // SAFETY: the argument is the real function's.
    unsafe { get_device_list(count, &|| LIBRARY.in_slot(SLOT)) }
}

/// The hook that stands in for `found`.
pub fn hook_for(found: Address, lookup: Lookup) -> Option<*const c_void> {
    if !SYMBOL.is(found) {
        return None;
    }
    SLOTS.get(LIBRARY.slot_for(found, lookup)?).map(|&hook| hook as *const c_void)
}

/// # Safety
/// `count` is NULL or writable.
unsafe fn get_device_list(count: *mut c_int, bind: &dyn Fn() -> Option<Binding<1>>) -> List {
    let guard = ReentryGuard::begin();
    let Some(binding) = guarded(|| Ok(bind())) else {
        // SAFETY: the caller's promise.
        unsafe { store(count, 0) };
        set_errno(libc::ENOSYS);
        return ptr::null_mut();
    };
    // SAFETY: this is the function's type, and the caller's argument.
    let list = unsafe { transmute::<*mut c_void, GetList>(binding.function.get())(count) };
    let (Some(client), Some([free])) = (binding.client, binding.companions) else { return list };
    if guard.is_nested || list.is_null() {
        return list;
    }
    // SAFETY: the list is fresh from the library that `free` belongs to, and only this thread has it.
    guarded(|| unsafe {
        let Some(edit) = plan_edit(client, || read_devices(list))? else { return Ok(None) };
        apply(&edit, list, transmute::<*mut c_void, FreeList>(free.get()))?;
        store(count, edit.kept.len());
        Ok(Some(()))
    });
    list
}

/// # Safety
/// `edit` divides the devices of `list`, and `free` is their library's.
unsafe fn apply(edit: &Edit<ibv_device>, list: List, free: FreeList) -> Result<(), String> {
    // SAFETY: each array has room for its devices and a NULL. The only way to release a device is
    // to free a list that has it, and that list must come from the C allocator.
    unsafe {
        let dropped: List = libc::calloc(edit.dropped.len() + 1, size_of::<*mut ibv_device>()).cast();
        if dropped.is_null() {
            return Err("out of memory".into());
        }
        dropped.copy_from(edit.dropped.as_ptr(), edit.dropped.len());
        list.copy_from(edit.kept.as_ptr(), edit.kept.len());
        list.add(edit.kept.len()).write(ptr::null_mut());
        free(dropped);
    }
    Ok(())
}

/// # Safety
/// `count` is NULL or writable.
unsafe fn store(count: *mut c_int, value: usize) {
    // SAFETY: the caller's promise.
    if let Some(count) = unsafe { count.as_mut() } {
        *count = value as c_int;
    }
}
