//! Replays the inputs that fuzzing found, and runs the fuzz targets briefly on seeded noise.

mod targets;

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SAMPLES: [&[u8]; 3] = [
    include_bytes!("../data/small.hwloc.xml"),
    include_bytes!("../data/small.nccl.xml"),
    include_bytes!("../data/capture-v1.json"),
];

#[test]
fn kept_inputs_no_longer_panic() {
    let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/inputs");
    let mut replayed = 0;
    for file in inputs.read_dir().unwrap().map(Result::unwrap) {
        let target = match file.file_name().to_str().unwrap().split('-').next().unwrap() {
            "settings" => targets::settings,
            "source" => targets::source,
            "sysfs" => targets::sysfs,
            "record" => targets::record,
            "calls" => targets::calls,
            "ping" => targets::ping,
            other => panic!("{other} is not a fuzz target"),
        };
        println!("{:?}", file.file_name());
        target(&std::fs::read(file.path()).unwrap());
        replayed += 1;
    }
    assert_ne!(replayed, 0);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_files_do_not_panic(sample in 0..3usize, edits in prop::collection::vec((any::<prop::sample::Index>(), b'0'..=b'9'), 1..4)) {
        let mut bytes = SAMPLES[sample].to_vec();
        // Changing digits keeps most files readable, so that selection is reached.
        let digits: Vec<usize> = (0..bytes.len()).filter(|&position| bytes[position].is_ascii_digit()).collect();
        edits.iter().for_each(|(position, digit)| bytes[*position.get(&digits)] = *digit);
        targets::source(&bytes);
    }

    #[test]
    fn damaged_ping_records_do_not_panic(edits in prop::collection::vec((any::<prop::sample::Index>(), b'0'..=b'9'), 1..12)) {
        let mut bytes = include_bytes!("inputs/ping-seed").to_vec();
        let digits: Vec<usize> = (0..bytes.len()).filter(|&position| bytes[position].is_ascii_digit()).collect();
        edits.iter().for_each(|(position, digit)| bytes[*position.get(&digits)] = *digit);
        targets::ping(&bytes);
    }

    #[test]
    fn noisy_settings_do_not_panic(text in "((include|exclude|planes|cpus|gpu|rails|local-rank|SLURM_LOCALID|SLURM_TASKS_PER_NODE)=[-0-9a-fx_*:;,./()]{0,9}\n){1,3}") {
        targets::settings(text.as_bytes());
    }

    #[test]
    fn noisy_sysfs_values_do_not_panic(file: u8, value in "[-0-9a-fx:,. ]{0,12}") {
        targets::sysfs(&[&[file], value.as_bytes()].concat());
    }

    #[test]
    fn damaged_records_do_not_panic(edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4)) {
        let mut bytes = include_bytes!("inputs/record-seed-routed").to_vec();
        edits.iter().for_each(|(position, byte)| *position.get_mut(&mut bytes) = *byte);
        targets::record(&bytes);
    }

    #[test]
    fn noisy_calls_do_not_panic(input in prop::collection::vec(any::<u8>(), 0..300)) {
        targets::calls(&input);
    }
}
