//! Writes sysfs trees that are laid out as the kernel's are, links and all.

use std::fs;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use ipnet::IpNet;
use nicsel::model::{CpuSet, Machine};
use nicsel::{Context, Job, Selection, Source};
use tempfile::TempDir;

pub struct Tree {
    directory: TempDir,
}

/// A directory of the tree, by its path under the root.
#[derive(Clone)]
pub struct Dir {
    root: PathBuf,
    path: String,
}

/// A route of the main table. A route without a gateway is on the link.
#[derive(Clone, PartialEq)]
pub struct Route {
    pub destination: IpNet,
    pub gateway: Option<IpAddr>,
    pub metric: u32,
}

impl Tree {
    /// `sockets` sockets of `nodes_each` NUMA nodes, each with `cores_each` cores of one thread.
    pub fn new(sockets: u32, nodes_each: u32, cores_each: u32) -> Self {
        Self::with_threads(sockets, nodes_each, cores_each, 1)
    }

    pub fn with_threads(sockets: u32, nodes_each: u32, cores_each: u32, threads: u32) -> Self {
        Self::within(&std::env::temp_dir()).with_cpus(sockets, nodes_each, cores_each, threads)
    }

    pub fn within(parent: &Path) -> Self {
        Self { directory: TempDir::new_in(parent).unwrap() }
    }

    /// The further threads of all cores come after the first ones, as on x86.
    pub fn with_cpus(self, sockets: u32, nodes_each: u32, cores_each: u32, threads: u32) -> Self {
        let tree = self;
        let (nodes, cores) = (sockets * nodes_each, sockets * nodes_each * cores_each);
        let cpus = |first: u32, count: u32| -> CpuSet {
            (0..threads)
                .flat_map(|thread| (first..first + count).map(move |core| core + thread * cores))
                .collect()
        };
        tree.dir("sys/devices/system/cpu").set("online", cpus(0, cores));
        for cpu in 0..cores * threads {
            let (core, socket_cores) = (cpu % cores, nodes_each * cores_each);
            let topology = tree.dir(&format!("sys/devices/system/cpu/cpu{cpu}/topology"));
            topology
                .set("physical_package_id", core / socket_cores)
                .set("thread_siblings_list", cpus(core, 1));
            topology.set("core_siblings_list", cpus(core - core % socket_cores, socket_cores));
        }
        for node in 0..nodes {
            let distance = |other| {
                if other == node {
                    10
                } else if other / nodes_each == node / nodes_each {
                    12
                } else {
                    21
                }
            };
            tree.node(node)
                .set("cpulist", cpus(node * cores_each, cores_each))
                .set("distance", nicsel::text::join((0..nodes).map(distance), " "));
        }
        tree.dir("sys/class/net");
        tree.dir("dev/infiniband");
        tree
    }

    pub fn root(&self) -> &Path {
        self.directory.path()
    }

    pub fn dir(&self, path: &str) -> Dir {
        Dir { root: self.root().into(), path: ".".into() }.dir(path)
    }

    pub fn node(&self, id: u32) -> Dir {
        self.dir(&format!("sys/devices/system/node/node{id}"))
    }

    /// A function on bus `bus`, under a root port of its own.
    pub fn slot(&self, bus: u8, node: i32) -> Dir {
        self.pci(&format!("pci0000:{:02x}/0000:{:02x}:01.0/0000:{bus:02x}:00.0", bus - 1, bus - 1), node)
    }

    /// Function `slot` under switch number `switch`.
    pub fn on_switch(&self, switch: u8, slot: u8, node: i32) -> Dir {
        let bus = |offset: u8| format!("0000:{:02x}", 0x10 * (switch + 1) + offset);
        self.pci(
            &format!(
                "pci{}/{}:01.0/{}:00.0/{}:{slot:02x}.0/{}:00.0",
                bus(0),
                bus(0),
                bus(1),
                bus(2),
                bus(3 + slot)
            ),
            node,
        )
    }

    pub fn pci(&self, path: &str, node: i32) -> Dir {
        let function = self.dir(&format!("sys/devices/{path}"));
        function.set("numa_node", node).set("class", "0x020000").list_in("sys/bus/pci/devices");
        function
    }

    pub fn interface(&self, name: &str) -> Dir {
        let interface = self.dir(&format!("sys/devices/virtual/net/{name}"));
        interface.list_in("sys/class/net");
        interface
    }

