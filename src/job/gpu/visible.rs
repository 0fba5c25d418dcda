//! Which GPUs a process sees, and in what order, as each vendor's runtime would have it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::base::parse::Environment;
use crate::base::text::quote;
use crate::model::{DeviceNode, Gpu, GpuDevice, GpuIndex, GpuUuid, GpuVendor, Machine, PciId};

/// The variables that narrow and order the GPUs. An empty one is not an unset one.
#[derive(Clone, Debug, Default)]
pub(crate) struct VisibilityVariables {
    cuda: Option<Variable>,
    rocr: Option<Variable>,
    hip: Option<Variable>,
    ze_mask: Option<Variable>,
    cuda_in_pci_order: bool,
    /// Whether Level Zero takes a card for a device, rather than each of its tiles.
    ze_composite: bool,
}

#[derive(Clone, Debug)]
struct Variable {
    name: &'static str,
    value: String,
}

pub(super) struct Visible {
    /// The GPU of each device, by ordinal. The partitions of a GPU are devices of their own.
    pub devices: Vec<GpuIndex>,
    /// Empty, or what narrowed them, such as " (CUDA_VISIBLE_DEVICES)".
    pub because: String,
}

/// The devices that are visible so far.
struct List {
    devices: Vec<(GpuIndex, Option<GpuUuid>)>,
    /// Whether they are known to be in the runtime's order.
    is_ordered: bool,
    narrowed_by: Vec<&'static str>,
}

/// The usual ways to say "no more GPUs". The last is Slurm's.
const ENDS_OF_LIST: [&str; 3] = ["", "-1", "NoDevFiles"];
const UNKNOWN_ORDER: &str = "the GPUs are of different models, so the runtime's order is not known";

impl VisibilityVariables {
    pub(crate) fn read(environment: Environment<'_>) -> Self {
        let variable = |name| Some(Variable { name, value: environment(name)? });
        let is = |name, word| environment(name).is_some_and(|value| value.trim() == word);
        Self {
            cuda: variable("CUDA_VISIBLE_DEVICES"),
            rocr: variable("ROCR_VISIBLE_DEVICES"),
            hip: variable("HIP_VISIBLE_DEVICES"),
            ze_mask: variable("ZE_AFFINITY_MASK"),
            cuda_in_pci_order: is("CUDA_DEVICE_ORDER", "PCI_BUS_ID"),
            ze_composite: is("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"),
        }
    }

    pub(crate) fn hide_all_of_nvidias(&self) -> bool {
        self.cuda.as_ref().is_some_and(|cuda| ENDS_OF_LIST.contains(&cuda.value.trim()))
    }

    pub(crate) fn have_nvidias_uuid(&self) -> bool {
        self.cuda.as_ref().is_some_and(|cuda| cuda.value.contains("GPU-"))
    }

    /// The error is a phrase on why that cannot be told.
    pub(super) fn visible(&self, machine: &Machine, warnings: &mut Vec<String>) -> Result<Visible, String> {
        if machine.gpus.iter().all(Gpu::is_other_accelerator) {
            return Err("nicsel does not know the runtime of the node's accelerators".into());
        }
        let vendor = self.vendor(machine);
        let mut list = List::openable(machine, vendor);
        match vendor {
            GpuVendor::Nvidia => {
                list.is_ordered |= self.cuda_in_pci_order;
                list.narrow(self.cuda.as_ref(), warnings)?;
            }
            // HIP numbers what ROCr has left, and takes CUDA's variable for its own.
            GpuVendor::Amd => {
                list.narrow(self.rocr.as_ref(), warnings)?;
                list.narrow(self.hip.as_ref().or(self.cuda.as_ref()), warnings)?;
            }
            GpuVendor::Intel => {
                list.apply_mask(machine, self.ze_mask.as_ref(), self.ze_composite, warnings)?
            }
        }
        if !list.is_ordered && list.gpus().len() > 1 {
            return Err(UNKNOWN_ORDER.into());
        }
        let because = if list.narrowed_by.is_empty() {
            String::new()
        } else {
            format!(" ({})", list.narrowed_by.join(", "))
        };
        Ok(Visible { devices: list.devices.into_iter().map(|(gpu, _)| gpu).collect(), because })
    }

    /// Whose runtime the job uses: that of most GPUs, of which one for a display may be another maker's.
    fn vendor(&self, machine: &Machine) -> GpuVendor {
        let for_amd = self.rocr.is_some() || self.hip.is_some();
        let vendors = [
            (GpuVendor::Nvidia, self.cuda.is_some() && !for_amd),
            (GpuVendor::Amd, for_amd),
            (GpuVendor::Intel, self.ze_mask.is_some()),
        ];
        let best = vendors
            .into_iter()
            .min_by_key(|&(vendor, is_set)| Reverse((machine.gpus_made_by(Some(vendor)), is_set)));
        best.map_or(GpuVendor::Nvidia, |(vendor, _)| vendor)
    }
}

