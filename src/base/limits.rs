//! Bounds on input, well above any real machine. Input past one is refused at once.

/// Bytes in a capture or an XML file.
pub const FILE_BYTES: usize = 32 << 20;
/// Bytes in a site's file of settings.
pub const SITE_FILE_BYTES: usize = 64 << 10;
/// Objects in a capture.
pub const CAPTURE_OBJECTS: usize = 100_000;
/// Depth of elements in an XML file.
pub const XML_DEPTH: usize = 128;
/// Elements, comments and runs of text in an XML file.
pub const XML_NODES: u32 = 1_000_000;
/// CPU numbers are below this.
pub const CPUS: u32 = 16_384;
/// Sockets, NUMA nodes or GPUs in a machine, each.
pub const DOMAINS: usize = 1024;
/// RDMA ports in a machine, items in a list, or entries in a caller's list.
pub const PORTS: usize = 8192;
/// Network interfaces in a machine.
pub const INTERFACES: usize = 65_536;
/// Slots in one GID or partition key table.
pub const TABLE_SLOTS: u32 = 65_536;
/// Ranks on one node.
pub const RANKS: u32 = 8192;
/// Ranks on one node, times the rails of each.
pub const RAILS_ON_NODE: usize = 262_144;
/// The estimated work of one selection or plan. 2,048 ranks of 8 rails, on 128 ports and 72 GPUs, take under
/// half of this.
pub const PLANNING_STEPS: usize = 1 << 23;
/// A rate above this many Mb/s is taken as garbled.
pub const RATE_MBPS: u32 = 16_000_000;
/// Hosts in a host list.
pub const HOSTS: usize = 100_000;