    /// Adds a route to the main table. `network` is like `10.0.0.0/8`, and `gateway` may be 0.0.0.0.
    pub fn route(&self, interface: &str, network: &str, gateway: &str, metric: u32) {
        let network: ipnet::Ipv4Net = network.parse().unwrap();
        let hex = |address: Ipv4Addr| format!("{:08X}", u32::from_le_bytes(address.octets()));
        let (address, gateway, mask) =
            (hex(network.addr()), hex(gateway.parse().unwrap()), hex(network.netmask()));
        let net = self.dir("proc/net");
        let rows = fs::read_to_string(net.path().join("route")).unwrap_or("Iface\tDestination\n".into());
        net.set(
            "route",
            format!("{rows}{interface}\t{address}\t{gateway}\t0001\t0\t0\t{metric}\t{mask}\t0\t0\t0"),
        );
    }

    /// Replaces the routes of both families. Each route comes with its interface.
    pub fn set_routes(&self, routes: &[(String, Route)]) {
        let hex = |address: IpAddr| match address {
            IpAddr::V4(address) => format!("{:08X}", u32::from_le_bytes(address.octets())),
            IpAddr::V6(address) => format!("{:032x}", address.to_bits()),
        };
        let (mut ipv4, mut ipv6) = (vec!["Iface\tDestination".to_owned()], Vec::new());
        for (interface, Route { destination, gateway, metric }) in routes {
            let (network, flags) = (hex(destination.network()), if gateway.is_some() { 3 } else { 1 });
            let none = "0".repeat(network.len());
            let gateway = gateway.map_or(none.clone(), hex);
            if destination.addr().is_ipv4() {
                let mask = hex(destination.netmask());
                ipv4.push(format!(
                    "{interface}\t{network}\t{gateway}\t{flags:04X}\t0\t0\t{metric}\t{mask}\t0\t0\t0"
                ));
            } else {
                let (length, counts) = (destination.prefix_len(), "00000001 00000000");
                ipv6.push(format!(
                    "{network} {length:02x} {none} 00 {gateway} {metric:08x} {counts} {flags:08x} {interface}"
                ));
            }
        }
        self.dir("proc/net").set("route", ipv4.join("\n")).set("ipv6_route", ipv6.join("\n"));
    }

    /// Adds NUMA nodes that have only memory, as Grace has for its GPUs, to sockets of one node each.
    pub fn add_memory_nodes(&self, sockets: u32, count: u32) {
        for node in 0..sockets + count {
            let distance = |other: u32| match other {
                _ if other == node => 10,
                _ if other.max(node) < sockets => 40,
                _ => 80,
            };
            let row: Vec<String> = (0..sockets + count).map(|other| distance(other).to_string()).collect();
            self.node(node).set("distance", row.join(" "));
            if node >= sockets {
                self.node(node).set("cpulist", "");
            }
        }
    }

    /// Eight switches, four a socket, each with a GPU. `add` is given each one's number and a free slot.
    pub fn with_gpus(add: impl Fn(u8, Dir)) -> Self {
        let tree = Self::new(2, 1, 8);
        for switch in 0..8 {
            tree.on_switch(switch, 1, (switch / 4).into()).gpu();
            add(switch, tree.on_switch(switch, 0, (switch / 4).into()));
        }
        tree
    }

    pub fn source(&self) -> Source {
        Source::Path(self.root().into())
    }

    pub fn context(&self, settings: &str) -> Context {
        super::context(self.source(), settings)
    }

    pub fn machine(&self) -> Machine {
        self.source().load().unwrap()
    }

    /// The devices that are the node's rails.
    pub fn rails(&self, settings: &str) -> String {
        let mut names: Vec<_> =
            self.select(&format!("rails=all {settings}")).nics.into_iter().map(|nic| nic.device).collect();
        names.sort();
        nicsel::text::join(names, " ")
    }

    /// Checks a port's reason code, and that its remedy of naming it works.
    #[track_caller]
    pub fn assert_stands_by(&self, device: &str, code: &str) {
        let verdict = super::verdict(&self.select(""), &format!("{device}:1"));
        super::assert_has(&verdict, &[&format!("{code}: "), "use it with NICSEL_INCLUDE="]);
        assert_eq!(self.rails(&format!("include={device}")), device);
    }

