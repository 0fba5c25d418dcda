//! The committed header is what cbindgen makes, followed by abi/inline.h. `make header` rewrites it.

use std::path::Path;

#[test]
fn the_committed_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/capi/mod.rs"));
    let mut made = Vec::new();
    builder.generate().unwrap().write(&mut made);
    made.push(b'\n');
    made.extend(std::fs::read(root.join("abi/inline.h")).unwrap());

    let header = root.join("include/nicsel.h");
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        std::fs::write(&header, &made).unwrap();
    }
    assert!(std::fs::read(header).unwrap() == made, "include/nicsel.h is stale: run `make header`");
}
