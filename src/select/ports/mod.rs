//! The stages that every rank of a node passes alike.

pub(crate) mod fabric;
pub(crate) mod gid;
pub(crate) mod usable;
pub(crate) mod wanted;
