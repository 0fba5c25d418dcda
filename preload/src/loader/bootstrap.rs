//! Finds the real `dlsym` and `dlvsym`. With both hooked there is nobody to ask, so this reads the
//! loader's symbol tables. It allocates nothing and calls nothing.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::iter::successors;
use std::mem::transmute;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use libc::Elf64_Sym;

use super::signatures::{Dlsym, Dlvsym};

const DT_NULL: i64 = 0;
const DT_STRTAB: i64 = 5;
const DT_SYMTAB: i64 = 6;
const DT_GNU_HASH: i64 = 0x6fff_fef5;
const STT_FUNC: u8 = 2;
const SHN_UNDEF: u16 = 0;

/// The start of `struct r_debug`.
#[repr(C)]
struct Rendezvous {
    version: c_int,
    first: *const Object,
}

/// The start of `struct link_map`.
#[repr(C)]
struct Object {
    base: usize,
    name: *const c_char,
    dynamic: *const Dynamic,
    next: *const Object,
}

#[repr(C)]
struct Dynamic {
    tag: i64,
    value: usize,
}

unsafe extern "C" {
    static _r_debug: Rendezvous;
    static _DYNAMIC: u8;
}

pub fn dlsym() -> Option<Dlsym> {
    static FOUND: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    // SAFETY: this is the function's type, and NULL is `None`.
    unsafe { transmute(remembered(&FOUND, c"dlsym")) }
}

pub fn dlvsym() -> Option<Dlvsym> {
    static FOUND: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
    // SAFETY: this is the function's type, and NULL is `None`.
    unsafe { transmute(remembered(&FOUND, c"dlvsym")) }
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

fn remembered(slot: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
    if slot.load(Ordering::Relaxed).is_null() {
        slot.store(next_definition(name).unwrap_or(ptr::null_mut()), Ordering::Relaxed);
    }
    slot.load(Ordering::Relaxed)
}

/// The first after ours, so that another library's hook keeps its turn.
fn next_definition(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: the walk ends at the C library, and what is loaded with the program is never unloaded.
    unsafe {
        let objects = successors(_r_debug.first.as_ref(), |object| object.next.as_ref());
        let mut later = objects.skip_while(|object| object.dynamic.cast() != &raw const _DYNAMIC).skip(1);
        later.find_map(|object| object.function(name))
    }
}

impl Object {
    /// # Safety
    /// The object is loaded.
    unsafe fn table<T>(&self, tag: i64) -> Option<*const T> {
        // SAFETY: a dynamic section ends in DT_NULL.
        let entries = (0..).map_while(|index| unsafe { self.dynamic.wrapping_add(index).as_ref() });
        let value = entries.take_while(|entry| entry.tag != DT_NULL).find(|entry| entry.tag == tag)?.value;
        // The loader adds the base itself, unless the section is read-only, as the vDSO's is.
        Some(ptr::with_exposed_provenance(if value < self.base { self.base + value } else { value }))
    }

    /// Any version will do: those of the two functions wanted here are aliases.
    ///
    /// # Safety
    /// The object is loaded.
    unsafe fn function(&self, name: &CStr) -> Option<*mut c_void> {
        let hash = name
            .to_bytes()
            .iter()
            .fold(5381_u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        // SAFETY: the loader reads these tables in the same way. A GNU hash table is four counts, a
        // Bloom filter of 64-bit words, the buckets, and chains whose last links are odd.
        unsafe {
            let (strings, symbols) = (self.table::<c_char>(DT_STRTAB)?, self.table::<Elf64_Sym>(DT_SYMTAB)?);
            let table = self.table::<u32>(DT_GNU_HASH)?;
            let [bucket_count, first_hashed, bloom_words] = table.cast::<[u32; 3]>().read();
            let buckets = table.add(4 + 2 * bloom_words as usize);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_give_what_the_loader_bound() {
        assert_eq!(dlsym().map(|found| found as usize), Some(libc::dlsym as Dlsym as usize));
        assert_eq!(dlvsym().map(|found| found as usize), Some(libc::dlvsym as Dlvsym as usize));
        assert_eq!(next_definition(c"dlsy"), None);
    }
}
