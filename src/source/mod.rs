//! Sources describe a machine. They only read, and all yield the same model.

pub mod capture;
pub(crate) mod described;
mod examples;
mod hwloc;
mod nccl;
mod sysfs;
pub(crate) mod verbs;
mod xml;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use examples::EXAMPLES;
pub(crate) use examples::check_name as check_example_name;
use sysfs::Sysfs;

use crate::base::{Error, Result, limits};
use crate::model::{Detail, Machine};

/// Where a description of the machine comes from.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Source {
    /// The machine that this process runs on.
    #[default]
    Live,
    /// A capture, hwloc XML, NCCL XML, or a directory that holds `sys/`; told apart by content.
    Path(PathBuf),
    /// The content of such a file.
    Text(Arc<[u8]>),
    /// One of the built-in [`EXAMPLES`].
    Example(String),
}

impl Source {
    /// Whether this process runs on the machine, so that its CPU affinity means something there.
    #[doc(hidden)]
    pub fn is_live(&self) -> bool {
        matches!(self, Self::Live)
    }

    /// Reads all that the source has. It opens no device.
    pub fn load(&self) -> Result<Machine> {
        self.load_within(Detail::all())
    }

    pub(crate) fn load_within(&self, detail: Detail) -> Result<Machine> {
        let load = || {
            let mut machine = match self {
                Self::Live => Sysfs::live().load(detail)?,
                Self::Path(path) if path.is_dir() => Sysfs::under(path).load(detail)?,
                Self::Path(path) => parse(&read_file(path)?)?,
                Self::Text(text) => parse(text)?,
                Self::Example(name) => examples::build(name)?,
            };
            machine.normalise().map(|()| machine)
        };
        load().map_err(|error| self.blame(error))
    }

    /// Adds `more` to a machine that this source gave. Port states stay as they were read then.
    pub(crate) fn extend(&self, machine: &mut Machine, more: Detail) -> Result<()> {
        let sysfs = match self {
            _ if more.is_empty() => return Ok(()),
            Self::Live => Sysfs::live(),
            Self::Path(path) if path.is_dir() => Sysfs::under(path),
            _ => return Ok(()),
        };
        sysfs.extend(machine, more).and_then(|()| machine.normalise()).map_err(|error| self.blame(error))
    }

    fn blame(&self, error: Error) -> Error {
        match self {
            Self::Path(path) => error.about(path.display()),
            Self::Live => error.about("/sys"),
            Self::Text(_) | Self::Example(_) => error,
        }
    }
}

fn too_large() -> Error {
    Error::bad_source(format!("it is larger than the limit of {} MiB", limits::FILE_BYTES >> 20))
}

fn unknown_format(expected: &str) -> Error {
    Error::bad_source(format!("it is not {expected}; if it is compressed, unpack it first"))
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |error| Error::bad_source(format!("cannot read it: {error}"));
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > limits::FILE_BYTES as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

fn parse(bytes: &[u8]) -> Result<Machine> {
    if bytes.len() > limits::FILE_BYTES {
        return Err(too_large());
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err(unknown_format("UTF-8 or UTF-16 text"));
    }
    // hwloc counts the final NUL in the length of the buffer that it exports.
    let text = text.trim_end_matches('\0');
    match text.trim_start().chars().next() {
        Some('{') => capture::read(text),
        Some('<') => {
            let document = xml::parse(text.trim_start())?;
            let root = document.root_element();
            match root.tag_name().name() {
                "topology" => hwloc::read(root),
                "system" => nccl::read(root),
                other => Err(Error::bad_source(format!(
                    "its root element is <{other}>, not hwloc's <topology> or NCCL's <system>"
                ))),
            }
        }
        Some(_) => Err(unknown_format("a nicsel capture, hwloc XML or NCCL XML")),
        None => Err(Error::bad_source("it is empty")),
    }
}
