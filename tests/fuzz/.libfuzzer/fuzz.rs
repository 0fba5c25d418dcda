//! libFuzzer's way into the target that `$FUZZ_TARGET` names.

#![no_main]

#[path = "../targets.rs"]
mod targets;

libfuzzer_sys::fuzz_target!(|input: &[u8]| match std::env::var("FUZZ_TARGET").as_deref() {
    Ok("settings") => targets::settings(input),
    Ok("source") => targets::source(input),
    Ok("sysfs") => targets::sysfs(input),
    Ok("record") => targets::record(input),
    Ok("calls") => targets::calls(input),
    Ok("ping") => targets::ping(input),
    _ => panic!("set FUZZ_TARGET to settings, source, sysfs, record, calls or ping"),
});
