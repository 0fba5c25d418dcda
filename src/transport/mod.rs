//! What nicsel knows about libfabric. Nothing here touches a pointer.

pub mod completion;
pub mod constants;
pub mod prefix;
pub mod version;
