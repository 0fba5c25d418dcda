//! Finds the function that a call would have reached without the shim.
//!
//! `RTLD_NEXT` alone misses a library that came in under an `RTLD_LOCAL` plugin, and a soname alone
//! misses the renamed copies that Python wheels carry, so the answer depends on who calls. A linked call
//! is only passed to an object that was loaded later, and a looked-up one only to what the lookup found,
//! so neither can come back to its hook.

#![allow(unsafe_code)]
// Elsewhere `dlsym` and `dlvsym` are not hooked.
#![cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), allow(dead_code, unused_imports))]

pub mod bootstrap;
mod caller;
mod objects;
mod scope;

use std::ffi::CStr;

pub use objects::is_name;
pub use scope::Address;
use scope::Scope;

use crate::append_only::AppendOnlySet;
use nicsel::edge::steering::Client;

/// A library, the function of it that is hooked, and `N` more that the hook calls.
pub struct Library<const N: usize> {
    pub function: &'static CStr,
    companions: [&'static CStr; N],
    /// What the program has looked up. A position here is a slot, which has a hook of its own.
    slots: AppendOnlySet<Binding<N>>,
}

/// One version of a hooked function, as programs link it.
pub struct Symbol<const N: usize> {
    library: &'static Library<N>,
    version: &'static CStr,
    /// By call site.
    bindings: AppendOnlySet<(Option<Address>, Binding<N>)>,
}

/// Where a call goes, and whose it is. Its functions stay loaded.
#[derive(Clone, Copy, PartialEq)]
pub struct Binding<const N: usize> {
    /// `None` if the caller must get the real answer.
    pub client: Option<Client>,
    pub function: Address,
    pub companions: Option<[Address; N]>,
}

/// A call of `dlsym` or `dlvsym` by the program.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    /// Its return address.
    pub asker: Address,
    pub version: Option<&'a CStr>,
}

impl Lookup<'_> {
    /// Among the asker's own dependencies, which `RTLD_DEFAULT` covers for it but not for the shim.
    pub fn beside_asker(self, name: &CStr) -> Option<Address> {
        let scope = Scope::around(self.asker)?;
        match self.version {
            Some(version) => scope.find_version(name, version),
            None => scope.find(name),
        }
    }

    fn client(self) -> Option<Client> {
        match caller::client(self.asker) {
            // NCCL asks by version, and may be linked into anything.
            Some(Client::Program) if self.version.is_some() => Some(Client::Nccl),
            known => known,
        }
    }
}

impl<const N: usize> Library<N> {
    pub const fn new(function: &'static CStr, companions: [&'static CStr; N]) -> Self {
        Self { function, companions, slots: AppendOnlySet::new() }
    }

    /// The slot whose hook calls `found`.
    pub fn slot_for(&self, found: Address, lookup: Lookup) -> Option<usize> {
        let binding = self.bind(found, Some(lookup.asker), lookup.client());
        self.slots.add(binding);
        self.slots.iter().position(|known| *known == binding)
    }

    /// For the code that called the hook of `slot`. If that is no known library, the one that looked it up counts.
    pub fn in_slot(&self, slot: usize) -> Option<Binding<N>> {
        let mut binding = *self.slots.iter().nth(slot)?;
        let caller = self.client_at(caller::call_site(self.function));
        if caller != Some(Client::Program) {
            binding.client = caller;
        }
        Some(binding)
    }

    fn client_at(&self, call_site: Option<Address>) -> Option<Client> {
        // Of two copies of the shim, the first steers.
        if objects::before_the_shim().any(|object| object.is_a_shim()) {
            return None;
        }
        call_site.map_or(Some(Client::Program), caller::client)
    }

    fn bind(&self, function: Address, user: Option<Address>, client: Option<Client>) -> Binding<N> {
        // Another interposer may define the function and not its companions.
        let homes = || [Some(function), user].into_iter().flatten().filter_map(Scope::around);
        let find = |name| homes().chain(Scope::all()).find_map(|scope| scope.find(name));
        let companions: Option<Vec<Address>> = self.companions.into_iter().map(find).collect();
        let binding =
            Binding { client, function, companions: companions.and_then(|all| all.try_into().ok()) };
        let functions = binding.companions.into_iter().flatten().chain([function]);
        functions.filter_map(Scope::around).for_each(Scope::keep_loaded);
        binding
    }
}

impl<const N: usize> Symbol<N> {
    pub const fn new(library: &'static Library<N>, version: &'static CStr) -> Self {
        Self { library, version, bindings: AppendOnlySet::new() }
    }

    /// For the code that called the running hook. The loader is asked once per call site, as every
    /// question clears the program's `dlerror`.
    pub fn for_caller(&self) -> Option<Binding<N>> {
        let call_site = caller::call_site(self.library.function);
        if let Some((_, known)) = self.bindings.iter().find(|(site, _)| *site == call_site) {
            return Some(*known);
        }
        let binding =
            self.library.bind(self.resolve(call_site)?, call_site, self.library.client_at(call_site));
        self.bindings.add((call_site, binding));
        Some(binding)
    }

    /// Whether `found`, which the program got from a lookup of its own, is this version and may be wrapped.
    pub fn is(&self, found: Address) -> bool {
        let find = |home: Scope| home.find_version_or_plain(self.library.function, self.version);
        !found.is_in_a_shim() && Scope::around(found).and_then(find) == Some(found)
    }

    fn resolve(&self, call_site: Option<Address>) -> Option<Address> {
        let (name, version) = (self.library.function, self.version);
        // What came before the shim has had its turn, and may be what called the hook.
        let is_further_on = |found: &Address| !found.is_before_the_shim() && !found.is_in_a_shim();
        let exact = |scope: Scope| scope.find_version(name, version).filter(is_further_on);
        Scope::next()
            .find_version_or_plain(name, version)
            .or_else(|| exact(Scope::around(call_site?)?))
            // A tail call hides its caller.
            .or_else(|| Scope::all().find_map(exact))
    }
}
