//! The probe, as far as a machine without RDMA can show it. The lab has the rest.

use nicsel::model::{Device, Kind, Port};
use nicsel::{Context, ErrorKind, Job, Settings};

use crate::support::*;

#[test]
fn every_build_asks_libibverbs() {
    let mut settings = Settings::new();
    settings
        .set("probe", "1")
        .unwrap()
        .describe(Device::new("absent0", vec![Port::new(1, Kind::InfiniBand)]));
    match Context::new(settings.resolve_in(&|_| None).unwrap()) {
        Ok(context) => {
            let selection = context.select(&Job::default()).unwrap();
            assert_has(&verdict(&selection, "absent0:1"), &["cannot_open", "libibverbs does not list it"]);
        }
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert_has(&error.to_string(), &["cannot load libibverbs"]);
        }
    }
}
