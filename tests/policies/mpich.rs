use nicsel::model::{Kind, Machine, PortState};
use nicsel::{Entry, Knowledge, Offer, Reason, Selection, Source, WarningCode};

use crate::support::*;

const PREFERRED: &str = "MPIR_CVAR_CH4_OFI_PREF_NIC";
const MOST: &str = "MPIR_CVAR_CH4_OFI_MAX_NICS";

fn from_list(entries: &[Entry], pairs: Pairs<'_>) -> Selection {
    select_from("mpich", &Machine::default(), Offer::Entries(entries.to_vec()), pairs)
}

fn by_rank(machine: &Machine, cpus: &[&str], knowledge: Knowledge) -> String {
    plan(&config("mpich", &[]), machine, &on_cpus(cpus), knowledge)
}

#[test]
fn live_entries_with_distinct_addresses_are_sorted_bytewise() {
    let mut entries = [
        entry("verbs", "mlx5_2", Some("02:00.0")),
        entry("verbs", "mlx5_2-dgram", Some("02:00.0")),
        entry("verbs", "mlx5_10", Some("0a:00.0")),
        entry("verbs", "mlx5_0", Some("01:00.0")),
        entry("verbs", "rxe0", None),
        entry("tcp", "eth0", Some("0b:00.0")),
    ];
    entries[3].link_down = true;
    let selection = from_list(&entries, &[(MOST, "-1")]);
    assert_eq!(devices(&selection), "mlx5_10 mlx5_2");
    let reasons = ["mlx5_2-dgram:1", "mlx5_0:1", "rxe0:1", "eth0"].map(|port| reason(&selection, port));
    assert_eq!(reasons, [Reason::Duplicate, Reason::PortDown, Reason::Unsupported, Reason::OtherType]);
}

#[test]
fn without_pci_addresses_the_first_entry_serves_all() {
    let entries = ["rxe2", "rxe1"].map(|domain| entry("verbs", domain, None));
    assert_eq!(devices(&from_list(&entries, &[("local-rank", "1"), (MOST, "-1")])), "rxe2");
}

#[test]
fn an_address_of_zeros_makes_only_the_first_close() {
    let entries = [entry("verbs", "a", Some("01:00.0")), entry("verbs", "b", Some("00:00.0"))];
    assert_eq!(devices(&from_list(&entries, &[("local-rank", "1")])), "a");
}

#[test]
fn at_most_128_nics_are_kept() {
    let selection = select("mpich", &machine(nics_on(&[0; 130])), &[(MOST, "-1"), ("cpus", "8")]);
    assert_eq!((selection.nics.len(), reason(&selection, "nic128:1")), (128, Reason::OverLimit));
}

#[test]
fn ranks_with_the_same_close_nics_take_turns() {
    let machine = machine(nics_on(&[0, 0, 2, 2]));
    let cyclic = ["0", "8", "1", "9"];
    assert_eq!(by_rank(&machine, &cyclic, Knowledge::Everyone), "nic0 nic2 nic1 nic3");
    assert_eq!(by_rank(&machine, &cyclic, Knowledge::Alone), "nic0 nic3 nic0 nic3");
    assert_eq!(by_rank(&machine, &["0-7", "8-15", "0-7"], Knowledge::Everyone), "nic0 nic2 nic1");
    // No NIC is close to CPU 4, so all are, and the sets overlap.
    assert_eq!(by_rank(&machine, &["0", "8", "1", "4"], Knowledge::Everyone), "nic0 nic3 nic0 nic3");
}

#[test]
fn close_nics_are_opened_first() {
    let machine = machine(nics_on(&[2, 0, 0]));
    let with = |pairs: Pairs<'_>| {
        select("mpich", &machine, &[&[("cpus", "0"), ("local-rank", "1")], pairs].concat())
    };
    assert_eq!(
        ["", "2", "-1"].map(|most| devices(&with(&[(MOST, most)]))),
        ["nic2", "nic2 nic1", "nic2 nic1 nic0"]
    );
    assert_eq!(devices(&with(&[(MOST, "-1"), ("rails", "2")])), "nic2 nic1");
    assert_eq!([reason(&with(&[]), "nic0:1"), reason(&with(&[]), "nic1:1")], [Reason::Far, Reason::Balanced]);

    assert_eq!(devices(&with(&[(PREFERRED, "0")])), "nic0");
    assert_eq!(reason(&with(&[(PREFERRED, "0")]), "nic1:1"), Reason::NotIncluded);
    let past_the_end = with(&[(PREFERRED, "3")]);
    assert_eq!(devices(&past_the_end), "nic2");
    assert!(warnings(&past_the_end, WarningCode::SurprisingSetting).contains(PREFERRED));
}

