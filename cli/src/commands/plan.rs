//! `nicsel plan`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use nicsel::model::Machine;
use nicsel::{Knowledge, Layout, Placement};

use crate::args::{self, PolicyFlags, SourceFlags};
use crate::render::{loads, map, svg};
use crate::{Outcome, output};

#[derive(clap::Args)]
pub struct Args {
    /// How many ranks the node has
    #[arg(long, value_name = "N", required_unless_present = "bindings", allow_negative_numbers = true)]
    ranks: Option<u32>,
    /// How they are placed [default: packed]
    #[arg(long, value_parser = args::layouts())]
    layout: Option<String>,
    /// Each rank's CPU list, or "unbound", with colons between: 0-3:4-7:8,10
    #[arg(long, value_name = "LISTS", conflicts_with = "layout")]
    bindings: Option<String>,
    /// Let each rank decide knowing only its own place, as under the preload library
    #[arg(long)]
    alone: bool,
    /// Also draw the plan
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    policy: PolicyFlags,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let context = args::context(&[&args.source, &args.policy])?;
    let machine = context.machine()?;
    let placements = placements(args, &machine)?;
    let knowledge = if args.alone { Knowledge::Alone } else { Knowledge::Everyone };
    let plan = nicsel::plan(&machine, context.config(), &placements, knowledge)?;

    if let Some(path) = &args.svg {
        let survey = nicsel::survey(&machine, context.config());
        let picture = svg::draw(&machine, &map::areas(&machine, &survey), &plan);
        std::fs::write(path, picture).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if args.json {
        output::json(&plan)?;
    } else {
        output::lines(loads::lines(&plan))?;
    }
    Ok(output::conclude(&plan.warnings, plan.failure()))
}

fn placements(args: &Args, machine: &Machine) -> Result<Vec<Placement>> {
    let Some(bindings) = &args.bindings else {
        let layout: Layout = args.layout.as_deref().unwrap_or("packed").parse()?;
        return Ok(layout.place(machine, args.ranks.unwrap_or_default())?);
    };
    let place = |(rank, list): (usize, &str)| {
        ensure!(
            !list.trim().is_empty(),
            "--bindings: rank {rank} has no CPUs; write \"unbound\" if that is meant"
        );
        let mut placement = Placement::default();
        placement.binding = Some(list.parse().with_context(|| format!("--bindings: rank {rank}"))?);
        Ok(placement)
    };
    let placements: Vec<Placement> = bindings.split(':').enumerate().map(place).collect::<Result<_>>()?;
    let (given, placed) = (args.ranks.map_or(placements.len(), |ranks| ranks as usize), placements.len());
    ensure!(given == placed, "--ranks is {given}, but --bindings places {placed}");
    Ok(placements)
}
