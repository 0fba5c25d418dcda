//! UCX's estimates of a port's bandwidth and latency.

use crate::job::CheckedPlacement;
use crate::model::{Machine, PcieLink, Place, Port};
use crate::policy::common::{pci_depth, share_host_bridge};
use crate::select::{Candidate, Candidates, PerNic};

/// For each lane speed, the rate that the kernel shows, the data rate in Mb/s and the latency in ns.
const LANES: [(u64, u64, u64); 8] = [
    (2_500, 2_000, 5000),
    (5_000, 4_000, 2500),
    (10_000, 8_000, 1300),
    (14_000, 13_636, 700),
    (25_000, 25_000, 600),
    (50_000, 50_000, 600),
    (100_000, 96_970, 600),
    (200_000, 193_939, 600),
];
const QDR: u64 = 10_000;
const ETHERNET_NS: u64 = 200;
/// Stands in for the active MTU, which only a probe can tell.
const USUAL_MTU: u32 = 4096;
const NO_CAP: u64 = u64::MAX;

/// A port, as seen from one rank.
#[derive(Clone, Copy)]
pub(super) struct Rating {
    /// The port's own bandwidth and latency.
    pub link_mbps: u64,
    pub link_ns: u64,
    /// The same with the way from the rank.
    pub mbps: u64,
    pub ns: u64,
}

impl Rating {
    /// Least for the most bandwidth, and then for the least latency.
    pub(super) fn cost(&self) -> u64 {
        u64::from(u32::MAX).saturating_sub(self.mbps) << 32 | self.ns
    }
}

pub(super) fn rate(machine: &Machine, pool: &Candidates<'_>, placement: &CheckedPlacement) -> PerNic<Rating> {
    let topology = &machine.topology;
    let cpus = placement.cpus.clone().unwrap_or_else(|| topology.cpus());
    let cpus_by_node: Vec<u64> =
        topology.numa_nodes.iter().map(|node| node.cpus.intersection(&cpus).len() as u64).collect();
    // 10 ns for each unit of the mean NUMA distance. A device with no node counts as on the first.
    let from_cpus_ns = |place: &Place| {
        let node = topology.numa_near(place).first().copied().unwrap_or(0.into());
        let used = cpus_by_node.iter().enumerate().filter(|(_, cpus)| **cpus > 0);
        let sum: u64 =
            used.map(|(other, cpus)| cpus * u64::from(topology.numa_distance(node, other.into()))).sum();
        10 * sum / cpus.len().max(1) as u64
    };
    let rating = |nic: &Candidate<'_>| {
        let place = &nic.at.device.place;
        let (wire_mbps, link_ns) = wire(nic.at.port);
        let link_mbps = payload_mbps(nic.at.port, wire_mbps).min(place.link.map_or(NO_CAP, pcie_mbps));
        let (cap, ns) = match placement.gpu {
            Some(gpu) => from_gpu(machine, &machine.gpu(gpu).place, place),
            None => (NO_CAP, from_cpus_ns(place)),
        };
        Rating { link_mbps, link_ns, mbps: link_mbps.min(cap), ns: link_ns + ns }
    };
    pool.iter().map(rating).collect()
}

/// The data rate and latency of a port's link. An unknown speed counts as SDR.
fn wire(port: &Port) -> (u64, u64) {
    let is_ethernet = port.kind.is_ethernet();
    let lanes = u64::from(port.lanes.unwrap_or(4).max(1));
    let shown = port.verbs_rate_mbps.or(port.rate_mbps).map_or(LANES[0].0 * lanes, u64::from);
    let (mbps, ns) = match LANES.iter().find(|(lane, ..)| lane * lanes == shown) {
        Some(&(QDR, _, ns)) if is_ethernet => (shown, ns),
        Some(&(_, data, ns)) => (data * lanes, ns),
        // A file may give a rate without its lanes.
        None => (shown, LANES[LANES.len() - 1].2),
    };
    let bonded = port.bond.zip(port.rate_mbps).and_then(|(bond, each)| bond.total_mbps.checked_div(each));
    (mbps * u64::from(bonded.unwrap_or(1).max(1)), ns + if is_ethernet { ETHERNET_NS } else { 0 })
}

