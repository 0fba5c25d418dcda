//! GPUs, and the DMA functions through which NICs reach them, from one walk over the PCI bus.

use std::collections::HashSet;

use super::pci::Function;
use super::{Sysfs, files};
use crate::model::{DmaFunction, Gpu, GpuVendor, Machine, PciAddress, PciId};

const DMA_CONTROLLER: u16 = 0x0801;

pub(super) fn add(sysfs: &Sysfs, machine: &mut Machine) {
    let bus = files::Directory::open(sysfs.root.join("sys/bus/pci/devices"));
    // A card whose first function is of no interest has none, which spares most reads on a large machine.
    let mut barren_card = None;
    let nics: HashSet<PciAddress> = machine.devices.iter().filter_map(|device| device.place.pci).collect();
    for name in files::names(&bus.path).unwrap_or_default() {
        let Some(address) = PciAddress::parse(&name) else { continue };
        if barren_card == Some(PciAddress { function: 0, ..address }) {
            continue;
        }
        if nics.contains(&address) {
            barren_card = Some(address);
            continue;
        }
        let class = bus.text(&format!("{address}/class")).and_then(|class| files::parse_hex(&class));
        let class = (class.unwrap_or(0) >> 8) as u16;
        // Intel has dozens of system peripherals on each socket.
        let is_amazons = || bus.text(&format!("{address}/vendor")).is_some_and(|vendor| vendor == "0x1d0f");
        if !GpuVendor::has_class(class)
            && class != DMA_CONTROLLER
            && !(class == Gpu::NEURON_CLASS && is_amazons())
        {
            barren_card = Some(address);
            continue;
        }
        let function = Function::on_bus(&bus.path.join(name.as_str()), address);
        let Some(id) = function.id() else { continue };
        if id == PciId::DATA_DIRECT {
            machine.dma_functions.push(DmaFunction { place: function.place(), vpd: function.vpd() });
        } else {
            machine.gpus.extend(Gpu::identify(address, class, id, || function.place()));
        }
    }

    if machine.dma_functions.is_empty() {
        return;
    }
    for device in
        machine.devices.iter_mut().filter(|device| device.may_be_data_direct() && device.vpd.is_none())
    {
        device.vpd = Function::behind(&sysfs.device(&device.name)).vpd();
    }
}
