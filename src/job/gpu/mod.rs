//! Finds the GPU of a rank whose caller named none.

mod visible;

pub(crate) use self::visible::VisibilityVariables;
use self::visible::Visible;
use super::{CheckedPlacement, Job};
use crate::base::text::count;
use crate::model::{CpuSet, GpuIndex, Machine};

/// The search for the GPUs of one job's local ranks.
pub(super) struct Search<'a> {
    machine: &'a Machine,
    /// The error is a phrase on why the visible GPUs cannot be told.
    visible: Result<Visible, String>,
    /// Every GPU that the process may use, in PCI order.
    pub possible: Vec<GpuIndex>,
    pub warnings: Vec<String>,
    /// The local size, if rank k is taken to use the k-th visible GPU.
    ranks_with_a_gpu_each: Option<u32>,
    is_any_peer_bound: bool,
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

impl<'a> Search<'a> {
    /// `like_torchrun` is about the job's launcher.
    pub(super) fn new(
        machine: &'a Machine,
        variables: &VisibilityVariables,
        job: &Job,
        like_torchrun: bool,
    ) -> Self {
        let mut warnings = Vec::new();
        let mut visible = variables.visible(machine, &mut warnings);
        if machine.gpus.is_empty() {
            visible = Err("the node has none".into());
        }
        let is_possible =
            |gpu: &GpuIndex| visible.as_ref().map_or(true, |visible| visible.devices.contains(gpu));
        let is_any_peer_bound = job.peers.iter().any(|peer| peer.cpus().is_some());
        let has_a_gpu_each = |&size: &u32| {
            let Ok(Visible { devices, because }) = &visible else { return false };
            if like_torchrun {
                return size as usize == devices.len() || (2..devices.len()).contains(&(size as usize));
            }
            // A caller that gives every rank's CPUs gets the best plan for those, unless GPUs were set aside for the job.
            size as usize == devices.len() && (!is_any_peer_bound || !because.is_empty())
        };
        Self {
            machine,
            possible: machine.gpu_indices().filter(is_possible).collect(),
            ranks_with_a_gpu_each: job.local_size.filter(has_a_gpu_each),
            is_any_peer_bound,
            visible,
            warnings,
        }
    }

    pub(super) fn sees_only_one(&self) -> bool {
        self.possible.len() == 1 && self.machine.gpus.len() > 1
    }

    /// Gives `placement` its GPU, or else the GPUs to keep near. Returns a phrase on how that went, and the rank's
    /// [`assumed_gpus`](super::Rank::assumed_gpus).
    pub(super) fn place(
        &self,
        local_rank: Option<u32>,
        placement: &mut CheckedPlacement,
    ) -> (String, Vec<GpuIndex>) {
        let machine = self.machine;
        let Visible { devices, because } = match &self.visible {
            Ok(visible) => visible,
            Err(why) => return (why.clone(), Vec::new()),
        };
        if devices.is_empty() {
            return (format!("none is visible{because}"), Vec::new());
        }
        if self.sees_only_one() {
            placement.gpu = Some(devices[0]);
            return (format!("it is the only one visible{because}"), Vec::new());
        }

        let are = if devices.len() == 1 { "is" } else { "are" };
        let mut how = format!(
            "{} {are} visible{because}, and nothing tells which it uses",
            count(devices.len(), "GPU")
        );
        let mut assumed_gpus = Vec::new();
        if let (Some(rank), Some(size)) = (local_rank, self.ranks_with_a_gpu_each) {
            let gpu = devices[rank as usize];
            if placement.cpus.as_ref().is_none_or(|cpus| is_nearest(machine, cpus, gpu, devices)) {
                placement.gpu = Some(gpu);
                return (
                    format!(
                        "assumed, as local rank {rank} of {size} with {} visible{because}",
                        devices.len()
                    ),
                    assumed_gpus,
                );
            }
            assumed_gpus.clone_from(devices);
            how = format!("visible GPU number {rank} is not the nearest to its CPUs");
        }

        let is_unbound = placement.cpus.as_ref().is_none_or(|cpus| machine.topology.cpus().is_subset(cpus));
        if is_unbound && self.possible.len() < machine.gpus.len() && !self.is_any_peer_bound {
            placement.visible_gpus.clone_from(&self.possible);
            how += "; it keeps to their NICs";
        }
        (how, assumed_gpus)
    }
}

/// Whether a rank on `cpus` may have been placed for `gpu`: that GPU is on the rank's socket, and no other of `visible`
/// is nearer. On Perlmutter and Frontier the GPUs' order is not that of the NUMA nodes, and programs take the nearest.
pub(crate) fn is_nearest(machine: &Machine, cpus: &CpuSet, gpu: GpuIndex, visible: &[GpuIndex]) -> bool {
    let topology = &machine.topology;
    let own_nodes = topology.numa_touching(cpus);
    let distance = |gpu: GpuIndex| {
        let near = topology.numa_near(&machine.gpu(gpu).place);
        let pairs = own_nodes.iter().flat_map(|&own| near.iter().map(move |&other| (own, other)));
        pairs.map(|(own, other)| (own != other, topology.numa_distance(own, other))).min()
    };
    let Some(own) = distance(gpu) else { return true };
    cpus.intersects(&topology.socket_cpus(&topology.numa_near(&machine.gpu(gpu).place)))
        && visible.iter().filter_map(|&other| distance(other)).all(|other| own <= other)
}
