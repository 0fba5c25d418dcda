//! Replays the inputs that fuzzing found, and runs the fuzz targets briefly on seeded noise.

mod targets;

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

static SAMPLES: [&[u8]; 4] = [
    include_bytes!("../data/small.hwloc.xml"),
    include_bytes!("../data/small.nccl.xml"),
    include_bytes!("../data/capture-v1.json"),
    include_bytes!("../data/capture-v1-roles.json"),
];

#[test]
fn kept_inputs_no_longer_panic() {
    let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/inputs");
    let mut replayed = 0;
    for file in inputs.read_dir().unwrap().map(Result::unwrap) {
        let target = targets::named(file.file_name().to_str().unwrap().split('-').next().unwrap());
        println!("{:?}", file.file_name());
        target(&std::fs::read(file.path()).unwrap());
        replayed += 1;
    }
    assert_ne!(replayed, 0);
}

#[test]
fn the_calls_target_names_every_c_function() {
    let callers = [include_str!("calls.rs"), include_str!("transport_calls.rs")].concat();
    let mut functions = 0;
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("src/capi").read_dir().unwrap() {
        let code = std::fs::read_to_string(file.unwrap().path()).unwrap();
        for rest in code.split("extern \"C\" fn ").skip(1) {
            let name = rest.split('(').next().unwrap();
            assert!(callers.contains(&format!("{name}(")), "{name} is not fuzzed");
            functions += 1;
        }
    }
    assert_ne!(functions, 0);
}

#[test]
#[cfg(target_endian = "little")]
fn the_netlink_seed_has_an_address_and_three_next_hops() {
    assert_eq!(nicsel::edge::count_in_datagram(include_bytes!("inputs/netlink-seed")).unwrap(), (1, 3));
}

/// Changing only digits keeps most files readable, so that what lies beyond the parser is reached.
fn with_other_digits(sample: &'static [u8], most: usize) -> impl Strategy<Value = Vec<u8>> {
    let digits: Vec<usize> =
        (0..sample.len()).filter(|&position| sample[position].is_ascii_digit()).collect();
    damaged(sample, (prop::sample::select(digits), b'0'..=b'9'), most)
}

fn with_other_bytes(sample: &'static [u8]) -> impl Strategy<Value = Vec<u8>> {
    damaged(sample, (0..sample.len(), any::<u8>()), 3)
}

/// `edit` gives a position and the byte to put there.
fn damaged(
    sample: &'static [u8],
    edit: impl Strategy<Value = (usize, u8)>,
    most: usize,
) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(edit, 1..=most).prop_map(move |edits| {
        let mut bytes = sample.to_vec();
        for (position, byte) in edits {
            bytes[position] = byte;
        }
        bytes
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_files_do_not_panic(bytes in prop::sample::select(&SAMPLES[..]).prop_flat_map(|sample| with_other_digits(sample, 3))) {
        targets::source(&bytes);
    }

    #[test]
    fn damaged_records_do_not_panic(bytes in with_other_bytes(include_bytes!("inputs/record-seed-routed"))) {
        targets::record(&bytes);
    }

    #[test]
    fn damaged_datagrams_do_not_panic(bytes in with_other_bytes(include_bytes!("inputs/netlink-seed"))) {
        targets::netlink(&bytes);
    }

    #[test]
    fn damaged_site_files_do_not_panic(bytes in with_other_bytes(include_bytes!("inputs/site-seed"))) {
        targets::site(&bytes);
    }

    #[test]
    fn damaged_lists_of_visible_gpus_do_not_panic(bytes in with_other_digits(include_bytes!("inputs/visible-seed"), 6)) {
        targets::visible(&bytes);
    }

    #[test]
    fn noisy_host_lists_do_not_panic(text in r"([a-c0.,\]]{0,3}(\[[019]{1,2}([-,][019]{1,2})?\])?){1,3}") {
        targets::hosts(text.as_bytes());
    }

    #[test]
    fn noisy_settings_do_not_panic(text in "((include|exclude|planes|cpus|gpu|rails|local-rank|SLURM_LOCALID|SLURM_TASKS_PER_NODE)=(hwloc:|0x)?[-0-9a-fx_*:;,./()]{0,9}\n){1,3}") {
        targets::settings(text.as_bytes());
    }

    #[test]
    fn noisy_sysfs_values_do_not_panic(place: [u8; 3], value in "[-0-9a-fx:,. ]{0,12}") {
        targets::sysfs(&[&place, value.as_bytes()].concat());
    }

    #[test]
    fn noisy_calls_do_not_panic(input in prop::collection::vec(any::<u8>(), 0..300)) {
        targets::calls(&input);
    }
}
