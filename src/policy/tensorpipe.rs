//! `tensorpipe`: the first device that works, or for a rank with a GPU the nearest.

use super::mirror::{self, GidChoice};
use super::{Choice, Rules};
use crate::job::{Rank, Seat};
use crate::model::{Gid, Machine};
use crate::select::near::{Spot, Viewpoint};
use crate::select::pool::{Candidate, Pool, PortRef, Scene};
use crate::select::usable::{self, Check};
use crate::select::{Reason, Refusal};
use crate::source::Scope;

pub(super) struct TensorPipe;

fn distances(machine: &Machine, pool: &[Candidate<'_>], gpu: usize) -> Vec<u64> {
    let spot = Spot::of(machine, &Seat { cpus: None, gpu: Some(gpu) });
    let viewpoint = Viewpoint::new(machine, &spot);
    pool.iter().map(|nic| viewpoint.reach(&nic.at.device.place).distance.into()).collect()
}

impl Rules for TensorPipe {
    /// The first pass keeps only the best GID, and TensorPipe uses the first.
    fn scope(&self) -> Scope {
        Scope { tables: true, ..Scope::default() }
    }

    fn check_port(&self, scene: Scene<'_>, at: PortRef<'_>) -> Check {
        mirror::supported(at, at.port.kind.has_verbs_provider(), "TensorPipe")?;
        usable::usable(scene, at)
    }

    fn choose_gid(&self, scene: Scene<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
        match mirror::gid_at(scene, at, allowed, 0)? {
            Some(0) if mirror::is_empty_slot(at, 0) => Err(Reason::BadGidIndex.because(
                "GID index 0, which TensorPipe uses, is empty; set --gid-index, or use --policy auto",
            )),
            index => Ok(index),
        }
    }

    fn narrow(&self, _: Scene<'_>, _: &mut Pool<'_>) {}

    fn assign(&self, scene: Scene<'_>, pool: &[Candidate<'_>], rank: &Rank<'_>) -> Vec<usize> {
        let rails = mirror::rails(rank, 1);
        let Some(gpu) = rank.seat.gpu else { return (0..pool.len()).take(rails).collect() };
        let own = distances(scene.machine, pool, gpu);
        let nearest = mirror::least(&own);
        let shares = |&earlier: &usize| mirror::least(&distances(scene.machine, pool, earlier)) == nearest;
        mirror::take_turns(&own, (0..gpu).filter(shares).count(), rails)
    }

    fn passed_over(&self, scene: Scene<'_>, choice: Choice<'_>) -> Vec<(usize, Refusal)> {
        let distances = choice.rank.seat.gpu.map(|gpu| distances(scene.machine, choice.pool, gpu));
        choice.judge_others(&|other| match &distances {
            Some(distances) => mirror::farther_or_not_its_turn(choice, distances, other, "to the rank's GPU"),
            None => Reason::OverLimit
                .because("TensorPipe stops at the first port that works; --policy auto spreads the ranks"),
        })
    }
}
