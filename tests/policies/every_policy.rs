//! What holds under all policies.

use std::path::Path;

use nicsel::model::{Kind, Machine, PortState};
use nicsel::{
    Context, EXAMPLES, Job, Knowledge, Layout, Nic, Policy, Reason, Rejection, Settings, Source, capture,
};

use crate::support::*;

const ALLOW_IB: (&str, &str) = ("btl_openib_allow_ib", "1");

fn policies() -> impl Iterator<Item = &'static str> {
    Policy::NAMES.iter().map(|(name, _)| *name)
}

/// A rank gets what the plan shows for it, and every port is either given or has a verdict.
fn check_plans(name: &str, machine: &Machine) {
    let all = machine
        .devices
        .iter()
        .flat_map(|device| device.ports.iter().map(|port| format!("{}:{}", device.name, port.number)));
    let mut all: Vec<String> = all.collect();
    all.sort();
    for (policy, rails) in policies().flat_map(|policy| [(policy, ""), (policy, "2")]) {
        let config = config(policy, &[ALLOW_IB, ("rails", rails), ("accelerator-rank", "0")]);
        for placements in Layout::NAMES.iter().filter_map(|(_, layout)| layout.place(machine, 5).ok()) {
            let plan = nicsel::plan(machine, &config, &placements, Knowledge::Everyone).unwrap();
            for rank in &plan.ranks {
                let mut job = config.job().clone();
                (job.local_rank, job.peers) = (Some(rank.local_rank), placements.clone());
                let selection = nicsel::select(machine, &config, &job).unwrap();
                assert_eq!(selection.nics, rank.nics, "{policy} on {name}");
                assert_eq!(selection.nics.is_empty(), plan.loads.is_empty(), "{policy} on {name}");
                assert!(rails.is_empty() || selection.nics.len() <= 2, "{policy} on {name}");
                let given = selection.nics.iter().map(Nic::name);
                let mut judged: Vec<String> =
                    given.chain(selection.rejected.iter().map(Rejection::name)).collect();
                judged.sort();
                assert_eq!(judged, all, "{policy} on {name}");
            }
        }
    }
}

#[test]
fn plans_and_verdicts_are_whole_on_the_built_in_machines() {
    for name in EXAMPLES {
        check_plans(name, &Source::Example(name.to_string()).load().unwrap());
    }
    check_plans("a machine of which nothing is known", &Machine::default());
}

#[test]
#[ignore = "needs ../shared"]
fn plans_and_verdicts_are_whole_on_recorded_machines() {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/topologies").read_dir().unwrap();
    let paths = files.map(|file| file.unwrap().path());
    let paths: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "xml")).collect();
    assert!(!paths.is_empty());
    for path in paths {
        check_plans(&path.to_string_lossy(), &Source::Path(path.clone()).load().unwrap());
    }
}

#[test]
fn a_thousand_ranks_all_get_a_nic() {
    let machine = Source::Example("gpu-node".into()).load().unwrap();
    for policy in policies().filter(|&policy| policy != "auto") {
        for layout in [Layout::Packed, Layout::Gpu] {
            let ranks = layout.place(&machine, 1024).unwrap();
            let plan = nicsel::plan(&machine, &config(policy, &[]), &ranks, Knowledge::Everyone).unwrap();
            assert_eq!(plan.ranks.iter().filter(|rank| !rank.nics.is_empty()).count(), 1024, "{policy}");
        }
    }
}

