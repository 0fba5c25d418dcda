//! The stages that every rank of a node passes alike.

mod address;
mod fabric;
mod front_end;
pub(crate) mod gid;
mod gpu_rails;
pub(crate) mod items;
mod link;
mod management;
pub(crate) mod partition;
pub(crate) mod planes;
pub(crate) mod rails;
pub(crate) mod subnets;
pub(crate) mod usable;
pub(crate) mod wanted;
