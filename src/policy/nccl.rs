//! `nccl`: the ports that NCCL would open, or for a rank with a GPU its local ones.

mod gid;
mod hca;
mod local;

use gid::GidRules;
use hca::HcaList;
use local::LocalRules;

use super::common;
use super::setting::{INT_MAX, Setting};
use crate::base::parse::{Environment, c_integer};
use crate::base::text::quote;
use crate::job::Rank;
use crate::model::{Detail, Gid, LinkLayer};
use crate::select::ports;
use crate::select::ports::gid::GidChoice;
use crate::select::ports::usable;
use crate::select::{
    Candidates, Cause, Check, Choice, Inputs, Pool, PoolIndex, PortRef, Reason, Rules, Warning, WarningCode,
};

pub(super) const VARIABLES: [&str; 11] = [
    "NCCL_IB_DISABLE",
    "NCCL_IB_HCA",
    "NCCL_IB_DEVICE_PCI_ORDER",
    "NCCL_IB_GID_INDEX",
    "NCCL_IB_ROUTABLE_FLID_GID_INDEX",
    "NCCL_IB_ROCE_VERSION_NUM",
    "NCCL_IB_ADDR_FAMILY",
    "NCCL_IB_ADDR_RANGE",
    "NCCL_IB_MERGE_NICS",
    "NCCL_IB_MERGE_VFS",
    "NCCL_NETDEVS_POLICY",
];

/// `MAX_IB_DEVS`.
const MOST_PORTS: usize = 32;

#[derive(Debug)]
pub(super) struct Nccl {
    disabled: bool,
    hca: HcaList,
    pci_order: bool,
    gids: GidRules,
    local: LocalRules,
    ignored: Ignored,
}

/// NCCL rejects no value: it goes on with what it can read, or with the default. Here each such value gets a warning.
#[derive(Debug, Default)]
struct Ignored(Vec<Warning>);

impl Ignored {
    fn note(&mut self, setting: &Setting, expected: &str) {
        let what = format!("{} is ignored, as it is not {expected}", quote(setting.text()));
        self.0.push(setting.warning(WarningCode::SurprisingSetting, &what));
    }

    fn integer(&mut self, setting: &Setting, default: i64) -> i64 {
        let Some(number) = setting.value.as_deref().map(c_integer) else { return default };
        if setting.integer(default, -INT_MAX..=INT_MAX).ok() != Some(number) {
            let what = format!("{} is read as {number}", quote(setting.text()));
            self.0.push(setting.warning(WarningCode::SurprisingSetting, &what));
        }
        number
    }
}

impl Nccl {
    pub(super) fn read(upstream: Environment<'_>) -> Self {
        let [
            disable,
            hca,
            pci_order,
            index,
            flid_index,
            version,
            family,
            range,
            merge_nics,
            merge_vfs,
            policy,
        ] = VARIABLES.map(|name| Setting::read(upstream, name));
        let mut ignored = Ignored::default();
        Self {
            disabled: ignored.integer(&disable, 0) != 0,
            hca: HcaList::new(hca),
            pci_order: ignored.integer(&pci_order, 1) != 0,
            gids: GidRules::new([index, flid_index, version, family, range], &mut ignored),
            local: LocalRules::new([merge_nics, merge_vfs, policy], &mut ignored),
            ignored,
        }
    }
}

impl Rules for Nccl {
    fn needs(&self) -> Detail {
        self.gids.needs()
    }

    fn lists(&self, at: PortRef<'_>) -> bool {
        self.hca.check(at).is_ok()
    }

    fn check_port(&self, inputs: Inputs<'_>, at: PortRef<'_>) -> Check {
        if self.disabled {
            return Err(Reason::Excluded.because("NCCL_IB_DISABLE is set"));
        }
        usable::openable(inputs, at)?;
        usable::readable(at)?;
        usable::active(at)?;
        let has_link_layer = at.port.link_layer != Some(LinkLayer::Unspecified);
        common::supported(at, at.port.kind.has_verbs_provider() && has_link_layer, "NCCL's verbs transport")?;
        self.hca.check(at)
    }

    fn choose_gid(&self, inputs: Inputs<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
        match self.gids.index(at, allowed) {
            Some(index) => common::gid_at(inputs, at, allowed, index),
            None => ports::gid::choose(inputs, at, allowed),
        }
    }

    fn choose_fabric(&self, inputs: Inputs<'_>, pool: &mut Pool<'_>) {
        let mut seen = 0;
        pool.refuse(|_| {
            seen += 1;
            (seen > MOST_PORTS)
                .then(|| Reason::OverLimit.because("NCCL keeps 32 ports; choose them with NCCL_IB_HCA"))
        });
        if self.pci_order {
            pool.candidates.raw.sort_by_key(|nic| nic.at.pci_order());
        }
        pool.warnings.extend_from_slice(&self.ignored.0);
        self.hca.warn(inputs.machine, &mut pool.warnings);
        self.gids.warn(pool);
        common::warn_of_unusable(inputs, pool, "NCCL");
    }

    fn assign(&self, inputs: Inputs<'_>, pool: &Candidates<'_>, ranks: &[Rank]) -> Vec<Vec<PoolIndex>> {
        let of_rank = |rank: &Rank| {
            let mut ports = match rank.placement.gpu {
                Some(gpu) => self.local.ports(inputs.machine, pool, gpu),
                None => pool.indices().collect(),
            };
            ports.truncate(common::rails(rank, usize::MAX));
            ports
        };
        ranks.iter().map(of_rank).collect()
    }

    fn passed_over(&self, inputs: Inputs<'_>, choice: Choice<'_>) -> Vec<(PoolIndex, Cause)> {
        match choice.rank.placement.gpu {
            Some(gpu) => self.local.passed_over(inputs.machine, choice, gpu),
            None => choice.judge_others(|_| common::beyond_rails(choice)),
        }
    }
}
