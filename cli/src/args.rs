//! The command line's definition, and its translation into settings.

use anyhow::Result;
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};
use clap::{Args, Parser, Subcommand, ValueHint};
use nicsel::{Context, EXAMPLES, Layout, Policy, Settings, Spread};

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
    /// Tell whether nodes can talk to each other, and name those that differ
    Check(commands::check::Args),
    /// Print one rank's choice as variables for UCX, NCCL and libfabric
    Env(commands::env::Args),
    /// Run a command under those variables and the preload library
    Run(commands::run::Args),
    /// Write the man pages and shell completions
    #[command(hide = true)]
    WriteManual(commands::manual::Args),
}

pub fn names<T>(table: &'static [(&'static str, T)]) -> PossibleValuesParser {
    PossibleValuesParser::new(table.iter().map(|(name, _)| *name))
}

pub fn layouts() -> PossibleValuesParser {
    names(Layout::NAMES)
}

/// Flags that become settings.
pub trait Flags {
    /// Each setting's name, and its value if the flag was given.
    fn values(&self) -> Vec<(&'static str, Option<String>)>;
}

/// The settings that were given in these groups of flags.
pub fn given(groups: &[&dyn Flags]) -> Vec<(&'static str, String)> {
    groups.iter().flat_map(|flags| flags.values()).filter_map(|(name, value)| Some((name, value?))).collect()
}

pub fn settings(groups: &[&dyn Flags]) -> Result<Settings> {
    let mut settings = Settings::new();
    for (name, value) in given(groups) {
        // The library's message starts with the setting's name.
        settings.set(name, &value).map_err(|error| anyhow::anyhow!("--{error}"))?;
    }
    Ok(settings)
}

/// The machine that these groups of flags point to.
pub fn context(groups: &[&dyn Flags]) -> Result<Context> {
    Ok(Context::new(settings(groups)?.resolve()?)?)
}

#[derive(Args)]
#[command(next_help_heading = "Source")]
pub struct SourceFlags {
    /// A capture, hwloc XML, NCCL XML, or a directory that holds sys/ [default: this machine]
    #[arg(long, value_name = "PATH", conflicts_with = "example", value_hint = ValueHint::AnyPath, value_parser = NonEmptyStringValueParser::new())]
    pub from: Option<String>,
    /// A built-in machine
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(EXAMPLES))]
    pub example: Option<String>,
    /// Open each allowed device through libibverbs, to prove that it opens and to learn its MTU
    #[arg(long)]
    pub probe: bool,
}

impl Flags for SourceFlags {
    fn values(&self) -> Vec<(&'static str, Option<String>)> {
        vec![
            ("from", self.from.clone()),
            ("example", self.example.clone()),
            ("probe", self.probe.then(|| "1".into())),
        ]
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
    fn values(&self) -> Vec<(&'static str, Option<String>)> {
        vec![
            ("include", self.include.clone()),
            ("exclude", self.exclude.clone()),
            ("policy", self.policy.clone()),
            ("spread", self.spread.clone()),
            ("rails", self.rails.clone()),
            ("gid-index", self.gid_index.clone()),
            ("destination", self.destination.clone()),
        ]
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
    fn values(&self) -> Vec<(&'static str, Option<String>)> {
        vec![
            ("local-rank", self.local_rank.clone()),
            ("local-size", self.local_size.clone()),
            ("package-rank", self.package_rank.clone()),
            ("cpus", self.cpus.clone()),
            ("gpu", self.gpu.clone()),
        ]
    }
}
