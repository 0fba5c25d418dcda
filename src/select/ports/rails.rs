//! Which of the usable ports are the node's rails. A port's role is decided before its rate.

use super::{address, fabric, front_end, gid, gpu_rails, link, management, partition};
use crate::model::Detail;
use crate::select::pool::{Inputs, Pool};

pub(crate) fn choose(inputs: Inputs<'_>, pool: &mut Pool<'_>) {
    gid::ignore_forced(inputs, pool);
    management::stand_by(inputs, pool);
    fabric::prefer_hardware(pool);
    gpu_rails::stand_by(inputs, pool);
    address::unify(inputs, pool);
    link::count_once(inputs.criteria, pool);
    front_end::stand_by(inputs, pool);
    fabric::choose(pool);

    // These come last, so that neither moves the node to another network.
    gid::require_forced(inputs, pool);
    partition::first_full(pool);
}

/// What [`choose`] needs beyond the first pass over sysfs, on a node whose usable ports are `pool`.
pub(crate) fn detail(inputs: Inputs<'_>, pool: &Pool<'_>) -> Detail {
    let mut detail = Detail::empty();
    detail.set(Detail::GPUS, gpu_rails::may_apply(inputs.node) || front_end::needs_gpus(pool));
    detail.set(Detail::TABLES, address::may_need_other_gids(pool));
    detail.set(Detail::ROUTES, front_end::may_apply(pool));
    detail
}
