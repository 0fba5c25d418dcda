//! Who called a hook.

use std::ffi::{c_int, c_void};

use super::Address;
use nicsel::edge::pinning::Client;

type Visitor = unsafe extern "C" fn(frame: *mut c_void, found: *mut Option<Address>) -> c_int;

const KEEP_UNWINDING: c_int = 0;
const STOP_UNWINDING: c_int = 4;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: Visitor, found: *mut Option<Address>) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> *mut c_void;
}

/// The nearest return address outside this library.
pub(super) fn call_site() -> Option<Address> {
    unsafe extern "C" fn visit(frame: *mut c_void, found: *mut Option<Address>) -> c_int {
        // SAFETY: the frame is the unwinder's, and `found` is the local below.
        let found = unsafe {
            *found = Address::new(_Unwind_GetIP(frame));
            *found
        };
        if found.is_some_and(Address::is_ours) { KEEP_UNWINDING } else { STOP_UNWINDING }
    }
    let mut found = None;
    // SAFETY: the walk only reads this thread's stack, and `found` outlives it.
    unsafe { _Unwind_Backtrace(visit, &mut found) };
    found.filter(|place| !place.is_ours())
}

/// `None` for a caller that must get the real answer.
pub(super) fn client(call_site: Address) -> Option<Client> {
    let [path, function] = call_site.names();
    classify(path.rsplit('/').next().unwrap_or_default(), &function)
}

fn classify(file: &str, function: &str) -> Option<Client> {
    let is_any = |stems: [&str; 2]| stems.iter().any(|stem| file.starts_with(stem));
    match function {
        // It searches the list for a device that another process opened.
        "ibv_import_device" => None,
        _ if is_any(["libnccl", "librccl"]) => Some(Client::Nccl),
        _ if is_any(["librdmacm", "libfabric"]) || file.ends_with("-fi.so") => Some(Client::Resolver),
        _ => Some(Client::Program),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_are_known_by_their_files_even_when_renamed() {
        assert_eq!(classify("libnccl-net-ofi.so", ""), Some(Client::Nccl));
        assert_eq!(classify("librdmacm-3f2a9c.so.1.3", "rdma_get_devices"), Some(Client::Resolver));
        assert_eq!(classify("libverbs-fi.so", ""), Some(Client::Resolver));
        assert_eq!(classify("libibverbs.so.1", "ibv_get_device_list"), Some(Client::Program));
        assert_eq!(classify("libibverbs.so.1", "ibv_import_device"), None);
    }
}
