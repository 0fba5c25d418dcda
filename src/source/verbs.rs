//! The verbs source: proves that a device opens, and adds the MTU, which sysfs lacks.

pub(crate) mod library;

use crate::base::{Error, Result};
use crate::model::Device;

const UNLISTED: &str =
    "libibverbs does not list it, which means that no provider for its driver is installed";

/// Opens and closes each of `devices`, and records the outcome in it.
pub(crate) fn probe(devices: Vec<&mut Device>) -> Result<()> {
    if devices.is_empty() {
        return Ok(());
    }
    let list = library::DeviceList::new().map_err(|error| error.about("probe"))?;
    for device in devices {
        match list.open(&device.name) {
            None => device.open_error = Some(UNLISTED.into()),
            // This says nothing of the device. ENOMEM may: a driver gives it when the NIC has no room.
            Some(Err(error)) if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) => {
                return Err(Error::bad_source(format!("probe: cannot open {}: {error}", device.name)));
            }
            Some(Err(error)) => device.open_error = Some(format!("ibv_open_device failed: {error}").into()),
            Some(Ok(open)) => {
                for port in &mut device.ports {
                    match open.active_mtu(port.number) {
                        Ok(mtu) => port.mtu = mtu,
                        Err(error) => port.fault = Some(format!("ibv_query_port failed: {error}").into()),
                    }
                }
            }
        }
    }
    Ok(())
}
