//! A site's settings: `NICSEL_NAME=value` lines, which count where the variable is unset.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::Variables;
use crate::base::text::quote;
use crate::base::{Error, Result, limits};

pub(super) const VARIABLE: &str = "NICSEL_CONF";
const USUAL_PATH: &str = "/etc/nicsel.conf";

#[derive(Debug, Default)]
pub(super) struct SiteFile {
    pub path: PathBuf,
    lines: Vec<Line>,
    /// On the first line that is no assignment.
    pub error: Option<Error>,
}

#[derive(Debug)]
struct Line {
    number: usize,
    name: String,
    value: String,
}

impl SiteFile {
    /// The file that `NICSEL_CONF` names, which has to exist, or else the usual one if that does.
    pub(super) fn find(variables: &Variables) -> Result<Self> {
        let named = variables.raw(VARIABLE).filter(|path| !path.is_empty());
        let path = named.as_deref().map_or(Path::new(USUAL_PATH), Path::new);
        let mut bytes = Vec::new();
        let most = limits::SITE_FILE_BYTES as u64 + 1;
        match File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)) {
            Ok(_) => Self::parse(path, &bytes).map_err(|error| error.about(path.display())),
            Err(error) if named.is_none() && error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            // This is a want of descriptors or memory, more often than not.
            Err(error) if named.is_none() => {
                Err(Error::bad_source(format!("cannot read {USUAL_PATH}: {error}")))
            }
            Err(error) => Err(Error::setting(format!("{VARIABLE}: cannot read {}: {error}", path.display()))),
        }
    }

    fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        if bytes.len() > limits::SITE_FILE_BYTES {
            return Err(Error::setting(format!(
                "it is larger than the limit of {} KiB",
                limits::SITE_FILE_BYTES >> 10
            )));
        }
        // What is not UTF-8 is in a comment, or else gets its error with the value.
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        let (mut lines, mut error) = (Vec::new(), None);
        for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r']).map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let Some((name, value)) = assignment(line) else {
                let complaint =
                    format!("line {number}: {} is not of the form NICSEL_NAME=value", quote(line));
                error.get_or_insert(Error::setting(complaint).about(path.display()));
                continue;
            };
            lines.push(Line { number, name: name.into(), value: value.into() });
        }
        Ok(Self { path: path.into(), lines, error })
    }

    /// A variable's value, and where it stands, for an error to say. As in a shell, the last line counts.
    pub(super) fn value(&self, name: &str) -> Option<(String, String)> {
        let line = self.lines.iter().rfind(|line| line.name == name)?;
        Some((line.value.clone(), format!("{}: line {}: {name}", self.path.display(), line.number)))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.lines.iter().map(|line| line.name.clone())
    }
}

/// It takes what people write for a shell too: `export`, quotes, and a comment at the end.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (before, after) = line.split_once('=')?;
    let (["export", name] | [name]) = before.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    let Some(mark @ ('"' | '\'')) = after.trim_start().chars().next() else {
        let comment = after.match_indices('#').find(|&(at, _)| after[..at].ends_with(char::is_whitespace));
        return Some((name, comment.map_or(after, |(at, _)| &after[..at]).trim()));
    };
    let (value, rest) = after.trim_start()[1..].split_once(mark)?;
    (rest.is_empty() || rest.trim_start().starts_with('#')).then_some((name, value))
}
