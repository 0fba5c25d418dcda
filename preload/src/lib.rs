//! `libnicsel-preload.so`: steers unmodified programs by editing the lists that libibverbs and
//! libfabric give them. See docs/preload.md.
//!
//! [`hooks`] are the entry points, [`loader`] finds the functions behind them, and [`session`] asks nicsel
//! what stays in a list. Nothing runs until a hook is called.

mod append_only;
mod hooks;
mod loader;
mod log;
mod session;
