//! libFuzzer's way into the target that `$FUZZ_TARGET` names.

#![no_main]

#[path = "../../../cli/tests/ping/fuzz.rs"]
mod ping;
#[path = "../targets.rs"]
mod targets;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    match std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET names a target").as_str() {
        "ping" => ping::ping(input),
        name => targets::named(name)(input),
    }
});
