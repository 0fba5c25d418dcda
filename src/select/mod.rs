//! Selection: pure functions from a machine, the user's criteria and a job to NICs and verdicts.
//!
//! The stages, in the order in which [`engine`] runs them:
//!
//! | Stage | Asks | Where |
//! |---|---|---|
//! | usable | Can this port carry traffic? | [`ports::usable`] |
//! | wanted | Do the lists and the destination allow it? | [`ports::wanted`] |
//! | GID | Which of its GIDs serves best? | [`ports::gid`] |
//! | rails | Which of the ports that are left does the [`Node`](crate::node::Node) put first? | [`ports::rails`] |
//! | planes | Which of those reach one another? | [`ports::planes`] |
//! | near | Which rails are nearest to this rank? | [`assign::distance`] |
//! | balanced | Which of those keep the load even? | [`assign`] |
//!
//! The first five give every rank of a node the same [`Pool`]. A policy replaces any stage through
//! [`Rules`], and [`listed`] first masks the ports that a caller's own list lacks.

pub(crate) mod assign;
mod criteria;
pub(crate) mod engine;
pub(crate) mod filter;
pub(crate) mod listed;
mod pool;
pub(crate) mod ports;
mod rules;
mod selection;
mod verdict;

pub(crate) use criteria::Criteria;
pub use criteria::Spread;
pub use engine::{NicLoad, Plan, RankPlan};
pub use listed::{Entry, Offer};
pub(crate) use pool::{Candidate, Candidates, Inputs, Listing, PerNic, Pool, PoolIndex, PortRef};
pub(crate) use rules::{Choice, Rules};
pub use selection::{Locality, Nic, Selection};
pub(crate) use selection::{Origin, Request, warning_lines};
pub(crate) use verdict::{Cause, Check};
pub use verdict::{Reason, Rejection, Warning, WarningCode};
