//! The sysfs source: this machine, or a copy of one under any directory.
//!
//! Many reads reach a driver and every rank makes them at once, so the first pass reads only what
//! the usual answer needs. [`Detail`] names the rest.

mod bond;
mod cpus;
mod details;
mod device_nodes;
mod files;
mod gids;
mod gpu_devices;
mod gpus;
mod health;
mod net;
mod pci;
mod rate;
mod rdma;
mod routes;
mod shortage;
mod slingshot;
mod vpd;

use std::path::{Path, PathBuf};

use self::gids::Extent;
use crate::base::{Error, Result};
use crate::model::{Detail, Machine};

pub(super) struct Sysfs {
    root: PathBuf,
    live: bool,
}

impl Sysfs {
    pub(super) fn live() -> Self {
        Self { root: "/".into(), live: true }
    }

    pub(super) fn under(root: &Path) -> Self {
        Self { root: root.into(), live: false }
    }

    pub(super) fn load(&self, detail: Detail) -> Result<Machine> {
        if !self.live && !self.root.join("sys").is_dir() {
            return Err(Error::bad_source("the directory holds no sys/"));
        }
        let mut machine = shortage::watch(|| self.first_pass())?;
        self.extend(&mut machine, detail)?;
        Ok(machine)
    }

    fn first_pass(&self) -> Result<Machine> {
        let mut machine = Machine {
            hostname: files::text(self.root.join("proc/sys/kernel/hostname")).map(Into::into),
            topology: cpus::topology(&self.root.join("sys/devices/system")),
            interfaces: if self.live { net::live_interfaces() } else { Vec::new() },
            ..Machine::default()
        };
        machine.devices = rdma::devices(self, &machine.interfaces)?;
        machine.devices.extend(slingshot::devices(self));
        gpus::add(self, &mut machine);
        Ok(machine)
    }

    /// Adds to what `machine` has, and changes nothing that it has.
    pub(super) fn extend(&self, machine: &mut Machine, more: Detail) -> Result<()> {
        shortage::watch(|| {
            for device in &mut machine.devices {
                if more.contains(Detail::TABLES) {
                    details::add_tables(self, device, &machine.interfaces, Extent::Whole);
                } else if more.contains(Detail::FIRST_SLOTS) && !device.is_anothers_function() {
                    details::add_tables(self, device, &machine.interfaces, Extent::FirstSlots);
                }
                if more.contains(Detail::SUBNET_MANAGERS) {
                    details::add_subnet_managers(self, device);
                }
                if more.contains(Detail::HEALTH) {
                    details::add_identity(self, device);
                }
            }
            if more.intersects(Detail::GPU_DEVICES | Detail::GPU_UUIDS) {
                gpu_devices::read(self, &mut machine.gpus, more.contains(Detail::GPU_UUIDS));
            }
            if more.contains(Detail::INTERFACES) {
                net::add_details(self, &mut machine.interfaces);
            }
            if more.contains(Detail::ROUTES) {
                machine.routes = routes::read(self).map(Into::into);
            }
            if more.contains(Detail::HEALTH) {
                health::add(self, machine);
            }
            Ok(())
        })
    }

    /// The entry of an RDMA device.
    fn device(&self, name: &str) -> PathBuf {
        self.class("infiniband").join(name)
    }

    fn class(&self, name: &str) -> PathBuf {
        self.root.join("sys/class").join(name)
    }
}
