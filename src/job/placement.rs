//! Where a rank runs: its CPUs and its GPU.

use std::str::FromStr;

use crate::base::text::{count, join_some, quote};
use crate::base::{Error, Result};
use crate::model::{CpuSet, Gpu, GpuIndex, GpuUuid, Machine, PciAddress};

/// Names a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GpuId {
    /// By its PCI address.
    Pci(PciAddress),
    /// By its position in PCI order, from 0.
    Index(u32),
    /// By its UUID, or by a start of that which no other GPU has.
    Uuid(GpuUuid),
    /// The rank has no GPU, whatever its surroundings suggest.
    None,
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
    /// Its GPU, which counts for more than its CPUs. Without it a [`Context`](crate::Context) looks for one.
    pub gpu: Option<GpuId>,
    /// Whether `gpu` stands for one that the rank finds for itself, as under torchrun. Nobody has then said whom the
    /// rank talks to.
    pub(crate) is_gpu_found: bool,
}

/// A placement that was checked against the machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct CheckedPlacement {
    /// `None` if unbound. A binding to every CPU of the machine is kept, as some policies tell them apart.
    pub cpus: Option<CpuSet>,
    pub gpu: Option<GpuIndex>,
    /// The GPUs that the rank may use, where it is unbound and those are not all the node's.
    pub visible_gpus: Vec<GpuIndex>,
}

impl Placement {
    /// A rank bound to `cpus`.
    pub fn on_cpus(cpus: CpuSet) -> Self {
        Self { binding: Some(Binding::Cpus(cpus)), ..Self::default() }
    }

    /// A rank that uses `gpu`.
    pub fn on_gpu(gpu: GpuId) -> Self {
        Self { gpu: Some(gpu), ..Self::default() }
    }

    pub(super) fn or(&self, fallback: &Self) -> Self {
        let binding = self.binding.clone().or(fallback.binding.clone());
        Self { binding, gpu: self.gpu.or(fallback.gpu), ..self.clone() }
    }

    pub(super) fn has_gpu(&self) -> bool {
        self.gpu.is_some_and(|gpu| gpu != GpuId::None)
    }

    pub(super) fn cpus(&self) -> Option<&CpuSet> {
        match &self.binding {
            Some(Binding::Cpus(cpus)) => Some(cpus),
            _ => None,
        }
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
            checked.gpu = gpu.find(machine)?;
        }
        Ok(checked)
    }
}

impl GpuId {
    pub(super) fn find(self, machine: &Machine) -> Result<Option<GpuIndex>> {
        let (name, found): (String, Vec<GpuIndex>) = match self {
            Self::None => return Ok(None),
            Self::Index(index) => {
                (index.to_string(), machine.gpu_indices().skip(index as usize).take(1).collect())
            }
            Self::Pci(pci) => (pci.to_string(), gpus_where(machine, |gpu| gpu.place.pci == Some(pci))),
            Self::Uuid(start) => {
                (start.to_string(), gpus_where(machine, |gpu| uuids(gpu).any(|own| own.starts_with(start))))
            }
        };
        let by_uuid = matches!(self, Self::Uuid(_));
        let why = match found[..] {
            [_, _, ..] if by_uuid => format!("{name} is the start of {}", count(found.len(), "UUID")),
            [gpu, ..] => return Ok(Some(gpu)),
            [] if by_uuid => match join_some(machine.gpus.iter().flat_map(uuids), ", ", 16) {
                known if known.is_empty() => format!("there is no {name}; the source has no UUIDs"),
                known => format!("there is no {name}; this machine has {known}"),
            },
            [] => {
                let known = join_some(machine.gpus.iter().filter_map(|gpu| gpu.place.pci), ", ", 16);
                format!(
                    "there is no GPU {name}; this machine has {} {known}",
                    count(machine.gpus.len(), "GPU")
                )
            }
        };
        Err(Error::setting(why.trim_end()))
    }
}

fn gpus_where(machine: &Machine, test: impl Fn(&Gpu) -> bool) -> Vec<GpuIndex> {
    machine.gpu_indices().filter(|&gpu| test(machine.gpu(gpu))).collect()
}

fn uuids(gpu: &Gpu) -> impl Iterator<Item = GpuUuid> {
    gpu.devices.iter().filter_map(|device| device.uuid)
}

impl FromStr for GpuId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim().to_ascii_lowercase();
        // PyTorch prints a UUID without its prefix.
        let is_uuid = word.starts_with("gpu-") || word.matches('-').count() == 4;
        let id = if word == "none" {
            Some(Self::None)
        } else if is_uuid {
            GpuUuid::parse(&word).map(Self::Uuid)
        } else {
            word.parse().ok().map(Self::Index).or(PciAddress::parse(&word).map(Self::Pci))
        };
        id.ok_or_else(|| {
            Error::setting(format!(
                "{} is neither a GPU's index nor its PCI address, its UUID or none",
                quote(text)
            ))
        })
    }
}

impl FromStr for Binding {
    type Err = Error;

    /// A CPU list, a mask that starts with `0x`, or `unbound` or nothing. PMIx puts `hwloc:` in front.
    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_ascii_lowercase();
        let cpus = match text.strip_prefix("hwloc:").unwrap_or(&text) {
            // The second is hwloc's mask of every CPU.
            "unbound" | "0xf...f" => return Ok(Self::Unbound),
            mask if mask.starts_with("0x") && mask != "0x" => {
                CpuSet::from_mask(mask).map_err(|error| Error::setting(error.to_string()))?
            }
            list => list.parse()?,
        };
        Ok(if cpus.is_empty() { Self::Unbound } else { Self::Cpus(cpus) })
    }
}
