//! The loader's list of objects and their symbol tables, read directly. Nothing here allocates, locks or
//! calls the C library.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::iter::successors;
use std::ptr;

#[cfg(target_pointer_width = "32")]
use libc::Elf32_Sym as ElfSymbol;
#[cfg(target_pointer_width = "64")]
use libc::Elf64_Sym as ElfSymbol;

const DT_NULL: isize = 0;
const DT_STRTAB: isize = 5;
const DT_SYMTAB: isize = 6;
const DT_SONAME: isize = 14;
const DT_GNU_HASH: isize = 0x6fff_fef5;
const STT_FUNC: u8 = 2;
const SHN_UNDEF: u16 = 0;

const OUR_SONAME: &CStr = c"libnicsel-preload.so";

/// The start of `struct r_debug`.
#[repr(C)]
struct Rendezvous {
    version: c_int,
    first: *const Object,
}

/// The start of `struct link_map`. A reference to one means that the object is loaded.
#[repr(C)]
pub(super) struct Object {
    base: usize,
    name: *const c_char,
    dynamic: *const Dynamic,
    next: *const Object,
}

#[repr(C)]
struct Dynamic {
    tag: isize,
    value: usize,
}

unsafe extern "C" {
    static _r_debug: Rendezvous;
    static _DYNAMIC: u8;
}

/// In the order of loading. Stop at the shim or the C library: later ones may be unloaded meanwhile.
pub(super) fn all() -> impl Iterator<Item = &'static Object> {
    // SAFETY: what is loaded with the program is never unloaded.
    unsafe { successors(_r_debug.first.as_ref(), |object| object.next.as_ref()) }
}

/// The program, and what was preloaded ahead of the shim.
pub(super) fn before_the_shim() -> impl Iterator<Item = &'static Object> {
    all().take_while(|object| !object.is_the_shim())
}

/// `strcmp` without the call, which a sanitizer may be in the middle of intercepting.
///
/// # Safety
/// `name` is a C string.
pub unsafe fn is_name(name: *const c_char, wanted: &CStr) -> bool {
    // SAFETY: reading stops at the first difference, which is no later than either NUL.
    let is_at = |(index, &byte)| unsafe { name.cast::<u8>().add(index).read_volatile() == byte };
    wanted.to_bytes_with_nul().iter().enumerate().all(is_at)
}

impl Object {
    pub(super) fn is_the_shim(&self) -> bool {
        self.dynamic.cast() == &raw const _DYNAMIC
    }

    /// Whether it is this library, of whatever release and under whatever file name.
    pub(super) fn is_a_shim(&self) -> bool {
        let (Some(strings), Some(offset)) = (self.table::<c_char>(DT_STRTAB), self.entry(DT_SONAME)) else {
            return false;
        };
        // SAFETY: the soname is a C string in that table.
        unsafe { is_name(strings.add(offset), OUR_SONAME) }
    }

    /// Whether `place` is in its code, which linkers put below the dynamic section.
    pub(super) fn holds(&self, place: *mut c_void) -> bool {
        (self.base..self.dynamic.addr()).contains(&place.addr())
    }

    fn entry(&self, tag: isize) -> Option<usize> {
        // SAFETY: a dynamic section ends in DT_NULL.
        let entries = (0..).map_while(|index| unsafe { self.dynamic.wrapping_add(index).as_ref() });
        Some(entries.take_while(|entry| entry.tag != DT_NULL).find(|entry| entry.tag == tag)?.value)
    }

    fn table<T>(&self, tag: isize) -> Option<*const T> {
        let value = self.entry(tag)?;
        // The loader adds the base itself, unless the section is read-only, as the vDSO's is.
        Some(ptr::with_exposed_provenance(if value < self.base { self.base + value } else { value }))
    }

    /// Its own definition of a function, in any version.
    pub(super) fn function(&self, name: &CStr) -> Option<*mut c_void> {
        let hash = name
            .to_bytes()
            .iter()
            .fold(5381_u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        // SAFETY: the loader reads these tables in the same way. A GNU hash table is four counts, a
        // Bloom filter of machine words, the buckets, and chains whose last links are odd.
        unsafe {
            let (strings, symbols) = (self.table::<c_char>(DT_STRTAB)?, self.table::<ElfSymbol>(DT_SYMTAB)?);
            let table = self.table::<u32>(DT_GNU_HASH)?;
            let [bucket_count, first_hashed, bloom_words] = table.cast::<[u32; 3]>().read();
            let buckets = table.add(4).byte_add(size_of::<usize>() * bloom_words as usize);
            let chains = buckets.add(bucket_count as usize);
            let start = *buckets.add(hash.checked_rem(bucket_count)? as usize);
            let goes_on =
                |&index: &u32| (*chains.add((index - first_hashed) as usize) & 1 == 0).then_some(index + 1);
            successors((start != 0).then_some(start), goes_on)
                .map(|index| &*symbols.add(index as usize))
                .filter(|symbol| symbol.st_shndx != SHN_UNDEF && symbol.st_info & 0xf == STT_FUNC)
                .find(|symbol| is_name(strings.add(symbol.st_name as usize), name))
                .map(|symbol| ptr::with_exposed_provenance_mut(self.base + symbol.st_value as usize))
        }
    }
}
