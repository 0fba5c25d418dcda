//! Picks the RDMA device, port and GID for every rank of a parallel job, and says why.

#[doc(hidden)]
pub mod capi;
mod error;
mod fabric;

pub use error::{Error, ErrorKind, Result};
