//! Machines written as captures, for what a sysfs tree lacks: prefix lengths, and routes in any table.

use ipnet::IpNet;
use nicsel::Source;
use nicsel::model::Machine;
use serde_json::{Value, json};

pub const CORES_EACH: u32 = 8;

/// Two sockets. Its NICs are `n0`, `n1` and so on, with the interfaces `eth0`, `eth1` and so on.
#[derive(Clone, Debug, Default)]
pub struct Node {
    devices: Vec<Value>,
    interfaces: Vec<Value>,
    routes: Vec<Value>,
    gpus: Vec<Value>,
}

impl Node {
    /// A RoCE port for each of `addresses`, the first half of them on socket 0.
    pub fn with_addresses(addresses: &[&str]) -> Self {
        let mut node = Self::default();
        for (number, address) in addresses.iter().enumerate() {
            node.roce((2 * number / addresses.len()) as u32, address);
        }
        node
    }

    pub fn roce(&mut self, socket: u32, address: &str) -> &mut Self {
        let (address, interface) = (address.parse::<IpNet>().unwrap(), format!("eth{}", self.devices.len()));
        let gid = match address {
            IpNet::V4(address) => address.addr().to_ipv6_mapped(),
            IpNet::V6(address) => address.addr(),
        };
        let gids = json!([{"index": 3, "address": gid, "version": "v2", "interface": interface}]);
        self.interfaces.push(json!({"name": interface, "addresses": [address]}));
        self.routes.push(json!({"destination": address.trunc(), "interface": interface, "table": 254}));
        self.add(socket, json!({"kind": "roce", "interface": interface, "gids": gids}))
    }

    pub fn infiniband(&mut self, socket: u32, sm_lid: u16) -> &mut Self {
        let gids = json!([{"index": 0, "address": format!("fe80::{}", self.devices.len() + 1)}]);
        self.add(socket, json!({"kind": "infiniband", "sm_lid": sm_lid, "gids": gids, "pkeys": [0xffff]}))
    }

    fn add(&mut self, socket: u32, port: Value) -> &mut Self {
        let number = self.devices.len();
        let place = json!({"pci": format!("0000:{:02x}:00.0", number + 1), "numa_node": socket});
        self.devices.push(json!({"name": format!("n{number}"), "place": place, "ports": [port]}));
        self.set("number", 1).set("state", "active").set("rate_mbps", 200_000)
    }

    /// Sets a field of the latest port.
    pub fn set(&mut self, field: &str, value: impl Into<Value>) -> &mut Self {
        self.devices.last_mut().unwrap()["ports"][0][field] = value.into();
        self
    }

    pub fn gpu(&mut self, socket: u32) -> &mut Self {
        let pci = format!("0000:{:02x}:00.0", 0x80 + self.gpus.len());
        self.gpus.push(json!({"vendor": "nvidia", "place": {"pci": pci, "numa_node": socket}}));
        self
    }

    /// A route out of NIC number `nic`, in a table of its own.
    pub fn route(&mut self, nic: usize, network: &str) -> &mut Self {
        self.routes
            .push(json!({"destination": network, "interface": format!("eth{nic}"), "table": 100 + nic}));
        self
    }

    /// In the main table.
    pub fn default_route(&mut self, nic: usize) -> &mut Self {
        self.routes.push(json!({"destination": "0.0.0.0/0", "interface": format!("eth{nic}"), "table": 254}));
        self
    }

    pub fn source(&self) -> Source {
        self.capture(json!(self.routes))
    }

    /// As release 1.0 would have captured it.
    pub fn source_without_routes(&self) -> Source {
        self.capture(Value::Null)
    }

    pub fn machine(&self) -> Machine {
        self.source().load().unwrap()
    }

    fn capture(&self, routes: Value) -> Source {
        let halves = [0, 1].map(
            |id| json!({"id": id, "cpus": format!("{}-{}", id * CORES_EACH, (id + 1) * CORES_EACH - 1)}),
        );
        let machine = json!({
            "topology": {"sockets": halves, "numa_nodes": halves},
            "gpus": self.gpus, "devices": self.devices, "interfaces": self.interfaces, "routes": routes,
        });
        Source::Text(
            json!({"format": "nicsel-capture", "version": 1, "machine": machine})
                .to_string()
                .as_bytes()
                .into(),
        )
    }
}
