//! The few system calls that neither the standard library nor rustix has in the form needed.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, OsString, c_char};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::unix::ffi::OsStrExt;

use crate::base::limits;
use crate::model::CpuSet;

unsafe extern "C" {
    fn secure_getenv(name: *const c_char) -> *const c_char;
}

/// A variable of this process. Under setuid or with capabilities, every variable reads as unset.
pub fn variable(name: &str) -> Option<String> {
    raw_variable(name).map(|value| value.to_string_lossy().into_owned())
}

/// The same as [`variable`], for a path, which need not be UTF-8.
pub(crate) fn raw_variable(name: &str) -> Option<OsString> {
    let name = CString::new(name).ok()?;
    // SAFETY: `name` is a C string; the result is NULL or a C string, and is copied at once.
    unsafe {
        let value = secure_getenv(name.as_ptr());
        (!value.is_null()).then(|| OsStr::from_bytes(CStr::from_ptr(value).to_bytes()).to_owned())
    }
}

/// The CPUs that the process may run on. This is the main thread's mask, so all threads agree.
pub(crate) fn affinity() -> Option<CpuSet> {
    const BITS: u32 = libc::c_ulong::BITS;
    let mut mask = [0 as libc::c_ulong; (limits::CPUS / BITS) as usize];
    // SAFETY: the kernel writes at most the size that it is given.
    let status =
        unsafe { libc::sched_getaffinity(libc::getpid(), size_of_val(&mask), mask.as_mut_ptr().cast()) };
    if status != 0 {
        return None;
    }
    let used = mask.iter().rposition(|&word| word != 0)? as u32 + 1;
    Some((0..used * BITS).filter(|cpu| mask[(cpu / BITS) as usize] >> (cpu % BITS) & 1 == 1).collect())
}

/// The IP address in a socket address, if it has one.
///
/// # Safety
/// `address` is NULL, or readable for `length` bytes or the size of its family's struct.
pub(crate) unsafe fn ip_address(address: *const libc::sockaddr, length: usize) -> Option<IpAddr> {
    if address.is_null() || length < size_of::<libc::sockaddr_in>() {
        return None;
    }
    // SAFETY: each read is of a struct that the family and `length` show to be there.
    unsafe {
        match i32::from(address.cast::<libc::sa_family_t>().read_unaligned()) {
            libc::AF_INET => {
                let raw = address.cast::<libc::sockaddr_in>().read_unaligned().sin_addr.s_addr;
                Some(Ipv4Addr::from(raw.to_ne_bytes()).into())
            }
            libc::AF_INET6 if length >= size_of::<libc::sockaddr_in6>() => Some(
                Ipv6Addr::from(address.cast::<libc::sockaddr_in6>().read_unaligned().sin6_addr.s6_addr)
                    .into(),
            ),
            _ => None,
        }
    }
}
