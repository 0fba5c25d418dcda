//! Picks the RDMA device, port and GID for every rank of a parallel job, and says why.
//!
//! ```
//! use nicsel::{Context, GpuId, Job, Placement, Settings};
//!
//! let mut settings = Settings::new();
//! settings.set("example", "gpu-node")?;
//! let context = Context::new(settings.resolve()?)?;
//!
//! let mut job = Job::default();
//! job.placement = Placement::on_gpu(GpuId::Index(5));
//! assert_eq!(context.select(&job)?.summary(), "using mlx5_5:1 gid 0");
//! # Ok::<(), nicsel::Error>(())
//! ```
//!
//! A [`Context`] reads the machine and the process's surroundings. [`select`] and [`plan`] are the
//! pure functions under it.

// The folders, lowest row first. Each imports only from lower rows: see docs/architecture.md.
mod base;

pub mod model;
mod transport;

mod job;
mod node;
mod sys;

mod select;
mod source;

pub mod peers;
mod policy;

mod config;

mod steer;

pub mod check;
mod context;

#[doc(hidden)]
pub mod edge;

#[doc(hidden)]
pub mod capi;

pub use base::text::Label;
pub use base::{Error, ErrorKind, Result};
pub use config::{Config, Settings};
pub use context::{Context, plan, select, survey};
pub use job::{Binding, GpuId, Job, Knowledge, Placement, Provenance, RankReport};
pub use select::{
    Entry, Locality, Nic, NicLoad, Offer, Plan, RankPlan, Reason, Rejection, Selection, Warning, WarningCode,
};
pub use source::Source;
pub use transport::completion;

// For the command, the preload library and the tests. These are no part of the Rust API.
#[doc(hidden)]
pub use {
    base::parse::{Environment, assignment},
    base::{hosts, limits, text},
    config::LogLevel,
    job::Layout,
    policy::Policy,
    select::Spread,
    source::{EXAMPLES, capture},
    sys::os::variable,
};