    /// Selects as a rank does, reading no more than it must. A capture must give the same answer.
    pub fn select(&self, settings: &str) -> Selection {
        let selection = self.context(settings).select(&Job::default()).unwrap();
        let replayed =
            super::context(super::captured(&self.machine()), settings).select(&Job::default()).unwrap();
        assert_eq!(selection, replayed);
        selection
    }
}

impl Dir {
    pub fn path(&self) -> PathBuf {
        self.root.join(&self.path)
    }

    pub fn dir(&self, path: &str) -> Self {
        let dir = Self {
            root: self.root.clone(),
            path: format!("{}/{path}", self.path).trim_start_matches("./").into(),
        };
        fs::create_dir_all(dir.path()).unwrap();
        dir
    }

    fn top(&self) -> Self {
        Self { root: self.root.clone(), path: ".".into() }
    }

    pub fn set(&self, file: &str, value: impl std::fmt::Display) -> &Self {
        fs::write(self.path().join(file), format!("{value}\n")).unwrap();
        self
    }

    pub fn remove(&self, name: &str) -> &Self {
        let path = self.path().join(name);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
        self
    }

    /// Makes a file that opens but cannot be read, as the kernel's do where they give EINVAL.
    pub fn unreadable(&self, file: &str) -> &Self {
        let _ = fs::remove_file(self.path().join(file));
        self.dir(file);
        self
    }

    pub fn link(&self, name: &str, target: &Self) -> &Self {
        let up = "../".repeat(self.path.matches('/').count() + 1);
        symlink(format!("{up}{}", target.path), self.path().join(name)).unwrap();
        self
    }

    fn list_in(&self, class: &str) {
        let (class, name) = (self.top().dir(class), self.path.rsplit('/').next().unwrap());
        if !class.path().join(name).exists() {
            class.link(name, self);
        }
    }

    pub fn driver(&self, name: &str) -> &Self {
        let _ = fs::remove_file(self.path().join("driver"));
        self.link("driver", &self.top().dir(&format!("sys/bus/pci/drivers/{name}")))
    }

    /// Makes this function a display or an accelerator.
    pub fn display(&self, class: &str, vendor: &str, device: &str) -> &Self {
        self.set("class", class).set("vendor", vendor).set("device", device)
    }

    pub fn gpu(&self) -> &Self {
        self.display("0x030200", "0x10de", "0x2330")
    }

    /// Function `number` of the same card.
    pub fn function(&self, number: u8) -> Self {
        let node = fs::read_to_string(self.path().join("numa_node")).unwrap();
        let function = self.top().dir(&format!("{}{number}", self.path.strip_suffix('0').unwrap()));
        function.set("numa_node", node.trim()).set("class", "0x020000").list_in("sys/bus/pci/devices");
        function
    }

    pub fn mellanox(&self, device: &str) -> &Self {
        self.set("vendor", "0x15b3").set("device", device)
    }

    /// Gives this function Vital Product Data with one field.
    pub fn vpd(&self, keyword: &str, value: &str) -> &Self {
        let length = value.len() as u8;
        let field = [&[0x90, length + 3, 0], keyword.as_bytes(), &[length], value.as_bytes()].concat();
        fs::write(self.path().join("vpd"), [b"\x82\x04\x00card", &field[..], b"\x78"].concat()).unwrap();
        self
    }

    pub fn netdev(&self, name: &str) -> Self {
        let netdev = self.dir(&format!("net/{name}"));
        netdev.link("device", self).list_in("sys/class/net");
        netdev
    }

    /// An RDMA device of this function, with the next free device node.
    pub fn device(&self, name: &str) -> Self {
        let device = self.dir(&format!("infiniband/{name}"));
        device.set("node_type", "1: CA").list_in("sys/class/infiniband");
        if !self.path.contains("virtual") {
            device.link("device", self.driver("mlx5_core"));
        }
        let nodes = self.top().dir("sys/class/infiniband_verbs");
        let mut names = (0..).map(|number| format!("uverbs{number}"));
        let node = names.find(|name| !nodes.path().join(name).exists()).unwrap();
        nodes.dir(&node).set("ibdev", name);
        self.top().dir("dev/infiniband").set(&node, "");
        device
    }

    /// Takes this device's node out of `/dev`, as in a pod that was not given the device.
    pub fn without_device_node(&self) -> &Self {
        let (node, _) =
            self.verbs_nodes().into_iter().find(|(_, device)| self.path().ends_with(device)).unwrap();
        self.top().dir("dev/infiniband").remove(&node);
        self
    }

