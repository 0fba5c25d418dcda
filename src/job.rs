//! What is known about a rank and the ranks beside it.

use std::net::IpAddr;
use std::str::FromStr;

use crate::model::{CpuSet, Machine, PciAddress};
use crate::text::{count, join_some, quote};
use crate::{Error, Result, limits};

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

/// One rank's request. Every part is optional; the more it has, the better the balance.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Job {
    /// Its position among the job's ranks on this node, from 0.
    pub local_rank: Option<u32>,
    /// How many of the job's ranks are on this node.
    pub local_size: Option<u32>,
    /// Its position among the local ranks on its socket.
    pub package_rank: Option<u32>,
    /// Its position among the ranks that share its GPU. Only the `ompi-ofi` policy uses it.
    pub accelerator_rank: Option<u32>,
    /// Its rank in the whole job, used where no local rank is known.
    pub job_rank: Option<u32>,
    /// Where it runs.
    pub placement: Placement,
    /// Where every local rank runs, this one included, by local rank.
    pub peers: Vec<Placement>,
    /// An address that it must reach: only ports in that address's subnet serve.
    pub destination: Option<IpAddr>,
    /// How many NICs it wants.
    pub rails: Option<u32>,
}

/// A placement that was checked against the machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Seat {
    /// `None` if unbound. A binding to every CPU of the machine is kept, as some policies tell them apart.
    pub cpus: Option<CpuSet>,
    /// A position in `Machine::gpus`.
    pub gpu: Option<usize>,
}

/// A job that was checked against the machine.
pub(crate) struct Rank<'a> {
    pub job: &'a Job,
    pub seat: &'a Seat,
    /// Empty, or the seat of every local rank.
    pub peers: &'a [Seat],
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

    fn or(&self, fallback: &Self) -> Self {
        Self { binding: self.binding.clone().or(fallback.binding.clone()), gpu: self.gpu.or(fallback.gpu) }
    }

    fn seat(&self, machine: &Machine, machine_cpus: &CpuSet) -> Result<Seat> {
        let cpus = match &self.binding {
            // A source that describes no CPUs cannot contradict a binding, nor make use of it.
            Some(Binding::Cpus(cpus)) if !machine_cpus.is_empty() => Some(cpus.clone()),
            _ => None,
        };
        if let Some(cpus) = cpus.as_ref().filter(|cpus| !cpus.is_subset(machine_cpus) || cpus.is_empty()) {
            return Err(Error::setting(format!(
                "the binding {cpus} is outside this machine, whose CPUs are {machine_cpus}"
            )));
        }
        Ok(Seat { cpus, gpu: self.gpu.map(|gpu| gpu.find(machine)).transpose()? })
    }
}

impl GpuId {
    fn find(self, machine: &Machine) -> Result<usize> {
        let (position, name) = match self {
            Self::Index(index) => {
                (Some(index as usize).filter(|&index| index < machine.gpus.len()), index.to_string())
            }
            Self::Pci(pci) => {
                (machine.gpus.iter().position(|gpu| gpu.place.pci == Some(pci)), pci.to_string())
            }
        };
        position.ok_or_else(|| {
            let known = join_some(machine.gpus.iter().filter_map(|gpu| gpu.place.pci), ", ", 16);
            let has = count(machine.gpus.len(), "GPU");
            Error::setting(format!("there is no GPU {name}; this machine has {has} {known}").trim_end())
        })
    }
}

impl Job {
    /// This job, with its gaps filled from `fallback`.
    pub fn or(&self, fallback: &Self) -> Self {
        // A size or a package rank belongs to the numbering of the local rank that it came with.
        let same_numbering =
            self.local_rank.is_none() || fallback.local_rank.is_none_or(|rank| self.local_rank == Some(rank));
        let local_rank = self.local_rank.or(fallback.local_rank);
        let peers = if self.peers.is_empty() { &fallback.peers } else { &self.peers };
        let own = self.placement.or(&fallback.placement);
        let among_peers = local_rank.and_then(|rank| peers.get(rank as usize));
        // The peers' CPUs say nothing about who competes for the NICs beside a GPU.
        let by_gpu_alone = own.gpu.is_some() && peers.iter().all(|peer| peer.gpu.is_none());
        let peer_count = Some(peers.len() as u32).filter(|&count| count > 0);
        Self {
            local_rank,
            local_size: self.local_size.or(peer_count).or(fallback.local_size.filter(|_| same_numbering)),
            package_rank: self.package_rank.or(fallback.package_rank.filter(|_| same_numbering)),
            accelerator_rank: self.accelerator_rank.or(fallback.accelerator_rank),
            job_rank: self.job_rank.or(fallback.job_rank),
            placement: among_peers.filter(|_| !by_gpu_alone).cloned().unwrap_or(own),
            peers: if by_gpu_alone { Vec::new() } else { peers.clone() },
            destination: self.destination.or(fallback.destination),
            rails: self.rails.or(fallback.rails),
        }
    }

