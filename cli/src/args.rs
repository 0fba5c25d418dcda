//! The command line's definition, and its translation into settings.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand};
use nicsel::{Context, EXAMPLES, Layout, Policy, Settings, Source, Spread};

use crate::commands;

/// Picks the RDMA device, port and GID for every rank of a parallel job, and says why.
///
/// Each source, filter and rank flag has a variable that it overrides: NICSEL_INCLUDE for --include,
/// and so on. The exit status is 0; 1 for no usable NIC or a failed check; 2 for bad usage or input.
#[derive(Parser)]
#[command(name = "nicsel", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show the machine as a tree, with each port's verdict
    Show(commands::show::Args),
    /// Print one rank's NICs
    Select(commands::select::Args),
    /// Print one rank's NICs, and why each other port lost
    Explain(commands::select::Args),
    /// Print every rank's NIC and each NIC's load
    Plan(commands::plan::Args),
    /// Write the machine as JSON, to replay with --from or attach to a bug report
    Capture(commands::capture::Args),
}

pub fn names<T>(table: &'static [(&'static str, T)]) -> PossibleValuesParser {
    PossibleValuesParser::new(table.iter().map(|(name, _)| *name))
}

pub fn layouts() -> PossibleValuesParser {
    names(Layout::NAMES)
}

/// Flags that become settings.
pub trait Flags {
    fn apply(&self, settings: &mut Settings) -> Result<()>;
}

/// The settings that these groups of flags make.
pub fn settings(groups: &[&dyn Flags]) -> Result<Settings> {
    let mut settings = Settings::new();
    groups.iter().try_for_each(|flags| flags.apply(&mut settings))?;
    Ok(settings)
}

/// The machine that these groups of flags point to.
pub fn context(groups: &[&dyn Flags]) -> Result<Context> {
    Ok(Context::new(settings(groups)?.resolve()?)?)
}

fn set_given(settings: &mut Settings, flags: &[(&str, &Option<String>)]) -> Result<()> {
    for (name, value) in flags {
        if let Some(value) = value {
            // The library's message starts with the setting's name.
            settings.set(name, value).map_err(|error| anyhow::anyhow!("--{error}"))?;
        }
    }
    Ok(())
}

#[derive(Args)]
#[command(next_help_heading = "Source")]
pub struct SourceFlags {
    /// A capture, hwloc XML, NCCL XML, or a directory that holds sys/ [default: this machine]
    #[arg(long, value_name = "PATH", conflicts_with = "example")]
    pub from: Option<PathBuf>,
    /// A built-in machine
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(EXAMPLES))]
    pub example: Option<String>,
    /// Open each allowed device through libibverbs, to prove that it opens and to learn its MTU
    #[arg(long)]
    pub probe: bool,
}

impl Flags for SourceFlags {
    fn apply(&self, settings: &mut Settings) -> Result<()> {
        if let Some(path) = &self.from {
            settings.set_source(Source::Path(path.clone()));
        }
        set_given(settings, &[("example", &self.example), ("probe", &self.probe.then(|| "1".into()))])
    }
}

#[derive(Args)]
#[command(next_help_heading = "Filters and policy")]
pub struct PolicyFlags {
    /// Use only these: mlx5_0, mlx5_0:1, mlx5_*, ib0, 0000:3b:00.0, 10.64.0.0/13, kind=infiniband
    #[arg(long, value_name = "LIST")]
    pub include: Option<String>,
    /// Never use these
    #[arg(long, value_name = "LIST")]
    pub exclude: Option<String>,
    /// Whose rules to follow [default: auto]
    #[arg(long, value_parser = names(Policy::NAMES))]
    pub policy: Option<String>,
    /// How far from a rank its NICs may be [default: socket]
    #[arg(long, value_parser = names(Spread::NAMES))]
    pub spread: Option<String>,
    /// How many NICs each rank gets, or "all"
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub rails: Option<String>,
    /// Use this GID index on every port
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub gid_index: Option<String>,
    /// Use only ports that share a subnet with this peer
    #[arg(long, value_name = "ADDRESS")]
    pub destination: Option<String>,
}

impl Flags for PolicyFlags {
    fn apply(&self, settings: &mut Settings) -> Result<()> {
        set_given(
            settings,
            &[
                ("include", &self.include),
                ("exclude", &self.exclude),
                ("policy", &self.policy),
                ("spread", &self.spread),
                ("rails", &self.rails),
                ("gid-index", &self.gid_index),
                ("destination", &self.destination),
            ],
        )
    }
}

#[derive(Args)]
#[command(next_help_heading = "Rank")]
pub struct RankFlags {
    /// Its position among the ranks on this node [default: the launcher's]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub local_rank: Option<String>,
    /// How many ranks are on this node [default: the launcher's]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub local_size: Option<String>,
    /// Its position among the ranks on its socket
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub package_rank: Option<String>,
    /// Its CPUs, such as 0-3,8 [default: this process's; unbound with --from or --example]
    #[arg(long, value_name = "LIST")]
    pub cpus: Option<String>,
    /// Its GPU: a PCI address, or an index in PCI order
    #[arg(long, allow_negative_numbers = true)]
    pub gpu: Option<String>,
}

impl Flags for RankFlags {
    fn apply(&self, settings: &mut Settings) -> Result<()> {
        set_given(
            settings,
            &[
                ("local-rank", &self.local_rank),
                ("local-size", &self.local_size),
                ("package-rank", &self.package_rank),
                ("cpus", &self.cpus),
                ("gpu", &self.gpu),
            ],
        )
    }
}
