//! Generated clusters: copies of one node, each with a name and addresses of its own.

use std::net::Ipv4Addr;
use std::path::Path;

use nicsel::check::{Effect, Report};
use nicsel::model::{AddressClass, Machine};
use serde_json::{Value, json};

/// Node `number` of a cluster of `two-planes` machines.
pub fn node(template: &Machine, number: u32) -> Machine {
    let mut machine = template.clone();
    machine.hostname = Some(format!("node{number:05}").into());
    for rail in 0..machine.devices.len() {
        let plane = Ipv4Addr::new(10, 64 + 8 * (rail as u8 % 2), 0, 0);
        set_address(
            &mut machine,
            rail,
            &format!("{}/13", Ipv4Addr::from(plane.to_bits() + 16 * number + rail as u32 + 1)),
        );
        machine.devices[rail].place.link =
            serde_json::from_str(r#"{"speed_mts": 16000, "lanes": 16}"#).unwrap();
        machine.interfaces[rail].mtu = Some(9000);
    }
    machine
}

/// Gives the interface and the IPv4 GIDs of a rail the address `cidr`.
pub fn set_address(machine: &mut Machine, rail: usize, cidr: &str) {
    machine.interfaces[rail].addresses = vec![cidr.parse().unwrap()];
    let address: Ipv4Addr = cidr.split('/').next().unwrap().parse().unwrap();
    for gid in machine.devices[rail].ports[0]
        .gids
        .iter_mut()
        .flatten()
        .filter(|gid| gid.class() == AddressClass::Ipv4)
    {
        gid.address = address.to_ipv6_mapped();
    }
}

/// Writes a capture of each of `nodes` nodes, after `plant` has had its way with it.
pub fn write(directory: &Path, nodes: u32, plant: impl Fn(u32, &mut Machine)) {
    let template = super::example("two-planes");
    for number in 0..nodes {
        let mut machine = node(&template, number);
        plant(number, &mut machine);
        std::fs::write(directory.join(format!("node{number:05}.json")), nicsel::capture::write(&machine))
            .unwrap();
    }
}

/// Changes a machine as its capture has it, which reaches the facts that the Rust API does not show.
pub fn edit(machine: &mut Machine, change: impl FnOnce(&mut Value)) {
    let mut json = serde_json::to_value(&*machine).unwrap();
    change(&mut json);
    *machine = serde_json::from_value(json).unwrap();
}

/// Gives each interface a route to its own subnet, and through a gateway to what `beyond` says for it.
pub fn set_routes(machine: &mut Machine, beyond: impl Fn(usize) -> Option<String>) {
    let mut routes = Vec::new();
    for (rail, interface) in machine.interfaces.iter().enumerate() {
        let (name, subnet) = (&interface.name, interface.addresses[0].trunc());
        routes.push(json!({"destination": subnet, "interface": name, "table": 254}));
        let routed =
            |to| json!({"destination": to, "interface": name, "gateway": subnet.addr(), "table": 100});
        routes.extend(beyond(rail).map(routed));
    }
    edit(machine, |json| json["routes"] = routes.into());
}

/// The findings but those that depend on routing, a line each.
pub fn faults(report: &Report) -> String {
    let findings = report.findings.iter().filter(|finding| finding.effect != Effect::DependsOnRouting);
    let lines = findings
        .map(|it| format!("{} {:?} {}: {}", nicsel::hosts::fold(&it.nodes), it.effect, it.cause, it.detail));
    nicsel::text::join(lines, "\n")
}
