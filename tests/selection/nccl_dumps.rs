//! What NCCL's dumps mean by their names, ports and NUMA numbers.

use nicsel::Source;
use nicsel::model::{Kind, Machine};
use nicsel::text::join;

use crate::support::*;

const INFINIBAND: &str = "0x020700";
const DMA_ENGINE: &str = "0x080100";

/// Each of `nets` is a name, a port and a speed in Gb/s.
fn card(bus: u8, class: &str, nets: &[(&str, u32, u32)]) -> String {
    let net = |(name, port, gbps): &(&str, u32, u32)| {
        format!("<net name='{name}' port='{port}' speed='{gbps}000'/>")
    };
    format!(
        "<pci busid='0000:{bus:02x}:00.0' class='{class}'><nic>{}</nic></pci>",
        join(nets.iter().map(net), "")
    )
}

fn gpu(bus: u8) -> String {
    format!("<pci busid='0000:{bus:02x}:00.0' class='0x030200'><gpu/></pci>")
}

/// NUMA node n has CPU n, and the n-th of `contents`.
fn dump(contents: &[String]) -> Machine {
    let cpu = |(id, content)| format!("<cpu numaid='{id}' affinity='{:08x}'>{content}</cpu>", 1 << id);
    let text = format!("<system>{}</system>", join(contents.iter().enumerate().map(cpu), ""));
    Source::Text(text.as_bytes().into()).load().unwrap()
}

fn ports(machine: &Machine) -> String {
    let mut all = Vec::new();
    for device in &machine.devices {
        for port in &device.ports {
            all.push(format!("{}:{} {}", device.name, port.number, port.rate_mbps.unwrap() / 1000));
        }
    }
    all.join(", ")
}

#[test]
fn ports_are_those_of_verbs() {
    let of = |nets: &[(&str, u32, u32)]| ports(&dump(&[card(1, INFINIBAND, nets)]));
    let (first, second) = (("mlx5_0", 1, 200), ("mlx5_1", 2, 100));
    assert_eq!(of(&[first, second]), "mlx5_0:1 200, mlx5_1:1 100");
    assert_eq!(of(&[first, second, first, second]), "mlx5_0:1 200, mlx5_1:1 100");
    assert_eq!(of(&[("mlx4_0", 2, 56)]), "mlx4_0:2 56");
    assert_eq!(of(&[("mlx4_0", 1, 56), ("mlx4_0", 2, 40)]), "mlx4_0:1 56, mlx4_0:2 40");
    assert_eq!(of(&[("cxi0", 1, 200), ("cxi1", 1, 200)]), "cxi0:1 200, cxi1:1 200");
}

#[test]
fn a_socket_device_is_no_port() {
    let on_card = |nets: &str| format!("<pci busid='0000:02:00.0' class='0x020000'><nic>{nets}</nic></pci>");
    let beside_a_rail = |other: String| ports(&dump(&[card(1, INFINIBAND, &[("mlx5_0", 1, 200)]) + &other]));
    for guid in ["", "guid='0x0'", "guid='0x1'"] {
        let socket = format!("<net name='eth0' port='0' speed='400000' {guid}/>");
        assert_eq!(beside_a_rail(on_card(&socket)), "mlx5_0:1 200");
        assert_eq!(beside_a_rail(format!("<nic>{socket}</nic>")), "mlx5_0:1 200");
        let shared_card = on_card(&(socket + "<net name='mlx4_0' port='2' speed='56000'/>"));
        assert_eq!(beside_a_rail(shared_card), "mlx4_0:2 56, mlx5_0:1 200");
    }
    let with_guid = "<net name='mlx5_1' port='0' speed='100000' guid='0x1122330003445566'/>";
    assert_eq!(beside_a_rail(on_card(with_guid)), "mlx5_0:1 200, mlx5_1:1 100");
}

#[test]
fn merged_ports_are_taken_apart() {
    let of = |nets: &[(&str, u32, u32)]| ports(&dump(&[card(1, INFINIBAND, nets)]));
    assert_eq!(
        of(&[("mlx5_0+mlx5_1", 1, 400), ("mlx5_2+mlx5_3", 3, 200)]),
        "mlx5_0:1 200, mlx5_1:1 200, mlx5_2:1 100, mlx5_3:1 100"
    );
    assert_eq!(of(&[("mlx4_0+mlx4_0", 1, 112)]), "mlx4_0:1 56, mlx4_0:2 56");
}

#[test]
fn a_data_direct_nic_has_its_own_name_and_the_place_of_its_dma_function() {
    let dma = |bus, name| gpu(bus) + &card(bus + 1, DMA_ENGINE, &[(name, 1, 800)]);
    let own = |bus, name| card(bus, INFINIBAND, &[(name, 1, 800)]);
    let only_dma = dump(&[dma(0x10, "mlx5_1_dma"), dma(0x20, "mlx5_0_dma")]);
    let both =
        dump(&[dma(0x10, "mlx5_1_dma") + &own(1, "mlx5_0"), dma(0x20, "mlx5_0_dma") + &own(2, "mlx5_1")]);
    for machine in [&only_dma, &both] {
        assert_eq!(ports(machine), "mlx5_0:1 800, mlx5_1:1 800");
        assert_eq!(
            ["gpu=0", "gpu=1"].map(|gpu| select(machine, gpu).nics[0].name()),
            ["mlx5_1:1", "mlx5_0:1"]
        );
    }
    assert!(both.devices.iter().all(|device| device.ports[0].kind == Kind::InfiniBand));
}

#[test]
fn a_nearer_numa_number_is_nearer() {
    let mut nodes: Vec<String> = (0..8).map(|node| gpu(0x10 + node)).collect();
    let nic_of_each_gpu = |nodes: &[String]| {
        let machine = dump(nodes);
        join((0..8).map(|gpu| select(&machine, &format!("gpu={gpu}")).nics[0].device.clone()), " ")
    };
    nodes[0] += &card(1, INFINIBAND, &[("b", 1, 200)]);
    nodes[6] += &card(2, INFINIBAND, &[("a", 1, 200)]);
    // Node 3 is three numbers from both, and in the half of node 0.
    assert_eq!(nic_of_each_gpu(&nodes), "b b b b a a a a");
}
