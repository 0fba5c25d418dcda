//! `nicsel capture`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use nicsel::model::Machine;
use nicsel::{Context, ErrorKind, Settings};

use crate::file;
use crate::flags::{self, SourceFlags};
use crate::output::{self, Outcome};

#[derive(clap::Args)]
pub struct Args {
    /// Write DIR/HOST.json. Any number of ranks on any number of hosts may do so at once
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Open no device. By default each is opened, so that `check` can tell which cannot be
    #[arg(long, conflicts_with = "probe")]
    no_probe: bool,
    /// Accepted for symmetry: a capture is always JSON
    #[arg(long, hide = true)]
    json: bool,
    #[command(flatten)]
    source: SourceFlags,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let machine = read(flags::settings(&[&args.source])?, args.source.probe, !args.no_probe)?;
    let capture = nicsel::capture::write(&machine);
    match &args.out {
        None => output::text(&capture)?,
        Some(directory) => {
            let path = directory.join(file_name(&machine, args)?);
            fs::create_dir_all(directory)
                .and_then(|()| file::replace(&path, &capture))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    Ok(Outcome::Success)
}

/// With `--probe` the devices have to be opened. Otherwise a machine without libibverbs is only warned of.
pub fn read(mut settings: Settings, must_probe: bool, may_probe: bool) -> Result<Machine> {
    settings.set("probe", if must_probe || may_probe { "1" } else { "0" })?;
    let context = match Context::new(settings.resolve()?) {
        Err(error) if error.kind() == ErrorKind::Unsupported && !must_probe => {
            output::note(format_args!("warning: no device was opened: {error}"));
            Context::new(settings.set("probe", "0")?.resolve()?)
        }
        context => context,
    };
    Ok(context?.machine()?)
}

/// The host's name, spelt so that it is one visible file and no other host's.
fn file_name(machine: &Machine, args: &Args) -> Result<String> {
    let source =
        args.source.from.as_ref().and_then(|path| path.file_stem()).map(|stem| stem.to_string_lossy());
    let host = machine.hostname.as_deref().filter(|host| !host.is_empty()).or(source.as_deref());
    let host = host.context("the machine has no host name to call the file by")?;
    let mut name = String::new();
    for byte in host.bytes() {
        if byte.is_ascii_alphanumeric() || byte == b'_' || (b".-".contains(&byte) && !name.is_empty()) {
            name.push(byte.into());
        } else {
            name += &format!("%{byte:02X}");
        }
    }
    Ok(name + ".json")
}
