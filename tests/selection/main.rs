//! The auto policy and the sources, through the Rust API.

#[path = "../support/mod.rs"]
mod support;

mod addresses;
mod bad_sources;
mod balance;
mod check;
mod drivers;
mod failover;
mod field_reports;
mod gpus;
mod health;
mod large;
mod launchers;
mod locality;
mod nccl_dumps;
mod peers;
mod planes;
mod probe;
mod rails;
mod recorded;
mod reports;
mod rules;
mod shared_nodes;
mod typed;