    /// Takes this function off the bus, with its interfaces, its RDMA devices and their nodes.
    pub fn unplug(&self) {
        fs::remove_dir_all(self.path()).unwrap();
        for class in ["sys/bus/pci/devices", "sys/class/net", "sys/class/infiniband"] {
            for entry in fs::read_dir(self.top().dir(class).path()).unwrap() {
                let link = entry.unwrap().path();
                if !link.exists() {
                    fs::remove_file(link).unwrap();
                }
            }
        }
        for (node, device) in self.verbs_nodes() {
            if !self.root.join("sys/class/infiniband").join(device).exists() {
                self.top().dir("sys/class/infiniband_verbs").remove(&node);
                let _ = fs::remove_file(self.root.join("dev/infiniband").join(node));
            }
        }
    }

    /// Each uverbs node of the tree, and the name of its device.
    fn verbs_nodes(&self) -> Vec<(String, String)> {
        let mut nodes = Vec::new();
        for entry in fs::read_dir(self.top().dir("sys/class/infiniband_verbs").path()).unwrap() {
            let entry = entry.unwrap();
            let device = fs::read_to_string(entry.path().join("ibdev")).unwrap();
            nodes.push((entry.file_name().into_string().unwrap(), device.trim().to_owned()));
        }
        nodes
    }

    /// An active port of this device, with an empty GID table.
    pub fn port(&self, number: u32, link_layer: &str, gbps: u32) -> Self {
        let port = self.dir(&format!("ports/{number}"));
        port.set("state", "4: ACTIVE").set("phys_state", "5: LinkUp").set("link_layer", link_layer);
        port.set("rate", format!("{gbps} Gb/sec (4X HDR)")).dir("pkeys").set("0", "0xffff");
        port.dir("gids");
        port
    }

    /// A one-port InfiniBand device of this function. Gives the port.
    pub fn infiniband(&self, name: &str, gbps: u32) -> Self {
        let port = self.device(name).port(1, "InfiniBand", gbps);
        port.gid(0, "fe80::2:c903:0:1", "IB/RoCE v1", "");
        port
    }

    /// A one-port RoCE device with the usual table: link-local at 0 and 1, `address` at 2 and 3.
    pub fn roce(&self, name: &str, gbps: u32, interface: &str, address: &str) -> Self {
        if !self.root.join("sys/class/net").join(interface).exists() {
            self.netdev(interface);
        }
        let port = self.device(name).port(1, "Ethernet", gbps);
        port.slots(8).gid_pair(0, "fe80::200:5eff:fe00:5301", interface).gid_pair(2, address, interface);
        port
    }

    /// Leaves this RoCE port only its link-local GIDs.
    pub fn without_address(&self) -> &Self {
        self.dir("gids").set("2", spell(Ipv6Addr::UNSPECIFIED)).set("3", spell(Ipv6Addr::UNSPECIFIED));
        self
    }

    pub fn down(&self) -> &Self {
        self.set("state", "1: DOWN").set("phys_state", "3: Disabled")
    }

    pub fn up(&self) -> &Self {
        self.set("state", "4: ACTIVE").set("phys_state", "5: LinkUp")
    }

    pub fn slots(&self, count: u32) -> &Self {
        let gids = self.dir("gids");
        (0..count).for_each(|index| _ = gids.set(&index.to_string(), spell(Ipv6Addr::UNSPECIFIED)));
        self
    }

    pub fn gid(&self, index: u32, address: &str, kind: &str, interface: &str) -> &Self {
        let address = match address.parse().unwrap() {
            IpAddr::V4(address) => address.to_ipv6_mapped(),
            IpAddr::V6(address) => address,
        };
        self.dir("gids").set(&index.to_string(), spell(address));
        self.dir("gid_attrs/types").set(&index.to_string(), kind);
        self.dir("gid_attrs/ndevs").set(&index.to_string(), interface);
        self
    }

    /// An address as v1 and, in the next slot, as v2.
    pub fn gid_pair(&self, first: u32, address: &str, interface: &str) -> &Self {
        self.gid(first, address, "IB/RoCE v1", interface).gid(first + 1, address, "RoCE v2", interface)
    }
}

fn spell(address: Ipv6Addr) -> String {
    nicsel::text::join(address.segments().map(|group| format!("{group:04x}")), ":")
}
