//! The one error type.

use std::fmt;

use super::text::Label;

/// A result whose error is nicsel's.
pub type Result<T> = std::result::Result<T, Error>;

/// Whose input was wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument of a call.
    Argument,
    /// A setting, a variable or a fact about the rank.
    Setting,
    /// The description of the machine.
    Source,
    /// The request is sound, but this build or machine cannot serve it.
    Unsupported,
}

/// A failure, with a sentence that names the cause. "No usable NIC" is not one: see `Selection`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// Whose input was wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: Label::from(message).to_string() }
    }

    pub(crate) fn argument(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Argument, message)
    }

    pub(crate) fn setting(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Setting, message)
    }

    pub(crate) fn bad_source(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Source, message)
    }

    /// The same error, saying which setting or file it is about.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{subject}: {}", self.message))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
