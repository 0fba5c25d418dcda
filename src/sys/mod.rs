//! What nicsel asks of the operating system, behind safe functions.

pub mod hearing;
pub mod lock;
pub mod netlink;
pub mod os;