#[test]
fn nicsels_own_lists_and_gid_index_still_apply() {
    let two = machine(nics_on(&[0, 0]));
    let roce = with_gids(Kind::Roce, &["fe80::1 v1", "fe80::1 v2", "10.0.0.1 v2", "10.9.0.1 v2"]);
    for policy in policies() {
        let selection = select(policy, &two, &[ALLOW_IB, ("exclude", "nic0")]);
        assert_eq!((devices(&selection).as_str(), reason(&selection, "nic0:1")), ("nic1", Reason::Excluded));
        assert_eq!(devices(&select(policy, &two, &[ALLOW_IB, ("include", "nic1")])), "nic1", "{policy}");
        let forced = [("gid-index", "1"), ("UCX_IB_GID_INDEX", "2"), ("NCCL_IB_GID_INDEX", "2")];
        assert_eq!(gid_index(&select(policy, &roce, &forced)), Some(1), "{policy}");
        assert_eq!(gid_index(&select(policy, &roce, &[("include", "10.9.0.0/16")])), Some(3), "{policy}");
        assert_eq!(reason(&select(policy, &roce, &[("gid-index", "7")]), "mlx5_0:1"), Reason::BadGidIndex);
    }
}

#[test]
fn the_callers_value_wins_over_the_variable_under_any_of_its_names() {
    let mut one = machine(vec![device("mlx5_0", &[Kind::Roce])]);
    one.devices[0].ports[0].pkeys = vec![0xffff, 0x8001, 0x8002];
    let index = |pairs: Pairs<'_>, variable: &str| {
        let config =
            settings("ompi-openib", pairs).resolve_in(&|name| (name == variable).then(|| "1".into()));
        nicsel::select(&one, &config.unwrap(), &Job::default()).unwrap().nics[0].pkey_index
    };
    for variable in ["OMPI_MCA_btl_openib_pkey", "OMPI_MCA_btl_openib_ib_pkey_val"] {
        assert_eq!(index(&[], variable), 1);
        for name in ["btl_openib_pkey", "OMPI_MCA_btl_openib_pkey", "btl_openib_ib_pkey_val"] {
            assert_eq!((index(&[(name, "2")], variable), index(&[(name, "")], variable)), (2, 0));
        }
    }
}

#[test]
fn other_upstreams_settings_are_not_read_and_unknown_ones_are_refused() {
    let bad = [("UCX_NET_DEVICES", "all,x"), ("btl_openib_max_btls", "0"), ("NCCL_IB_HCA", "^")];
    assert_eq!(devices(&select("auto", &machine(nics_on(&[0])), &bad)), "nic0");
    assert!(Settings::new().set("UCX_TLS", "rc").unwrap_err().to_string().contains("UCX_TLS"));
}

#[test]
fn after_a_refresh_a_rank_keeps_what_works_and_leaves_what_died() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for policy in policies() {
        let mut machine = machine(nics_on(&[0, 0, 2]));
        let mut settings = settings(policy, &[ALLOW_IB, ("cpus", "0"), ("rails", "1")]);
        settings.set_source(Source::Path(file.path().into()));
        std::fs::write(&file, capture::write(&machine)).unwrap();
        let context = Context::new(settings.resolve_in(&|_| None).unwrap()).unwrap();
        let after_deaths = [2, 0].map(|dead| {
            machine.devices[dead].ports[0].state = Some(PortState::Down);
            std::fs::write(&file, capture::write(&machine)).unwrap();
            context.refresh().unwrap();
            devices(&context.select(&Job::default()).unwrap())
        });
        assert_eq!(after_deaths, ["nic0", "nic1"], "{policy}");
    }
}

#[test]
fn a_mirror_warns_of_a_variable_that_it_does_not_follow() {
    let warnings = |policy: &str| {
        let variables = |name: &str| (name == "NCCL_TOPO_FILE").then(|| "topo.xml".into());
        let config = Settings::new().set("policy", policy).unwrap().resolve_in(&variables).unwrap();
        nicsel::survey(&Source::Example("dgx-storage".into()).load().unwrap(), &config).warnings
    };
    assert!(
        warnings("nccl")
            .iter()
            .any(|it| it.detail.contains("NCCL_TOPO_FILE") && it.detail.contains("NCCL 2.30"))
    );
    assert!(warnings("ucx").iter().all(|it| !it.detail.contains("NCCL_TOPO_FILE")));
}
