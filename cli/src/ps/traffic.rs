//! The bytes that each port has sent and received.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::Instant;

use nicsel::model::{Device, Machine, Port, PortId};

/// Under a port's directory: the two counters, and how many bytes each counts as one.
const COUNTERS: [(&str, &str, u64); 4] = [
    ("counters/port_xmit_data", "counters/port_rcv_data", 4),
    // EFA, Broadcom and Alibaba.
    ("hw_counters/tx_bytes", "hw_counters/rx_bytes", 1),
    ("hw_counters/hw_tx_bytes_cnt", "hw_counters/hw_rx_bytes_cnt", 1),
    // Intel.
    ("hw_counters/ip4OutOctets", "hw_counters/ip4InOctets", 1),
];

/// The counters at one time. A port whose driver has none is left out.
pub struct Counts {
    time: Instant,
    bytes: HashMap<PortId, [u64; 2]>,
}

impl Counts {
    /// `root` holds the machine's `sys`.
    pub fn read(root: &Path, machine: &Machine) -> Self {
        let mut bytes = HashMap::new();
        for device in &machine.devices {
            for port in device.ports.iter().filter(|port| port.is_up()) {
                bytes.extend(
                    of_port(root, device, port)
                        .map(|counts| (PortId::new(&device.name, port.number), counts)),
                );
            }
        }
        Self { time: Instant::now(), bytes }
    }

    /// The Mbit/s that a port has sent and received since `earlier`. `None` also if someone has cleared its counters.
    pub fn rates_since(&self, earlier: &Self, port: &PortId) -> Option<[f64; 2]> {
        let (now, then) = (self.bytes.get(port)?, earlier.bytes.get(port)?);
        let seconds = (self.time - earlier.time).as_secs_f64();
        let rate = |way: usize| Some(now[way].checked_sub(then[way])? as f64 * 8e-6 / seconds);
        Some([rate(0)?, rate(1)?])
    }
}

fn of_port(root: &Path, device: &Device, port: &Port) -> Option<[u64; 2]> {
    let pair = |directory: &Path, (sent, received, unit): (&str, &str, u64)| {
        let read = |name| {
            fs::read_to_string(directory.join(name)).ok()?.trim().parse::<u64>().ok()?.checked_mul(unit)
        };
        Some([read(sent)?, read(received)?])
    };
    // Only a software device's packets pass through its interface's counters.
    if device.software {
        let directory = root.join("sys/class/net").join(port.interface.as_deref()?);
        return pair(&directory, ("statistics/tx_bytes", "statistics/rx_bytes", 1));
    }
    let directory = root.join(format!("sys/class/infiniband/{}/ports/{}", device.name.as_str(), port.number));
    COUNTERS.into_iter().find_map(|counters| pair(&directory, counters))
}
