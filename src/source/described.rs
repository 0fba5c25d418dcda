//! Ports that a caller describes itself, in place of those that the source has.

use crate::base::{Error, Result};
use crate::model::{Device, Machine, Place};

/// Makes `described` the machine's devices, placing each by whatever the source knows of it.
pub(crate) fn substitute(machine: &mut Machine, described: &[Device]) -> Result<()> {
    let mut devices: Vec<Device> = Vec::new();
    for device in described {
        match devices.iter_mut().find(|earlier| earlier.name == device.name) {
            Some(earlier) => earlier.ports.extend(device.ports.iter().cloned()),
            None => devices.push(Device { place: locate(machine, device)?, ..device.clone() }),
        }
    }
    machine.devices = devices;
    machine.normalise().map_err(|error| Error::argument(format!("the described ports: {error}")))
}

fn locate(machine: &Machine, device: &Device) -> Result<Place> {
    let interface = device.ports.iter().find_map(|port| port.interface.as_ref()).unwrap_or(&device.name);
    let by_name = machine.device(&device.name).map(|known| &known.place);
    let by_name = by_name.or(machine.interface(interface).map(|known| &known.place));
    let mut place = match device.place.pci {
        Some(pci) => machine.place_at(pci),
        None => by_name.cloned().unwrap_or_default(),
    };
    if let Some(id) = device.place.numa_node.filter(|&id| Some(id) != place.numa_node) {
        if !machine.topology.numa_nodes.iter().any(|node| node.id == id) {
            return Err(Error::argument(format!(
                "{} is on NUMA node {id}, which the machine lacks",
                device.name
            )));
        }
        (place.numa_node, place.cpus) = (Some(id), None);
    }
    Ok(place)
}
