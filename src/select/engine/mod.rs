//! Runs the stages, under the rules of a policy.

pub(crate) mod failover;
pub(crate) mod items;
pub(crate) mod offer;
pub(crate) mod plan;
mod preference;
mod report;
mod work;

use self::preference::Chosen;
use crate::base::Result;
use crate::job::{CheckedJob, Job, Rank};
use crate::select::pool::{Candidate, Inputs, Pool, PortRef};
use crate::select::ports::wanted::Wanted;
use crate::select::ports::{partition, planes, subnets};
use crate::select::rules::Rules;
use crate::select::selection::Selection;
use crate::select::verdict::{Cause, Reason};

/// One rank's NICs.
pub(crate) fn select(inputs: Inputs<'_>, rules: &dyn Rules, job: &Job) -> Result<Selection> {
    let checked = CheckedJob::new(job, inputs.machine)?;
    let rank = checked.rank();
    let pool = node_ports(inputs, rules, job);
    work::check_work(inputs.machine, job, pool.candidates.len(), job.knowledge())?;
    let chosen = assign(inputs, rules, &pool, &rank);
    Ok(report::selection(inputs, rules, pool, &rank, &chosen))
}

/// The node's rails, for no rank in particular.
pub(crate) fn survey(inputs: Inputs<'_>, rules: &dyn Rules, job: &Job) -> Selection {
    report::survey(inputs, node_ports(inputs, rules, job))
}

/// The ports that the node's ranks draw from.
pub(crate) fn node_ports<'a>(inputs: Inputs<'a>, rules: &dyn Rules, job: &Job) -> Pool<'a> {
    let mut pool = usable_ports(inputs, rules, job);
    choose_fabric(inputs, rules, &mut pool);
    pool
}

fn choose_fabric(inputs: Inputs<'_>, rules: &dyn Rules, pool: &mut Pool<'_>) {
    rules.choose_fabric(inputs, pool);
    partition::apply_setting(inputs.criteria, pool);
    planes::label(inputs, pool);
    if rules.goes_round_planes() {
        subnets::warn(pool);
    }
}

/// The ports that are usable and wanted, each with its GID. Each is judged alone.
pub(crate) fn usable_ports<'a>(inputs: Inputs<'a>, rules: &dyn Rules, job: &Job) -> Pool<'a> {
    let mut pool = Pool { warnings: inputs.criteria.warnings.clone(), ..Pool::default() };
    let wanted = Wanted::new(inputs, job.destination, &mut pool.warnings);
    for at in PortRef::all(inputs.machine) {
        let allowed_gids = wanted.gids(at);
        let is_wanted = allowed_gids.is_ok();
        let judge = || -> std::result::Result<_, Cause> {
            rules.check_port(inputs, at)?;
            let allowed_gids = allowed_gids?;
            let gid_index = rules.choose_gid(inputs, at, &allowed_gids)?;
            Ok(Candidate::new(inputs, at, allowed_gids, gid_index))
        };
        match judge() {
            Ok(candidate) => _ = pool.candidates.push(candidate),
            Err(cause) => {
                if is_wanted && cause.reason != Reason::Management {
                    pool.broken.push(at);
                }
                pool.refused.push((at, cause));
            }
        }
    }
    pool
}

fn assign(inputs: Inputs<'_>, rules: &dyn Rules, pool: &Pool<'_>, rank: &Rank<'_>) -> Chosen {
    if pool.candidates.is_empty() {
        return Chosen::default();
    }
    Chosen::by(rules, rank, |rank| rules.assign(inputs, &pool.candidates, rank))
}
