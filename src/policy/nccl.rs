//! `nccl`: the ports that NCCL would open, or for a rank with a GPU its local ones.

mod gid;
mod hca;
mod local;

use gid::GidRules;
use hca::HcaList;
use local::LocalRules;

use super::mirror::{self, GidChoice};
use super::upstream::{INT_MAX, Setting};
use super::{Choice, Rules};
use crate::job::Rank;
use crate::model::{Gid, LinkLayer};
use crate::select::pool::{Candidate, Pool, PortRef, Scene};
use crate::select::usable::{self, Check};
use crate::select::{Reason, Refusal, Warning, WarningCode};
use crate::settings::Environment;
use crate::source::Scope;
use crate::text::quote;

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

/// NCCL rejects no value: it goes on with the default. Here each such value gets a warning.
#[derive(Debug, Default)]
struct Ignored(Vec<Warning>);

impl Ignored {
    fn note(&mut self, setting: &Setting, expected: &str) {
        let what = format!("{} is ignored, as it is not {expected}", quote(setting.text()));
        self.0.push(setting.warning(WarningCode::SurprisingSetting, &what));
    }

    fn integer(&mut self, setting: &Setting, default: i64) -> i64 {
        setting.integer(default, -INT_MAX..=INT_MAX).unwrap_or_else(|_| {
            self.note(setting, "a whole number");
            default
        })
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
    fn scope(&self) -> Scope {
        Scope { tables: true, ..Scope::default() }
    }

    fn check_port(&self, scene: Scene<'_>, at: PortRef<'_>) -> Check {
        if self.disabled {
            return Err(Reason::Excluded.because("NCCL_IB_DISABLE is set"));
        }
        usable::openable(scene, at)?;
        usable::readable(at)?;
        usable::active(at)?;
        let has_link_layer = at.port.link_layer != Some(LinkLayer::Unspecified);
        mirror::supported(at, at.port.kind.has_verbs_provider() && has_link_layer, "NCCL's verbs transport")?;
        self.hca.check(at)
    }

    fn choose_gid(&self, scene: Scene<'_>, at: PortRef<'_>, allowed: &[&Gid]) -> GidChoice {
        match self.gids.index(at, allowed) {
            Some(index) => mirror::gid_at(scene, at, allowed, index),
            None => usable::choose_gid(scene, at, allowed),
        }
    }

    fn narrow(&self, scene: Scene<'_>, pool: &mut Pool<'_>) {
        let mut seen = 0;
        pool.refuse(|_| {
            seen += 1;
            (seen > MOST_PORTS)
                .then(|| Reason::OverLimit.because("NCCL keeps 32 ports; choose them with NCCL_IB_HCA"))
        });
        if self.pci_order {
            pool.candidates.sort_by_key(Candidate::pci_order);
        }
        pool.warnings.extend_from_slice(&self.ignored.0);
        self.hca.warn(scene.machine, &mut pool.warnings);
        self.gids.warn(pool);
        mirror::warn_of_unusable(scene, pool, "NCCL");
    }

    fn assign(&self, scene: Scene<'_>, pool: &[Candidate<'_>], rank: &Rank<'_>) -> Vec<usize> {
        let mut ports = match rank.seat.gpu {
            Some(gpu) => self.local.ports(scene.machine, pool, gpu),
            None => (0..pool.len()).collect(),
        };
        ports.truncate(mirror::rails(rank, usize::MAX));
        ports
    }

    fn passed_over(&self, scene: Scene<'_>, choice: Choice<'_>) -> Vec<(usize, Refusal)> {
        match choice.rank.seat.gpu {
            Some(gpu) => self.local.passed_over(scene.machine, choice, gpu),
            None => choice.judge_others(&|_| mirror::beyond_rails(choice)),
        }
    }
}
