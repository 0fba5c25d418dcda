//! The fuzz target of `nicsel ping`. Any input may be refused; none may panic.

use nicsel_cli::ping::{Record, judge};

/// The files that the nodes of a ping leave, parted by 0xff.
pub fn ping(input: &[u8]) {
    let records: Vec<_> = input.split(|&byte| byte == 0xff).map(|file| Record::parse(file).ok()).collect();
    let report = judge(&records, &["n0".into(), "n1".into()]);
    assert!(!report.ok || records.iter().all(Option::is_some));
    serde_json::to_string(&report).unwrap();
}
