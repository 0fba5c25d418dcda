//! The C API. Entry points translate and delegate; they hold no rules.
//!
//! The header lists the modules' items in this order.

#![allow(unsafe_code, non_camel_case_types)]
// These comments become the header, whose opening states what every pointer must be.
#![allow(clippy::missing_safety_doc)]

pub mod status;

pub mod select;

pub mod answer;
pub mod selection;

pub mod config;
pub mod context;
pub mod port;
pub mod request;

pub mod peers;

pub mod completion;
pub mod failures;
pub mod prefix;

mod guard;
pub mod log;
mod pointer;
