//! What `nicsel ping` borrows: open verbs devices, two facts about each fabric, and `check`'s advice.

use crate::base::text::Label;
use crate::check::{self, Setting};
use crate::config::Config;
use crate::model::Kind;
pub use crate::source::verbs::library::{DeviceList, OpenDevice};
pub use crate::transport::verbs_abi;

/// Whether libibverbs can drive the fabric.
pub fn has_verbs_provider(kind: Kind) -> bool {
    kind.has_verbs_provider()
}

/// Whether the fabric's ports have LIDs.
pub fn has_subnet_manager(kind: Kind) -> bool {
    kind.has_subnet_manager()
}

/// A variable to set on every node, and what each node gives up for it.
pub fn setting(variable: &'static str, value: Label, cost: String) -> Setting {
    Setting { variable, value, cost }
}

/// A value for `NICSEL_EXCLUDE` that leaves out `ports`, and all that `config` leaves out already.
pub fn exclude_list(config: &Config, ports: &[Label]) -> String {
    check::exclude_list(config, ports)
}
