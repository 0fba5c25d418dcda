//! The verbs source: proves that a device opens, and adds the MTU, which sysfs lacks.

#[cfg(feature = "verbs")]
mod library;

use crate::base::Result;
use crate::model::Device;

/// Whether this build has the verbs source.
pub const AVAILABLE: bool = cfg!(feature = "verbs");

/// Opens and closes each of `devices`, and records the outcome in it.
#[cfg(feature = "verbs")]
pub(crate) fn probe(devices: Vec<&mut Device>) -> Result<()> {
    if devices.is_empty() {
        return Ok(());
    }
    let list = library::DeviceList::new()?;
    for device in devices {
        match list.open(&device.name) {
            Err(cause) => device.open_error = Some(cause.into()),
            Ok(open) => {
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

#[cfg(not(feature = "verbs"))]
pub(crate) fn probe(_devices: Vec<&mut Device>) -> Result<()> {
    let message =
        "probe: this build has no verbs source; build it with `make` where libclang 15 or older is installed";
    Err(crate::base::Error::new(crate::base::ErrorKind::Unsupported, message))
}
