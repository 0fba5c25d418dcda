//! The local NICs of a GPU: those with the widest path to it, shared out among the GPUs beside them.

use super::Ignored;
use crate::job::Seat;
use crate::model::{Machine, PcieLink, Place};
use crate::policy::upstream::Setting;
use crate::policy::{Choice, mirror};
use crate::select::near::{Spot, Viewpoint};
use crate::select::pool::Candidate;
use crate::select::{Locality, Reason, Refusal};
use crate::text::gbps;

const MOST_MERGED: usize = 8;
const UNKNOWN_RATE_MBPS: u32 = 10_000;
/// NCCL's figure for AMD, 16 GB/s. Its others run from 6 to 40, but no source names the CPU.
const BETWEEN_CPUS_MBPS: u64 = 128_000;
/// The classes of a path, best first.
const CLASSES: [&str; 4] = ["PIX", "PXB", "PHB", "SYS"];
const SYS: usize = 3;

#[derive(Debug)]
pub(super) struct LocalRules {
    merge_nics: bool,
    merge_vfs: bool,
    /// The most NICs for a GPU; `None` for an even share.
    per_gpu: Option<usize>,
}

/// What NCCL counts as one NIC: a port, or the merged ports of a card.
struct Net<'a> {
    ports: Vec<usize>,
    place: &'a Place,
    mbps: u64,
}

#[derive(Clone, Copy)]
struct Path {
    mbps: u64,
    /// A position in [`CLASSES`].
    class: usize,
}

impl Path {
    fn between(machine: &Machine, gpu: usize, net: &Net<'_>) -> Self {
        let spot = Spot::of(machine, &Seat { cpus: None, gpu: Some(gpu) });
        let reach = Viewpoint::new(machine, &spot).reach(net.place);
        let class = match reach.locality {
            Locality::Switch => usize::from(reach.distance > 0),
            Locality::Socket | Locality::Remote => SYS,
            _ => 2,
        };
        let links = [machine.gpus[gpu].place.link, net.place.link].into_iter().flatten().map(pcie_mbps);
        Self {
            mbps: links.chain((class == SYS).then_some(BETWEEN_CPUS_MBPS)).fold(net.mbps, u64::min),
            class,
        }
    }

    /// Least for the most bandwidth, and then for the best class.
    fn cost(self) -> u64 {
        u64::from(u32::MAX).saturating_sub(self.mbps) << 2 | self.class as u64
    }
}

/// 12 GB/s for 16 lanes at 8 GT/s, and so in proportion.
fn pcie_mbps(link: PcieLink) -> u64 {
    if link.speed_mts < 8_000 { link.raw_mbps() * 3 / 5 } else { link.raw_mbps() * 3 / 4 }
}

impl LocalRules {
    pub(super) fn new([merge_nics, merge_vfs, policy]: [Setting; 3], ignored: &mut Ignored) -> Self {
        let per_gpu = match policy.text().to_ascii_uppercase().as_str() {
            "" | "AUTO" => None,
            "ALL" => Some(usize::MAX),
            other => {
                let most =
                    other.strip_prefix("MAX:").and_then(|most| most.parse().ok()).filter(|&most| most > 0);
                if most.is_none() {
                    ignored.note(&policy, "AUTO, ALL or MAX:n");
                }
                most
            }
        };
        Self {
            merge_nics: ignored.integer(&merge_nics, 1) != 0,
            merge_vfs: ignored.integer(&merge_vfs, 1) != 0,
            per_gpu,
        }
    }

    fn nets<'a>(&self, pool: &[Candidate<'a>]) -> Vec<Net<'a>> {
        let card = |nic: &Candidate<'_>| {
            let pci = nic.at.device.place.pci.filter(|_| self.merge_nics && !nic.at.device.software)?;
            Some((pci.domain, pci.bus, (!self.merge_vfs).then_some(pci.device), nic.at.port.link_layer))
        };
        let mut nets: Vec<Net<'a>> = Vec::new();
        for (position, nic) in pool.iter().enumerate() {
            let port = nic.at.port;
            let mbps = u64::from(port.verbs_rate_mbps.or(port.rate_mbps).unwrap_or(UNKNOWN_RATE_MBPS));
            let takes_it = |net: &&mut Net<'_>| {
                card(nic).is_some() && card(nic) == card(&pool[net.ports[0]]) && net.ports.len() < MOST_MERGED
            };
            match nets.iter_mut().find(takes_it) {
                Some(net) => {
                    net.ports.push(position);
                    net.mbps += mbps;
                }
                None => nets.push(Net { ports: vec![position], place: &nic.at.device.place, mbps }),
            }
        }
        nets
    }

    /// The ports of `gpu`, in the order of its channels.
    pub(super) fn ports(&self, machine: &Machine, pool: &[Candidate<'_>], gpu: usize) -> Vec<usize> {
        let nets = self.nets(pool);
        let cost = |gpu, net: &Net<'_>| Path::between(machine, gpu, net).cost();
        let local = mirror::least(&nets.iter().map(|net| cost(gpu, net)).collect::<Vec<_>>());
        let Some(&first) = local.first() else { return Vec::new() };
        let from_first: Vec<u64> = (0..machine.gpus.len()).map(|gpu| cost(gpu, &nets[first])).collect();
        let sharers = mirror::least(&from_first).len();

        let mut start = gpu % sharers;
        if local.len().is_power_of_two() {
            start = start.reverse_bits().checked_shr(usize::BITS - local.len().ilog2()).unwrap_or(0);
        }
        let count = self.per_gpu.unwrap_or(local.len().div_ceil(sharers)).min(local.len());
        (start..start + count).flat_map(|turn| &nets[local[turn % local.len()]].ports).copied().collect()
    }

    pub(super) fn passed_over(
        &self,
        machine: &Machine,
        choice: Choice<'_>,
        gpu: usize,
    ) -> Vec<(usize, Refusal)> {
        let mut paths = vec![Path { mbps: 0, class: SYS }; choice.pool.len()];
        for net in self.nets(choice.pool) {
            net.ports.iter().for_each(|&port| paths[port] = Path::between(machine, gpu, &net));
        }
        let own = self.ports(machine, choice.pool, gpu);
        choice.judge_others(&|other| {
            let (ours, best) = (paths[other], paths[own[0]]);
            if own.contains(&other) {
                return mirror::beyond_rails(choice);
            }
            if ours.cost() == best.cost() {
                return Reason::Balanced
                    .because("it is left to other GPUs; NCCL_NETDEVS_POLICY=ALL gives this one more");
            }
            let reason = if ours.class > best.class { Reason::Far } else { Reason::Slow };
            let show = |path: Path| format!("{} at {}", CLASSES[path.class], gbps(path.mbps));
            let better = choice.pool[own[0]].at;
            reason.because(format!(
                "its path from the GPU is {}, and that of {better} is {}",
                show(ours),
                show(best)
            ))
        })
    }
}
