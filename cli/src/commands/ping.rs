//! `nicsel ping`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use clap::{ValueHint, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use nicsel::text::{Label, count};
use nicsel::{hosts, limits};

use crate::flags::{self, PolicyFlags};
use crate::output::{self, Outcome};
use crate::ping::datagram::Verbs;
use crate::ping::directory::Run;
use crate::ping::exchange::Node;
use crate::ping::{self, Record, rails};
use crate::render;

#[derive(clap::Args)]
pub struct Args {
    /// A directory that all the nodes share. It may hold earlier runs
    #[arg(long, value_hint = ValueHint::DirPath)]
    dir: PathBuf,
    /// On how many nodes this command is started, once on each
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = value_parser!(u32).range(2..=limits::HOSTS as i64))]
    nodes: u32,
    /// How many seconds to wait for them
    #[arg(long, value_name = "S", default_value_t = 60, allow_negative_numbers = true, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    /// Their names, as a Slurm host list, so that an absent one can be named [default: Slurm's]
    #[arg(long, value_name = "LIST")]
    hosts: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyFlags,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let hosts = expected_hosts(args)?;
    let context = flags::context(&[&args.policy])?;
    let (machine, config) = (context.machine()?, context.config());
    let survey = nicsel::survey(&machine, config);

    let verbs = if config.source().is_live() {
        Verbs::load().map_err(|error| error.to_string())
    } else {
        Err("the settings describe another machine than this".into())
    };
    let host = machine.hostname.clone().context("this node has no host name")?;
    let mut record =
        Record { host, rank: config.job().job_rank, token: fastrand::u64(..), ..Record::default() };
    let sockets = rails::open(&survey, verbs.as_ref().map_err(String::as_str), &mut record);

    // With a slot of its own to ask for, a node need not search for a free one.
    let listed = hosts::Roster::new(&hosts).position(&record.host).map(|position| position as u32);
    let slot = listed.or(record.rank).unwrap_or_else(|| fastrand::u32(..)) % args.nodes;
    let progress = ProgressBar::new(0);
    progress.set_style(ProgressStyle::with_template(
        "{spinner} waiting for {msg} {bar:40} {pos}/{len} {elapsed}",
    )?);
    let records = Run::join(&args.dir, args.nodes, slot, &record).and_then(|run| {
        let deadline = Instant::now() + Duration::from_secs(args.timeout.into());
        Node::new(&run, &sockets, deadline, &progress).take_part(record)
    });
    progress.finish_and_clear();
    let records = records.with_context(|| format!("cannot use {}", args.dir.display()))?;

    let report = ping::judge(&records, &hosts);
    if args.json {
        output::json(&report)?;
    } else {
        output::lines(render::paths::lines(&report, config))?;
    }
    Ok(if report.ok { Outcome::Success } else { Outcome::Failure })
}

/// Empty if they are not known.
fn expected_hosts(args: &Args) -> Result<Vec<Label>> {
    let fits = |hosts: &Vec<Label>| hosts.len() == args.nodes as usize;
    if args.hosts.is_empty() {
        let lists = ["SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST"].into_iter().filter_map(nicsel::variable);
        return Ok(lists.filter_map(|list| hosts::expand(&list).ok()).find(fits).unwrap_or_default());
    }
    let hosts = hosts::expand(&args.hosts.join(",")).context("--hosts")?;
    ensure!(fits(&hosts), "--hosts has {}, but --nodes is {}", count(hosts.len(), "host"), args.nodes);
    Ok(hosts)
}
