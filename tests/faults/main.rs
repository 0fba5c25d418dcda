//! One fault never moves a node, and every way of asking gives one answer.

#[path = "../support/mod.rs"]
mod support;

// Nodes, their faults and their sysfs trees.
mod built;
mod cases;
mod design;
mod fault;
mod node;
mod random;
mod tree;

// Ways to ask.
mod ask;
mod c_api;

// Properties of every generated node.
mod agreement;
mod checking;
mod mending;
mod roles;

// Particular machines and requests.
mod gpu_order;
mod one_answer;
mod rails;
mod twins;
