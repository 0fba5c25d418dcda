//! `dlsym` and `dlvsym`, which hand out a hook in place of the function that it wraps.
//!
//! glibc takes the scope of `RTLD_NEXT` and `RTLD_DEFAULT` from the return address, so every other
//! lookup must reach it by a jump. Allocators and sanitizers look symbols up before they can work, so
//! on that path nothing allocates or calls the C library.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use super::{guarded, libfabric, verbs};
use crate::loader::{Address, bootstrap};
use nicsel::edge::pinning::Client;

/// Comes back in rax and rdx: what to return, or if that is NULL, where to jump.
#[repr(C)]
struct Route {
    answer: *const c_void,
    real: *const c_void,
}

macro_rules! trampoline {
    ($hook:ident, $route:ident) => {
        // SAFETY: the three argument registers and the stack are as they were at the jump, and three
        // pushes align the stack for the call.
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $hook() {
            naked_asm!(
                ".cfi_startproc",
                "endbr64",
                "push rdi; .cfi_adjust_cfa_offset 8",
                "push rsi; .cfi_adjust_cfa_offset 8",
                "push rdx; .cfi_adjust_cfa_offset 8",
                "call {route}",
                "mov r11, rdx",
                "pop rdx; .cfi_adjust_cfa_offset -8",
                "pop rsi; .cfi_adjust_cfa_offset -8",
                "pop rdi; .cfi_adjust_cfa_offset -8",
                "test rax, rax",
                "jnz 2f",
                "test r11, r11",
                "jz 2f",
                "jmp r11",
                "2: ret",
                ".cfi_endproc",
                route = sym $route,
            )
        }
    };
}

trampoline!(nicsel_hook_dlsym, route_dlsym);
trampoline!(nicsel_hook_dlvsym, route_dlvsym);

unsafe extern "C" fn route_dlsym(handle: *mut c_void, name: *const c_char) -> Route {
    let real = bootstrap::dlsym();
    // SAFETY: the arguments are the real function's.
    let answer = unsafe { substitute(handle, name, Client::Program, || Some(real?(handle, name))) };
    Route { answer, real: real.map_or(ptr::null(), |real| real as _) }
}

unsafe extern "C" fn route_dlvsym(handle: *mut c_void, name: *const c_char, version: *const c_char) -> Route {
    let real = bootstrap::dlvsym();
    // SAFETY: the arguments are the real function's.
    let answer = unsafe { substitute(handle, name, Client::Nccl, || Some(real?(handle, name, version))) };
    Route { answer, real: real.map_or(ptr::null(), |real| real as _) }
}

/// The hook for what `look_up` finds, or NULL. An interposer that asks for `RTLD_NEXT` gets no hook,
/// as the hook may be what called it.
///
/// # Safety
/// `name` is a C string.
unsafe fn substitute(
    handle: *mut c_void,
    name: *const c_char,
    client: Client,
    look_up: impl FnOnce() -> Option<*mut c_void>,
) -> *const c_void {
    // SAFETY: the caller's promise.
    let is = |wanted: &CStr| unsafe { bootstrap::is_name(name, wanted) };
    let is_verbs = is(verbs::LIBRARY.function);
    if handle == libc::RTLD_NEXT || !(is_verbs || is(libfabric::LIBRARY.function)) {
        return ptr::null();
    }
    let find_hook = || {
        let found = Address::new(look_up()?)?;
        if is_verbs {
            let hook = match client {
                Client::Nccl => verbs::get_device_list_for_nccl,
                _ => verbs::nicsel_hook_ibv_get_device_list,
            };
            return verbs::SYMBOL.adopt(found).then_some(hook as *const c_void);
        }
        libfabric::VERSIONS
            .iter()
            .find(|(symbol, _)| symbol.adopt(found))
            .map(|&(_, hook)| hook as *const c_void)
    };
    guarded(|| Ok(find_hook())).unwrap_or(ptr::null())
}
