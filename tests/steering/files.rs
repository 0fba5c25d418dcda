//! What the user has set outside the environment holds as a variable would.

use nicsel::edge::steering::Client;

use crate::support::assert_has;
use crate::support::node::Node;
use crate::{Steered, rank};

/// A rank with a folder that has `files`. `DIR` in `variables` stands for the folder.
fn with_files<T>(files: &[(&str, &str)], variables: &str, ask: impl Fn(&mut Steered) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("lib")).unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let node = Node::with_addresses(&["10.1.0.1/24", "10.1.0.2/24", "10.1.0.3/24", "10.1.0.4/24"]);
    let variables =
        format!("{} {}", variables.replace("DIR/", &format!("{}/", folder.path().display())), rank(3, 4));
    ask(&mut Steered::on(node.source(), &variables))
}

#[test]
fn devices_that_a_librarys_file_names_get_no_variable() {
    for (file, text, variables, name) in [
        (".nccl.conf", "# site\r\nNCCL_IB_HCA==n0\r\n", "HOME=DIR/", "NCCL_IB_HCA"),
        ("own", "NCCL_IB_HCA=n0", "NCCL_CONF_FILE=DIR/own", "NCCL_IB_HCA"),
        ("ucx.conf", "\u{feff}UCX_NET_DEVICES = n0:1 ; the first", "HOME=DIR/", "UCX_NET_DEVICES"),
        ("ucx.conf", "[ours]\nUCX_NET_DEVICES=n0:1", "UCX_CONFIG_DIR=DIR/", "UCX_NET_DEVICES"),
        ("ucx.conf", "UCX_TLS=rc\nUCX_TLS=tcp,sm,self", "HOME=DIR/", "UCX_NET_DEVICES"),
        ("etc/ucx/ucx.conf", "UCX_NET_DEVICES=n0:1", "LD_LIBRARY_PATH=DIR/lib", "UCX_NET_DEVICES"),
        ("etc/libfabric.conf", "FI_VERBS_IFACE=eth0\n", "LD_LIBRARY_PATH=DIR/lib", "FI_VERBS_DEVICE_NAME"),
    ] {
        let is_set =
            |text: &str| with_files(&[(file, text)], variables, |process| process.set().contains_key(name));
        assert!(!is_set(text), "{file}: {text}");
        let commented: String = text.lines().map(|line| format!("#{line}\n")).collect();
        assert!(is_set(&commented), "{file}: {commented}");
    }
}

#[test]
fn a_list_keeps_the_device_that_a_file_names() {
    let four = "n0 n1 n2 n3";
    let ucx = [("ucx.conf", "UCX_NET_DEVICES=n0:1")];
    assert_eq!(with_files(&ucx, "HOME=DIR/", |process| process.devices(Client::Ucx, four)), four);
    let mca = [(".openmpi/mca-params.conf", "btl_openib_if_include = n0")];
    assert_eq!(with_files(&mca, "HOME=DIR/", |process| process.devices(Client::Program, four)), four);
    let log = with_files(&ucx, "HOME=DIR/", |process| process.changes().explanation.concat());
    assert_has(&log, &["leaving the devices to UCX_NET_DEVICES in /", "ucx.conf"]);
}

#[test]
fn a_variable_wins_over_a_file_and_one_file_over_another() {
    let files = [("ucx.conf", "UCX_TLS=tcp"), ("lib/ucx.conf", "UCX_TLS=rc")];
    let ports = |variables| with_files(&files, variables, |process| process.ucx_ports());
    assert_eq!(ports("HOME=DIR/"), "all");
    assert_eq!(ports("HOME=DIR/ UCX_TLS=rc"), "n3:1,n0:1");
    assert_eq!(ports("HOME=DIR/ UCX_CONFIG_DIR=DIR/lib"), "n3:1,n0:1");
}

#[test]
fn ucxs_file_is_read_as_ucx_reads_it() {
    let is_set = |text, name| {
        with_files(&[("ucx.conf", text)], "HOME=DIR/", |process| process.set().contains_key(name))
    };
    assert!(
        is_set("UCX_TLS=rc\t; ^ib", "UCX_NET_DEVICES") && !is_set("UCX_TLS=tcp\t; not,rc", "UCX_NET_DEVICES")
    );
    assert!(is_set("UCX_LOG_LEVEL=warn\n  UCX_NET_DEVICES=n0:1", "UCX_NET_DEVICES"));
    assert!(!is_set("[ours]\n  UCX_NET_DEVICES=n0:1", "UCX_NET_DEVICES"));
    assert!(!is_set("[Grace]\nCPU model=Grace\nUCX_NET_DEVICES=n0:1", "UCX_NET_DEVICES"));
    assert!(is_set("NCCL_IB_HCA=n0", "NCCL_IB_HCA"));
}

#[test]
fn a_stripe_counts_unless_it_is_for_one_model_of_cpu() {
    let ports = |text| with_files(&[("ucx.conf", text)], "HOME=DIR/", |process| process.ucx_ports());
    assert_eq!(ports("[Vera]\nCPU model=Vera\nUCX_MAX_RNDV_RAILS=4"), "n3:1,n0:1");
    assert_eq!(ports("[Vera]\nCPU model=Vera\n[all]\nUCX_MAX_RNDV_RAILS=1"), "n3:1");
}

#[test]
fn vllms_variables_and_an_unsteered_librarys_are_left_alone() {
    for (variables, name) in [
        ("VLLM_NIC_SELECTION_VARS=UCX_NET_DEVICES:1", "UCX_NET_DEVICES"),
        ("VLLM_NIC_SELECTION_VARS=UCX_NET_DEVICES:1,NCCL_IB_HCA", "NCCL_IB_HCA"),
        ("NICSEL_UNSTEERED=nccl,Libfabric", "FI_VERBS_DEVICE_NAME"),
    ] {
        let is_set = |variables| with_files(&[], variables, |process| process.set().contains_key(name));
        assert!(is_set("") && !is_set(variables), "{variables}");
    }
}
