//! `libnicsel-preload.so`: steers unmodified programs by editing the lists that libibverbs and
//! libfabric give them. See docs/preload.md.
//!
//! [`hooks`] are the entry points, [`loader`] finds the functions behind them, [`mode`] says how far
//! a list is cut, and [`steer`] asks nicsel what stays. Nothing runs until a hook is called.

mod hooks;
mod ledger;
mod loader;
mod log;
mod mode;
mod session;
mod steer;
