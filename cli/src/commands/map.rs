//! `nicsel map`.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use nicsel::model::Machine;
use nicsel::{Config, Context, Knowledge, Layout, Nic, Placement, Settings};

use crate::flags::{self, PolicyFlags, SourceFlags};
use crate::output::{self, Outcome};
use crate::render::map::{self, GpuNics, Map};
use crate::render::programs;

#[derive(clap::Args)]
pub struct Args {
    /// Print what this program takes
    #[arg(long = "for", value_name = "PROGRAM", ignore_case = true, conflicts_with = "json")]
    program: Option<Program>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    policy: PolicyFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Program {
    /// VLLM_GPU_NIC_PCIE_MAPPING and VLLM_NIC_SELECTION_VARS, for a shell to eval
    Vllm,
    /// The value of --disaggregation-ib-device
    Sglang,
    /// The file that MC_CUSTOM_TOPO_JSON names
    Mooncake,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let mut settings = flags::settings(&[&args.source, &args.policy])?;
    if settings.resolve()?.job().rails.is_none() {
        settings.set("rails", "share")?;
    }
    let context = Context::new(settings.resolve()?)?;
    let machine = context.machine()?;
    ensure!(
        !machine.gpus.is_empty() || args.program == Some(Program::Mooncake),
        "this machine has no GPU to map; only --for mooncake needs none"
    );

    let survey = nicsel::survey(&machine, context.config());
    let failure = survey.failure();
    let mut map = Map {
        gpus: Vec::new(),
        rejected: survey.rejected,
        warnings: survey.warnings,
        rails: survey.nics,
        is_gid_forced: context.config().is_gid_forced(),
    };
    if !machine.gpus.is_empty() {
        add_gpus(&mut map, &machine, context.config())?;
    }
    if args.json {
        output::json(&map)?;
    }
    if args.json || failure.is_some() {
        return Ok(output::conclude(&map.warnings, failure));
    }

    let (name, written) = match args.program {
        Some(Program::Vllm) => ("vLLM", programs::vllm(&machine, &map)),
        Some(Program::Sglang) => ("SGLang", programs::sglang(&machine, &map, &visible_gpus(&context))),
        Some(Program::Mooncake) => (
            "Mooncake",
            programs::mooncake(&machine, &map, &visible_gpus(&context), &numa_nodes(&machine, settings)?),
        ),
        None => {
            output::lines(map::lines(&map))?;
            return Ok(output::conclude(&map.warnings, None));
        }
    };
    match written {
        Ok(written) => {
            output::lines(written.lines)?;
            if let Some(warning) = written.warning {
                output::note(format_args!("warning: {warning}"));
            }
            Ok(output::conclude(&map.warnings, None))
        }
        Err(cause) => Ok(output::conclude(&map.warnings, Some(format!("no map for {name}: {cause}")))),
    }
}

/// Plans one rank on each GPU of the node, so that jobs on different GPUs agree.
fn add_gpus(map: &mut Map, machine: &Machine, config: &Config) -> Result<()> {
    let placements = Layout::Gpu.place(machine, machine.gpus.len() as u32)?;
    let plan = nicsel::plan(machine, config, &placements, Knowledge::Everyone)?;
    for (index, (gpu, rank)) in machine.gpus.iter().zip(plan.ranks).enumerate() {
        map.gpus.push(GpuNics { gpu: index, pci: gpu.place.pci, vendor: gpu.vendor, nics: rank.nics });
    }
    map.warnings = plan.warnings;
    Ok(())
}

/// The GPU of each ordinal. None is better than a wrong one, and Mooncake can do without.
fn visible_gpus(context: &Context) -> Vec<usize> {
    context.visible_gpus().unwrap_or_else(|error| {
        output::note(format_args!("warning: the map has no GPUs: {error}"));
        Vec::new()
    })
}

/// Each NUMA node that has CPUs, with the rails that the library puts nearest to them.
fn numa_nodes(machine: &Machine, mut settings: Settings) -> Result<Vec<(u32, Vec<Nic>)>> {
    let config = settings.set("rails", "all")?.resolve()?;
    let mut nodes = Vec::new();
    for node in machine.topology.numa_nodes.iter().filter(|node| !node.cpus.is_empty()) {
        let placement = Placement::on_cpus(node.cpus.clone());
        let mut nics =
            nicsel::plan(machine, &config, &[placement], Knowledge::Everyone)?.ranks.remove(0).nics;
        let nearest = nics.iter().map(|nic| nic.locality).min();
        nics.retain(|nic| Some(nic.locality) == nearest);
        nodes.push((node.id, nics));
    }
    Ok(nodes)
}
