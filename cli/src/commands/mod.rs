//! One module for each command.

pub mod capture;
pub mod check;
pub mod env;
pub mod manual;
pub mod map;
pub mod ping;
pub mod plan;
pub mod ps;
pub mod run;
pub mod select;
pub mod show;
