//! `nicsel write-manual`: man pages and shell completions.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::manual::{command, header, library};
use crate::output::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write them, laid out as under /usr/share
    share: PathBuf,
    /// Also write the pages of the C API, from this nicsel.h
    #[arg(long, value_name = "FILE")]
    header: Option<PathBuf>,
    /// The date in each page's footer
    #[arg(long, value_name = "YYYY-MM-DD")]
    date: Option<String>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let date = args.date.as_deref().unwrap_or_default();
    let mut pages = command::pages(Cli::command(), date)?;
    if let Some(path) = &args.header {
        let unreadable = || format!("cannot read {}", path.display());
        let text = fs::read_to_string(path).with_context(unreadable)?;
        pages.extend(library::pages(&header::parse(&text).with_context(unreadable)?, date));
    }
    for page in pages {
        write(&args.share.join("man").join(page.path), page.text.as_bytes())?;
    }
    for (shell, path) in [
        (Shell::Bash, "bash-completion/completions/nicsel"),
        (Shell::Zsh, "zsh/site-functions/_nicsel"),
        (Shell::Fish, "fish/vendor_completions.d/nicsel.fish"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "nicsel", &mut script);
        write(&args.share.join(path), &script)?;
    }
    Ok(Outcome::Success)
}

fn write(path: &Path, content: &[u8]) -> Result<()> {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(path, content)).with_context(|| format!("cannot write {}", path.display()))
}
