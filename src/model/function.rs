//! What a device's PCI function is for, where that is not plain traffic on a link of its own.

use super::{Device, DeviceNode, Kind, Machine, PciAddress, PciId, Place};

/// The subsystem id of the ConnectX-7 on an HGX board, which leads only to the NVSwitches.
const NVSWITCH_SUBSYSTEM: PciId = PciId(PciId::MELLANOX, 0x0087);
/// Its PCIe link is two lanes wide. A card that carries data has at least four times this.
const NVSWITCH_PCIE_MBPS: u64 = 64_000;
const NVSWITCH_PORT_MBPS: u32 = 100_000;

impl Device {
    /// Whether it manages an HGX board's NVSwitches. Without root, the subsystem id and the link tell.
    pub(crate) fn is_nvswitch_bridge(&self) -> bool {
        if self.vpd.as_ref().is_some_and(|vpd| vpd.mentions("SMDL=SW_MNG")) {
            return true;
        }
        let link = self.max_link.or(self.place.link);
        let pcie_mbps = link.map(|link| link.raw_mbps()).or(self.pcie_mbps);
        self.subsystem_id == Some(NVSWITCH_SUBSYSTEM)
            && self.is_infiniband()
            && pcie_mbps.is_some_and(|mbps| mbps <= NVSWITCH_PCIE_MBPS)
    }

    /// Whether its ports look like those of such a bridge, so that its identity is worth reading.
    pub(crate) fn may_be_nvswitch_bridge(&self) -> bool {
        self.is_infiniband()
            && self.driver.as_ref().is_none_or(|driver| driver.starts_with("mlx5"))
            && self.ports.iter().all(|port| port.rate_mbps.is_none_or(|mbps| mbps <= NVSWITCH_PORT_MBPS))
    }

    /// Whether its model of card can have a DMA function.
    pub(crate) fn may_be_data_direct(&self) -> bool {
        matches!(self.pci_id, Some(PciId::CONNECTX_8 | PciId::CONNECTX_9))
    }

    /// The physical function whose link it shares, if it is a virtual function or a sub-function.
    pub(crate) fn parent_function(&self) -> Option<PciAddress> {
        match self.place.physical_function {
            None if self.place.sub_function => self.place.pci,
            parent => parent,
        }
    }

    /// Whether it is hardware that this process is known to have no way to open.
    pub(crate) fn is_shut_hardware(&self) -> bool {
        !self.software && self.node.as_ref().is_some_and(|node| *node != DeviceNode::Usable)
    }

    /// Whether it is a virtual function that another pod has. A pod sees dozens, and reads almost nothing of them.
    pub(crate) fn is_anothers_function(&self) -> bool {
        self.is_shut_hardware() && self.parent_function().is_some()
    }

    fn is_infiniband(&self) -> bool {
        self.ports.iter().all(|port| port.kind == Kind::InfiniBand)
    }
}

impl Machine {
    /// Whether `device` is an accelerator's own, as Gaudi's 24-port verbs devices are.
    pub(crate) fn is_accelerator(&self, device: &Device) -> bool {
        let pci = device.place.pci;
        device.pci_id.is_some_and(|id| id.0 == PciId::HABANA)
            || (pci.is_some() && self.gpus.binary_search_by_key(&pci, |gpu| gpu.place.pci).is_ok())
    }

    /// The outer switch of the function through which `device` reaches GPUs.
    pub(crate) fn switch_for_gpus(&self, device: &Device) -> Option<PciAddress> {
        self.place_for_gpus(device)?.outer_switch()
    }

    /// Whether a GPU is under that switch too.
    pub(crate) fn is_beside_gpu(&self, device: &Device) -> bool {
        let switch = self.switch_for_gpus(device);
        switch.is_some() && self.gpus.iter().any(|gpu| gpu.place.outer_switch() == switch)
    }

    /// If `device` is the SMI device of a multi-plane NIC, that NIC. The SMI device is on the same PCI
    /// function, and has a port for each plane where the NIC has one in all.
    pub(crate) fn nic_managed_by(&self, device: &Device) -> Option<&Device> {
        if device.ports.len() < 2 || device.place.pci.is_none() || !device.is_infiniband() {
            return None;
        }
        let is_nic =
            |other: &&Device| other.ports.len() == 1 && other.is_infiniband() && !other.place.sub_function;
        self.devices.iter().filter(is_nic).find(|other| other.place.pci == device.place.pci)
    }

    /// Where `device` is, as a GPU sees it: at its DMA function if it has one. `None` if it may have
    /// one, and nothing tells which.
    pub(crate) fn place_for_gpus<'a>(&'a self, device: &'a Device) -> Option<&'a Place> {
        if self.dma_functions.is_empty() || !device.may_be_data_direct() {
            return Some(&device.place);
        }
        let vpd = device.vpd.as_ref()?;
        let mut all_are_known = true;
        for function in &self.dma_functions {
            match &function.vpd {
                Some(theirs) if theirs.is_of_same_card(vpd) => return Some(&function.place),
                Some(_) => {}
                None => all_are_known = false,
            }
        }
        let is_tied = |other: &Device| {
            let mut theirs = self.dma_functions.iter().filter_map(|function| function.vpd.as_ref());
            other.vpd.as_ref().is_some_and(|vpd| theirs.any(|theirs| theirs.is_of_same_card(vpd)))
        };
        // Where the ids do tie other NICs, this one has no DMA function.
        (all_are_known && self.devices.iter().any(is_tied)).then_some(&device.place)
    }
}
