//! The verbs source: proves that a device opens, and adds the MTU, which sysfs lacks.

mod library;

use crate::base::Result;
use crate::model::Device;

/// Whether this build can probe, which every build can. libibverbs is loaded when a probe needs it.
pub const AVAILABLE: bool = true;

/// Opens and closes each of `devices`, and records the outcome in it.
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
