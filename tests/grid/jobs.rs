//! The jobs of the grid.

use std::collections::BTreeMap;

use nicsel::model::{CpuSet, Machine};
use nicsel::{Binding, GpuId, Layout, Placement};

/// Every count up to this is tried. Above it, every seventh, and the most that fit.
const SMALL_JOB: usize = 16;

pub struct Job {
    pub layout: &'static str,
    /// Whether each rank has one core of its socket or NUMA node, rather than the whole.
    pub by_core: bool,
    pub placements: Vec<Placement>,
}

/// Each layout, with every rank count up to one a core or four a GPU.
pub fn whole_node(machine: &Machine) -> Vec<Job> {
    let mut jobs = Vec::new();
    for &(layout, kind) in Layout::NAMES {
        let most = if kind == Layout::Gpu { 4 * machine.gpus.len() } else { machine.topology.cores.len() };
        for ranks in 1..=most {
            let placements = kind.place(machine, ranks as u32).unwrap();
            if layout.contains('-') {
                jobs.push(Job { layout, by_core: true, placements: on_cores(machine, &placements) });
            }
            jobs.push(Job { layout, by_core: false, placements });
        }
    }
    jobs
}

/// As `--bind-to core` places ranks within their domains.
fn on_cores(machine: &Machine, placements: &[Placement]) -> Vec<Placement> {
    let mut taken = BTreeMap::<&CpuSet, usize>::new();
    let mut bound = Vec::new();
    for placement in placements {
        let domain = cpus_of(placement);
        let cores: Vec<u32> = domain.intersection(&machine.topology.cores).iter().collect();
        let turn = taken.entry(domain).or_default();
        bound.push(Placement::on_cpus([cores[*turn % cores.len()]].into_iter().collect()));
        *turn += 1;
    }
    bound
}

/// What a scheduler gives a job on a shared node.
pub fn part_of_node(machine: &Machine) -> Vec<Job> {
    let mut jobs = Vec::new();
    let mut add = |layout, placements: Vec<Placement>| jobs.push(Job { layout, by_core: false, placements });
    let topology = &machine.topology;
    let cores = Layout::Packed.place(machine, topology.cores.len() as u32).unwrap();

    if let [_, .., last] = &topology.sockets[..] {
        let own: Vec<_> = cores.iter().filter(|core| cpus_of(core).is_subset(&last.cpus)).cloned().collect();
        for ranks in counts(own.len()) {
            add("one socket", own[..ranks].to_vec());
        }
    }
    for offset in [3, cores.len() / 4, cores.len() * 5 / 8] {
        for ranks in counts(cores.len() - offset) {
            add("cores at an offset", cores[offset..offset + ranks].to_vec());
        }
    }
    let half = cores.len() / topology.sockets.len().max(2);
    for part in [&cores[..half], &cores[cores.len() - half..], &cores[half / 2..half]] {
        let mask = mask_of(part);
        for ranks in counts(part.len()) {
            add("one mask", vec![Placement::on_cpus(mask.clone()); ranks]);
        }
    }

    let gpus = machine.gpus.len();
    let on_gpus = |first: usize, count: usize, each: usize| {
        (0..count * each).map(|rank| Placement::on_gpu(GpuId::Index((first + rank / each) as u32))).collect()
    };
    for count in 1..gpus {
        for first in 0..=gpus - count {
            add("a few GPUs", on_gpus(first, count, 1));
            if count.is_power_of_two() && first % count == 0 {
                for each in [2, 4] {
                    add("several on a GPU", on_gpus(first, count, each));
                }
            }
        }
    }
    jobs
}

/// Ranks that have 2, 4 or 8 cores each, in order, and are bound to all of those cores or only to the first.
pub fn several_cores_each(machine: &Machine) -> Vec<Job> {
    let cores = Layout::Packed.place(machine, machine.topology.cores.len() as u32).unwrap();
    let mut jobs = Vec::new();
    for width in [2, 4, 8] {
        for ranks in counts(cores.len() / width) {
            let runs = cores.chunks(width).take(ranks);
            let wide = runs.clone().map(|run| Placement::on_cpus(mask_of(run))).collect();
            jobs.push(Job { layout: "several cores each", by_core: false, placements: wide });
            let first = runs.map(|run| run[0].clone()).collect();
            jobs.push(Job { layout: "cores at a stride", by_core: false, placements: first });
        }
    }
    jobs
}

fn cpus_of(core: &Placement) -> &CpuSet {
    let Some(Binding::Cpus(cpus)) = &core.binding else { unreachable!() };
    cpus
}

fn mask_of(cores: &[Placement]) -> CpuSet {
    cores.iter().flat_map(|core| cpus_of(core).iter()).collect()
}

fn counts(most: usize) -> impl Iterator<Item = usize> {
    (1..=most).filter(move |&ranks| ranks <= SMALL_JOB || ranks % 7 == 0 || ranks == most)
}
