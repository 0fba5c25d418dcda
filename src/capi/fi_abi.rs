//! The leading fields of libfabric's structs, which have only ever grown at the end.
//!
//! Each struct stops at the last field that nicsel reads, so a reference to one never reaches past
//! the caller's memory. cbindgen:ignore
