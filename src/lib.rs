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

#[doc(hidden)]
pub mod capi;
pub mod check;
pub mod limits;
pub mod model;
pub mod text;

mod context;
mod error;
mod fabric;
mod job;
mod layout;
mod lock;
mod order;
mod os;
mod policy;
mod select;
mod settings;
mod source;

pub use context::Context;
pub use error::{Error, ErrorKind, Result};
pub use job::{Binding, GpuId, Job, Placement};
pub use layout::Layout;
pub use os::variable;
pub use policy::Policy;
pub use select::offer::Offer;
pub use select::offer::entries::Entry;
pub use select::{
    Knowledge, Locality, Nic, NicLoad, Plan, RankPlan, Reason, Rejection, Selection, Warning, WarningCode,
    plan, select, survey,
};
pub use settings::{Config, Environment, LogLevel, Settings, Spread};
pub use source::verbs::AVAILABLE as CAN_PROBE;
pub use source::{EXAMPLES, Source, capture};
