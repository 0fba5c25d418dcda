//! `ucx`: every port that passes UCX's checks, the best rated first.

mod gid;
mod net_devices;
mod pkey;
mod rating;

use gid::GidRules;
use net_devices::NetDevices;
use pkey::Pkey;
use rating::Rating;

use super::common;
use super::setting::Setting;
use crate::base::Result;
use crate::base::parse::Environment;
use crate::base::text::gbps;
use crate::job::Rank;
use crate::model::{Detail, Gid, Kind};
use crate::select::ports::gid::GidChoice;
use crate::select::ports::usable;
use crate::select::{
    Candidates, Cause, Check, Choice, Inputs, PerNic, Pool, PoolIndex, PortRef, Reason, Rules,
};

pub(super) const VARIABLES: [&str; 6] = [
    "UCX_NET_DEVICES",
    "UCX_IB_GID_INDEX",
    "UCX_IB_SUBNET_PREFIX",
    "UCX_IB_ROCE_SUBNETS",
    "UCX_IB_FLID_ROUTE",
    "UCX_IB_PKEY",
];

/// `UCT_IB_DEV_MAX_PORTS`.
const MOST_PORTS: u32 = 2;

#[derive(Debug)]
pub(super) struct Ucx {
    devices: NetDevices,
    gids: GidRules,
    pkey: Pkey,
}

impl Ucx {
    pub(super) fn read(upstream: Environment<'_>) -> Result<Self> {
        let [devices, index, prefix, subnets, flid_route, pkey] =
            VARIABLES.map(|name| Setting::read(upstream, name));
        Ok(Self {
            devices: NetDevices::new(devices)?,
            gids: GidRules::new(&index, prefix, subnets, &flid_route)?,
            pkey: Pkey::new(&pkey)?,
        })
    }
}

impl Rules for Ucx {
    fn needs(&self) -> Detail {
        if self.pkey.is_given() { Detail::TABLES } else { self.gids.needs() }
    }

    fn lists(&self, at: PortRef<'_>) -> bool {
        self.devices.check(at).is_ok()
    }

    fn check_port(&self, inputs: Inputs<'_>, at: PortRef<'_>) -> Check {
        usable::openable(inputs, at)?;
        common::supported(at, at.port.kind.has_verbs_provider() && at.port.kind != Kind::Iwarp, "UCX")?;
        if at.port.number > MOST_PORTS {
            return Err(Reason::OverLimit
                .because("UCX keeps a device's first 2 ports; NICSEL_POLICY=auto has no limit"));
        }
        usable::readable(at)?;
        usable::has_gid_table(at)?;
        usable::active(at)?;
        self.gids.check(inputs, at)?;
        self.devices.check(at)?;
        self.pkey.index(at.port).map(|_| ())
    }

    fn choose_gid(&self, inputs: Inputs<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
        self.gids.choose(inputs, at, allowed)
    }

    fn choose_fabric(&self, inputs: Inputs<'_>, pool: &mut Pool<'_>) {
        for nic in &mut pool.candidates {
            nic.pkey_index = self.pkey.index(nic.at.port).unwrap_or(0);
        }
        self.devices.warn(inputs.machine, &mut pool.warnings);
    }

    fn assign(&self, inputs: Inputs<'_>, pool: &Candidates<'_>, ranks: &[Rank]) -> Vec<Vec<PoolIndex>> {
        let of_rank = |rank: &Rank| {
            let costs: PerNic<u64> =
                rating::rate(inputs.machine, pool, &rank.placement).iter().map(Rating::cost).collect();
            common::round_robin(&costs, 0, common::rails(rank, usize::MAX))
        };
        ranks.iter().map(of_rank).collect()
    }

    fn passed_over(&self, inputs: Inputs<'_>, choice: Choice<'_>) -> Vec<(PoolIndex, Cause)> {
        let ratings = rating::rate(inputs.machine, choice.pool, &choice.rank.placement);
        choice.judge_others(|other| {
            let Some(&last) =
                choice.chosen.last().filter(|&&last| ratings[last].cost() < ratings[other].cost())
            else {
                return common::beyond_rails(choice);
            };
            let (ours, theirs) = (ratings[other], ratings[last]);
            let is_slower = ours.link_mbps < theirs.link_mbps || ours.link_ns > theirs.link_ns;
            let reason = if is_slower { Reason::Slow } else { Reason::Far };
            let show = |rating: Rating| format!("{} and {} ns", gbps(rating.mbps), rating.ns);
            reason.because(format!(
                "from this rank UCX rates it at {}, and {} at {}; NICSEL_RAILS=all adds it",
                show(ours),
                choice.pool[last].at,
                show(theirs)
            ))
        })
    }
}
