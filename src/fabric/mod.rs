//! What nicsel knows about libfabric. Nothing here touches a pointer.

pub mod constants;
pub mod version;
