//! `ucx`: every port that passes UCX's checks, the best rated first.

mod gid;
mod net_devices;
mod rating;

use gid::GidRules;
use net_devices::NetDevices;
use rating::Rating;

use super::mirror::{self, GidChoice};
use super::upstream::Setting;
use super::{Choice, Rules};
use crate::Result;
use crate::job::Rank;
use crate::model::{Gid, Kind};
use crate::select::pool::{Candidate, Pool, PortRef, Scene};
use crate::select::usable::{self, Check};
use crate::select::{Reason, Refusal};
use crate::settings::Environment;
use crate::source::Scope;
use crate::text::gbps;

pub(super) const VARIABLES: [&str; 5] = [
    "UCX_NET_DEVICES",
    "UCX_IB_GID_INDEX",
    "UCX_IB_SUBNET_PREFIX",
    "UCX_IB_ROCE_SUBNETS",
    "UCX_IB_FLID_ROUTE",
];

/// `UCT_IB_DEV_MAX_PORTS`.
const MOST_PORTS: u32 = 2;

#[derive(Debug)]
pub(super) struct Ucx {
    devices: NetDevices,
    gids: GidRules,
}

impl Ucx {
    pub(super) fn read(upstream: Environment<'_>) -> Result<Self> {
        let [devices, index, prefix, subnets, flid_route] =
            VARIABLES.map(|name| Setting::read(upstream, name));
        Ok(Self {
            devices: NetDevices::new(devices)?,
            gids: GidRules::new(&index, prefix, subnets, &flid_route)?,
        })
    }
}

impl Rules for Ucx {
    fn scope(&self) -> Scope {
        Scope { tables: true, ..Scope::default() }
    }

    fn check_port(&self, scene: Scene<'_>, at: PortRef<'_>) -> Check {
        usable::openable(scene, at)?;
        mirror::supported(at, at.port.kind.has_verbs_provider() && at.port.kind != Kind::Iwarp, "UCX")?;
        if at.port.number > MOST_PORTS {
            return Err(
                Reason::OverLimit.because("UCX keeps a device's first 2 ports; --policy auto has no limit")
            );
        }
        usable::readable(at)?;
        usable::has_gid_table(at)?;
        usable::active(at)?;
        self.gids.check(scene, at)?;
        self.devices.check(at)
    }

    fn choose_gid(&self, scene: Scene<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
        self.gids.choose(scene, at, allowed)
    }

    fn narrow(&self, scene: Scene<'_>, pool: &mut Pool<'_>) {
        self.devices.warn(scene.machine, &mut pool.warnings);
    }

    fn assign(&self, scene: Scene<'_>, pool: &[Candidate<'_>], rank: &Rank<'_>) -> Vec<usize> {
        let costs: Vec<u64> = rating::rate(scene.machine, pool, rank.seat).iter().map(Rating::cost).collect();
        mirror::take_turns(&costs, 0, mirror::rails(rank, usize::MAX))
    }

    fn passed_over(&self, scene: Scene<'_>, choice: Choice<'_>) -> Vec<(usize, Refusal)> {
        let ratings = rating::rate(scene.machine, choice.pool, choice.rank.seat);
        choice.judge_others(&|other| {
            let Some(&last) =
                choice.chosen.last().filter(|&&last| ratings[last].cost() < ratings[other].cost())
            else {
                return mirror::beyond_rails(choice);
            };
            let (ours, theirs) = (ratings[other], ratings[last]);
            let is_slower = ours.link_mbps < theirs.link_mbps || ours.link_ns > theirs.link_ns;
            let reason = if is_slower { Reason::Slow } else { Reason::Far };
            let show = |rating: Rating| format!("{} and {} ns", gbps(rating.mbps), rating.ns);
            reason.because(format!(
                "from this rank UCX rates it at {}, and {} at {}; --rails gives the rank more",
                show(ours),
                choice.pool[last].at,
                show(theirs)
            ))
        })
    }
}
