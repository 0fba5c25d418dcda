//! Reads the settings of the upstreams that policies mirror.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::base::parse::{Environment, choose, switch};
use crate::base::text::quote;
use crate::base::{Error, Result};
use crate::select::{Warning, WarningCode};

/// Other names of Open MPI's and MPICH's settings, each with the main one. That wins, and then the first here.
const SYNONYMS: [(&str, &str); 11] = [
    ("OMPI_MCA_mtl_ofi_provider_include", "OMPI_MCA_opal_common_ofi_provider_include"),
    ("OMPI_MCA_btl_ofi_provider_include", "OMPI_MCA_opal_common_ofi_provider_include"),
    ("OMPI_MCA_mtl_ofi_provider_exclude", "OMPI_MCA_opal_common_ofi_provider_exclude"),
    ("OMPI_MCA_btl_ofi_provider_exclude", "OMPI_MCA_opal_common_ofi_provider_exclude"),
    ("OMPI_MCA_btl_openib_ib_pkey_val", "OMPI_MCA_btl_openib_pkey"),
    ("MPIR_PARAM_CH4_OFI_PREF_NIC", "MPIR_CVAR_CH4_OFI_PREF_NIC"),
    ("MPICH_CH4_OFI_PREF_NIC", "MPIR_CVAR_CH4_OFI_PREF_NIC"),
    ("MPIR_PARAM_CH4_OFI_MAX_NICS", "MPIR_CVAR_CH4_OFI_MAX_NICS"),
    ("MPICH_CH4_OFI_MAX_NICS", "MPIR_CVAR_CH4_OFI_MAX_NICS"),
    ("MPIR_PARAM_OFI_SKIP_IPV6", "MPIR_CVAR_OFI_SKIP_IPV6"),
    ("MPICH_OFI_SKIP_IPV6", "MPIR_CVAR_OFI_SKIP_IPV6"),
];

/// The largest value of a C `int`.
pub(super) const INT_MAX: i64 = i32::MAX as i64;

/// The one of `variables` that `name` means. Open MPI's may lack their `OMPI_MCA_`.
pub(super) fn variable(name: &str, variables: &[&'static str]) -> Option<&'static str> {
    let is_meant = |variable: &str| variable == name || variable.strip_prefix("OMPI_MCA_") == Some(name);
    let by_synonym = SYNONYMS.iter().find(|(synonym, _)| is_meant(synonym)).map(|(_, main)| *main);
    by_synonym.or(variables.iter().copied().find(|variable| is_meant(variable)))
}

/// One upstream setting. An empty value counts as unset.
#[derive(Debug)]
pub(super) struct Setting {
    pub name: &'static str,
    pub value: Option<String>,
}

impl Setting {
    pub(super) fn read(upstream: Environment<'_>, main: &'static str) -> Self {
        let synonyms = SYNONYMS.iter().filter(|(_, of)| *of == main).map(|(synonym, _)| *synonym);
        let found = [main].into_iter().chain(synonyms).find_map(|name| Some((name, upstream(name)?)));
        let (name, value) = found.unwrap_or((main, String::new()));
        Self { name, value: Some(value).filter(|value| !value.is_empty()) }
    }

    /// Its value, or nothing if it is unset.
    pub(super) fn text(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }

    /// The items between its commas. No upstream trims them, and each skips the empty ones.
    pub(super) fn items(&self) -> impl Iterator<Item = &str> {
        items(self.text())
    }

    /// A decimal or hexadecimal number.
    pub(super) fn integer(&self, default: i64, range: RangeInclusive<i64>) -> Result<i64> {
        let Some(text) = &self.value else { return Ok(default) };
        integer(text).filter(|number| range.contains(number)).ok_or_else(|| {
            self.error(&format_args!("is not a whole number from {} to {}", range.start(), range.end()))
        })
    }

    /// A number, or a word for yes or no.
    pub(super) fn flag(&self, default: bool) -> Result<bool> {
        let Some(text) = &self.value else { return Ok(default) };
        let words =
            [("y", true), ("t", true), ("enabled", true), ("n", false), ("f", false), ("disabled", false)];
        let flag = integer(text).map(|number| number != 0).or(choose(&words, text.trim()).ok());
        flag.or(switch(text).ok()).ok_or_else(|| self.error(&"is neither true nor false"))
    }

    /// `why` follows the value, as in "is not a number".
    pub(super) fn error(&self, why: &dyn Display) -> Error {
        Error::setting(format!("{} {why}", quote(self.text()))).about(self.name)
    }

    pub(super) fn warning(&self, code: WarningCode, what: &dyn Display) -> Warning {
        code.saying(format!("{}: {what}", self.name))
    }
}

pub(super) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').filter(|item| !item.is_empty())
}

/// Refuses settings of which upstream takes only one at a time.
pub(super) fn at_most_one(settings: &[&Setting]) -> Result<()> {
    let mut set = settings.iter().filter(|setting| setting.value.is_some());
    let (Some(first), Some(second)) = (set.next(), set.next()) else { return Ok(()) };
    Err(Error::setting(format!("{} and {} are both set; keep one", first.name, second.name)))
}

fn integer(text: &str) -> Option<i64> {
    let text = text.trim();
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}
