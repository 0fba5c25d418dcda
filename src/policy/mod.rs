//! Policies. Each is a set of rules for selection's stages: nicsel's own, or an upstream's.

mod all;
mod auto;
mod common;
mod libfabric;
mod mpich;
mod nccl;
mod ompi_ofi;
mod ompi_openib;
mod setting;
mod tensorpipe;
mod ucx;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

pub(crate) use self::auto::Auto;
use crate::base::parse::{Environment, choose};
use crate::base::{Error, Result};
use crate::select::{Rules, Warning, WarningCode};

/// Whose rules to follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// nicsel's own.
    #[default]
    Auto,
    /// The choice among libfabric entries of Open MPI's OFI MTL.
    OmpiOfi,
    /// The port scan of Open MPI's openib BTL.
    OmpiOpenib,
    /// UCX's port checks, GID choice and bandwidth estimate.
    Ucx,
    /// TensorPipe's first working device, or its GPU's.
    TensorPipe,
    /// NCCL's port filters, GID choice and local NIC.
    Nccl,
    /// The close NICs of MPICH's ch4:ofi, in rotation.
    Mpich,
    /// Every port that works, in the order of the caller's list.
    All,
}

impl Policy {
    /// Every policy, with its name.
    pub const NAMES: &[(&'static str, Self)] = &[
        ("auto", Self::Auto),
        ("ompi-ofi", Self::OmpiOfi),
        ("ompi-openib", Self::OmpiOpenib),
        ("ucx", Self::Ucx),
        ("tensorpipe", Self::TensorPipe),
        ("nccl", Self::Nccl),
        ("mpich", Self::Mpich),
        ("all", Self::All),
    ];

    /// Reads the upstream settings that the policy honours.
    pub(crate) fn rules(self, upstream: Environment<'_>) -> Result<Arc<dyn Rules>> {
        Ok(match self {
            Self::Auto => Arc::new(Auto),
            Self::OmpiOfi => Arc::new(ompi_ofi::OmpiOfi::read(upstream)?),
            Self::OmpiOpenib => Arc::new(ompi_openib::Openib::read(upstream)?),
            Self::Ucx => Arc::new(ucx::Ucx::read(upstream)?),
            Self::TensorPipe => Arc::new(tensorpipe::TensorPipe),
            Self::Nccl => Arc::new(nccl::Nccl::read(upstream)),
            Self::Mpich => Arc::new(mpich::Mpich::read(upstream)?),
            Self::All => Arc::new(all::All),
        })
    }

    /// The upstream that the policy mirrors, with its version.
    pub fn mirrors(self) -> Option<&'static str> {
        Some(match self {
            Self::Auto | Self::All => return None,
            Self::OmpiOfi => "Open MPI's main branch after 5.0",
            Self::OmpiOpenib => "Open MPI 4.1",
            Self::Ucx => "UCX 1.22",
            Self::TensorPipe => "TensorPipe bb1473a",
            Self::Nccl => "NCCL 2.30",
            Self::Mpich => "MPICH's main branch after 5.0",
        })
    }

    /// A warning for each variable that is set, that changes upstream's choice, and that the policy does not follow.
    pub(crate) fn unfollowed(self, environment: Environment<'_>) -> Vec<Warning> {
        let names: &[&str] = match self {
            Self::Ucx => {
                &["UCX_IB_PCI_BW", "UCX_IB_PREFER_NEAREST_DEVICE", "UCX_SELECT_DISTANCE_MD", "UCX_TOPO_PRIO"]
            }
            Self::Nccl => &[
                "NCCL_IB_PKEY",
                "NCCL_IB_PKEY_VALUE",
                "NCCL_IB_RAIL_POLICY",
                "NCCL_IB_SORT_MERGE_NICS",
                "NCCL_NET_FORCE_MERGE",
                "NCCL_NET_MERGE_LEVEL",
                "NCCL_TOPO_FILE",
            ],
            Self::Mpich => &["MPIR_CVAR_CH4_OFI_NIC_GPU_AFFINITY", "MPIR_CVAR_CH4_OFI_NIC_LIST"],
            _ => &[],
        };
        let is_set = |name: &&&str| environment(name).is_some_and(|value| !value.is_empty());
        let upstream = self.mirrors().unwrap_or_default();
        let warning = |name| {
            let detail =
                format!("{name} is set, and the policy {self}, which mirrors {upstream}, does not follow it");
            WarningCode::SurprisingSetting.saying(detail)
        };
        names.iter().filter(is_set).map(warning).collect()
    }

    /// The variable behind an upstream setting that some policy honours.
    pub(crate) fn upstream_variable(name: &str) -> Option<&'static str> {
        let honoured: [&[&str]; 5] = [
            &ompi_ofi::VARIABLES,
            &ompi_openib::VARIABLES,
            &ucx::VARIABLES,
            &nccl::VARIABLES,
            &mpich::VARIABLES,
        ];
        setting::variable(name, &honoured.concat())
    }
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        choose(Self::NAMES, name)
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES.iter().find(|(_, policy)| policy == self).map_or("", |(name, _)| name))
    }
}
