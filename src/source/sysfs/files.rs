//! Reads sysfs values and directories, and parses the forms that several files share.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags};

use super::shortage::noted;
use crate::base::text::Label;

/// Nearly every value is shorter than this, and so takes one read.
const SHORT_VALUE: usize = 128;
const LONGEST_VALUE: u64 = 128 * 1024;

/// A directory from which several values are read. Walking a path through sysfs's links costs more
/// than the read at its end, so it is walked once.
pub(super) struct Directory {
    pub path: PathBuf,
    handle: Option<File>,
}

impl Directory {
    pub(super) fn open(path: PathBuf) -> Self {
        Self { handle: open(CWD, &path).ok(), path }
    }

    /// For so few values that opening it would not pay.
    pub(super) fn unopened(path: PathBuf) -> Self {
        Self { handle: None, path }
    }

    pub(super) fn read(&self, name: &str) -> io::Result<String> {
        match &self.handle {
            Some(handle) => value(open(handle, name.as_ref())?),
            None => read(self.path.join(name)),
        }
    }

    pub(super) fn text(&self, name: &str) -> Option<String> {
        self.read(name).ok().filter(|text| !text.is_empty())
    }
}

/// A FIFO in a copied tree must not block it.
fn open(directory: impl AsFd, path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    noted(rustix::fs::openat(directory, path, flags, Mode::empty()).map(File::from).map_err(Into::into))
}

fn read(path: impl AsRef<Path>) -> io::Result<String> {
    value(open(CWD, path.as_ref())?)
}

/// A value, without the blanks around it.
fn value(mut file: File) -> io::Result<String> {
    let mut start = [0; SHORT_VALUE];
    let length = noted(file.read(&mut start))?;
    let mut bytes = Cow::from(&start[..length]);
    if length == SHORT_VALUE {
        noted(file.take(LONGEST_VALUE).read_to_end(bytes.to_mut()))?;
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
    parse_hex(&text(path)?)
}

pub(super) fn parse_hex(text: &str) -> Option<u32> {
    u32::from_str_radix(text.trim_start_matches("0x"), 16).ok()
}

/// The first `most` bytes of a file that is longer than a value, or is not text.
pub(super) fn bytes(path: &Path, most: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    noted(open(CWD, path).ok()?.take(most as u64).read_to_end(&mut bytes)).ok()?;
    Some(bytes)
}

fn entries(directory: &Path) -> io::Result<impl Iterator<Item = fs::DirEntry> + use<>> {
    Ok(noted(fs::read_dir(directory))?.flat_map(noted))
}

/// The names in a directory, in natural order.
pub(super) fn names(directory: impl AsRef<Path>) -> io::Result<Vec<Label>> {
    let found = entries(directory.as_ref())?;
    let mut names: Vec<Label> = found.map(|entry| entry.file_name().to_string_lossy().into()).collect();
    // The order of bytes is cheaper to find, and for a bus's PCI addresses is nearly the same.
    names.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
    names.sort();
    Ok(names)
}

/// What follows `prefix` in each name that has it.
pub(super) fn after_prefix(directory: &Path, prefix: &str) -> Option<Vec<String>> {
    let rest = |entry: fs::DirEntry| Some(entry.file_name().to_str()?.strip_prefix(prefix)?.to_owned());
    Some(entries(directory).ok()?.filter_map(rest).collect())
}

/// The first of those.
pub(super) fn find(directory: &Path, prefix: &str) -> Option<String> {
    after_prefix(directory, prefix)?.into_iter().min()
}

/// The numbers of the entries that are named `prefix` and a number, lowest first.
pub(super) fn numbered(directory: impl AsRef<Path>, prefix: &str) -> io::Result<Vec<u32>> {
    let number = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok();
    let mut numbers: Vec<u32> = entries(directory.as_ref())?.filter_map(number).collect();
    numbers.sort();
    numbers.dedup();
    Ok(numbers)
}

pub(super) fn link(path: &Path) -> Option<PathBuf> {
    noted(fs::read_link(path)).ok()
}

/// The last part of a link's target.
pub(super) fn link_name(path: impl AsRef<Path>) -> Option<String> {
    Some(link(path.as_ref())?.file_name()?.to_str()?.to_owned())
}
