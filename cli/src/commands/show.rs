//! `nicsel show`.

use anyhow::Result;
use nicsel::Selection;
use nicsel::model::Machine;
use serde::Serialize;

use crate::flags::{self, PolicyFlags, SourceFlags};
use crate::output::{self, Outcome};
use crate::render::{areas, tree};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    policy: PolicyFlags,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    survey: &'a Selection,
    machine: &'a Machine,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let context = flags::context(&[&args.source, &args.policy])?;
    let machine = context.machine()?;
    let survey = nicsel::survey(&machine, context.config());
    if args.json {
        output::json(&Report { survey: &survey, machine: &machine })?;
    } else {
        output::lines(tree::lines(&machine, &areas::of(&machine, &survey)))?;
    }
    Ok(output::conclude(&survey.warnings, survey.failure()))
}
