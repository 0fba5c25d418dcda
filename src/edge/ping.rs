//! What `nicsel ping` borrows: open verbs devices, and the form of `check`'s advice.

use crate::base::text::Label;
use crate::check::Setting;
pub use crate::source::verbs::library::{DeviceList, OpenDevice};

/// A variable to set on every node, and what each node gives up for it.
pub fn setting(variable: &'static str, value: Label, cost: String) -> Setting {
    Setting { variable, value, cost }
}
