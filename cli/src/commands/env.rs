//! `nicsel env`.

use std::collections::BTreeMap;

use anyhow::Result;
use nicsel::edge::variables;
use nicsel::{Job, Selection};
use serde::Serialize;

use crate::flags::{self, PolicyFlags, RankFlags, SourceFlags};
use crate::output::{self, Outcome};
use crate::render::shell;

#[derive(clap::Args)]
pub struct Args {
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

#[derive(Serialize)]
struct Json<'a> {
    variables: BTreeMap<&'a str, String>,
    #[serde(flatten)]
    selection: &'a Selection,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let context = flags::context(&[&args.source, &args.policy, &args.rank])?;
    let selection = context.select(&Job::default())?;
    let variables = if selection.nics.is_empty() {
        Vec::new()
    } else {
        variables::of(&context, &selection, &nicsel::variable)?
    };
    if args.json {
        output::json(&Json { variables: variables.into_iter().collect(), selection: &selection })?;
    } else {
        output::lines(
            variables.iter().map(|(name, value)| format!("export {}", shell::assignment(name, value))),
        )?;
    }
    Ok(output::conclude(&selection.warnings, selection.failure()))
}
