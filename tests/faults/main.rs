//! One fault never moves a node, and every way of asking gives one answer.

#[path = "../support/mod.rs"]
mod support;

mod agreement;
mod ask;
mod c_api;
mod cases;
mod design;
mod fault;
mod node;
mod random;
mod roles;
mod tree;
