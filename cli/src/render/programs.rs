//! A map in the formats of vLLM, SGLang and Mooncake. An error says why a program cannot be given it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use nicsel::Nic;
use nicsel::edge::steering::Changes;
use nicsel::model::{Gid, GpuVendor, Kind, Machine, RoceVersion};
use nicsel::text::{inert_json, join, join_some};
use serde_json::json;

use super::map::Map;
use super::shell;

pub struct Written {
    pub lines: Vec<String>,
    /// What the format cannot say.
    pub warning: Option<String>,
}

/// Two variables. vLLM gives each worker the one RDMA device at the address paired with its GPU's.
pub fn vllm(machine: &Machine, map: &Map) -> Result<Written> {
    let (mut pairs, mut used) = (Vec::new(), Vec::new());
    for gpu in &map.gpus {
        let nic = gpu.nics.first().with_context(|| format!("GPU {} has no NIC", gpu.gpu))?;
        require_verbs(nic)?;
        let gpu_pci = gpu.pci.with_context(|| format!("GPU {} has no PCI address", gpu.gpu))?;
        let nic_pci = nic.pci.with_context(|| format!("{} has no PCI address", nic.device))?;
        for other in &machine.devices {
            // vLLM takes the first name at an address, in byte order.
            if other.place.pci == nic.pci && other.name.as_str() < nic.device.as_str() {
                bail!("{} shares its PCI address, {nic_pci}, with {}", nic.device, other.name);
            }
        }
        pairs.push(format!("{gpu_pci}={nic_pci}"));
        used.push(nic);
    }
    let port = common_port(&used, map)?;
    let variables = [
        ("VLLM_GPU_NIC_PCIE_MAPPING", pairs.join(",")),
        ("VLLM_NIC_SELECTION_VARS", format!("UCX_NET_DEVICES:{port}")),
    ];
    let mut lines =
        variables.map(|(name, value)| format!("export {}", shell::assignment(name, &value))).to_vec();
    // vLLM would keep a list that nicsel has set, behind each worker's own NIC.
    if Changes::none(&nicsel::variable).unset.iter().any(|name| name == "UCX_NET_DEVICES") {
        lines.insert(0, "unset UCX_NET_DEVICES".into());
    }

    let mut idle = Vec::new();
    for nic in &map.rails {
        if !used.iter().any(|other| other.device == nic.device && nic.port == port) {
            idle.push(nic.name());
        }
    }
    let warning = (!idle.is_empty())
        .then(|| format!("vLLM takes one NIC for each GPU, which leaves out {}", join_some(idle, ", ", 4)));
    Ok(Written { lines, warning })
}

/// One JSON object, from each GPU's ordinal to its devices with commas between.
/// `visible` has the GPU of each ordinal.
pub fn sglang(machine: &Machine, map: &Map, visible: &[usize]) -> Result<Written> {
    let (mut lists, mut used) = (BTreeMap::new(), Vec::new());
    for (ordinal, &gpu) in visible.iter().enumerate() {
        let gpu = &map.gpus[gpu];
        lists.insert(ordinal, device_names(&gpu.nics)?.join(","));
        used.extend(&gpu.nics);
    }
    ensure!(!lists.is_empty(), "no GPU is known to be visible to this process");
    let line = inert_json(&serde_json::to_string(&lists)?);
    Ok(Written { lines: vec![line], warning: mooncake_variables(machine, &used, map)? })
}

