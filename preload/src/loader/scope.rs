//! The dynamic loader's interface, made safe. No call leaves a `dlerror` pending.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::num::NonZeroUsize;
use std::ptr;

/// A place in a loaded object.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Address(NonZeroUsize);

/// Where names are looked up. It keeps its object loaded.
pub struct Scope(*mut c_void);

impl Address {
    pub fn new(pointer: *mut c_void) -> Option<Self> {
        NonZeroUsize::new(pointer.expose_provenance()).map(Self)
    }

    pub fn get(self) -> *mut c_void {
        ptr::with_exposed_provenance_mut(self.0.get())
    }

    /// Whether it is in the shim's code.
    pub(super) fn is_ours(self) -> bool {
        unsafe extern "C" {
            // The linker puts the code between these two.
            static __ehdr_start: u8;
            static _DYNAMIC: u8;
        }
        (&raw const __ehdr_start..&raw const _DYNAMIC).contains(&self.get().cast_const().cast())
    }

    /// Whether both are in one object.
    pub(super) fn is_beside(self, other: Self) -> bool {
        self.describe().map(|info| info.dli_fbase) == other.describe().map(|info| info.dli_fbase)
    }

    /// The path of its object, and the name of the exported function that it is in.
    pub(super) fn names(self) -> [String; 2] {
        let names = self.describe().map_or([ptr::null(); 2], |info| [info.dli_fname, info.dli_sname]);
        // SAFETY: each is NULL or a C string of the loader's.
        let names = names.map(|name| unsafe { name.as_ref().map(|_| CStr::from_ptr(name)) });
        names.map(|name| name.unwrap_or_default().to_string_lossy().into())
    }

    fn describe(self) -> Option<libc::Dl_info> {
        let mut info = MaybeUninit::uninit();
        // SAFETY: any address may be asked about, and success fills the struct.
        unsafe { (libc::dladdr(self.get(), info.as_mut_ptr()) != 0).then(|| info.assume_init()) }
    }
}

impl Scope {
    /// The global objects that come after the shim.
    pub(super) fn next() -> Self {
        Self(libc::RTLD_NEXT)
    }

    /// Every loaded library in turn. The loader is not asked until the first is needed.
    pub(super) fn all() -> impl Iterator<Item = Self> {
        unsafe extern "C" fn note(object: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
            // SAFETY: the object's name is a C string, and `paths` is the vector below.
            unsafe { (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*object).dlpi_name).into()) };
            0
        }
        let list_paths = || {
            let mut paths = Vec::<CString>::new();
            // SAFETY: `paths` outlives the call.
            unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut paths).cast()) };
            paths
        };
        std::iter::once_with(list_paths).flatten().filter_map(|path| Self::loaded(&path))
    }

    /// An object and its dependencies, if it is loaded already.
    fn loaded(name: &CStr) -> Option<Self> {
        // SAFETY: the name is a C string, and nothing is loaded, so no initialiser runs.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        checked(handle).map(|handle| Self(handle.get()))
    }

    /// The library that holds `address`, and its dependencies.
    pub(super) fn around(address: Address) -> Option<Self> {
        let path = address.describe()?.dli_fname;
        // SAFETY: it is a C string of the loader's.
        (!path.is_null()).then(|| Self::loaded(unsafe { CStr::from_ptr(path) }))?
    }

    pub(super) fn keep_loaded(self) {
        std::mem::forget(self);
    }

    pub(super) fn find(&self, name: &CStr) -> Option<Address> {
        // SAFETY: the handle is open and the name is a C string.
        checked(unsafe { real::dlsym()?(self.0, name.as_ptr()) })
    }

    pub(super) fn find_version(&self, name: &CStr, version: &CStr) -> Option<Address> {
        // SAFETY: the handle is open and the names are C strings.
        checked(unsafe { real::dlvsym()?(self.0, name.as_ptr(), version.as_ptr()) })
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        if self.0 != libc::RTLD_NEXT {
            // SAFETY: the reference is ours.
            unsafe { libc::dlclose(self.0) };
        }
    }
}

/// Takes the error that a NULL left behind: TensorPipe would read it as its own lookup's.
fn checked(result: *mut c_void) -> Option<Address> {
    if result.is_null() {
        // SAFETY: it has no precondition.
        unsafe { libc::dlerror() };
    }
    Address::new(result)
}

#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
use super::bootstrap as real;

/// Where lookups are not hooked, the names mean what they say.
#[cfg(not(all(target_arch = "x86_64", target_env = "gnu")))]
mod real {
    use crate::loader::signatures::{Dlsym, Dlvsym};

    pub fn dlsym() -> Option<Dlsym> {
        Some(libc::dlsym)
    }

    pub fn dlvsym() -> Option<Dlvsym> {
        Some(libc::dlvsym)
    }
}