fn slingshot(nodes: u32, nics: &[u32]) -> Machine {
    let mut machine = machine_of(nodes, nics_on(nics));
    machine.devices.iter_mut().for_each(|device| device.ports[0] = port(1, Kind::Slingshot));
    machine
}

#[test]
fn only_slingshot_on_8_or_16_numa_nodes_has_a_rule_of_its_own() {
    let pairs = [1, 1, 3, 3, 5, 5, 7, 7];
    let one_on_each = ["28", "24", "20", "16", "12", "8", "4", "0"];
    let of = |machine: &Machine| by_rank(machine, &one_on_each, Knowledge::Everyone);
    assert_eq!(of(&machine_of(8, nics_on(&pairs))), "nic6 nic1 nic4 nic3 nic2 nic5 nic0 nic7");
    assert_eq!(of(&slingshot(10, &pairs)), "nic6 nic1 nic4 nic3 nic2 nic5 nic0 nic7");
    assert_eq!(of(&slingshot(8, &pairs)), "nic7 nic6 nic5 nic4 nic3 nic2 nic1 nic0");
    assert_eq!(of(&slingshot(16, &pairs)), "nic7 nic6 nic5 nic4 nic3 nic2 nic1 nic0");
}

#[test]
fn the_second_of_a_pair_keeps_its_node_when_the_first_is_down() {
    let mut machine = slingshot(8, &[1, 1, 3, 3, 5, 5, 7, 7]);
    machine.devices[2].ports[0].state = Some(PortState::Down);
    assert_eq!(by_rank(&machine, &["12", "13"], Knowledge::Alone), "nic3 nic3");
}

/// What MPICH's own selection code gave each rank: see tests/data/mpich/README.md.
#[test]
fn slingshot_nodes_get_mpichs_own_answers() {
    for name in ["snc4-8cxi", "nps4-2cxi"] {
        let path = format!("{}/tests/data/mpich/{name}", env!("CARGO_MANIFEST_DIR"));
        let machine = Source::Path(format!("{path}.xml").into()).load().unwrap();
        let answers = std::fs::read_to_string(format!("{path}.tsv")).unwrap();
        assert_eq!(answers.lines().count(), 67);
        for line in answers.lines().skip(1) {
            let [_, size, rank, cpus, nic] = line.split('\t').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let selection =
                select("mpich", &machine, &[("local-size", size), ("local-rank", rank), ("cpus", cpus)]);
            assert_eq!(devices(&selection), nic.replace("cxi", "hsn"), "{name}: {line}");
        }
    }
}

#[test]
fn each_variable_has_three_spellings_of_which_mpir_cvar_wins() {
    let machine = machine(nics_on(&[0, 0, 0, 0]));
    let with = |variables: Pairs<'_>| {
        let value =
            |name: &str| variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.to_string());
        let config = settings("mpich", &[]).resolve_in(&value)?;
        nicsel::select(&machine, &config, config.job()).map(|selection| devices(&selection))
    };
    let all = [("MPICH_CH4_OFI_PREF_NIC", "1"), ("MPIR_PARAM_CH4_OFI_PREF_NIC", "2"), (PREFERRED, "3")];
    assert_eq!([1, 2, 3].map(|count| with(&all[..count]).unwrap()), ["nic1", "nic2", "nic3"]);
    for prefix in ["MPICH", "MPIR_PARAM"] {
        assert_eq!(with(&[(&format!("{prefix}_CH4_OFI_MAX_NICS"), "2")]).unwrap(), "nic0 nic1");
        let skip = format!("{prefix}_OFI_SKIP_IPV6");
        assert!(with(&[(&skip, "maybe")]).unwrap_err().to_string().contains(&skip));
    }
}

#[test]
fn bad_settings_are_named() {
    for bad in [(PREFERRED, "mlx5_0"), (MOST, "0"), (MOST, "all"), ("MPIR_CVAR_OFI_SKIP_IPV6", "maybe")] {
        assert_refused("mpich", &[bad]);
    }
}
