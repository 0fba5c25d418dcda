//! Reads sysfs values and directories, and parses the forms that several files share.

use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::order::Order;
use crate::text::Label;

/// One read gives a whole attribute. Only a long CPU list needs more.
const PAGE: usize = 4096;
const LONGEST_VALUE: u64 = 128 * 1024;

/// A value, without the blanks around it.
pub(super) fn read(path: impl AsRef<Path>) -> io::Result<String> {
    // Without O_NONBLOCK, a FIFO in a copied tree would hang the caller.
    let mut file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let mut page = [0; PAGE];
    let length = file.read(&mut page)?;
    let mut bytes = page[..length].to_vec();
    if length >= PAGE - 1 {
        file.take(LONGEST_VALUE).read_to_end(&mut bytes)?;
    }
    let text = String::from_utf8_lossy(&bytes);
    Ok(text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}')).to_owned())
}

/// A value that may well be absent.
pub(super) fn text(path: impl AsRef<Path>) -> Option<String> {
    read(path).ok().filter(|text| !text.is_empty())
}

/// The number that a value such as `4: ACTIVE` starts with.
pub(super) fn leading_number(text: &str) -> Option<u32> {
    text.split([':', ' ']).next()?.parse().ok()
}

pub(super) fn number(path: impl AsRef<Path>) -> Option<u32> {
    leading_number(&text(path)?)
}

pub(super) fn hex(path: impl AsRef<Path>) -> Option<u32> {
    u32::from_str_radix(text(path)?.trim_start_matches("0x"), 16).ok()
}

/// The names in a directory, in natural order.
pub(super) fn names(directory: impl AsRef<Path>) -> io::Result<Vec<Label>> {
    let entries = fs::read_dir(directory)?.flatten();
    let mut names: Vec<Label> = entries.map(|entry| entry.file_name().to_string_lossy().into()).collect();
    names.order();
    Ok(names)
}

/// The numbers of the entries that are named `prefix` and a number, lowest first.
pub(super) fn numbered(directory: impl AsRef<Path>, prefix: &str) -> io::Result<Vec<u32>> {
    let number = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok();
    let mut numbers: Vec<u32> = fs::read_dir(directory)?.flatten().filter_map(number).collect();
    numbers.order();
    numbers.dedup();
    Ok(numbers)
}

/// The last part of a link's target.
pub(super) fn link_name(path: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_link(path).ok()?.file_name()?.to_str()?.to_owned())
}
