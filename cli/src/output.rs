//! Answers go to standard output; warnings and errors to standard error.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use nicsel::Warning;
use serde::Serialize;

/// The exit status.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Success = 0,
    /// No usable NIC, or a failed check.
    Failure = 1,
    BadInput = 2,
    /// These two are a shell's, for `run`.
    CannotExecute = 126,
    NoSuchCommand = 127,
}

/// A reader that has gone, as in `| head`, is no error.
pub fn text(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the output"),
    }
}

pub fn lines(lines: impl IntoIterator<Item = impl Display>) -> Result<()> {
    text(&lines.into_iter().map(|line| format!("{line}\n")).collect::<String>())
}

pub fn json(value: &impl Serialize) -> Result<()> {
    text(&(nicsel::text::inert_json(&serde_json::to_string_pretty(value)?) + "\n"))
}

pub fn note(message: impl Display) {
    // One write, so that the lines of several ranks stay whole. If it fails, there is nobody to tell.
    let _ = io::stderr().write_all(format!("nicsel: {message}\n").as_bytes());
}

/// Prints the warnings, and the reason if there is no usable NIC.
pub fn conclude(warnings: &[Warning], failure: Option<String>) -> Outcome {
    for warning in warnings {
        note(format_args!("warning: {}", warning.detail));
    }
    let Some(failure) = failure else { return Outcome::Success };
    note(failure);
    Outcome::Failure
}
