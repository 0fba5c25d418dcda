//! A choice, spelt in the variables that UCX, NCCL and libfabric read.

use crate::base::parse::Environment;
use crate::base::text::{Label, join};
use crate::base::{Error, Result};
use crate::context::{Context, survey};
use crate::model::Kind;
use crate::select::{Nic, Selection};

/// Those that the user has not set in `environment`. `selection` has at least one NIC.
pub fn of(
    context: &Context,
    selection: &Selection,
    environment: Environment<'_>,
) -> Result<Vec<(&'static str, String)>> {
    let machine = context.machine()?;
    let (nics, first) = (&selection.nics, &selection.nics[0]);
    // Ports in full and no marks: the one form that every release of UCX reads.
    let ports = |nics: &[Nic]| join(nics.iter().map(|nic| nic.id().label().as_str().to_owned()), ",");
    let devices = join(nics.iter().map(|nic| nic.device.as_str()), ",");
    // A forced index is for RoCE, and another fabric's ports may have nothing there.
    let forced = context.config().gid_index().filter(|&index| first.gid_index == Some(index));
    let gid_index = forced.map(|index| index.to_string());

    let mut groups: Vec<Vec<(&str, Option<String>)>> = Vec::new();
    let mut alone = |name, value| groups.push(vec![(name, value)]);
    match first.kind {
        Kind::Slingshot => {
            alone("FI_CXI_DEVICE_NAME", Some(devices).filter(|names| names.starts_with("cxi")))
        }
        Kind::Efa => {
            alone("UCX_NET_DEVICES", Some(ports(nics)));
            alone("FI_EFA_IFACE", Some(devices));
        }
        Kind::Usnic | Kind::Ethernet => {}
        _ => {
            if first.kind != Kind::Iwarp {
                alone("UCX_NET_DEVICES", Some(ports(nics)));
            }
            alone("UCX_IB_GID_INDEX", gid_index.clone());
            // NCCL matches GPUs to NICs itself, so every rank gets the node's list. "=" means whole names.
            alone("NCCL_IB_HCA", Some(format!("={}", ports(&survey(&machine, context.config()).nics))));
            alone("NCCL_IB_GID_INDEX", gid_index.clone());
            alone("FI_VERBS_GID_IDX", gid_index);
            // The device name is a prefix to libfabric, so the interface settles mlx5_1 against mlx5_10.
            let is_prefix = machine
                .devices
                .iter()
                .any(|other| other.name != first.device && other.name.starts_with(first.device.as_str()));
            let interface = if is_prefix { first.interface.as_deref().map(str::to_owned) } else { None };
            groups.push(vec![
                ("FI_VERBS_DEVICE_NAME", Some(first.device.as_str().into())),
                ("FI_VERBS_IFACE", interface),
            ]);
        }
    }
    // Half of a pair must not contradict the half that the user set.
    groups.retain(|group| group.iter().all(|(name, _)| environment(name).is_none()));
    let variables: Vec<_> =
        groups.concat().into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    for (name, value) in &variables {
        let shown = Label::from(value).to_string();
        if shown != *value {
            return Err(Error::bad_source(format!("{name} cannot be set: {shown} has a control character")));
        }
    }
    Ok(variables)
}
