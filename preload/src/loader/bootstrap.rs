//! Finds the real `dlsym` and `dlvsym`. With both hooked there is nobody to ask, so they come from the
//! loader's symbol tables.

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::objects::{self, Object};

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;
type Dlvsym = unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char) -> *mut c_void;

/// A `dlsym` and a `dlvsym`, each found when it is first needed.
pub struct Lookups {
    definition: fn(&CStr) -> Option<*mut c_void>,
    dlsym: AtomicPtr<c_void>,
    dlvsym: AtomicPtr<c_void>,
}

/// For the shim's own lookups, which another hook could lead back to the shim.
pub(super) static C_LIBRARY: Lookups = Lookups::new(in_c_library);

/// For the program's lookups, so that another library's hook keeps its turn.
pub static NEXT: Lookups = Lookups::new(after_the_shim);

impl Lookups {
    const fn new(definition: fn(&CStr) -> Option<*mut c_void>) -> Self {
        Self { definition, dlsym: AtomicPtr::new(ptr::null_mut()), dlvsym: AtomicPtr::new(ptr::null_mut()) }
    }

    pub fn dlsym(&self) -> Option<Dlsym> {
        // SAFETY: this is the type of each of its versions, and NULL is `None`.
        unsafe { transmute(self.remembered(&self.dlsym, c"dlsym")) }
    }

    pub fn dlvsym(&self) -> Option<Dlvsym> {
        // SAFETY: this is the type of each of its versions, and NULL is `None`.
        unsafe { transmute(self.remembered(&self.dlvsym, c"dlvsym")) }
    }

    fn remembered(&self, slot: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
        if slot.load(Ordering::Relaxed).is_null() {
            slot.store((self.definition)(name).unwrap_or(ptr::null_mut()), Ordering::Relaxed);
        }
        slot.load(Ordering::Relaxed)
    }
}

/// It is libdl before glibc 2.34, so it is known by a function that nobody hooks.
fn is_c_library(object: &Object) -> bool {
    object.function(c"dladdr1").is_some() && object.function(c"dlvsym").is_some()
}

fn in_c_library(name: &CStr) -> Option<*mut c_void> {
    objects::all().find(|object| is_c_library(object))?.function(name)
}

fn after_the_shim(name: &CStr) -> Option<*mut c_void> {
    let preloaded = objects::all().take_while(|object| !is_c_library(object));
    let later = preloaded.skip_while(|object| !object.is_the_shim()).skip(1);
    later
        .filter(|object| !object.is_a_shim())
        .find_map(|object| object.function(name))
        .or_else(|| in_c_library(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_give_what_the_loader_bound() {
        assert_eq!(C_LIBRARY.dlsym().map(|found| found as usize), Some(libc::dlsym as Dlsym as usize));
        assert_eq!(C_LIBRARY.dlvsym().map(|found| found as usize), Some(libc::dlvsym as Dlvsym as usize));
        assert_eq!(in_c_library(c"dlsy"), None);
    }
}
