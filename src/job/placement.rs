//! Where a rank runs: its CPUs and its GPU.

use std::str::FromStr;

use crate::base::text::{count, join_some, quote};
use crate::base::{Error, Result};
use crate::model::{CpuSet, GpuIndex, Machine, PciAddress};

/// Names a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GpuId {
    /// By its PCI address.
    Pci(PciAddress),
    /// By its position in PCI order, from 0.
    Index(u32),
}

/// The CPUs that a rank may run on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binding {
    /// Any.
    Unbound,
    /// These.
    Cpus(CpuSet),
}

/// Where a rank runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placement {
    /// Its CPUs. Without them a rank on the live machine has its affinity, and any other is unbound.
    pub binding: Option<Binding>,
    /// Its GPU, which counts for more than its CPUs.
    pub gpu: Option<GpuId>,
}

/// A placement that was checked against the machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct CheckedPlacement {
    /// `None` if unbound. A binding to every CPU of the machine is kept, as some policies tell them apart.
    pub cpus: Option<CpuSet>,
    pub gpu: Option<GpuIndex>,
}

impl Placement {
    /// A rank bound to `cpus`.
    pub fn on_cpus(cpus: CpuSet) -> Self {
        Self { binding: Some(Binding::Cpus(cpus)), gpu: None }
    }

    /// A rank that uses `gpu`.
    pub fn on_gpu(gpu: GpuId) -> Self {
        Self { binding: None, gpu: Some(gpu) }
    }

    pub(super) fn or(&self, fallback: &Self) -> Self {
        Self { binding: self.binding.clone().or(fallback.binding.clone()), gpu: self.gpu.or(fallback.gpu) }
    }

    pub(super) fn check(&self, machine: &Machine, machine_cpus: &CpuSet) -> Result<CheckedPlacement> {
        let mut checked = CheckedPlacement::default();
        // A source that describes no CPUs cannot contradict a binding, nor make use of it.
        if let Some(Binding::Cpus(cpus)) = &self.binding
            && !machine_cpus.is_empty()
        {
            if cpus.is_empty() || !cpus.is_subset(machine_cpus) {
                return Err(Error::setting(format!(
                    "the binding {cpus} is outside this machine, whose CPUs are {machine_cpus}"
                )));
            }
            checked.cpus = Some(cpus.clone());
        }
        if let Some(gpu) = self.gpu {
            checked.gpu = Some(gpu.find(machine)?);
        }
        Ok(checked)
    }
}

impl GpuId {
    fn find(self, machine: &Machine) -> Result<GpuIndex> {
        let mut gpus = machine.gpu_indices();
        let (found, name) = match self {
            Self::Index(index) => (gpus.nth(index as usize), index.to_string()),
            Self::Pci(pci) => (gpus.find(|&gpu| machine.gpu(gpu).place.pci == Some(pci)), pci.to_string()),
        };
        found.ok_or_else(|| {
            let known = join_some(machine.gpus.iter().filter_map(|gpu| gpu.place.pci), ", ", 16);
            let has = count(machine.gpus.len(), "GPU");
            Error::setting(format!("there is no GPU {name}; this machine has {has} {known}").trim_end())
        })
    }
}

impl FromStr for GpuId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let id = text.trim().parse().ok().map(Self::Index).or(PciAddress::parse(text.trim()).map(Self::Pci));
        id.ok_or_else(|| {
            Error::setting(format!("{} is neither a GPU's index nor its PCI address", quote(text)))
        })
    }
}

impl FromStr for Binding {
    type Err = Error;

    /// A CPU list, or `unbound` or nothing.
    fn from_str(text: &str) -> Result<Self> {
        match text.trim() {
            word if word.is_empty() || word.eq_ignore_ascii_case("unbound") => Ok(Self::Unbound),
            list => list.parse().map(Self::Cpus),
        }
    }
}
