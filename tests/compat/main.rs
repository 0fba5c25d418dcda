//! The Rust API of release 1.0 still exists. The compiler is the judge of `rust_api`.

#[path = "1.0/rust_api.rs"]
mod rust_api;

use nicsel::{Reason, WarningCode};

#[test]
fn every_reason_and_warning_keeps_its_code() {
    let reasons = Reason::ALL.iter().map(|reason| format!("Reason::{reason:?} {}", reason.code()));
    let warnings =
        WarningCode::ALL.iter().map(|warning| format!("WarningCode::{warning:?} {}", warning.code()));
    let today: Vec<String> = reasons.chain(warnings).collect();
    for code in include_str!("1.0/codes").lines() {
        assert!(today.iter().any(|known| known == code), "{code} is gone");
    }
}
