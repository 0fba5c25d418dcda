//! Settings, as people type them.

use nicsel::{Context, Job, Settings, Source};

use crate::support::*;

fn on_gpu_node(name: &str, value: &str) -> nicsel::Selection {
    let config =
        settings("example=gpu-node rails=all").set(name, value).unwrap().resolve_in(&|_| None).unwrap();
    Context::new(config).unwrap().select(&Job::default()).unwrap()
}

#[test]
fn case_blanks_and_stray_commas_change_nothing() {
    for (name, clean, typed) in [
        ("rails", "all", " ALL "),
        ("policy", "nccl", "NCCL"),
        ("example", "two-planes", " Two-Planes"),
        ("include", "mlx5_1,mlx5_2", ",mlx5_1, ,mlx5_2,"),
        ("include", "kind=roce", "KIND = RoCE"),
        ("exclude", "", ","),
        ("cpus", "40-41", "40-41, "),
        ("cpus", "unbound", "Unbound"),
    ] {
        assert_eq!(on_gpu_node(name, typed).nics, on_gpu_node(name, clean).nics, "{name}={typed}");
    }
}

#[test]
fn a_prefix_is_pointed_to_its_wildcard() {
    assert_has(&warnings(&on_gpu_node("include", "mlx5")), &["try mlx5*"]);
    assert!(!warnings(&on_gpu_node("include", "bnxt")).contains("try"));
}

#[test]
fn a_port_that_a_pattern_includes_in_vain_serves_once_it_is_named() {
    assert_has(&verdict(&on_gpu_node("include", "mlx5_*"), "mlx5_8:1"), &["NICSEL_INCLUDE=mlx5_8"]);
    assert_eq!(nics(&on_gpu_node("include", "mlx5_8")), "mlx5_8:1 gid 3");
}

#[test]
fn clearing_one_source_leaves_the_other() {
    let source = |pairs: &[(&str, &str)], variable: &str| {
        let mut settings = Settings::new();
        pairs.iter().for_each(|(name, value)| _ = settings.set(name, value).unwrap());
        let config = settings.resolve_in(&|name| (name == variable).then(|| "roce-pod".into())).unwrap();
        match config.source() {
            Source::Example(name) => name.clone(),
            other => format!("{other:?}"),
        }
    };
    assert_eq!(source(&[("example", "gpu-node"), ("from", "")], ""), "gpu-node");
    assert_eq!(source(&[("from", "x"), ("example", "")], ""), "Path(\"x\")");
    assert_eq!(source(&[("example", "gpu-node"), ("example", "")], "NICSEL_EXAMPLE"), "Live");
    assert_eq!(source(&[("from", "")], "NICSEL_EXAMPLE"), "roce-pod");
    assert_has(&Settings::new().set("example", "nosuch").unwrap_err().to_string(), &["nosuch", "gpu-node"]);
}

#[test]
fn a_forced_gid_index_that_only_one_port_has_decides_the_class_of_address() {
    assert_eq!(nics(&select(&example("roce-pod"), "gid-index=1")), "mlx5_1:1 gid 1");
}
