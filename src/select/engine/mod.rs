//! Runs the stages, under the rules of a policy. One rank and a whole node take the same path, through [`Selector`].

pub(crate) mod failover;
pub(crate) mod items;
mod plan;
mod preference;
mod report;
pub(crate) mod resting;
mod selector;
mod work;

use std::net::IpAddr;

pub use self::plan::{NicLoad, Plan, RankPlan};
pub(crate) use self::selector::{Scope, Selector};
use crate::select::pool::{Candidate, Inputs, Pool};
use crate::select::ports::wanted::Wanted;
use crate::select::ports::{partition, planes, subnets};
use crate::select::rules::Rules;
use crate::select::verdict::{Cause, Reason};

/// The ports that are usable and wanted, each with its GID. Each port is judged alone.
pub(crate) fn usable_ports<'a>(
    inputs: Inputs<'a>,
    rules: &dyn Rules,
    destination: Option<IpAddr>,
) -> Pool<'a> {
    let wanted = Wanted::new(inputs.machine, inputs.criteria, destination);
    let mut pool = Pool { warnings: Vec::from_iter(wanted.warning()), ..Pool::default() };
    for (at, is_offered) in inputs.ports() {
        let allowed_gids = wanted.gids(at);
        let is_wanted = allowed_gids.is_ok();
        let judge = || -> Result<_, Cause> {
            rules.check_port(inputs, at)?;
            let allowed_gids = allowed_gids?;
            let gid_index = rules.choose_gid(inputs, at, &allowed_gids)?;
            Ok(Candidate::new(inputs, at, allowed_gids, gid_index))
        };
        let outcome = judge();
        if is_wanted && outcome.as_ref().is_err_and(|cause| cause.reason != Reason::Management) {
            pool.broken.push(at);
        }
        match outcome {
            _ if !is_offered => {
                let detail =
                    "the caller's list lacks it; libibverbs omits devices without a node or a provider";
                pool.refused.push((at, Reason::NotListed.because(detail)));
            }
            Ok(candidate) => _ = pool.candidates.push(candidate),
            Err(cause) => pool.refused.push((at, cause)),
        }
    }
    pool
}

/// Leaves in a pool of usable ports those that the node's ranks draw from.
pub(crate) fn keep_rails<'a>(inputs: Inputs<'_>, rules: &dyn Rules, mut pool: Pool<'a>) -> Pool<'a> {
    rules.choose_fabric(inputs, &mut pool);
    partition::apply_setting(inputs.criteria, &mut pool);
    planes::label(inputs, &mut pool);
    if rules.goes_round_planes() {
        subnets::warn(&mut pool);
    }
    pool
}
