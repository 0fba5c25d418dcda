//! The C API. Entry points translate and delegate; they hold no rules.

#![allow(unsafe_code, non_camel_case_types)]

pub mod status;

mod fi_abi;
mod guard;
mod pointer;
