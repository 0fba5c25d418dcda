//! The local NICs of a GPU: those with the widest path to it, shared out among the GPUs beside them.

use index_vec::{IndexVec, define_index_type, index_vec};

use super::Ignored;
use crate::base::text::gbps;
use crate::model::{GpuIndex, Machine, PcieLink, Place};
use crate::policy::common;
use crate::policy::setting::Setting;
use crate::select::assign::distance::DistancesFrom;
use crate::select::{Candidate, Candidates, Cause, Choice, Locality, PerNic, PoolIndex, Reason};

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

define_index_type! { struct NetIndex = u32; }

/// What NCCL counts as one NIC: a port, or the merged ports of a card.
struct Net<'a> {
    ports: Vec<PoolIndex>,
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
    fn between(machine: &Machine, gpu: GpuIndex, net: &Net<'_>) -> Self {
        let proximity = DistancesFrom::gpu(machine, gpu).to(net.place);
        let class = match proximity.locality {
            Locality::Switch => usize::from(proximity.distance > 0),
            Locality::Socket | Locality::Remote => SYS,
            _ => 2,
        };
        let mut mbps = net.mbps;
        for link in [machine.gpu(gpu).place.link, net.place.link].into_iter().flatten() {
            mbps = mbps.min(pcie_mbps(link));
        }
        if class == SYS {
            mbps = mbps.min(BETWEEN_CPUS_MBPS);
        }
        Self { mbps, class }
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

    fn nets<'a>(&self, pool: &Candidates<'a>) -> IndexVec<NetIndex, Net<'a>> {
        let card = |nic: &Candidate<'_>| {
            if !self.merge_nics || nic.at.device.software {
                return None;
            }
            let pci = nic.at.device.place.pci?;
            Some((pci.domain, pci.bus, (!self.merge_vfs).then_some(pci.device), nic.at.port.link_layer))
        };
        let mut nets: IndexVec<NetIndex, Net<'a>> = IndexVec::new();
        for (position, nic) in pool.iter_enumerated() {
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
                None => _ = nets.push(Net { ports: vec![position], place: &nic.at.device.place, mbps }),
            }
        }
        nets
    }

    /// The ports of `gpu`, in the order of its channels.
    pub(super) fn ports(&self, machine: &Machine, pool: &Candidates<'_>, gpu: GpuIndex) -> Vec<PoolIndex> {
        let nets = self.nets(pool);
        let cost = |gpu, net: &Net<'_>| Path::between(machine, gpu, net).cost();
        let local =
            common::least(&nets.iter().map(|net| cost(gpu, net)).collect::<IndexVec<NetIndex, u64>>());
        let Some(&first) = local.first() else { return Vec::new() };
        let from_first: IndexVec<GpuIndex, u64> =
            machine.gpu_indices().map(|gpu| cost(gpu, &nets[first])).collect();
        let sharers = common::least(&from_first).len();

        let mut start = gpu.index() % sharers;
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
        gpu: GpuIndex,
    ) -> Vec<(PoolIndex, Cause)> {
        let mut paths: PerNic<Path> = index_vec![Path { mbps: 0, class: SYS }; choice.pool.len()];
        for net in self.nets(choice.pool) {
            net.ports.iter().for_each(|&port| paths[port] = Path::between(machine, gpu, &net));
        }
        let own = self.ports(machine, choice.pool, gpu);
        choice.judge_others(|other| {
            let (ours, best) = (paths[other], paths[own[0]]);
            if own.contains(&other) {
                return common::beyond_rails(choice);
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
