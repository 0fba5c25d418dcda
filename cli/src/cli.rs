//! The command line: its commands.

use clap::{Parser, Subcommand};

use crate::commands;

/// Picks the RDMA device, port and GID for every rank of a parallel job, and says why.
///
/// Each source, filter and rank flag has a variable that it overrides: NICSEL_INCLUDE for --include,
/// and so on. The exit status is 0; 1 for no usable NIC or a failed check; 2 for bad usage or input.
#[derive(Parser)]
#[command(name = "nicsel", version, max_term_width = 100, args_override_self = true)]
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
    /// Print each GPU's NICs, as a table or as vLLM, SGLang or Mooncake takes them
    Map(commands::map::Args),
    /// Write the machine as JSON, to replay with --from or attach to a bug report
    Capture(commands::capture::Args),
    /// Name what is wrong with this node or the nodes of these captures, and with the job's settings
    Check(commands::check::Args),
    /// List the processes that use RDMA, with the ports that they use and each port's traffic
    Ps(commands::ps::Args),
    /// Send real packets between the rails of several nodes, and name planes, swapped cables and lossy paths
    Ping(commands::ping::Args),
    /// Print one rank's choice as variables for UCX, NCCL and libfabric
    Env(commands::env::Args),
    /// Run a command on its rank's NICs, by the variables of `env` and the preload library
    Run(commands::run::Args),
    /// Write the man pages and shell completions
    #[command(hide = true)]
    WriteManual(commands::manual::Args),
}
