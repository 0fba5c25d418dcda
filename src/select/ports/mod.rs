//! The stages that every rank of a node passes alike.

pub(crate) mod gid;
pub(crate) mod items;
mod node;
pub(crate) mod partition;
pub(crate) mod planes;
pub(crate) mod rails;
pub(crate) mod standby;
pub(crate) mod subnets;
pub(crate) mod usable;
pub(crate) mod wanted;

pub(crate) use self::node::node;
