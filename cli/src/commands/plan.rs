//! `nicsel plan`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use nicsel::model::Machine;
use nicsel::{Knowledge, Layout, Placement, Policy};

use crate::file;
use crate::flags::{self, PolicyFlags, SourceFlags};
use crate::output::{self, Outcome};
use crate::render::comparison::{self, Row};
use crate::render::{areas, loads, svg};

#[derive(clap::Args)]
pub struct Args {
    /// How many ranks the node has
    #[arg(long, value_name = "N", required_unless_present = "bindings", allow_negative_numbers = true)]
    ranks: Option<u32>,
    /// How they are placed [default: packed]
    #[arg(long, ignore_case = true, value_parser = flags::names(Layout::NAMES))]
    layout: Option<String>,
    /// Each rank's CPU list, or "unbound", with colons between: 0-3:4-7:8,10
    #[arg(long, value_name = "LISTS", conflicts_with = "layout")]
    bindings: Option<String>,
    /// Let each rank decide knowing only its own place, as under the preload library
    #[arg(long)]
    alone: bool,
    /// Put all policies side by side
    #[arg(long, conflicts_with_all = ["svg", "policy"])]
    compare: bool,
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
    let context = flags::context(&[&args.source, &args.policy])?;
    let machine = context.machine()?;
    let placements = placements(args, &machine)?;
    let knowledge = if args.alone { Knowledge::Alone } else { Knowledge::Everyone };
    if args.compare {
        return compare(args, &machine, &placements, knowledge);
    }
    let plan = nicsel::plan(&machine, context.config(), &placements, knowledge)?;

    if let Some(path) = &args.svg {
        let survey = nicsel::survey(&machine, context.config());
        let picture = svg::draw(&machine, &areas::of(&machine, &survey), &plan);
        file::overwrite(path, &picture).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if args.json {
        output::json(&plan)?;
    } else {
        output::lines(loads::lines(&plan))?;
    }
    Ok(output::conclude(&plan.warnings, plan.failure()))
}

fn compare(
    args: &Args,
    machine: &Machine,
    placements: &[Placement],
    knowledge: Knowledge,
) -> Result<Outcome> {
    let settings = flags::settings(&[&args.source, &args.policy])?;
    let auto = settings.clone().set("policy", "auto")?.resolve()?;
    let good = nicsel::survey(machine, &auto).nics;
    let row = |&(name, policy): &(&'static str, Policy)| {
        let plan = || {
            let mut settings = settings.clone();
            // UCX lists every port, and sends over its best two.
            if policy == Policy::Ucx && auto.job().rails.is_none() {
                settings.set("rails", "2")?;
            }
            nicsel::plan(machine, &settings.set("policy", name)?.resolve()?, placements, knowledge)
        };
        Row::new(name, plan(), &good)
    };
    let rows: Vec<Row> = Policy::NAMES.iter().map(row).collect();
    if args.json {
        output::json(&BTreeMap::from([("policies", &rows)]))?;
    } else {
        output::lines(comparison::lines(&rows))?;
    }
    Ok(if rows.iter().any(Row::has_plan) { Outcome::Success } else { Outcome::Failure })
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
