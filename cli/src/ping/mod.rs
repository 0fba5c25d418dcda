//! The parts of `nicsel ping` that touch the world. The library judges what they find.

pub mod directory;
pub mod exchange;
pub mod rails;
