//! A tree and its capture give one answer, and so do `plan --alone`, `select`, `env` and `nicsel_select_all`.

use nicsel::edge::steering;
use nicsel::model::Machine;
use nicsel::{Binding, Context, GpuId, Job, Knowledge, Layout, Nic};

use crate::c_api::{CContext, Peers};
use crate::cases::{self, Case, Failure};
use crate::{ask, support};

#[test]
fn every_way_of_asking_gives_one_answer() {
    cases::judge_all(|case| {
        let mut paths = Paths::new(case);
        paths.compare_sources();

        let gpus = case.node.gpus.len() as u32;
        let mut jobs = vec![
            (Layout::SocketBlock, 4),
            (Layout::SocketCyclic, 3),
            (Layout::NumaBlock, 8),
            (Layout::Packed, 10),
            (Layout::Unbound, 2),
            (Layout::Unbound, 1),
        ];
        if gpus > 0 {
            jobs.push((Layout::Gpu, gpus));
        }
        // A healthy node runs every job, and the faults take the jobs in turn.
        if case.fault.is_some() {
            jobs = vec![jobs[case.number % jobs.len()]];
        }
        for (layout, count) in jobs {
            paths.compare_ranks(layout, count);
            paths.compare_c_calls(layout, count);
        }
        if gpus > 0 && (case.fault.is_none() || case.number % 4 == 0) {
            paths.compare_on_visible_gpus(gpus);
        }
        paths.failures
    });
}

/// The ways to ask one node.
struct Paths<'a> {
    case: &'a Case<'a>,
    settings: String,
    machine: Machine,
    context: Context,
    failures: Vec<Failure>,
}

impl<'a> Paths<'a> {
    fn new(case: &'a Case<'a>) -> Self {
        let settings = case.node.settings();
        let context = case.tree.context(&settings);
        Self { case, settings, machine: case.tree.machine(), context, failures: Vec::new() }
    }

    /// The request that needs least of the tree comes first, since a context keeps what it has read.
    fn compare_sources(&mut self) {
        let capture = support::context(support::captured(&self.machine), &self.settings);
        let mut without_gpu = ask::with_rails(&Job::default(), u32::MAX);
        without_gpu.placement.gpu = Some(GpuId::None);
        let bound = ask::ranks(&self.machine, Layout::SocketBlock, 4).remove(3);
        for job in [without_gpu, Job::default(), bound] {
            let [read, replayed] = [&self.context, &capture].map(|context| context.select(&job).unwrap());
            if read != replayed {
                let [read, replayed] = [read, replayed].map(|selection| {
                    let mut lines = selection.explanation();
                    lines.push(support::warnings(&selection));
                    lines
                });
                let difference = read.iter().zip(&replayed).find(|(read, replayed)| read != replayed);
                self.failures.push(Failure::new("a tree and its capture differ", format!("{difference:?}")));
            }
        }
    }

    fn compare_ranks(&mut self, layout: Layout, count: u32) {
        let jobs = ask::ranks(&self.machine, layout, count);
        let what = format!("{count} ranks, {layout:?}");
        for (setting, rails) in [("1", 1), ("share", Job::RAILS_SHARE)] {
            let select = |job| names(&self.context.select(&ask::with_rails(job, rails)).unwrap().nics);
            let selected: Vec<_> = jobs.iter().map(select).collect();
            let planned = self.plan(&format!("rails={setting}"), layout, count);
            self.compare("plan and select differ", &format!("{what}, rails={setting}"), &planned, &selected);

            for (job, selected) in jobs.iter().zip(&selected) {
                self.compare_env(&ask::with_rails(job, rails), selected, &what);
            }
        }
    }

