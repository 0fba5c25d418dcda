//! The log. Libraries ask for the same list many times, so nothing is said twice.

use nicsel::LogLevel;
use nicsel::edge::log;
use nicsel::edge::steering::Edit;

use crate::append_only::AppendOnlySet;

static SAID: AppendOnlySet<String> = AppendOnlySet::new();

pub fn line(text: String) {
    if SAID.add(text.clone()) {
        log::print_line(&text);
    }
}

/// A line that nobody has asked for.
pub fn failure(text: String) {
    if log::may_print_unasked() {
        line(text);
    }
}

/// As much of what was done to a list as `asked` wants.
pub fn edit(asked: LogLevel, edit: &Edit) {
    if asked >= LogLevel::Info {
        edit.explanation.iter().cloned().for_each(line);
    }
    if asked >= LogLevel::Warning {
        edit.warnings.iter().for_each(|warning| line(format!("warning: {warning}")));
    }
}
