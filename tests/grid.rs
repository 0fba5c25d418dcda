//! Ranks that decide alone, on real machines x every layout x every rank count up to one a core.
//!
//! `cargo test -p nicsel --test grid -- --ignored --nocapture` prints the figures of docs/figures.md.

mod support;

use std::collections::BTreeMap;
use std::path::Path;

use nicsel::model::{CpuSet, Machine};
use nicsel::{Binding, Knowledge, Layout, Placement, Source};
use support::{config, oracle, shared};

const RULES: [&str; 3] = ["nicsel", "local_rank % nics", "Open MPI"];

/// One job on one machine.
struct Cell {
    layout: &'static str,
    /// Whether each rank has one core of its socket or NUMA node, rather than the whole.
    by_core: bool,
    description: String,
    /// For each rule.
    outcomes: [Outcome; 3],
}

struct Outcome {
    optimal: bool,
    strays: bool,
    /// The busiest NIC's load over that in the best plan.
    excess: f64,
}

/// As `--bind-to core` places ranks within their domains.
fn on_cores(machine: &Machine, placements: &[Placement]) -> Vec<Placement> {
    let mut taken = BTreeMap::<&CpuSet, usize>::new();
    let mut bound = Vec::new();
    for placement in placements {
        let Some(Binding::Cpus(domain)) = &placement.binding else { unreachable!() };
        let cores: Vec<u32> = domain.intersection(&machine.topology.cores).iter().collect();
        let turn = taken.entry(domain).or_default();
        bound.push(Placement::on_cpus([cores[*turn % cores.len()]].into_iter().collect()));
        *turn += 1;
    }
    bound
}

fn measure(path: &Path) -> Vec<Cell> {
    let name = path.file_name().unwrap().to_str().unwrap().split('.').next().unwrap();
    let machine = &Source::Path(path.into()).load().unwrap();
    let auto = config("");
    // The other rules get the ports that nicsel keeps, so that only the balance is compared.
    let ports =
        nicsel::text::join(nicsel::survey(machine, &auto).nics.iter().map(|nic| nic.pci.unwrap()), ",");
    let open_mpi = config(&format!("policy=ompi-ofi accelerator-rank=0 include={ports}"));

    let mut cells = Vec::new();
    for &(layout, kind) in Layout::NAMES.iter().filter(|_| !ports.is_empty()) {
        let most = if kind == Layout::Gpu { 4 * machine.gpus.len() } else { machine.topology.cores.len() };
        for (ranks, by_core) in (1..=most).flat_map(|ranks| [(ranks, false), (ranks, true)]) {
            let placements = match (kind.place(machine, ranks as u32).unwrap(), by_core) {
                (whole, false) => whole,
                (whole, true) if layout.contains('-') => on_cores(machine, &whole),
                _ => continue,
            };
            let plan = |config, knowledge| nicsel::plan(machine, config, &placements, knowledge).unwrap();
            // The property tests hold this plan to an exhaustive search.
            let informed = plan(&auto, Knowledge::Everyone);
            let (problem, best) = oracle::of_plan(machine, &placements, &informed, 1);
            let best = problem.score(&best);
            let plans = [
                oracle::hands(&plan(&auto, Knowledge::Alone), &informed),
                (0..ranks).map(|rank| vec![rank % informed.loads.len()]).collect(),
                oracle::hands(&plan(&open_mpi, Knowledge::Everyone), &informed),
            ];
            let outcomes = plans.map(|hands| problem.score(&hands)).map(|score| Outcome {
                optimal: score == best,
                strays: score.strays > 0,
                excess: score.pressure[0] as f64 / best.pressure[0] as f64,
            });
            cells.push(Cell {
                layout,
                by_core,
                description: format!("{name}, {layout}, {ranks} ranks"),
                outcomes,
            });
        }
    }
    cells
}

/// Prints how each rule did, and gives the share of the cells in which nicsel is optimal.
fn summarise(title: &str, cells: Vec<&Cell>) -> f64 {
    println!("{title}: {} jobs", cells.len());
    let share = |rule: usize, test: fn(&Outcome) -> bool| {
        cells.iter().filter(|cell| test(&cell.outcomes[rule])).count() as f64 / cells.len() as f64
    };
    for (rule, name) in RULES.iter().enumerate() {
        let worst = cells
            .iter()
            .rev()
            .max_by(|a, b| a.outcomes[rule].excess.total_cmp(&b.outcomes[rule].excess))
            .unwrap();
        println!(
            "  {name:17} optimal {:5.1}%, a rank needlessly far {:5.1}%, worst load {:.2}x ({})",
            100.0 * share(rule, |outcome| outcome.optimal),
            100.0 * share(rule, |outcome| outcome.strays),
            worst.outcomes[rule].excess,
            worst.description
        );
    }
    share(0, |outcome| outcome.optimal)
}

#[test]
#[ignore = "needs ../shared"]
fn ranks_alone_reach_the_published_figures_on_recorded_machines() {
    let topologies = shared("topologies");
    let mut files: Vec<_> = topologies.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().unwrap() == "xml");
    files.sort();
    let cells: Vec<Cell> = std::thread::scope(|threads| {
        let machines: Vec<_> = files.iter().map(|path| threads.spawn(|| measure(path))).collect();
        machines.into_iter().flat_map(|machine| machine.join().unwrap()).collect()
    });
    let those = |wanted: fn(&Cell) -> bool| cells.iter().filter(|cell| wanted(cell)).collect();

    assert!(cells.iter().all(|cell| !cell.outcomes[0].strays));
    // The percentages of docs/figures.md and the README.
    let published: [(&str, f64, Vec<&Cell>); 5] = [
        ("the seven layouts", 99.0, those(|cell| !cell.by_core)),
        ("of those, the even ones", 100.0, those(|cell| !cell.by_core && cell.layout != "packed")),
        ("of those, packed", 94.0, those(|cell| cell.layout == "packed")),
        ("NUMA layouts, a core each", 100.0, those(|cell| cell.by_core && cell.layout.starts_with("numa"))),
        (
            "socket layouts, a core each",
            96.4,
            those(|cell| cell.by_core && cell.layout.starts_with("socket")),
        ),
    ];
    for (title, figure, cells) in published {
        let percent = 100.0 * summarise(title, cells);
        // Figures are rounded to one decimal, but 100% means every job.
        let rounding = if figure == 100.0 { 0.0 } else { 0.05 };
        assert!(percent >= figure - rounding, "{title}: {percent:.2}% are optimal, not {figure}%");
    }
}