    /// `env` gives a rank all that `select` gives it, and sets libfabric's one device to a NIC among those. UCX gets
    /// further rails only for its stripe, for other planes, and for the GPUs that the rank may yet take.
    fn compare_env(&mut self, job: &Job, selected: &[String], what: &str) {
        let (selection, changes) = steering::select(&self.context, job, "").unwrap();
        let (steered, devices) = (names(&selection.nics), ask::devices(&selection.nics));
        let is_exact = job.rails == Some(Job::RAILS_SHARE)
            && (self.case.node.gpus.is_empty() || job.placement.gpu.is_some());
        let agrees = selected.iter().all(|nic| steered.contains(nic))
            && steered.first().is_none_or(|best| selected.contains(best))
            && (!is_exact || steered.len() == selected.len());
        if !agrees {
            let detail = format!("{what}: env gives {steered:?}, and select {selected:?}");
            self.failures.push(Failure::new("env and select differ", detail));
        }

        let [libfabric, ucx] =
            ["FI_VERBS_DEVICE_NAME", "UCX_NET_DEVICES"].map(|variable| ask::devices_in(&changes, variable));
        let is_selected = |device: &String| selected.iter().any(|nic| nic.starts_with(&format!("{device}:")));
        if libfabric.iter().flatten().any(|device| !is_selected(device))
            || ucx.iter().any(|ucx| *ucx != devices)
        {
            let detail =
                format!("{what}: {devices:?} are shown, libfabric gets {libfabric:?} and UCX {ucx:?}");
            self.failures.push(Failure::new("env and its variables differ", detail));
        }
    }

    fn compare_c_calls(&mut self, layout: Layout, count: u32) {
        let context = self.c_context("");
        let mut peers = Peers { count, ..Peers::default() };
        if matches!(layout, Layout::Unbound | Layout::Gpu) {
            // Without the peers' places, the call for all ranks knows what each rank knows alone.
            let (all, planned) = (context.select_all(&peers), self.plan("", layout, count));
            self.compare("nicsel_select_all and plan differ", &format!("{peers:?}"), &all, &planned);
            self.compare_all_with_each(&context, &peers, "");
        }
        for placement in layout.place(&self.machine, count).unwrap() {
            match (placement.gpu, placement.binding) {
                (Some(GpuId::Index(gpu)), _) => peers.gpus.push(gpu.to_string()),
                (_, Some(Binding::Cpus(cpus))) => peers.cpus.push(cpus.to_string()),
                _ => peers.cpus.push("unbound".into()),
            }
        }
        self.compare_all_with_each(&context, &peers, "");
    }

    fn compare_on_visible_gpus(&mut self, gpus: u32) {
        let variable = format!("CUDA_VISIBLE_DEVICES={},{}", gpus - 1, gpus - 2);
        let context = self.c_context(&variable);
        self.compare_all_with_each(&context, &Peers { count: 2, ..Peers::default() }, &variable);
    }

    fn compare_all_with_each(&mut self, context: &CContext, peers: &Peers, variable: &str) {
        let (all, each) = (context.select_all(peers), context.select_each(peers));
        self.compare(
            "nicsel_select_all and nicsel_select differ",
            &format!("{peers:?} {variable}"),
            &all,
            &each,
        );
    }

    fn c_context(&self, variables: &str) -> CContext {
        CContext::new(&format!("from={} {}", self.case.tree.root().display(), self.settings), variables)
    }

    fn plan(&self, setting: &str, layout: Layout, count: u32) -> Vec<Vec<String>> {
        let settings = format!("{} {setting}", self.settings);
        let plan = support::plan(&self.machine, &settings, layout, count, Knowledge::Alone);
        plan.ranks.iter().map(|rank| names(&rank.nics)).collect()
    }

    fn compare(&mut self, kind: &str, what: &str, left: &[Vec<String>], right: &[Vec<String>]) {
        if let Some(rank) = (0..left.len().max(right.len())).find(|&rank| left.get(rank) != right.get(rank)) {
            let [left, right] = [left, right].map(|ranks| ranks.get(rank).map(|nics| nics.join(", ")));
            let [left, right] = [left, right].map(Option::unwrap_or_default);
            self.failures
                .push(Failure::new(kind, format!("{what}: rank {rank} gets [{left}] and [{right}]")));
        }
    }
}

fn names(nics: &[Nic]) -> Vec<String> {
    nics.iter().map(Nic::to_string).collect()
}
