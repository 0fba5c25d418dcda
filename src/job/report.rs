//! What was found out about a rank, and how.

use serde::Serialize;

use crate::model::{CpuSet, PciAddress};

/// What a rank's NICs were chosen for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RankReport {
    /// The launcher that gave its local rank, such as `Slurm`.
    pub launcher: Option<&'static str>,
    /// Its position among the job's ranks on this node.
    pub local_rank: Option<u32>,
    /// How many of those there are.
    pub local_size: Option<u32>,
    /// Its CPUs; `None` if unbound.
    pub cpus: Option<CpuSet>,
    /// Its GPU, by position in PCI order.
    pub gpu: Option<usize>,
    /// That GPU's address.
    pub gpu_pci: Option<PciAddress>,
    /// How each was learnt.
    pub how: Provenance,
}

/// For each fact about a rank, a phrase on where it came from, or on why it is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Provenance {
    pub local_rank: String,
    pub local_size: String,
    pub cpus: String,
    pub gpu: String,
}

impl RankReport {
    pub(crate) fn is_blank(&self) -> bool {
        self.local_rank.is_none() && self.local_size.is_none() && self.cpus.is_none() && self.gpu.is_none()
    }

    /// A line for each fact.
    pub fn explanation(&self) -> Vec<String> {
        let number = |number: Option<u32>| number.map_or("unknown".into(), |number| number.to_string());
        let cpus = self.cpus.as_ref().map_or("unbound".into(), ToString::to_string);
        let gpu = match (self.gpu, self.gpu_pci) {
            (Some(gpu), Some(pci)) => format!("{gpu} at {pci}"),
            (Some(gpu), None) => gpu.to_string(),
            (None, _) => "none".into(),
        };
        vec![
            format!("local rank {}: {}", number(self.local_rank), self.how.local_rank),
            format!("local size {}: {}", number(self.local_size), self.how.local_size),
            format!("CPUs {cpus}: {}", self.how.cpus),
            format!("GPU {gpu}: {}", self.how.gpu),
        ]
    }
}
