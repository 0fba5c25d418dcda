//! The dynamic loader's interface, made safe. No call leaves a `dlerror` pending.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::num::NonZeroUsize;
use std::ptr;

use super::bootstrap::C_LIBRARY;
use super::objects::{self, Object};

const RTLD_DL_LINKMAP: c_int = 2;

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

    /// Whether it is in this shim or in another copy.
    pub(super) fn is_in_a_shim(self) -> bool {
        self.object_is(Object::is_a_shim)
    }

    /// Whether it is in the program, or in what was preloaded ahead of the shim.
    pub(super) fn is_before_the_shim(self) -> bool {
        self.object_is(|object| objects::before_the_shim().any(|earlier| ptr::eq(earlier, object)))
    }

    fn object_is(self, test: impl FnOnce(&Object) -> bool) -> bool {
        let (mut info, mut object) = (MaybeUninit::uninit(), ptr::null_mut());
        // SAFETY: any address may be asked about, and whoever found it in a scope still has that open.
        unsafe {
            libc::dladdr1(self.get(), info.as_mut_ptr(), &mut object, RTLD_DL_LINKMAP);
            object.cast::<Object>().as_ref().is_some_and(test)
        }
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
        checked(unsafe { C_LIBRARY.dlsym()?(self.0, name.as_ptr()) })
    }

    /// That version, or an interposer's unversioned definition, which stands for every version.
    pub(super) fn find_version_or_plain(&self, name: &CStr, version: &CStr) -> Option<Address> {
        let default = self.find(name)?;
        let exact = Self::around(default)?.find_version(name, version);
        Some(exact.filter(|exact| exact.is_beside(default)).unwrap_or(default))
    }

    pub(super) fn find_version(&self, name: &CStr, version: &CStr) -> Option<Address> {
        // SAFETY: the handle is open and the names are C strings.
        checked(unsafe { C_LIBRARY.dlvsym()?(self.0, name.as_ptr(), version.as_ptr()) })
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
