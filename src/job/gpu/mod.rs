//! Finds the GPU of a rank whose caller named none.

mod visible;

pub(crate) use self::visible::VisibilityVariables;
use super::{GpuId, Job, Placement};
use crate::base::text::count;
use crate::model::{CpuSet, GpuIndex, Machine};

/// How the search went.
#[derive(Default)]
pub(super) struct Search {
    /// A phrase for the explanation.
    pub how: String,
    pub warnings: Vec<String>,
    /// Every GPU that the process may use.
    pub possible: Vec<GpuIndex>,
}

/// Gives `job` its GPU, or else the GPUs that it may use. `like_torchrun` is about its launcher.
pub(super) fn find(
    job: &mut Job,
    machine: &Machine,
    variables: &VisibilityVariables,
    like_torchrun: bool,
) -> Search {
    let mut warnings = Vec::new();
    let visible = variables.visible(machine, &mut warnings);
    let possible: Vec<GpuIndex> = match &visible {
        Ok(visible) => machine.gpu_indices().filter(|gpu| visible.devices.contains(gpu)).collect(),
        Err(_) => machine.gpu_indices().collect(),
    };
    let how = match visible {
        _ if machine.gpus.is_empty() => "the node has none".into(),
        Err(why) => why,
        Ok(visible) => choose(job, machine, &visible, &possible, like_torchrun),
    };
    Search { how, warnings, possible }
}

/// The GPU of each of the runtime's ordinals. The error is a phrase on why that cannot be told.
pub(crate) fn by_ordinal(
    machine: &Machine,
    variables: &VisibilityVariables,
) -> Result<Vec<GpuIndex>, String> {
    if machine.gpus.is_empty() {
        return Ok(Vec::new());
    }
    let mut warnings = Vec::new();
    let visible = variables.visible(machine, &mut warnings);
    if let Some(doubt) = warnings.pop() {
        return Err(doubt);
    }
    Ok(visible?.devices)
}

/// `gpus` are those of `visible`, once each and in PCI order.
fn choose(
    job: &mut Job,
    machine: &Machine,
    visible: &visible::Visible,
    gpus: &[GpuIndex],
    like_torchrun: bool,
) -> String {
    let (devices, because) = (&visible.devices, &visible.because);
    match gpus[..] {
        [] => return format!("none is visible{because}"),
        [gpu] if machine.gpus.len() > 1 => {
            job.placement.gpu = Some(id(gpu));
            // Each peer may see another.
            job.peers.clear();
            return format!("it is the only one visible{because}");
        }
        _ => {}
    }

    let mut how = format!("{} visible{because}, and nothing tells which it uses", devices_are(devices.len()));
    if let (Some(rank), Some(size)) = (job.local_rank, job.local_size)
        && rank < size
        && has_a_gpu_each(job, size as usize, visible, like_torchrun)
    {
        for (peer, &gpu) in job.peers.iter_mut().zip(devices) {
            give_if_near(peer, machine, gpu);
        }
        if give_if_near(&mut job.placement, machine, devices[rank as usize]) {
            return format!(
                "assumed, as local rank {rank} of {size} with {} visible{because}",
                devices.len()
            );
        }
        job.assumed_gpus = devices[..size as usize].to_vec();
        how = format!("visible GPU number {rank} is on another socket than its CPUs");
    }
    let is_unbound = job.placement.cpus().is_none_or(|cpus| machine.topology.cpus().is_subset(cpus));
    if is_unbound && gpus.len() < machine.gpus.len() && job.peers.iter().all(|peer| peer.cpus().is_none()) {
        for placement in job.peers.iter_mut().chain([&mut job.placement]) {
            placement.visible_gpus = gpus.to_vec();
        }
        how += "; it keeps to their NICs";
    }
    how
}

fn has_a_gpu_each(job: &Job, size: usize, visible: &visible::Visible, like_torchrun: bool) -> bool {
    let devices = visible.devices.len();
    if like_torchrun {
        return size == devices || (2..devices).contains(&size);
    }
    // A caller that gives every rank's CPUs gets the best plan for those, unless GPUs were set aside for it.
    size == devices && (job.peers.is_empty() || !visible.because.is_empty())
}

fn give_if_near(placement: &mut Placement, machine: &Machine, gpu: GpuIndex) -> bool {
    let is_near = placement.cpus().is_none_or(|cpus| is_near(machine, cpus, gpu));
    if is_near {
        placement.gpu = Some(id(gpu));
    }
    is_near
}

/// A rank that is bound to another socket was not placed for this GPU.
pub(crate) fn is_near(machine: &Machine, cpus: &CpuSet, gpu: GpuIndex) -> bool {
    let topology = &machine.topology;
    let socket = topology.socket_cpus(&topology.numa_near(&machine.gpu(gpu).place));
    socket.is_empty() || cpus.intersects(&socket)
}

fn id(gpu: GpuIndex) -> GpuId {
    GpuId::Index(gpu.raw())
}

fn devices_are(number: usize) -> String {
    format!("{} {}", count(number, "GPU"), if number == 1 { "is" } else { "are" })
}
