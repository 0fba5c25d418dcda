//! Man pages and shell completions, made from the command line's definition.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Cli;
use crate::output::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write them, laid out as under /usr/share
    share: PathBuf,
}

pub fn run(args: &Args) -> Result<Outcome> {
    write(args).with_context(|| format!("cannot write under {}", args.share.display()))?;
    Ok(Outcome::Success)
}

fn write(args: &Args) -> std::io::Result<()> {
    let directory = |path: &str| fs::create_dir_all(args.share.join(path)).map(|()| args.share.join(path));
    clap_mangen::generate_to(Cli::command(), directory("man/man1")?)?;
    for (shell, path, name) in [
        (Shell::Bash, "bash-completion/completions", "nicsel"),
        (Shell::Zsh, "zsh/site-functions", "_nicsel"),
        (Shell::Fish, "fish/vendor_completions.d", "nicsel.fish"),
    ] {
        clap_complete::generate(
            shell,
            &mut Cli::command(),
            "nicsel",
            &mut File::create(directory(path)?.join(name))?,
        );
    }
    Ok(())
}
