//! `nicsel env`.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::ValueEnum;
use nicsel::edge::steering::{self, Changes};
use nicsel::{Job, Selection};
use serde::Serialize;

use crate::flags::{self, PolicyFlags, RankFlags, SourceFlags};
use crate::output::{self, Outcome};
use crate::render::shell;

#[derive(clap::Args)]
pub struct Args {
    /// Who reads the output
    #[arg(long, ignore_case = true, default_value = "sh", conflicts_with = "json")]
    format: Format,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    policy: PolicyFlags,
    #[command(flatten)]
    rank: RankFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A POSIX shell's eval
    Sh,
    /// Anything that takes NAME=value lines
    Plain,
    /// Slurm, from a TaskProlog
    Slurm,
}

#[derive(Serialize)]
struct Json<'a> {
    variables: BTreeMap<&'a str, String>,
    unset: Vec<String>,
    #[serde(flatten)]
    selection: &'a Selection,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let context = flags::context(&[&args.source, &args.policy, &args.rank])?;
    let (selection, Changes { set, unset, explanation, .. }) =
        steering::select(&context, &Job::default(), "")?;
    explanation.iter().for_each(output::note);
    if args.json {
        output::json(&Json { variables: set.into_iter().collect(), unset, selection: &selection })?;
    } else {
        let assignment = |(name, value): &(&str, String)| match args.format {
            Format::Sh => format!("export {}", shell::assignment(name, value)),
            Format::Plain => format!("{name}={value}"),
            Format::Slurm => format!("export {name}={value}"),
        };
        if !matches!(args.format, Format::Plain) {
            output::lines(unset.iter().map(|name| format!("unset {name}")))?;
        }
        output::lines(set.iter().map(assignment))?;
    }
    Ok(output::conclude(&selection.warnings, selection.failure()))
}
