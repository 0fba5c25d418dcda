//! Shares the pool out among the node's ranks.
//!
//! [`rails`] takes a rank round the planes, and [`in_plane`] finds its NICs in each.

mod balance;
pub(crate) mod distance;
mod flow;
mod in_plane;
mod infer_layout;
mod neighbours;
mod planner;
mod rails;
mod rotation;
mod share;

pub(crate) use self::rails::for_ranks;
use crate::select::pool::PerNic;

/// Which of the pool's NICs work, at each step of a history of failures.
pub(crate) type Outages<'a> = &'a [PerNic<bool>];
