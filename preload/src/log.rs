//! The log. Libraries ask for the same list many times, so nothing is said twice.

use nicsel::capi::log;
use nicsel::{LogLevel, Selection};

use crate::ledger::Ledger;

static SAID: Ledger<String> = Ledger::new();

pub fn line(text: String) {
    if SAID.add(text.clone()) {
        log::print_line(&text);
    }
}

pub fn selection(asked: LogLevel, selection: &Selection) {
    if asked > LogLevel::Off && SAID.add(selection.explanation().concat()) {
        log::print(asked, selection);
    }
}
