//! One module for each command.

pub mod capture;
pub mod plan;
pub mod select;
pub mod show;
