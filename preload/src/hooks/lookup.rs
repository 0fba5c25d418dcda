//! `dlsym` and `dlvsym`, which hand out a hook in place of the function that it wraps.
//!
//! glibc takes the scope of `RTLD_NEXT` and `RTLD_DEFAULT` from the return address, so every other
//! lookup must reach it by a jump. Allocators and sanitizers look symbols up before they can work, so
//! on that path nothing allocates or calls the C library.

use std::arch::naked_asm;
use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use super::{guarded, libfabric, verbs};
use crate::loader::bootstrap::NEXT;
use crate::loader::{Address, Lookup, is_name};

/// Comes back in two registers: what to return, or if that is NULL, where to jump.
#[repr(C)]
struct Route {
    answer: *const c_void,
    real: *const c_void,
}

/// Calls `$route` with three arguments and the return address, and follows its [`Route`].
#[cfg(target_arch = "x86_64")]
macro_rules! trampoline {
    ($route:ident) => {
        // Three pushes align the stack for the call.
        naked_asm!(
            ".cfi_startproc",
            "endbr64",
            "mov rcx, [rsp]",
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
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! trampoline {
    ($route:ident) => {
        // Under branch target identification, only x16 and x17 may jump to a function's entry.
        naked_asm!(
            ".cfi_startproc",
            "bti c",
            "stp x29, x30, [sp, #-48]!",
            ".cfi_def_cfa_offset 48; .cfi_offset x29, -48; .cfi_offset x30, -40",
            "mov x29, sp",
            "stp x0, x1, [sp, #16]",
            "str x2, [sp, #32]",
            "mov x3, x30",
            "bl {route}",
            "mov x9, x0",
            "mov x16, x1",
            "ldp x0, x1, [sp, #16]",
            "ldr x2, [sp, #32]",
            "ldp x29, x30, [sp], #48",
            ".cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
            "cbnz x9, 2f",
            "cbz x16, 2f",
            "br x16",
            "2: mov x0, x9",
            "ret",
            ".cfi_endproc",
            route = sym $route,
        )
    };
}

// SAFETY: at the jump, the three argument registers, the return address and the stack are the caller's.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn nicsel_hook_dlsym() {
    trampoline!(route_dlsym)
}

// SAFETY: as above.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn nicsel_hook_dlvsym() {
    trampoline!(route_dlvsym)
}

unsafe extern "C" fn route_dlsym(
    handle: *mut c_void,
    name: *const c_char,
    _: usize,
    asker: Address,
) -> Route {
    let real = NEXT.dlsym();
    // SAFETY: the arguments are the real function's.
    let answer = unsafe { substitute(handle, name, ptr::null(), asker, || Some(real?(handle, name))) };
    Route { answer, real: real.map_or(ptr::null(), |real| real as _) }
}

unsafe extern "C" fn route_dlvsym(
    handle: *mut c_void,
    name: *const c_char,
    version: *const c_char,
    asker: Address,
) -> Route {
    let real = NEXT.dlvsym();
    // SAFETY: the arguments are the real function's.
    let answer = unsafe { substitute(handle, name, version, asker, || Some(real?(handle, name, version))) };
    Route { answer, real: real.map_or(ptr::null(), |real| real as _) }
}

/// The hook for what `look_up` finds, or NULL. An interposer that asks for `RTLD_NEXT` gets no hook,
/// as the hook may be what called it.
///
/// # Safety
/// `name` is a C string, and `version` is one or NULL.
unsafe fn substitute(
    handle: *mut c_void,
    name: *const c_char,
    version: *const c_char,
    asker: Address,
    look_up: impl FnOnce() -> Option<*mut c_void>,
) -> *const c_void {
    type HookFor = fn(Address, Lookup) -> Option<*const c_void>;
    let hooked: [(&CStr, HookFor); 2] =
        [(verbs::LIBRARY.function, verbs::hook_for), (libfabric::LIBRARY.function, libfabric::hook_for)];
    // SAFETY: the caller's promise.
    let Some(&(name, hook_for)) = hooked.iter().find(|(hooked, _)| unsafe { is_name(name, hooked) }) else {
        return ptr::null();
    };
    if handle == libc::RTLD_NEXT {
        return ptr::null();
    }
    let find_hook = || {
        // SAFETY: the caller's promise.
        let lookup = Lookup { asker, version: unsafe { version.as_ref().map(|_| CStr::from_ptr(version)) } };
        let found = match Address::new(look_up()?) {
            None if handle == libc::RTLD_DEFAULT => lookup.beside_asker(name),
            found => found,
        };
        hook_for(found?, lookup)
    };
    guarded(|| Ok(find_hook())).unwrap_or(ptr::null())
}
