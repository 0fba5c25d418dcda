//! The flags that commands share, and their translation into settings.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Args, ValueHint};
use nicsel::{Context, EXAMPLES, Policy, Settings, Source, Spread};

pub fn names<T>(table: &'static [(&'static str, T)]) -> PossibleValuesParser {
    PossibleValuesParser::new(table.iter().map(|(name, _)| *name))
}

/// Flags that become settings.
pub trait Flags {
    /// Each setting's name, and its value if the flag was given.
    fn values(&self) -> Vec<(&'static str, Option<OsString>)>;
}

fn text(value: &Option<impl Into<OsString> + Clone>) -> Option<OsString> {
    value.clone().map(Into::into)
}

/// A list's flag may be given several times.
fn list(values: &[String]) -> Option<OsString> {
    match values {
        [] => None,
        // `run` hands it on as a variable, and an empty one would leave the site's list in force.
        [value] if value.trim().is_empty() => Some(",".into()),
        _ => Some(values.join(",").into()),
    }
}

/// The settings that were given in these groups of flags.
pub fn given(groups: &[&dyn Flags]) -> Vec<(&'static str, OsString)> {
    groups.iter().flat_map(|flags| flags.values()).filter_map(|(name, value)| Some((name, value?))).collect()
}

pub fn settings(groups: &[&dyn Flags]) -> Result<Settings> {
    let mut settings = Settings::new();
    for (name, value) in given(groups) {
        if name == "from" {
            settings.set_source(Source::Path(value.into()));
        } else {
            // The library's message starts with the setting's name.
            settings.set(name, &value.to_string_lossy()).map_err(|error| anyhow::anyhow!("--{error}"))?;
        }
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
    #[arg(long, value_name = "PATH", conflicts_with = "example", value_hint = ValueHint::AnyPath)]
    pub from: Option<PathBuf>,
    /// A built-in machine
    #[arg(long, value_name = "NAME", ignore_case = true, value_parser = PossibleValuesParser::new(EXAMPLES))]
    pub example: Option<String>,
    /// Open each allowed device through libibverbs, to prove that it opens and to learn its MTU
    #[arg(long)]
    pub probe: bool,
}

impl Flags for SourceFlags {
    fn values(&self) -> Vec<(&'static str, Option<OsString>)> {
        vec![
            ("from", text(&self.from)),
            ("example", text(&self.example)),
            ("probe", self.probe.then(|| "1".into())),
        ]
    }
}

#[derive(Args)]
#[command(next_help_heading = "Filters and policy")]
pub struct PolicyFlags {
    /// Use only these: mlx5_0, mlx5_0:1, mlx5_*, ib0, 0000:3b:00.0, 10.64.0.0/13, kind=infiniband
    #[arg(long, value_name = "LIST")]
    pub include: Vec<String>,
    /// Never use these
    #[arg(long, value_name = "LIST")]
    pub exclude: Vec<String>,
    /// Whose rules to follow [default: auto]
    #[arg(long, ignore_case = true, value_parser = names(Policy::NAMES))]
    pub policy: Option<String>,
    /// How far from a rank its NICs may be [default: socket]
    #[arg(long, ignore_case = true, value_parser = names(Spread::NAMES))]
    pub spread: Option<String>,
    /// Which ports reach each other: "one", or lists such as 'mlx5_0,mlx5_2;mlx5_1,mlx5_3' [default: by
    /// subnets, routes and subnet managers]
    #[arg(long, value_name = "LISTS")]
    pub planes: Option<String>,
    /// How many NICs each rank gets, "all", or "share" for its part of all
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub rails: Option<String>,
    /// Use this GID index on every RoCE port
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub gid_index: Option<String>,
    /// Use this InfiniBand partition, such as 0x8012 [default: a port's first as a full member]
    #[arg(long, value_name = "KEY")]
    pub pkey: Option<String>,
    /// Use only ports that share a subnet with this peer
    #[arg(long, value_name = "ADDRESS")]
    pub destination: Option<String>,
}

impl Flags for PolicyFlags {
    fn values(&self) -> Vec<(&'static str, Option<OsString>)> {
        vec![
            ("include", list(&self.include)),
            ("exclude", list(&self.exclude)),
            ("policy", text(&self.policy)),
            ("spread", text(&self.spread)),
            ("planes", text(&self.planes)),
            ("rails", text(&self.rails)),
            ("gid-index", text(&self.gid_index)),
            ("pkey", text(&self.pkey)),
            ("destination", text(&self.destination)),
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
    /// Its GPU: a PCI address, a UUID, an index in PCI order, or "none" [default: by the visible GPUs]
    #[arg(long, allow_negative_numbers = true)]
    pub gpu: Option<String>,
}

impl Flags for RankFlags {
    fn values(&self) -> Vec<(&'static str, Option<OsString>)> {
        vec![
            ("local-rank", text(&self.local_rank)),
            ("local-size", text(&self.local_size)),
            ("package-rank", text(&self.package_rank)),
            ("cpus", text(&self.cpus)),
            ("gpu", text(&self.gpu)),
        ]
    }
}
