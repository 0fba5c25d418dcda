//! `nicsel select` and `nicsel explain`.

use anyhow::Result;
use nicsel::edge::job;
use nicsel::{Job, Selection};

use crate::flags::{self, PolicyFlags, RankFlags, SourceFlags};
use crate::output::{self, Outcome};
use crate::render::{table, verdict_rows};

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

pub fn run(args: &Args, explain: bool) -> Result<Outcome> {
    let context = flags::context(&[&args.source, &args.policy, &args.rank])?;
    let mut selection = context.select(&Job::default())?;
    if explain {
        selection.warnings.extend(job::warnings(&context)?);
    }
    match (args.json, explain) {
        (true, _) => output::json(&selection)?,
        (false, true) => output::lines(explanation(&selection))?,
        (false, false) => {
            nicsel::edge::log::print_explanation(context.config().log_level(), &selection);
            output::lines(&selection.nics)?;
        }
    }
    Ok(output::conclude(&selection.warnings, selection.failure()))
}

fn explanation(selection: &Selection) -> Vec<String> {
    let chosen = selection.nics.iter().map(|nic| vec![nic.to_string(), "chosen".into(), nic.detail.clone()]);
    let mut lines = table(chosen.chain(verdict_rows(&selection.rejected)));
    if let Some(rank) = &selection.rank {
        if !lines.is_empty() {
            lines.push(String::new());
        }
        lines.extend(rank.explanation());
    }
    lines
}