/// What the headers of a reliable connection leave.
fn payload_mbps(port: &Port, wire_mbps: u64) -> u64 {
    let mtu = u128::from(port.mtu.unwrap_or(USUAL_MTU));
    (u128::from(wire_mbps) * mtu / (mtu + if port.kind.is_ethernet() { 90 } else { 44 })) as u64
}

fn pcie_mbps(link: PcieLink) -> u64 {
    let generations = [2_500, 5_000, 8_000, 16_000, 32_000];
    let speed = generations.into_iter().find(|speed| speed * 101 >= u64::from(link.speed_mts) * 100);
    speed.map_or(NO_CAP, |speed| {
        let (data_bits, line_bits, packet_bytes) =
            if speed < 8_000 { (8, 10, 1136) } else { (128, 130, 1144) };
        speed * u64::from(link.lanes) * data_bits * 1024 / (line_bits * packet_bytes)
    })
}

/// The bandwidth and latency between two PCI devices.
fn from_gpu(machine: &Machine, gpu: &Place, nic: &Place) -> (u64, u64) {
    let mbps = |mib_per_second: u64| (mib_per_second << 23) / 1_000_000;
    if nic.pci.is_none() || gpu.shared_switches(nic) > 0 {
        (NO_CAP, 0)
    } else if share_host_bridge(gpu, nic) {
        (mbps(3500.min(19_200 / (pci_depth(gpu) + pci_depth(nic)))), 300)
    } else if machine.topology.numa_near(gpu) == machine.topology.numa_near(nic) {
        (mbps(17_000), 300)
    } else {
        (mbps(220), 500)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Bond, Kind};

    fn port(kind: Kind, lane_mbps: u32, lanes: u8) -> Port {
        let mbps = Some(lane_mbps * u32::from(lanes));
        Port { verbs_rate_mbps: mbps, rate_mbps: mbps, lanes: Some(lanes), ..Port::new(1, kind) }
    }

    #[test]
    fn four_lanes_of_each_speed() {
        use Kind::{InfiniBand, Roce};
        for (kind, lane, tens_of_mbps, ns) in [
            (InfiniBand, 2_500, 800, 5000),
            (InfiniBand, 5_000, 1600, 2500),
            (InfiniBand, 10_000, 3200, 1300),
            (Roce, 10_000, 4000, 1500),
            (InfiniBand, 14_000, 5455, 700),
            (InfiniBand, 25_000, 10_000, 600),
            (InfiniBand, 50_000, 20_000, 600),
            (InfiniBand, 100_000, 38_788, 600),
            (InfiniBand, 200_000, 77_576, 600),
        ] {
            let (mbps, latency) = wire(&port(kind, lane, 4));
            assert!(mbps.abs_diff(10 * tens_of_mbps) < 10, "{lane}: {mbps}");
            assert_eq!(latency, ns, "{lane}");
        }
    }

    #[test]
    fn lanes_and_bonds_multiply() {
        let rates = [1, 2, 8, 12].map(|lanes| wire(&port(Kind::InfiniBand, 25_000, lanes)).0);
        assert_eq!(rates, [25_000, 50_000, 200_000, 300_000]);
        let bond = Some(Bond { members: 2, total_mbps: 200_000 });
        assert_eq!(wire(&Port { bond, ..port(Kind::Roce, 25_000, 4) }).0, 200_000);
    }

    #[test]
    fn hdr_carries_24_73_gigabytes() {
        assert_eq!(payload_mbps(&port(Kind::InfiniBand, 50_000, 4), 200_000) / 80, 2473);
    }

    #[test]
    fn sixteen_lanes_of_each_pcie_generation() {
        let megabytes = |speed_mts| (pcie_mbps(PcieLink { speed_mts, lanes: 16 }) + 4) / 8;
        let speeds = [2_500, 5_000, 8_000, 8_050, 16_000, 32_000];
        assert_eq!(speeds.map(megabytes), [3606, 7211, 14_101, 14_101, 28_203, 56_405]);
        assert_eq!(pcie_mbps(PcieLink { speed_mts: 64_000, lanes: 16 }), NO_CAP);
    }
}
