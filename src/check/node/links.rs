//! Links that lead astray, run below what they can do, flap or count errors.

use super::{Inspection, is_same_model};
use crate::base::text::gbps;
use crate::check::difference::{Difference, Differences};
use crate::check::finding::Effect;
use crate::model::{Gpu, InterfaceKind, Kind, PcieHop};
use crate::node::Role;
use crate::select::PortRef;

/// A counter, its cause, and the count that is a fault: the first number, and the second for each day
/// since boot. A link goes down a few times as a node starts, and a sound one loses a symbol now and then.
const COUNTER_LIMITS: [(&str, &str, u64, u64); 7] = [
    ("link_downed", "flapping", 3, 1),
    // mlx5 counts two for each change of a setting, such as the size of a ring.
    ("carrier_changes", "flapping", 100, 2),
    ("link_error_recovery", "port_errors", 10, 5),
    ("local_link_integrity_errors", "port_errors", 10, 0),
    ("symbol_error", "port_errors", 100, 100),
    ("port_rcv_errors", "port_errors", 100, 100),
    ("rx_crc_errors", "port_errors", 100, 100),
];
/// InfiniBand's counters stop at as little as 15 or 255, so the limits must stop rising too.
const MOST_DAYS: u32 = 30;

pub(super) fn judge(node: &Inspection<'_>, found: &mut Differences) {
    for rail in node.rails() {
        let name = rail.at.id().label();
        let mut add = |effect, cause, detail| found.add(Difference::of_port(effect, cause, &name, detail));
        if let Some(detail) = slow_link(node, rail.at) {
            add(Effect::Slows, "slow_link", detail);
        }
        if let Some(detail) = slow_slot(node, rail.at).or_else(|| slow_uplink(rail.at)) {
            add(Effect::Slows, "slow_pcie", detail);
        }
        let days = u64::from(node.machine.uptime_days.unwrap_or(0).min(MOST_DAYS));
        for (counter, cause, at_boot, daily) in COUNTER_LIMITS {
            if let Some(count) =
                rail.at.port.counters.get(counter).filter(|&&it| it >= at_boot + daily * days)
            {
                let symptom = if cause == "flapping" { "its link flaps" } else { "it counts errors" };
                add(
                    Effect::MayBreak,
                    cause,
                    format!("{symptom} ({counter} is {count}); reseat or change the cable"),
                );
            }
        }
    }
    for stray in node.standing_by(|facts| facts.role() == Role::Stray) {
        let cause = if stray.at.port.sm_lid.is_some() { "other_subnet_manager" } else { "other_subnet" };
        let detail = "it cannot reach the node's other rails; check its cable and its address";
        found.add(Difference::of_port(Effect::Slows, cause, &stray.at.id().label(), detail));
    }
    for (index, gpu) in node.machine.gpus.iter().enumerate() {
        if let Some(detail) = narrow_gpu(gpu) {
            let address = gpu.place.pci.map(|pci| format!(" ({pci})")).unwrap_or_default();
            found.add(
                Difference::of_node(Effect::Slows, "slow_pcie", detail)
                    .called(format!("GPU {index}{address}")),
            );
        }
    }
}

/// The kernel does not say what a port can do, so its like on the node show that.
fn slow_link(node: &Inspection<'_>, at: PortRef<'_>) -> Option<String> {
    // A port of the card that has an RDMA device of its own is not in the bond.
    let has_own_device =
        |pci| pci != at.device.place.pci && node.machine.devices.iter().any(|device| device.place.pci == pci);
    let mut members = node.machine.interfaces.iter().filter(|interface| {
        interface.kind == Some(InterfaceKind::Hardware)
            && interface.place.card().is_some_and(|card| Some(card) == at.device.place.card())
            && !has_own_device(interface.place.pci)
    });
    if at.port.bond.is_some()
        && let Some(member) =
            members.find(|member| member.up == Some(false) && member.place.physical_function.is_none())
    {
        return Some(format!("{} of its bond is down; check the cable", member.name));
    }
    let own = at.port.bandwidth_mbps().filter(|_| !at.device.software)?;
    let alike = node.rails().filter(|rail| is_same_model(at, rail.at));
    let rates: Vec<u32> = alike.filter_map(|rail| rail.at.port.bandwidth_mbps()).collect();
    // Several slower links beside a whole set of fast ones, as in 8 + 2, were built so for storage.
    let is_as_built = |best: u32| {
        let [fast, slow] = [best, own].map(|wanted| rates.iter().filter(|&&rate| rate == wanted).count());
        fast.is_power_of_two() && (2..fast).contains(&slow)
    };
    match rates.iter().copied().max() {
        Some(best) if best > own && !is_as_built(best) => Some(format!(
            "its link runs at {}, and others of the node at {}; check the cable",
            gbps(own),
            gbps(best)
        )),
        _ if at.port.kind == Kind::InfiniBand && at.port.lanes == Some(1) => {
            Some(format!("its link runs at {} on a single lane; check the cable", gbps(own)))
        }
        _ => None,
    }
}

fn slow_slot(node: &Inspection<'_>, at: PortRef<'_>) -> Option<String> {
    let device = at.device;
    let hop = device.pcie_path.first().filter(|hop| Some(hop.at) == device.place.pci);
    let link = hop.map_or(device.place.link?, |hop| hop.link.least(device.place.link.unwrap_or(hop.link)));
    // Without the slot's side, only a lack of lanes is sure to be a fault.
    let best = hop.map(|hop| hop.best).or(device.max_link.filter(|most| most.lanes > link.lanes));
    if let Some(best) = best.filter(|best| best.raw_mbps() > link.raw_mbps()) {
        return Some(format!("its PCIe link is {link}, and can do {best}; reseat the card"));
    }
    // A card that was built so, or that has a second function to carry its data, is as it should be.
    let has_dma_function = device.may_be_data_direct() && !node.machine.dma_functions.is_empty();
    let is_as_built =
        has_dma_function || device.max_link.is_some_and(|most| most.raw_mbps() <= link.raw_mbps());
    let mbps = at.port.rate_mbps.filter(|&mbps| u64::from(mbps) > link.raw_mbps() && !is_as_built)?;
    Some(format!("its PCIe link is {link}, too slow for its {}; reseat the card, or move it", gbps(mbps)))
}

fn slow_uplink(at: PortRef<'_>) -> Option<String> {
    let mut uplinks = at.device.pcie_path.iter().filter(|hop| Some(hop.at) != at.device.place.pci);
    uplinks.find(|hop| hop.link.raw_mbps() < hop.best.raw_mbps()).map(uplink)
}

/// An idle GPU lowers the speed of its link, so only the width tells.
fn narrow_gpu(gpu: &Gpu) -> Option<String> {
    let hop = gpu.pcie_path.iter().find(|hop| hop.link.lanes < hop.best.lanes)?;
    if Some(hop.at) != gpu.place.pci {
        return Some(uplink(hop));
    }
    Some(format!("its PCIe link is x{}, and can do x{}; reseat the card", hop.link.lanes, hop.best.lanes))
}

fn uplink(hop: &PcieHop) -> String {
    let PcieHop { at, link, best } = hop;
    format!("the PCIe link above it, at switch {at}, is {link}, and can do {best}; reseat the board or riser")
}
