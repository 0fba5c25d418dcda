//! Ranks that decide alone, on real machines x every layout x every rank count up to one a core.
//!
//! `cargo test -p nicsel --test grid -- --ignored --nocapture` prints the figures of docs/figures.md.

mod jobs;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;

use nicsel::model::Machine;
use nicsel::{Knowledge, Source};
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

fn measure(path: &Path, jobs_on: fn(&Machine) -> Vec<jobs::Job>) -> Vec<Cell> {
    let name = path.file_name().unwrap().to_str().unwrap().split('.').next().unwrap();
    let machine = &Source::Path(path.into()).load().unwrap();
    let auto = config("gpu=none");
    // The other rules get the ports that nicsel keeps, so that only the balance is compared.
    let ports =
        nicsel::text::join(nicsel::survey(machine, &auto).nics.iter().map(|nic| nic.pci.unwrap()), ",");
    if ports.is_empty() {
        return Vec::new();
    }
    let open_mpi = config(&format!("policy=ompi-ofi accelerator-rank=0 include={ports}"));

    let mut cells = Vec::new();
    for jobs::Job { layout, by_core, placements } in jobs_on(machine) {
        let ranks = placements.len();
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
    cells
}

fn on_recorded_machines(jobs_on: fn(&Machine) -> Vec<jobs::Job>) -> Vec<Cell> {
    let mut files: Vec<_> =
        shared("topologies").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().unwrap() == "xml");
    files.sort();
    let cells: Vec<Cell> = std::thread::scope(|threads| {
        let machines: Vec<_> =
            files.iter().map(|path| threads.spawn(move || measure(path, jobs_on))).collect();
        machines.into_iter().flat_map(|machine| machine.join().unwrap()).collect()
    });
    assert!(cells.iter().all(|cell| !cell.outcomes[0].strays));
    cells
}

/// Prints how each rule did, and holds nicsel to the figures of docs/figures.md and the README.
fn hold(title: &str, published_percent: f64, worst_load: f64, cells: Vec<&Cell>) {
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
    let percent = 100.0 * share(0, |outcome| outcome.optimal);
    // Figures are rounded to one decimal, but 100% means every job.
    let rounding = if published_percent == 100.0 { 0.0 } else { 0.05 };
    assert!(percent >= published_percent - rounding, "{title}: {percent:.2}% are optimal");
    assert!(cells.iter().all(|cell| cell.outcomes[0].excess <= worst_load), "{title}: over {worst_load}x");
}

#[test]
#[ignore = "needs ../shared"]
fn ranks_alone_reach_the_published_figures_on_recorded_machines() {
    let cells = on_recorded_machines(jobs::whole_node);
    let those = |wanted: fn(&Cell) -> bool| cells.iter().filter(|cell| wanted(cell)).collect();

    hold("the seven layouts", 99.0, 1.75, those(|cell| !cell.by_core));
    hold("of those, the even ones", 100.0, 1.0, those(|cell| !cell.by_core && cell.layout != "packed"));
    hold("of those, packed", 94.0, 1.75, those(|cell| cell.layout == "packed"));
    hold(
        "NUMA layouts, a core each",
        100.0,
        1.0,
        those(|cell| cell.by_core && cell.layout.starts_with("numa")),
    );
    hold(
        "socket layouts, a core each",
        96.4,
        1.75,
        those(|cell| cell.by_core && cell.layout.starts_with("socket")),
    );
}

#[test]
#[ignore = "needs ../shared"]
fn jobs_on_a_part_of_a_recorded_machine_reach_the_published_figures() {
    let cells = on_recorded_machines(jobs::part_of_node);
    let of = |layout: &str| cells.iter().filter(|cell| cell.layout == layout).collect();
    hold("a part of the node", 96.0, 2.0, cells.iter().collect());
    for (layout, percent, worst) in [
        ("one socket", 100.0, 1.0),
        ("cores at an offset", 95.0, 2.0),
        ("one mask", 97.9, 2.0),
        ("a few GPUs", 99.6, 2.0),
        ("several on a GPU", 85.5, 2.0),
    ] {
        hold(layout, percent, worst, of(layout));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn ranks_with_several_cores_each_reach_the_published_figures() {
    let cells = on_recorded_machines(jobs::several_cores_each);
    for (layout, percent, worst) in [("several cores each", 96.2, 1.5), ("cores at a stride", 85.8, 2.0)] {
        hold(layout, percent, worst, cells.iter().filter(|cell| cell.layout == layout).collect());
    }
}
