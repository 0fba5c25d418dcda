//! libfabric's version numbers, and which one to ask it for.

use std::fmt;

use crate::base::{Error, ErrorKind, Result};

/// A release or API level, packed as `FI_VERSION` packs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    pub const fn new(major: u16, minor: u16) -> Self {
        Self((major as u32) << 16 | minor as u32)
    }

    /// Accepts a running library whose struct layouts are known.
    pub fn of_library(fi_version: u32) -> Result<Self> {
        let version = Self(fi_version).released("fi_version")?;
        if version >= Self::new(3, 0) {
            let message = format!("libfabric {version} is newer than this nicsel, which knows 1.x and 2.x");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        Ok(version)
    }

    /// The API level to pass to `fi_getinfo`. Asked for 1.0, usnic gives up its prefix.
    pub fn to_request(compiled: Self, running: Self) -> Result<Self> {
        let wanted = compiled.released("compiled_version")?.max(Self::new(1, 1));
        Ok(wanted.min(running.released("fi_version")?))
    }

    fn released(self, name: &str) -> Result<Self> {
        if self < Self::new(1, 0) {
            return Err(Error::argument(format!("{name} is {self}; pass it as FI_VERSION(major, minor)")));
        }
        Ok(self)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.0 >> 16, self.0 & 0xffff)
    }
}
