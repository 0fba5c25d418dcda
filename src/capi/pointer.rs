//! Reads and writes the caller's memory: handles, strings and size-prefixed structs.

use std::ffi::{CStr, c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use crate::base::{Error, Result};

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

/// # Safety
/// `start` is NULL, or readable for `size` bytes during `'a`.
pub(super) unsafe fn bytes<'a>(start: *const c_void, size: usize, name: &str) -> Result<&'a [u8]> {
    if start.is_null() {
        return Err(null_argument(name));
    }
    // SAFETY: the caller's promise, and not NULL.
    Ok(unsafe { std::slice::from_raw_parts(start.cast(), size) })
}

/// A struct that starts with `uint32_t struct_size` and only grows at its end.
///
/// # Safety
/// It is `repr(C)`, and every bit pattern is a value of it.
pub(super) unsafe trait Extensible: Copy {
    /// Its size in the release that added it: up to the end of what was then its last field.
    const FIRST_SIZE: usize;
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

/// # Safety
/// `handle` is NULL, or points at a `T` that lives during `'a`.
pub(super) unsafe fn required<'a, T>(handle: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: the caller's promise.
    unsafe { handle.as_ref() }.ok_or_else(|| null_argument(name))
}

/// # Safety
/// `handle` is NULL or points at a live `T` that nothing else uses during `'a`.
pub(super) unsafe fn exclusive<'a, T>(handle: *mut T, name: &str) -> Result<&'a mut T> {
    // SAFETY: the caller's promise.
    unsafe { handle.as_mut() }.ok_or_else(|| null_argument(name))
}

/// Where a call returns a pointer. It reads NULL until the call stores something there.
pub(super) struct Output<T>(*mut *mut T);

impl<T> Output<T> {
    /// # Safety
    /// `slot` is NULL, or stays writable for as long as the result lives.
    pub(super) unsafe fn optional(slot: *mut *mut T) -> Option<Self> {
        let output = (!slot.is_null()).then_some(Self(slot))?;
        output.store(ptr::null_mut());
        Some(output)
    }

    /// # Safety
    /// As for [`optional`](Self::optional).
    pub(super) unsafe fn required(slot: *mut *mut T, name: &str) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::optional(slot) }.ok_or_else(|| null_argument(name))
    }

    pub(super) fn store(&self, pointer: *mut T) {
        // SAFETY: the promise that made `self`.
        unsafe { self.0.write(pointer) }
    }

    /// Hands `value` over as a handle, which [`free`] takes back.
    pub(super) fn give(&self, value: T) {
        self.store(Box::into_raw(Box::new(value)));
    }
}

/// # Safety
/// `handle` is NULL, or came from [`Output::give`] and is not used again.
pub(super) unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: the caller's promise. No destructor of a handle can panic.
        drop(unsafe { Box::from_raw(handle) });
    }
}

/// Text for C. A NUL inside it is spelt out, since it would end the string.
pub(super) fn c_string(text: &str) -> std::ffi::CString {
    std::ffi::CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes are those of abi/1.0.xml.
    #[test]
    #[cfg(target_pointer_width = "64")]
    fn first_sizes_are_those_of_release_1_0() {
        assert_eq!(crate::capi::request::nicsel_request::FIRST_SIZE, 72);
        assert_eq!(crate::capi::port::nicsel_port_info::FIRST_SIZE, 64);
        assert_eq!(crate::capi::prefix::nicsel_prefix::FIRST_SIZE, 72);
    }

    /// A size, a field of the first release, and a field that was added later.
    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Grown([u32; 3]);

    // SAFETY: it is `repr(C)`, and holds only integers.
    unsafe impl Extensible for Grown {
        const FIRST_SIZE: usize = 8;
    }

    #[test]
    fn nothing_past_an_older_struct_is_read_or_written() {
        const NEIGHBOUR: u32 = 99;
        let mut older = Grown([8, 1, NEIGHBOUR]);
        // SAFETY: `older` has more bytes than it declares.
        unsafe {
            assert_eq!(read_struct(&older, "older"), Ok(Grown([8, 1, 0])));
            write_struct(&mut older, "older", Grown([12, 2, 3])).unwrap();
        }
        assert_eq!(older, Grown([8, 2, NEIGHBOUR]));
    }
}
