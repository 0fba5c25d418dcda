//! Captures: a machine as JSON. Every later release must read every version that was ever written.

use serde::{Deserialize, Serialize};

use crate::base::text::inert_json;
use crate::base::{Error, Result, limits};
use crate::model::Machine;

const FORMAT: &str = "nicsel-capture";
/// The format version that this release writes.
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Capture<M> {
    format: String,
    version: u64,
    machine: M,
}

#[derive(Deserialize)]
struct Heading {
    format: Option<String>,
    version: Option<u64>,
}

/// The capture of a machine, ending in a newline.
pub fn write(machine: &Machine) -> String {
    let capture = Capture { format: FORMAT.to_owned(), version: VERSION, machine };
    inert_json(&serde_json::to_string_pretty(&capture).expect("the model has only string keys")) + "\n"
}

pub(super) fn read(text: &str) -> Result<Machine> {
    let broken = |error: serde_json::Error| {
        let fault = if error.is_eof() { "truncated" } else { "broken" };
        Error::bad_source(format!("the capture is {fault}: {error}"))
    };
    // Two bytes of text can ask for hundreds in memory, so the count is taken before parsing.
    if text.bytes().filter(|&byte| byte == b'{').count() > limits::CAPTURE_OBJECTS {
        return Err(Error::bad_source(format!(
            "the capture has more than the limit of {} objects",
            limits::CAPTURE_OBJECTS
        )));
    }
    // The heading comes first, since a newer format may lay out the rest in any way.
    let heading: Heading = serde_json::from_str(text).map_err(broken)?;
    if heading.format.as_deref() != Some(FORMAT) {
        return Err(Error::bad_source(format!("it is JSON, but has no \"format\": \"{FORMAT}\"")));
    }
    match heading.version {
        Some(VERSION) => Ok(serde_json::from_str::<Capture<Machine>>(text).map_err(broken)?.machine),
        Some(version) if version > VERSION => Err(Error::bad_source(format!(
            "the capture has format version {version}, newer than the {VERSION} that this release reads; upgrade nicsel"
        ))),
        _ => Err(Error::bad_source("the capture has no valid \"version\"")),
    }
}
