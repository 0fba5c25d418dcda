//! `nicsel ps`.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use nicsel::edge::job;
use nicsel::edge::queue_pairs::{self, Sign};
use nicsel::model::PortId;
use nicsel::text::{count, join_some};
use nicsel::{Binding, Context, Job, Source};

use crate::flags::{self, PolicyFlags};
use crate::output::{self, Outcome};
use crate::ps::process::Process;
use crate::ps::traffic::Counts;
use crate::ps::{self, Advice, ProcessRow, Report, Signs};
use crate::render;

#[derive(clap::Args)]
pub struct Args {
    /// For how many seconds to count each port's traffic. With 0 none is counted
    #[arg(long, value_name = "S", default_value = "0.5", allow_negative_numbers = true, value_parser = seconds)]
    interval: Duration,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    policy: PolicyFlags,
}

fn seconds(text: &str) -> Result<Duration> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.context("give a number of seconds, such as 0.5")
}

pub fn run(args: &Args) -> Result<Outcome> {
    let context = flags::context(&[&args.policy])?;
    let machine = context.machine()?;
    let survey = nicsel::survey(&machine, context.config());
    let root = match context.config().source() {
        _ if args.interval.is_zero() => None,
        Source::Live => Some(Path::new("/")),
        Source::Path(tree) => Some(tree.as_path()),
        _ => None,
    };
    let (start, before) = (Instant::now(), root.map(|root| Counts::read(root, &machine)));

    let mut report = Report::default();
    add_processes(&context, &mut report);

    let counts = root.zip(before).map(|(root, before)| {
        thread::sleep(args.interval.saturating_sub(start.elapsed()));
        (before, Counts::read(root, &machine))
    });
    let rates = |port: &PortId| counts.as_ref().and_then(|(before, after)| after.rates_since(before, port));
    report.ports = ps::ports(&survey, &report.processes, rates);
    let uncounted: Vec<_> =
        report.ports.iter().filter(|row| row.is_rail && row.sent_mbps.is_none()).collect();
    if !uncounted.is_empty() && !args.interval.is_zero() {
        let names = join_some(uncounted.iter().map(|row| &row.port), ", ", 4);
        report.unseen.push(format!("the traffic of {names}, which the driver does not count"));
    }

    if args.json {
        output::json(&report)?;
    } else {
        output::lines(render::processes::lines(&report))?;
    }
    Ok(output::conclude(&[], survey.failure()))
}

fn add_processes(context: &Context, report: &mut Report) {
    let (mut threads, mut ownerless) = (HashMap::<u32, Signs>::new(), 0);
    let outcome = queue_pairs::for_each(|device, pair| {
        let Some(thread) = pair.thread else { return ownerless += 1 };
        let signs = threads.entry(thread).or_default();
        if let Some(port) = pair.port {
            strengthen(signs, PortId::new(device, port), pair.sign);
        }
    });
    if let Err(error) = outcome {
        report.unseen.push(format!("the queue pairs, as the kernel does not list them: {error}"));
    }

    let mut processes = BTreeMap::<u32, (Process, Signs)>::new();
    for (thread, signs) in threads {
        let Some(process) = Process::of_thread(thread) else { continue };
        let (_, all) = processes.entry(process.pid).or_insert((process, Signs::new()));
        signs.into_iter().for_each(|(port, sign)| strengthen(all, port, sign));
    }
    let (mut foreign, mut retitled) = (Vec::new(), Vec::new());
    for (process, signs) in processes.into_values() {
        let variables = process.variables();
        if variables.is_none() && process.has_ended() {
            continue;
        }
        foreign.extend(variables.is_none().then_some(process.pid));
        retitled.extend(variables.as_ref().is_some_and(|it| it.are_overwritten).then_some(process.pid));
        let variables = variables.map(|variables| variables.values);
        // Its variables may name a GPU or CPUs that the node lacks.
        let advice = advise(context, &process, variables.unwrap_or_default()).unwrap_or_else(|error| {
            report.unseen.push(format!("what nicsel would give process {}: {error}", process.pid));
            Advice { share: Default::default(), rails: Default::default() }
        });
        report.processes.push(ProcessRow::new(process.pid, process.command, &signs, &advice));
    }

    if !foreign.is_empty() {
        let pids = join_some(foreign, ", ", 8);
        report.unseen.push(format!(
            "the ranks and GPUs of other users' processes ({pids}); run as that user, or as root"
        ));
    }
    if !retitled.is_empty() {
        let pids = join_some(retitled, ", ", 8);
        report
            .unseen
            .push(format!("the ranks and GPUs of {pids}, whose titles have overwritten their variables"));
    }
    if ownerless > 0 {
        let pairs = count(ownerless, "queue pair");
        report
            .unseen
            .push(format!("the owners of {pairs}, made in another container or by a thread that has ended"));
    }
}

fn strengthen(signs: &mut Signs, port: PortId, sign: Sign) {
    let known = signs.entry(port).or_insert(sign);
    *known = sign.max(*known);
}

fn advise(context: &Context, process: &Process, variables: Vec<(OsString, OsString)>) -> Result<Advice> {
    let context = job::context_of(context, variables)?;
    let select = |rails| {
        let mut job = Job::default();
        (job.rails, job.placement.binding) =
            (rails, Some(process.cpus.clone().map_or(Binding::Unbound, Binding::Cpus)));
        context.select(&job)
    };
    Ok(Advice {
        share: select(context.config().job().rails.or(Some(Job::RAILS_SHARE)))?,
        rails: select(Some(Job::RAILS_ALL))?,
    })
}
