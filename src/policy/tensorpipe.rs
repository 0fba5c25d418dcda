//! `tensorpipe`: the first device that works, or for a rank with a GPU the nearest.

use super::common;
use crate::job::Rank;
use crate::model::{Detail, Gid, GpuIndex, Machine};
use crate::select::assign::distance::DistancesFrom;
use crate::select::ports::gid::GidChoice;
use crate::select::ports::usable;
use crate::select::{
    Candidates, Cause, Check, Choice, Inputs, PerNic, Pool, PoolIndex, PortRef, Reason, Rules,
};

#[derive(Debug)]
pub(super) struct TensorPipe;

fn distances(machine: &Machine, pool: &Candidates<'_>, gpu: GpuIndex) -> PerNic<u64> {
    let distances = DistancesFrom::gpu(machine, gpu);
    pool.iter().map(|nic| distances.to(&nic.at.device.place).distance.into()).collect()
}

impl Rules for TensorPipe {
    fn needs(&self) -> Detail {
        Detail::FIRST_SLOTS
    }

    fn check_port(&self, inputs: Inputs<'_>, at: PortRef<'_>) -> Check {
        common::supported(at, at.port.kind.has_verbs_provider(), "TensorPipe")?;
        usable::usable(inputs, at)
    }

    fn choose_gid(&self, inputs: Inputs<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
        match common::gid_at(inputs, at, allowed, 0)? {
            Some(0) if common::is_empty_slot(at, 0) => Err(Reason::BadGidIndex.because(
                "GID index 0, which TensorPipe uses, is empty; set NICSEL_GID_INDEX, or NICSEL_POLICY=auto",
            )),
            index => Ok(index),
        }
    }

    fn choose_fabric(&self, _: Inputs<'_>, _: &mut Pool<'_>) {}

    fn assign(&self, inputs: Inputs<'_>, pool: &Candidates<'_>, ranks: &[Rank]) -> Vec<Vec<PoolIndex>> {
        let of_rank = |rank: &Rank| {
            let rails = common::rails(rank, 1);
            let Some(gpu) = rank.placement.gpu else { return pool.indices().take(rails).collect() };
            let own = distances(inputs.machine, pool, gpu);
            let nearest = common::least(&own);
            let shares =
                |&earlier: &GpuIndex| common::least(&distances(inputs.machine, pool, earlier)) == nearest;
            common::round_robin(
                &own,
                inputs.machine.gpu_indices().take(gpu.index()).filter(shares).count(),
                rails,
            )
        };
        ranks.iter().map(of_rank).collect()
    }

    fn passed_over(&self, inputs: Inputs<'_>, choice: Choice<'_>) -> Vec<(PoolIndex, Cause)> {
        let distances = choice.rank.placement.gpu.map(|gpu| distances(inputs.machine, choice.pool, gpu));
        choice.judge_others(|other| match &distances {
            Some(distances) => common::farther_or_not_its_turn(choice, distances, other, "to the rank's GPU"),
            None => Reason::OverLimit.because(
                "TensorPipe stops at the first port that works; NICSEL_POLICY=auto spreads the ranks",
            ),
        })
    }
}
