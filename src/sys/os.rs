//! The few system calls that neither the standard library nor rustix has in the form needed.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::unix::ffi::OsStrExt;

use libloading::os::unix::Library;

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
    openmp_places().or_else(main_threads_mask)
}

/// Under `OMP_PROC_BIND`, GCC's libgomp pins the main thread to its first place as it loads. The places together are the
/// mask that the launcher gave the process. Other runtimes are not asked, since asking makes them bind the thread.
fn openmp_places() -> Option<CpuSet> {
    ["OMP_PROC_BIND", "OMP_PLACES"].into_iter().find_map(raw_variable)?;
    let process = Library::this();
    // SAFETY: each type is the function's own in OpenMP 4.5, and the array has room for the CPUs of its place.
    unsafe {
        process.get::<*const ()>(c"GOMP_PLUGIN_malloc").ok()?;
        let places = process.get::<unsafe extern "C" fn() -> c_int>(c"omp_get_num_places").ok()?;
        let size = process.get::<unsafe extern "C" fn(c_int) -> c_int>(c"omp_get_place_num_procs").ok()?;
        let fill = process.get::<unsafe extern "C" fn(c_int, *mut u32)>(c"omp_get_place_proc_ids").ok()?;
        let cpus_of = |place| {
            let mut cpus = vec![0; size(place).try_into().unwrap_or(0)];
            fill(place, cpus.as_mut_ptr());
            cpus
        };
        let cpus: CpuSet = (0..places()).flat_map(cpus_of).filter(|&cpu| cpu < limits::CPUS).collect();
        Some(cpus).filter(|cpus| !cpus.is_empty())
    }
}

fn main_threads_mask() -> Option<CpuSet> {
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
