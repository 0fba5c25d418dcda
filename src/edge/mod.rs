//! What the C API, the preload library and the command have in common. It is no part of the Rust API.

#![allow(unsafe_code, non_camel_case_types)]

pub mod fi_abi;
pub mod job;
pub mod library_files;
pub mod lists;
pub mod log;
pub mod panic;
pub mod ping;
pub mod steering;

pub use crate::sys::netlink::rdma as queue_pairs;
pub use crate::sys::netlink::route::count_in_datagram;
pub use crate::transport::constants;
