//! The values that settings and variables have in common.

use std::ffi::{OsStr, OsString};
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;

use super::text::{join, quote};
use super::{Error, Result};

/// Looks up a variable by name.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The name and the value in an entry of `environ`. Like getenv(), this passes over an entry that has no `=`.
pub fn assignment(entry: &[u8]) -> Option<(OsString, OsString)> {
    let equals = entry.iter().position(|&byte| byte == b'=')?;
    Some((OsStr::from_bytes(&entry[..equals]).into(), OsStr::from_bytes(&entry[equals + 1..]).into()))
}

/// The value that `name` stands for in `table`, in either case. The error lists the choices.
pub(crate) fn choose<T: Copy>(table: &[(&str, T)], name: &str) -> Result<T> {
    if let Some(&(_, value)) = table.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        return Ok(value);
    }
    let choices = join(table.iter().map(|(known, _)| known), ", ");
    Err(Error::setting(format!("{} is not one of {choices}", quote(name))))
}

pub(crate) fn switch(text: &str) -> Result<bool> {
    let words = [
        ("1", true),
        ("on", true),
        ("yes", true),
        ("true", true),
        ("0", false),
        ("off", false),
        ("no", false),
        ("false", false),
    ];
    choose(&words, text.trim())
}

pub(crate) fn number(text: &str, limits: RangeInclusive<u32>) -> Result<u32> {
    match text.trim().parse() {
        Ok(number) if limits.contains(&number) => Ok(number),
        _ => Err(Error::setting(format!(
            "{} is not a whole number within the limits {} and {}",
            quote(text),
            limits.start(),
            limits.end()
        ))),
    }
}

/// What C's `strtoll` makes of `text` in base 0: the number that it starts with, or else 0.
pub(crate) fn c_integer(text: &str) -> i64 {
    let text = text.trim_start().to_ascii_lowercase();
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(&text);
    let (digits, radix) = match unsigned.strip_prefix("0x") {
        Some(digits) => (digits, 16),
        None => (unsigned, if unsigned.starts_with('0') { 8 } else { 10 }),
    };
    let digits = digits.chars().map_while(|digit| digit.to_digit(radix));
    let size = digits.fold(0i64, |sum, digit| sum.saturating_mul(radix.into()).saturating_add(digit.into()));
    if text.starts_with('-') { -size } else { size }
}

pub(crate) fn address(text: &str) -> Result<IpAddr> {
    text.trim().parse().map_err(|_| Error::setting(format!("{} is not an IP address or a GID", quote(text))))
}
