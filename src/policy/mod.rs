//! Policies. Each is a set of rules for selection's stages: nicsel's own, or an upstream's.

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
use crate::select::Rules;

/// Whose rules to follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// nicsel's own.
    #[default]
    Auto,
    /// The choice among libfabric entries of Open MPI's OFI MTL, as on its main branch.
    OmpiOfi,
    /// The port scan of Open MPI 4.1's openib BTL.
    OmpiOpenib,
    /// UCX 1.22's port checks, GID choice and bandwidth estimate.
    Ucx,
    /// TensorPipe's first working device, or its GPU's.
    TensorPipe,
    /// NCCL 2.30's port filters, GID choice and local NIC.
    Nccl,
    /// The close NICs of MPICH's ch4:ofi, in rotation, as on its main branch after 5.0.
    Mpich,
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
        })
    }

    /// Whether the upstream may use another GID of a port than the best, which is all that the first pass reads.
    pub(crate) fn reads_whole_tables(self) -> bool {
        matches!(self, Self::OmpiOpenib | Self::Ucx | Self::TensorPipe | Self::Nccl)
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
