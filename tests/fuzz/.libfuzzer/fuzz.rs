//! libFuzzer's way into the target that `$FUZZ_TARGET` names.

#![no_main]

#[path = "../targets.rs"]
mod targets;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    targets::named(&std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET names a target"))(input)
});
