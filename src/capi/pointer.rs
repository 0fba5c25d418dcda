//! Reads and writes the caller's memory: handles, strings and size-prefixed structs.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::ptr;

use crate::{Error, Result};

/// No struct will grow to this size, so a larger `struct_size` was never set.
const LARGEST_STRUCT: usize = 4096;

pub(super) fn null_argument(name: &str) -> Error {
    Error::argument(format!("{name} is NULL"))
}

/// # Safety
/// `text` is NULL or a NUL-terminated string that outlives `'a`.
pub(super) unsafe fn optional_str<'a>(text: *const c_char, name: &str) -> Result<Option<&'a str>> {
    if text.is_null() {
        return Ok(None);
    }
    // SAFETY: the caller's promise, and not NULL.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_str().map(Some).map_err(|_| Error::argument(format!("{name} is not UTF-8: {text:?}")))
}

/// # Safety
/// As for [`optional_str`].
pub(super) unsafe fn required_str<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    unsafe { optional_str(text, name) }?.ok_or_else(|| null_argument(name))
}

/// A struct that starts with `uint32_t struct_size` and only grows at its end.
///
/// # Safety
/// It is `repr(C)`, and every bit pattern is a value of it.
pub(super) unsafe trait Extensible: Copy {
    /// Its size in release 1.0. Replace the default with that number before adding a field.
    const FIRST_SIZE: usize = size_of::<Self>();
}

/// # Safety
/// `theirs` is NULL or points at `struct_size` readable bytes.
unsafe fn declared_size<T: Extensible>(theirs: *const T, name: &str) -> Result<usize> {
    if theirs.is_null() {
        return Err(null_argument(name));
    }
    // SAFETY: not NULL, and every version starts with its size.
    let size = unsafe { theirs.cast::<u32>().read_unaligned() } as usize;
    if !(T::FIRST_SIZE..=LARGEST_STRUCT).contains(&size) {
        return Err(Error::argument(format!("{name}->struct_size is {size}; set it to sizeof *{name}")));
    }
    Ok(size)
}

/// Copies a caller's struct. Fields that it lacks read as zero; fields that we lack must be zero.
///
/// # Safety
/// `theirs` is NULL or points at `struct_size` readable bytes.
pub(super) unsafe fn read_struct<T: Extensible>(theirs: *const T, name: &str) -> Result<T> {
    // SAFETY: the caller's promise.
    let size = unsafe { declared_size(theirs, name) }?;
    let shared = size.min(size_of::<T>());
    // SAFETY: the bytes from `shared` to `size` lie inside the caller's struct.
    let newer = unsafe { std::slice::from_raw_parts(theirs.cast::<u8>().add(shared), size - shared) };
    if newer.iter().any(|&byte| byte != 0) {
        return Err(Error::argument(format!("{name} sets a field that is newer than this library")));
    }
    let mut ours = MaybeUninit::<T>::zeroed();
    // SAFETY: both sides hold `shared` bytes, and any bits are a valid `T`.
    unsafe {
        ptr::copy_nonoverlapping(theirs.cast::<u8>(), ours.as_mut_ptr().cast(), shared);
        Ok(ours.assume_init())
    }
}

/// Fills a caller's struct, keeping its `struct_size` and zeroing fields that we lack.
///
/// # Safety
/// `theirs` is NULL or points at `struct_size` writable bytes.
pub(super) unsafe fn write_struct<T: Extensible>(theirs: *mut T, name: &str, ours: T) -> Result<()> {
    // SAFETY: the caller's promise.
    let size = unsafe { declared_size(theirs, name) }?;
    let shared = size.min(size_of::<T>());
    // SAFETY: all three writes stay within the caller's `size` bytes.
    unsafe {
        ptr::copy_nonoverlapping(ptr::from_ref(&ours).cast::<u8>(), theirs.cast(), shared);
        theirs.cast::<u8>().add(shared).write_bytes(0, size - shared);
        theirs.cast::<u32>().write_unaligned(size as u32);
    }
    Ok(())
}
