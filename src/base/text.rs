//! Names from outside, and the wording that messages share.

use std::cmp::Ordering;
use std::fmt::{self, Display, Write};
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::order::natural_order;

/// Text from a source, kept as it came. `Display` escapes whatever a terminal would act on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Label(String);

impl Label {
    /// The text as it came.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for Label {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl PartialEq<str> for Label {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = String::with_capacity(self.0.len());
        for c in self.0.chars() {
            if acts(c) {
                write!(shown, "{}", c.escape_default())?;
            } else {
                shown.push(c);
            }
        }
        f.pad(&shown)
    }
}

/// Numbers inside names count by value: `mlx5_2` comes before `mlx5_10`.
impl Ord for Label {
    fn cmp(&self, other: &Self) -> Ordering {
        natural_order(self, other)
    }
}

impl PartialOrd for Label {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Whether a terminal or an XML reader would do something with `c` other than show it.
fn acts(c: char) -> bool {
    let reorders = matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || reorders || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// The same JSON, with the characters escaped that JSON allows but a terminal would act on.
pub fn inert_json(json: &str) -> String {
    let mut inert = String::with_capacity(json.len());
    for c in json.chars() {
        if c > '~' && acts(c) {
            inert += &format!("\\u{:04x}", u32::from(c));
        } else {
            inert.push(c);
        }
    }
    inert
}

/// All of `items`, with `separator` between them.
pub fn join<T: Display>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    join_some(items, separator, usize::MAX)
}

/// The first `most` of `items`, and how many more there are.
pub fn join_some<T: Display>(items: impl IntoIterator<Item = T>, separator: &str, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    let shown = shown.join(separator);
    match items.count() {
        0 => shown,
        more => format!("{shown}{separator}and {more} more"),
    }
}

/// A verdict, a warning or a finding up to its remedy, which follows a semicolon.
pub fn without_remedy(detail: &str) -> &str {
    detail.split("; ").next().unwrap_or_default()
}

/// "1 port" or "3 ports".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "200 Gb/s" or "2.5 Gb/s".
pub fn gbps(mbps: impl Into<u64>) -> String {
    let mbps = mbps.into();
    let fraction = format!(".{:03}", mbps % 1000);
    format!("{}{} Gb/s", mbps / 1000, fraction.trim_end_matches('0').trim_end_matches('.'))
}

/// The start of a piece of bad input, in quotes.
pub(crate) fn quote(value: &str) -> String {
    const SHOWN: usize = 80;
    let start: String = value.chars().take(SHOWN).collect();
    let cut = if start.len() < value.len() { "..." } else { "" };
    format!("\"{}{cut}\"", Label(start))
}

/// Stores a type in JSON as the text that its `Display` writes and its `FromStr` reads.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(
                deserializer: D,
            ) -> std::result::Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_shown_not_sent() {
        assert_eq!(Label::from("a\x1b[2J\n\u{202e}é").to_string(), r"a\u{1b}[2J\n\u{202e}é");
    }

    #[test]
    fn numbers_in_names_sort_by_value() {
        let mut names = ["mlx5_10", "mlx5_bond_0", "mlx5_2", "mlx4_11"].map(Label::from);
        names.sort();
        assert_eq!(join(names, " "), "mlx4_11 mlx5_2 mlx5_10 mlx5_bond_0");
    }

    #[test]
    fn rates_lose_their_trailing_zeros_only() {
        assert_eq!([200_000u32, 2500, 10].map(gbps), ["200 Gb/s", "2.5 Gb/s", "0.01 Gb/s"]);
    }
}
