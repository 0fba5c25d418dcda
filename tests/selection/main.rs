//! The auto policy and the sources, through the Rust API.

#[path = "../support/mod.rs"]
mod support;

mod bad_sources;
mod balance;
mod check;
mod failover;
mod field_reports;
mod locality;
mod nccl_dumps;
mod probe;
mod recorded;
mod rules;
