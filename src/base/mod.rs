//! Errors, limits and text, which every other folder may use.

pub mod checksum;
mod error;
pub mod hosts;
pub mod limits;
pub mod order;
pub mod parse;
pub mod text;

pub use error::{Error, ErrorKind, Result};
