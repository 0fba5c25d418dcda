//! `nicsel env`.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::ValueEnum;
use nicsel::edge::steering::{self, Mode, Process, Variables};
use nicsel::{Context, Job, Selection};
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
    let (selection, Variables { set, unset, .. }) = choose(&context, "")?;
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

/// The variables for a program with these NUL-terminated `arguments`, and the selection that has all warnings.
pub fn choose(context: &Context, arguments: &str) -> nicsel::Result<(Selection, Variables)> {
    let environment = &nicsel::variable;
    let mut selection = context.select(&Job::default())?;
    let mode = Mode::read(environment, Some(context.config()))?;
    let mut variables =
        steering::variables(context, Process { environment, arguments, mode, earlier_shares: &[] })?;
    selection.warnings.append(&mut variables.warnings);
    Ok((selection, variables))
}
