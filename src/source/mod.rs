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
use std::ops::BitOr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use examples::EXAMPLES;
use sysfs::Sysfs;

use crate::model::Machine;
use crate::{Error, Result, limits};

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

/// The parts of sysfs that are read only when an answer needs them. Files always come whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Scope {
    /// Whole GID and partition key tables, those of down ports too, the LMC and the PCIe link.
    pub tables: bool,
    pub gpus: bool,
    /// The place, state and speed of every network interface.
    pub interfaces: bool,
}

impl Scope {
    pub(crate) const ALL: Self = Self { tables: true, gpus: true, interfaces: true };

    pub(crate) fn without(self, other: Self) -> Self {
        Self {
            tables: self.tables && !other.tables,
            gpus: self.gpus && !other.gpus,
            interfaces: self.interfaces && !other.interfaces,
        }
    }
}

impl BitOr for Scope {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            tables: self.tables || other.tables,
            gpus: self.gpus || other.gpus,
            interfaces: self.interfaces || other.interfaces,
        }
    }
}

impl Source {
    /// Whether this process runs on the machine, so that its CPU affinity means something there.
    pub fn is_live(&self) -> bool {
        matches!(self, Self::Live)
    }

    /// Reads all that the source has. It opens no device.
    pub fn load(&self) -> Result<Machine> {
        self.load_within(Scope::ALL)
    }

    pub(crate) fn load_within(&self, scope: Scope) -> Result<Machine> {
        let load = || {
            let mut machine = match self {
                Self::Live => Sysfs::live().load(scope)?,
                Self::Path(path) if path.is_dir() => Sysfs::under(path).load(scope)?,
                Self::Path(path) => parse(&read_file(path)?)?,
                Self::Text(text) => parse(text)?,
                Self::Example(name) => examples::build(name)?,
            };
            machine.normalise().map(|()| machine)
        };
        load().map_err(|error| self.blame(error))
    }

    /// Adds `more` to a machine that this source gave. Port states stay as they were read then.
    pub(crate) fn extend(&self, machine: &mut Machine, more: Scope) -> Result<()> {
        match self {
            _ if more == Scope::default() => return Ok(()),
            Self::Live => Sysfs::live().extend(machine, more),
            Self::Path(path) if path.is_dir() => Sysfs::under(path).extend(machine, more),
            _ => return Ok(()),
        }
        machine.normalise().map_err(|error| self.blame(error))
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

/// UTF-8, or the UTF-16 with a byte order mark that Windows tools write.
fn decode(bytes: &[u8]) -> Result<String> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
        String::from_utf16(&units).map_err(|_| Error::bad_source("it is not valid UTF-16"))
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0x1f, 0x8b, ..] | [b'B', b'Z', b'h', ..] | [0xfd, b'7', b'z', ..] | [b'P', b'K', 3, 4, ..] => {
            Err(Error::bad_source("it is compressed; unpack it first"))
        }
        _ => String::from_utf8(bytes.to_vec()).map_err(|error| {
            Error::bad_source(format!("it is not UTF-8 text, from byte {}", error.utf8_error().valid_up_to()))
        }),
    }
}

fn parse(bytes: &[u8]) -> Result<Machine> {
    if bytes.len() > limits::FILE_BYTES {
        return Err(too_large());
    }
    let text = decode(bytes)?;
    // hwloc counts the final NUL in the length of the buffer that it exports.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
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
        Some(_) => Err(Error::bad_source("it is not a nicsel capture, hwloc XML or NCCL XML")),
        None => Err(Error::bad_source("it is empty")),
    }
}
