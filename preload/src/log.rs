//! The log. Libraries ask for the same list many times, so nothing is said twice.

use nicsel::edge::log;
use nicsel::{LogLevel, Selection};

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

pub fn selection(asked: LogLevel, selection: &Selection) {
    if asked > LogLevel::Off && SAID.add(selection.explanation().concat()) {
        log::print(asked, selection);
    }
}