    pub(crate) fn uses_gpus(&self) -> bool {
        self.peers.iter().chain([&self.placement]).any(|placement| placement.gpu.is_some())
    }

    /// Checks the job, and gives its own seat and its peers'.
    pub(crate) fn seats(&self, machine: &Machine) -> Result<(Seat, Vec<Seat>)> {
        self.check_numbers()?;
        let ranks = [self.local_rank.or(self.package_rank).map(|rank| rank + 1), self.local_size]
            .into_iter()
            .flatten()
            .max();
        let ports = machine
            .devices
            .iter()
            .flat_map(|device| &device.ports)
            .filter(|port| port.gid_slots != Some(0))
            .count();
        check_rail_count(
            self.peers.len().max(ranks.unwrap_or(1) as usize),
            ports.min(self.rails.unwrap_or(1) as usize),
        )?;
        let cpus = machine.topology.cpus();
        let seat = |(rank, peer): (usize, &Placement)| {
            peer.seat(machine, &cpus).map_err(|error| error.about(format_args!("local rank {rank}")))
        };
        let peers: Vec<Seat> = self.peers.iter().enumerate().map(seat).collect::<Result<_>>()?;
        let own = self.local_rank.and_then(|rank| peers.get(rank as usize)).cloned();
        Ok((own.map_or_else(|| self.placement.seat(machine, &cpus), Ok)?, peers))
    }

    fn check_numbers(&self) -> Result<()> {
        let refuse = |why: String| Err(Error::setting(why));
        let size = if self.peers.is_empty() { self.local_size } else { Some(self.peers.len() as u32) };
        if let Some(size) = size {
            check_rank_count(size)?;
        }
        if let Some(given) = self.local_size.filter(|&given| Some(given) != size) {
            return refuse(format!(
                "the local size is {given}, but {} are placed",
                count(self.peers.len(), "rank")
            ));
        }
        for (what, rank) in [("local rank", self.local_rank), ("package rank", self.package_rank)] {
            match (rank, size) {
                (Some(rank), Some(size)) if rank >= size => {
                    return refuse(format!("{what} {rank} is not below the local size {size}"));
                }
                (Some(rank), _) if rank >= limits::RANKS => {
                    return refuse(format!("{what} {rank} is past the limit of {} ranks", limits::RANKS));
                }
                _ => {}
            }
        }
        match (self.rails, self.local_rank) {
            (Some(0), _) => refuse("rails is 0; it must be at least 1".into()),
            (_, None) if !self.peers.is_empty() => {
                refuse("the peers' places need a local rank to go with them".into())
            }
            _ => Ok(()),
        }
    }
}

pub(crate) fn check_rank_count(ranks: u32) -> Result<()> {
    if (1..=limits::RANKS).contains(&ranks) {
        return Ok(());
    }
    Err(Error::setting(format!("{ranks} local ranks is outside the limits of 1 and {}", limits::RANKS)))
}

/// A plan takes memory for every rail of every rank.
pub(crate) fn check_rail_count(ranks: usize, rails: usize) -> Result<()> {
    if ranks * rails <= limits::RAILS_ON_NODE {
        return Ok(());
    }
    Err(Error::setting(format!(
        "{ranks} ranks of {rails} rails is past the limit of {} in all",
        limits::RAILS_ON_NODE
    )))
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
            "" | "unbound" => Ok(Self::Unbound),
            list => list.parse().map(Self::Cpus),
        }
    }
}
