//! The C API. Entry points translate and delegate; they hold no rules.

#![allow(unsafe_code, non_camel_case_types)]

pub mod status;

pub mod completion;
pub mod prefix;

mod fi_abi;
mod guard;
mod pointer;