impl List {
    /// The devices of `vendor` whose nodes this process may open, as far as the source tells.
    fn openable(machine: &Machine, vendor: GpuVendor) -> Self {
        let undescribed = [GpuDevice::default()];
        let (mut devices, mut narrowed_by) = (Vec::new(), Vec::new());
        for index in machine.gpu_indices() {
            let gpu = machine.gpu(index);
            if gpu.vendor.is_some_and(|own| own != vendor) {
                continue;
            }
            for device in if gpu.devices.is_empty() { &undescribed[..] } else { &gpu.devices } {
                match device.node {
                    None | Some(DeviceNode::Usable) => devices.push((index, device)),
                    Some(_) => narrowed_by = vec!["device nodes"],
                }
            }
        }

        // Without the driver's order: CUDA puts the fastest first, and equals in PCI order.
        let has_order = devices.iter().all(|(_, device)| device.order.is_some());
        if has_order {
            devices.sort_by_key(|(_, device)| device.order);
        }
        let model = |gpu: GpuIndex| machine.gpu(gpu).pci_id;
        let are_alike = devices.iter().all(|&(gpu, _)| model(gpu) == model(devices[0].0));
        let devices = devices.into_iter().map(|(gpu, device)| (gpu, device.uuid)).collect();
        Self { devices, is_ordered: has_order || are_alike, narrowed_by }
    }

    fn gpus(&self) -> BTreeSet<GpuIndex> {
        self.devices.iter().map(|&(gpu, _)| gpu).collect()
    }

    /// Applies a list of ordinals and UUIDs. The runtimes read up to the first item that names no device.
    fn narrow(&mut self, variable: Option<&Variable>, warnings: &mut Vec<String>) -> Result<(), String> {
        let Some(Variable { name, value }) = variable else { return Ok(()) };
        let mut kept: Vec<usize> = Vec::new();
        for item in value.split(',').map(str::trim) {
            if ENDS_OF_LIST.contains(&item) {
                break;
            }
            let problem = match self.position(item) {
                Ok(Some(position)) if !kept.contains(&position) => {
                    kept.push(position);
                    continue;
                }
                Ok(Some(_)) => "is there twice",
                Ok(None) => "names no GPU here",
                Err(why) => {
                    warnings.push(format!(
                        "{name}: {} is not understood, as {why}; name the rank's GPU to nicsel",
                        quote(item)
                    ));
                    return Err(format!("{name} is not understood"));
                }
            };
            // A job that was given no GPU may still inherit the variable.
            if !self.devices.is_empty() {
                warnings.push(format!(
                    "{name}: {} {problem}, so the list is taken to end before it",
                    quote(item)
                ));
            }
            break;
        }
        self.devices = kept.into_iter().map(|position| self.devices[position]).collect();
        self.is_ordered = true;
        self.narrowed_by.push(name);
        Ok(())
    }

    /// The device that an item names, if any. The error says why that cannot be told.
    fn position(&self, item: &str) -> Result<Option<usize>, &'static str> {
        if let Ok(ordinal) = item.parse::<usize>() {
            if !self.is_ordered {
                return Err(UNKNOWN_ORDER);
            }
            return Ok((ordinal < self.devices.len()).then_some(ordinal));
        }
        let uuid = match item.strip_prefix("MIG-") {
            // The old form is the GPU's UUID, then the instance.
            Some(rest) if rest.starts_with("GPU-") => rest.split('/').next().unwrap_or_default(),
            Some(_) if self.gpus().len() == 1 => return Ok(Some(0)),
            Some(_) => return Err("only NVIDIA's own library knows which GPU a MIG instance is on"),
            None => item,
        };
        let Some(start) = uuid.strip_prefix("GPU-").and_then(GpuUuid::parse) else { return Ok(None) };
        let starts_so =
            |&position: &usize| self.devices[position].1.is_some_and(|own| own.starts_with(start));
        let found: Vec<usize> = (0..self.devices.len()).filter(starts_so).collect();
        match found[..] {
            [] if self.devices.iter().any(|(_, uuid)| uuid.is_none()) => {
                Err("the source lacks the GPUs' UUIDs")
            }
            [first, .., last] if self.devices[first].0 != self.devices[last].0 => Ok(None),
            _ => Ok(found.first().copied()),
        }
    }

    /// Applies Level Zero's mask of devices, or of `card.tile`. It narrows, and does not reorder.
    fn apply_mask(
        &mut self,
        machine: &Machine,
        mask: Option<&Variable>,
        composite: bool,
        warnings: &mut Vec<String>,
    ) -> Result<(), String> {
        let mask = mask.filter(|mask| !mask.value.trim().is_empty());
        if !composite && mask.is_none_or(|mask| !mask.value.contains('.')) {
            let each_tile = |&device: &(GpuIndex, _)| vec![device; tiles(machine.gpu(device.0))];
            self.devices = self.devices.iter().flat_map(each_tile).collect();
        }
        let Some(Variable { name, value }) = mask else { return Ok(()) };
        let mut kept = BTreeSet::new();
        for item in value.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let device = item.split('.').next().unwrap_or_default();
            match device.parse::<usize>() {
                Ok(_) if !self.is_ordered => return Err(UNKNOWN_ORDER.into()),
                Ok(position) if position < self.devices.len() => _ = kept.insert(position),
                _ => warnings.push(format!("{name}: {} names no GPU here, and is ignored", quote(item))),
            }
        }
        self.devices = kept.into_iter().map(|position| self.devices[position]).collect();
        self.narrowed_by.push(name);
        Ok(())
    }
}

/// The Data Center GPU Max 1350 and 1550 have two.
fn tiles(gpu: &Gpu) -> usize {
    if matches!(gpu.pci_id, Some(PciId(0x8086, 0x0bd4..=0x0bd7))) { 2 } else { 1 }
}
