//! A port of a machine, and the subnet that the port is in.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;

use crate::base::text::Label;
use crate::model::{AddressClass, Device, DeviceIndex, Gid, Kind, Machine, PciAddress, Port, PortId};

/// A port, with its device. It prints as `mlx5_0:1`.
#[derive(Clone, Copy)]
pub(crate) struct PortRef<'a> {
    pub device_index: DeviceIndex,
    pub device: &'a Device,
    /// The port's position among its device's ports.
    pub position: usize,
    pub port: &'a Port,
}

impl<'a> PortRef<'a> {
    /// Every port, in the machine's order.
    pub(crate) fn all(machine: &'a Machine) -> impl Iterator<Item = Self> {
        (0..machine.devices.len()).flat_map(|device| Self::of_device(machine, device.into()))
    }

    pub(crate) fn of_device(machine: &'a Machine, device_index: DeviceIndex) -> impl Iterator<Item = Self> {
        let device = &machine.devices[device_index.index()];
        device.ports.iter().enumerate().map(move |(position, port)| Self {
            device_index,
            device,
            position,
            port,
        })
    }

    pub(crate) fn id(self) -> PortId {
        PortId::new(&self.device.name, self.port.number)
    }

    pub(crate) fn gids(self) -> impl Iterator<Item = &'a Gid> {
        self.port.gids.iter().flatten()
    }

    /// The same for all the functions of one physical port. `None` without a PCI address.
    pub(crate) fn link(self) -> Option<(PciAddress, u32)> {
        Some((self.device.parent_function().or(self.device.place.pci)?, self.port.number))
    }

    /// Which of its card's connectors the port is.
    pub(crate) fn connector(self) -> (Option<u8>, u32) {
        (self.link().map(|(pci, _)| pci.function), self.port.number)
    }

    /// By PCI address, ports without one last. The name only breaks a tie.
    pub(crate) fn pci_order(self) -> impl Ord + use<'a> {
        let pci = self.device.place.pci;
        (pci.is_none(), pci, self.port.number, &self.device.name)
    }

    /// The interface of `gid`, or else of the port.
    pub(crate) fn interface(self, gid: Option<&'a Gid>) -> Option<&'a Label> {
        gid.and_then(|gid| gid.interface.as_ref()).or(self.port.interface.as_ref())
    }

    /// The addresses of the port's own interface, such as those of IPoIB.
    pub(crate) fn interface_addresses(self, machine: &'a Machine) -> &'a [IpNet] {
        self.port.interface.as_ref().map_or(&[], |name| machine.addresses_of(name))
    }

    /// The subnet that the port is in when it uses `gid`. No prefix length is ever guessed.
    pub(crate) fn subnet(self, machine: &'a Machine, gid: Option<&'a Gid>) -> Option<IpNet> {
        // A host address, such as a /32, has no room for neighbours.
        let address = self.address(machine, gid).filter(|own| own.prefix_len() < own.max_prefix_len());
        address.map(|own| own.trunc())
    }

    /// The port's address with its prefix length. Without `gid`, an Ethernet port has its interface's best address.
    pub(super) fn address(self, machine: &'a Machine, gid: Option<&'a Gid>) -> Option<IpNet> {
        if self.port.subnet.is_some() {
            return self.port.subnet;
        }
        if self.port.kind.has_subnet_manager() {
            return IpNet::new(IpAddr::V6(gid?.address), 64).ok();
        }
        let gid = gid.filter(|_| self.port.kind == Kind::Roce);
        let interface = self.interface(gid).filter(|_| self.port.kind.is_ethernet())?;
        let class = |own: &IpNet| AddressClass::of(own.addr());

        let addresses = machine.addresses_of(interface);
        let found = match gid.map(Gid::ip) {
            Some(ip) if !addresses.is_empty() => addresses.iter().copied().find(|own| own.addr() == ip),
            None if !addresses.is_empty() => addresses.iter().copied().min_by_key(class),
            // A copy of sysfs and /proc has no addresses, but each subnet has a route without a gateway.
            Some(ip) => {
                let around = machine.on_link(interface).filter(|subnet| subnet.contains(&ip));
                IpNet::new(ip, around.map(|subnet| subnet.prefix_len()).max()?).ok()
            }
            None => machine.on_link(interface).min_by_key(class),
        };
        found.filter(|own| class(own) != AddressClass::LinkLocal)
    }
}

impl fmt::Display for PortRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id().fmt(f)
    }
}
