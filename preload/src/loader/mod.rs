//! Finds the function that a call would have reached without the shim.
//!
//! `RTLD_NEXT` alone misses a library that came in under an `RTLD_LOCAL` plugin, and a soname alone
//! misses the renamed copies that Python wheels carry, so the answer depends on who calls.

#![allow(unsafe_code)]

#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
pub mod bootstrap;
mod caller;
mod scope;
mod signatures;

use std::ffi::CStr;

use once_cell::race::OnceBox;
pub use scope::Address;
use scope::Scope;

use crate::append_only::AppendOnlySet;
use nicsel::edge::pinning::Client;

/// A library, the function of it that is hooked, and `N` more that the hook calls.
pub struct Library<const N: usize> {
    pub function: &'static CStr,
    companions: [&'static CStr; N],
    /// A place in the copy that the program first looked the function up in.
    opened: OnceBox<Address>,
}

/// One version of a hooked function.
pub struct Symbol<const N: usize> {
    library: &'static Library<N>,
    version: &'static CStr,
    bindings: AppendOnlySet<Binding<N>>,
}

/// Where the calls from one place go. Its functions stay loaded.
#[derive(Clone, Copy, PartialEq)]
pub struct Binding<const N: usize> {
    call_site: Option<Address>,
    /// `None` if the caller must get the real answer.
    pub client: Option<Client>,
    pub function: Address,
    pub companions: Option<[Address; N]>,
}

impl<const N: usize> Library<N> {
    pub const fn new(function: &'static CStr, companions: [&'static CStr; N]) -> Self {
        Self { function, companions, opened: OnceBox::new() }
    }
}

impl<const N: usize> Symbol<N> {
    pub const fn new(library: &'static Library<N>, version: &'static CStr) -> Self {
        Self { library, version, bindings: AppendOnlySet::new() }
    }

    /// For the code that called the running hook. The loader is asked once per call site, as every
    /// question clears the program's `dlerror`.
    pub fn for_caller(&self) -> Option<Binding<N>> {
        let call_site = caller::call_site();
        if let Some(known) = self.bindings.iter().find(|known| known.call_site == call_site) {
            return Some(*known);
        }
        let function = self.resolve(call_site)?;
        // Another interposer may define the function and not its companions.
        let homes = || [Some(function), call_site].into_iter().flatten().filter_map(Scope::around);
        let find = |name| homes().chain(Scope::all()).find_map(|scope| scope.find(name));
        let companions: Option<Vec<Address>> = self.library.companions.into_iter().map(find).collect();
        let binding = Binding {
            call_site,
            client: call_site.map_or(Some(Client::Program), caller::client),
            function,
            companions: companions.and_then(|all| all.try_into().ok()),
        };
        let functions = binding.companions.into_iter().flatten().chain([function]);
        functions.filter_map(Scope::around).for_each(Scope::keep_loaded);
        self.bindings.add(binding);
        Some(binding)
    }

    /// Whether the hook can stand in for `found`, which the program got from a lookup of its own.
    #[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
    pub fn adopt(&self, found: Address) -> bool {
        let has_function = |home: &Scope| home.find(self.library.function).is_some();
        if let Some(home) = Scope::around(found).filter(has_function)
            && self.library.opened.set(Box::new(found)).is_ok()
        {
            home.keep_loaded();
        }
        self.resolve(None) == Some(found)
    }

    fn resolve(&self, call_site: Option<Address>) -> Option<Address> {
        let (name, version) = (self.library.function, self.version);
        // An interposer's unversioned definition stands for every version.
        let exact_or_unversioned = |scope: Scope| {
            let default = scope.find(name)?;
            let exact = Scope::around(default)?.find_version(name, version);
            Some(exact.filter(|exact| exact.is_beside(default)).unwrap_or(default))
        };
        let exact = |scope: Scope| scope.find_version(name, version).filter(|found| !found.is_ours());
        exact_or_unversioned(Scope::next())
            .or_else(|| exact(Scope::around(call_site?)?))
            .or_else(|| exact_or_unversioned(Scope::around(*self.library.opened.get()?)?))
            // A tail call hides its caller.
            .or_else(|| Scope::all().find_map(exact))
    }
}