/// One JSON object, from each kind of memory to its preferred devices and its fall-back ones.
/// `numa_nodes` has each node's number and the NICs nearest to it.
pub fn mooncake(
    machine: &Machine,
    map: &Map,
    visible: &[usize],
    numa_nodes: &[(u32, Vec<Nic>)],
) -> Result<Written> {
    let mut locations = Vec::new();
    for (node, nics) in numa_nodes {
        locations.push((format!("cpu:{node}"), nics));
    }
    for (ordinal, &gpu) in visible.iter().enumerate() {
        let gpu = &map.gpus[gpu];
        let runtime = match gpu.vendor {
            Some(GpuVendor::Nvidia) | None => "cuda",
            Some(GpuVendor::Amd) => "hip",
            _ => continue,
        };
        locations.push((format!("{runtime}:{ordinal}"), &gpu.nics));
    }
    ensure!(!locations.is_empty(), "the source describes no NUMA node and no GPU");

    let mut entries = Vec::new();
    for (location, nics) in &locations {
        let preferred = device_names(nics)?;
        let mut fall_back = device_names(&map.rails)?;
        fall_back.retain(|name| !preferred.contains(name));
        entries.push(inert_json(&format!("  \"{location}\": {}", json!([preferred, fall_back]))));
    }
    let lines = vec!["{".into(), entries.join(",\n"), "}".into()];
    Ok(Written { lines, warning: mooncake_variables(machine, &map.rails.iter().collect::<Vec<_>>(), map)? })
}

fn require_verbs(nic: &Nic) -> Result<()> {
    ensure!(!matches!(nic.kind, Kind::Slingshot | Kind::Ethernet), "{} is not a verbs device", nic.device);
    Ok(())
}

/// Each device once, however many of its ports are among `nics`.
fn device_names(nics: &[Nic]) -> Result<Vec<&str>> {
    let mut names = Vec::new();
    for nic in nics {
        require_verbs(nic)?;
        // A NIC that its source does not name goes by its address.
        let is_unnamed = nic.pci.is_some_and(|pci| pci.to_string() == nic.device.as_str());
        ensure!(!is_unnamed, "the source has no verbs name for {}", nic.device);
        if !names.contains(&nic.device.as_str()) {
            names.push(nic.device.as_str());
        }
    }
    Ok(names)
}

/// The lowest port number that is a rail on every device of `nics`. The programs take only one.
fn common_port(nics: &[&Nic], map: &Map) -> Result<u32> {
    let numbers: BTreeSet<u32> = nics.iter().map(|nic| nic.port).collect();
    for port in numbers {
        let has_it = |nic: &&Nic| map.rails.iter().any(|rail| rail.device == nic.device && rail.port == port);
        if nics.iter().all(has_it) {
            return Ok(port);
        }
    }
    let ports: BTreeSet<String> = nics.iter().map(|nic| nic.name()).collect();
    bail!(
        "it uses one port number on all devices, and {} have none in common; see --exclude",
        join(ports, ", ")
    )
}

/// Unless told otherwise, Mooncake opens port 1, uses partition index 0 and takes the first RoCE v2 GID with an IPv4
/// address. SGLang sends through Mooncake.
fn mooncake_variables(machine: &Machine, nics: &[&Nic], map: &Map) -> Result<Option<String>> {
    let own_choice = |nic: &Nic| {
        let port = machine.device(&nic.device)?.ports.iter().find(|port| port.number == nic.port)?;
        let is_usual =
            |gid: &&Gid| gid.version == Some(RoceVersion::V2) && gid.address.to_ipv4_mapped().is_some();
        port.gids.iter().flatten().find(is_usual).map(|gid| gid.index)
    };
    let gid_differs =
        |nic: &&Nic| nic.kind == Kind::Roce && (map.is_gid_forced || nic.gid_index != own_choice(nic));

    let mut variables = Vec::new();
    let port = common_port(nics, map)?;
    if port != 1 {
        variables.push(format!("MC_IB_PORT={port}"));
    }
    if let Some(index) = nics.iter().copied().find(gid_differs).and_then(|nic| nic.gid_index) {
        let is_common = nics.iter().all(|nic| nic.gid_index == Some(index));
        variables.extend(is_common.then(|| format!("MC_GID_INDEX={index}")));
    }
    if let Some(nic) = nics.iter().find(|nic| nic.pkey_index != 0) {
        variables.push(format!("MC_PKEY_INDEX={}", nic.pkey_index));
    }
    let variables = join(variables, " and ");
    Ok((!variables.is_empty()).then(|| format!("the map names only devices, so also set {variables}")))
}
