//! Who called a hook.

use std::ffi::{CStr, c_int, c_void};

use super::{Address, objects};
use nicsel::edge::steering::Client;

type Visitor = unsafe extern "C" fn(frame: *mut c_void, search: *mut c_void) -> c_int;

const KEEP_UNWINDING: c_int = 0;
const STOP_UNWINDING: c_int = 4;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: Visitor, search: *mut c_void) -> c_int;
    fn _Unwind_GetIP(frame: *mut c_void) -> *mut c_void;
}

struct Search {
    function: &'static CStr,
    found: Option<Address>,
}

/// The nearest return address that is neither in the shim nor in a tracer of `function` ahead of it.
pub(super) fn call_site(function: &'static CStr) -> Option<Address> {
    unsafe extern "C" fn visit(frame: *mut c_void, search: *mut c_void) -> c_int {
        // SAFETY: the frame is the unwinder's, and `search` is the local below.
        let (place, search) = unsafe { (Address::new(_Unwind_GetIP(frame)), &mut *search.cast::<Search>()) };
        if place.is_some_and(|place| place.is_ours() || is_in_tracer(place, search.function)) {
            return KEEP_UNWINDING;
        }
        search.found = place;
        STOP_UNWINDING
    }
    let mut search = Search { function, found: None };
    // SAFETY: the walk only reads this thread's stack, and `search` outlives it.
    unsafe { _Unwind_Backtrace(visit, (&raw mut search).cast()) };
    search.found
}

fn is_in_tracer(place: Address, function: &CStr) -> bool {
    objects::before_the_shim().any(|object| object.holds(place.get()) && object.function(function).is_some())
}

/// `None` for a caller that must get the real answer.
pub(super) fn client(call_site: Address) -> Option<Client> {
    let [path, function] = call_site.names();
    classify(path.rsplit('/').next().unwrap_or_default(), &function)
}

/// They match all of a node's accelerators to all of its NICs. nccom is NCCL for Trainium.
const NCCL_AND_KIN: [&str; 3] = ["libnccl", "librccl", "libnccom"];

fn classify(file: &str, function: &str) -> Option<Client> {
    let is_any = |stems: &[&str]| stems.iter().any(|stem| file.starts_with(stem));
    match function {
        // It searches the list for a device that another process opened.
        "ibv_import_device" => None,
        _ if is_any(&NCCL_AND_KIN) => Some(Client::Nccl),
        _ if is_any(&["libnvshmem", "nvshmem_transport_"]) => Some(Client::Nvshmem),
        _ if is_any(&["librdmacm", "libfabric"]) || file.ends_with("-fi.so") => Some(Client::Resolver),
        _ if file.starts_with("libuct") => Some(Client::Ucx),
        _ => Some(Client::Program),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_are_known_by_their_files_even_when_renamed() {
        for file in ["libnccl-net-ofi.so", "libnccom-net.so"] {
            assert_eq!(classify(file, ""), Some(Client::Nccl), "{file}");
        }
        for file in ["libnvshmem_host.so.3", "nvshmem_transport_ibrc.so.3"] {
            assert_eq!(classify(file, ""), Some(Client::Nvshmem), "{file}");
        }
        assert_eq!(classify("librdmacm-3f2a9c.so.1.3", "rdma_get_devices"), Some(Client::Resolver));
        assert_eq!(classify("libuct_ib.so.0", "uct_ib_query_md_resources"), Some(Client::Ucx));
        assert_eq!(classify("libverbs-fi.so", ""), Some(Client::Resolver));
        assert_eq!(classify("libibverbs.so.1", "ibv_get_device_list"), Some(Client::Program));
        assert_eq!(classify("libibverbs.so.1", "ibv_import_device"), None);
    }
}
