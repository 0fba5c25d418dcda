//! Small machines, and short ways to ask a policy about them.

use std::net::IpAddr;

use nicsel::model::{Device, Gid, Gpu, Interface, Kind, Machine, Place, Port, PortState, RoceVersion};
use nicsel::text::join;
use nicsel::{
    Config, Context, Entry, Job, Knowledge, Nic, Offer, Placement, Reason, Selection, Settings, Source,
    WarningCode, capture,
};
use serde_json::{from_value, json};

pub type Pairs<'a> = &'a [(&'a str, &'a str)];

/// Two sockets of two NUMA nodes. Node n has CPUs 4n to 4n + 3.
pub fn machine(devices: Vec<Device>) -> Machine {
    machine_of(4, devices)
}

/// The same with so many NUMA nodes.
pub fn machine_of(nodes: u32, devices: Vec<Device>) -> Machine {
    let cpus = |first: u32, count: u32| format!("{}-{}", 4 * first, 4 * (first + count) - 1);
    let half = nodes / 2;
    let node = |id: u32| {
        let to = |other: u32| {
            if other == id {
                10
            } else if other / half == id / half {
                12
            } else {
                32
            }
        };
        json!({"id": id, "cpus": cpus(id, 1), "distances": (0..nodes).map(to).collect::<Vec<_>>()})
    };
    let topology = json!({
        "sockets": [{"id": 0, "cpus": cpus(0, half)}, {"id": 1, "cpus": cpus(half, half)}],
        "numa_nodes": (0..nodes).map(node).collect::<Vec<_>>(),
    });
    from_value(json!({"topology": topology, "devices": devices})).unwrap()
}

/// An active port at 100 Gb/s with a link-local GID.
pub fn port(number: u32, kind: Kind) -> Port {
    let mut port = Port::new(number, kind);
    (port.state, port.rate_mbps) = (Some(PortState::Active), Some(100_000));
    port.gids = Some(vec![Gid::new(0, "fe80::1".parse().unwrap())]);
    port
}

pub fn device(name: &str, kinds: &[Kind]) -> Device {
    Device::new(name, (1..).zip(kinds).map(|(number, &kind)| port(number, kind)).collect())
}

/// Behind a root port of the NUMA node's one host bridge, and below the switches on these buses.
pub fn place(node: u32, switches: &[u8], bus: u8) -> Place {
    let address = |bus: &u8| format!("{node:04x}:{bus:02x}:00.0");
    let switches: Vec<String> = switches.iter().map(address).collect();
    let bridge = format!("{node:04x}:00");
    from_value(json!({"pci": address(&bus), "numa_node": node, "host_bridge": bridge, "switches": switches}))
        .unwrap()
}

/// A device with one InfiniBand port.
pub fn nic(name: &str, place: Place) -> Device {
    let mut device = device(name, &[Kind::InfiniBand]);
    device.place = place;
    device
}

/// `nic0` and so on, on these NUMA nodes.
pub fn nics_on(nodes: &[u32]) -> Vec<Device> {
    (0..)
        .zip(nodes)
        .map(|(number, &node)| nic(&format!("nic{number}"), place(node, &[], number + 1)))
        .collect()
}

pub fn gpu(place: Place) -> Gpu {
    from_value(json!({"place": place})).unwrap()
}

pub fn interface(name: &str, address: &str) -> Interface {
    from_value(json!({"name": name, "addresses": [address]})).unwrap()
}

/// A machine whose one port has this GID table: slots such as "10.0.0.1 v2", or "-" for an empty one.
pub fn with_gids(kind: Kind, slots: &[&str]) -> Machine {
    let entry = |(index, slot): (u32, &&str)| {
        let (address, version) = slot.split_once(' ').unwrap_or((slot, ""));
        let mut gid = match address.parse().ok()? {
            IpAddr::V4(address) => Gid::new(index, address.to_ipv6_mapped()),
            IpAddr::V6(address) => Gid::new(index, address),
        };
        gid.version = from_value::<RoceVersion>(json!(version)).ok();
        Some(gid)
    };
    let mut only = device("mlx5_0", &[kind]);
    only.ports[0].gids = Some((0..).zip(slots).filter_map(entry).collect());
    only.ports[0].gid_slots = Some(slots.len() as u32);
    machine(vec![only])
}

pub fn entry(provider: &str, domain: &str, pci: Option<&str>) -> Entry {
    let mut entry = Entry::default();
    (entry.provider, entry.domain) = (provider.into(), domain.into());
    entry.pci = pci.map(|pci| pci.parse().unwrap());
    entry
}

pub fn settings(policy: &str, pairs: Pairs<'_>) -> Settings {
    let mut settings = Settings::new();
    for (name, value) in [("policy", policy)].iter().chain(pairs) {
        settings.set(name, value).unwrap();
    }
    settings
}

pub fn config(policy: &str, pairs: Pairs<'_>) -> Config {
    settings(policy, pairs).resolve_in(&|_| None).unwrap()
}

/// Checks that the settings are refused, with a message that names each of them.
pub fn assert_refused(policy: &str, pairs: Pairs<'_>) {
    let message = settings(policy, pairs).resolve_in(&|_| None).unwrap_err().to_string();
    assert!(pairs.iter().all(|(name, _)| message.contains(name)), "{pairs:?}: {message}");
}

/// The rank is described among the settings, as in `("cpus", "0-3")`.
pub fn select(policy: &str, machine: &Machine, pairs: Pairs<'_>) -> Selection {
    let config = config(policy, pairs);
    nicsel::select(machine, &config, config.job()).unwrap()
}

pub fn select_from(policy: &str, machine: &Machine, offer: Offer, pairs: Pairs<'_>) -> Selection {
    let mut settings = settings(policy, pairs);
    settings.set_source(Source::Text(capture::write(machine).into_bytes().into()));
    let context = Context::new(settings.resolve_in(&|_| None).unwrap()).unwrap();
    context.select_from(&offer, &Job::default()).unwrap()
}

pub fn on_cpus(lists: &[&str]) -> Vec<Placement> {
    lists.iter().map(|list| Placement::on_cpus(list.parse().unwrap())).collect()
}

/// Each rank's devices, joined by "+", with a blank between ranks.
pub fn plan(config: &Config, machine: &Machine, ranks: &[Placement], knowledge: Knowledge) -> String {
    let plan = nicsel::plan(machine, config, ranks, knowledge).unwrap();
    join(plan.ranks.iter().map(|rank| join(rank.nics.iter().map(|nic| &nic.device), "+")), " ")
}

pub fn ports(selection: &Selection) -> String {
    join(selection.nics.iter().map(Nic::name), " ")
}

pub fn devices(selection: &Selection) -> String {
    join(selection.nics.iter().map(|nic| &nic.device), " ")
}

pub fn gid_index(selection: &Selection) -> Option<u32> {
    selection.nics.first()?.gid_index
}

pub fn reason(selection: &Selection, port: &str) -> Reason {
    let verdict = selection.rejected.iter().find(|rejection| rejection.name() == port);
    verdict.unwrap_or_else(|| panic!("no verdict on {port} in {selection:#?}")).reason
}

/// The warnings that have this code, a line each.
pub fn warnings(selection: &Selection, code: WarningCode) -> String {
    let of_code = selection.warnings.iter().filter(|warning| warning.code == code);
    join(of_code.map(|warning| &warning.detail), "\n")
}
