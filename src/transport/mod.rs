//! What nicsel knows about libfabric and libibverbs. Nothing here touches a pointer.

pub mod completion;
pub mod constants;
pub mod prefix;
pub mod verbs_abi;
pub mod version;
