//! The variables that a config goes by: this process's, or those that its caller gave in their place.

use std::ffi::{OsStr, OsString};
use std::sync::Arc;

use super::misspelt::{MARKS_VARIABLE, PREFIX};
use crate::sys::os;

#[derive(Clone, Debug, Default)]
pub(crate) struct Variables {
    /// Names and values. `None` stands for the process's own.
    pub given: Option<Arc<[(OsString, OsString)]>>,
    /// Whether every `NICSEL_*` setting reads as unset.
    pub hides_settings: bool,
    /// One that reads as unset in any case.
    pub hidden: Option<String>,
}

impl Variables {
    pub(crate) fn get(&self, name: &str) -> Option<String> {
        self.raw(name).map(|value| value.to_string_lossy().into_owned())
    }

    /// For a path, which need not be UTF-8. As with `getenv`, the first of two with one name counts.
    pub(super) fn raw(&self, name: &str) -> Option<OsString> {
        // NICSEL_MARKS is no setting. The marks tell which of other libraries' variables nicsel has set.
        let is_setting = name.starts_with(PREFIX) && name != MARKS_VARIABLE;
        if (self.hides_settings && is_setting) || self.hidden.as_deref() == Some(name) {
            return None;
        }
        match &self.given {
            Some(given) => given.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone()),
            None => os::raw_variable(name),
        }
    }

    /// The names of those that start with `NICSEL_`.
    pub(super) fn our_names(&self) -> Vec<String> {
        let ours = |name: &OsStr| {
            let name = name.to_str().filter(|name| name.starts_with(PREFIX))?;
            self.raw(name).map(|_| name.to_owned())
        };
        match &self.given {
            Some(given) => given.iter().filter_map(|(name, _)| ours(name)).collect(),
            None => std::env::vars_os().filter_map(|(name, _)| ours(&name)).collect(),
        }
    }
}
