//! The log on standard error, which only `NICSEL_LOG` turns on.

use crate::config::LogLevel;
use crate::select::Selection;

/// Why there is no NIC, if that is so, and every warning.
pub(crate) fn warnings(selection: &Selection) -> impl Iterator<Item = String> {
    selection.failure().into_iter().chain(selection.warnings.iter().map(|warning| warning.detail.clone()))
}

/// Writes as much of a selection to standard error as `NICSEL_LOG` asked for.
pub fn print(asked: LogLevel, selection: &Selection) {
    print_explanation(asked, selection);
    if asked >= LogLevel::Warning {
        warnings(selection).for_each(|line| print_line(&format!("warning: {line}")));
    }
}

/// The same without the warnings, for a caller that always shows those.
pub fn print_explanation(asked: LogLevel, selection: &Selection) {
    if asked >= LogLevel::Info {
        selection.explanation().iter().for_each(|line| print_line(line));
    }
}

/// One `write` a line keeps ranks from interleaving, and takes no lock that `fork` could strand.
pub fn print_line(line: &str) {
    let line = format!("nicsel[{}]: {line}\n", std::process::id());
    // SAFETY: the bytes are readable. A log that cannot be written is no reason to fail.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}
