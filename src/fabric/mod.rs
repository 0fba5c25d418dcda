//! What nicsel knows about libfabric. Nothing here touches a pointer.
