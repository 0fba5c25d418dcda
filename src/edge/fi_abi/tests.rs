//! Has a C compiler check every offset, size and constant that Rust assumes against the real headers.

use std::io::Write;
use std::process::{Command, Stdio};

use super::*;

const INCLUDES: &str = "#include <stddef.h>\n#include <infiniband/verbs.h>\n#include <rdma/fabric.h>\n\
                        #include <rdma/fi_eq.h>\n#include <rdma/fi_errno.h>\n";

pub struct Layout {
    pub name: &'static str,
    pub size: usize,
    /// Name, offset and size.
    pub fields: &'static [(&'static str, usize, usize)],
}

fn field_claim(name: &str, field: &str, offset: usize, size: usize) -> String {
    let field = field.trim_start_matches("r#");
    format!("offsetof(struct {name}, {field}) == {offset} && sizeof(((struct {name} *)0)->{field}) == {size}")
}

fn claims() -> Vec<String> {
    let constants = crate::transport::constants::CONSTANTS.iter();
    let mut claims: Vec<_> = constants.map(|(name, value)| format!("{name} == {value}ULL")).collect();
    for Layout { name, size, fields } in LAYOUTS {
        claims.push(format!("sizeof(struct {name}) >= {size}"));
        claims.extend(fields.iter().map(|&(field, offset, size)| field_claim(name, field, offset, size)));
    }
    claims.push(field_claim(
        "fi_bus_attr",
        "attr.pci",
        std::mem::offset_of!(fi_bus_attr, attr),
        size_of::<fi_pci_attr>(),
    ));
    claims.push(field_claim("fi_info", "nic", NIC_OFFSET, size_of::<*const fid_nic>()));
    claims.push(field_claim("fi_fabric_attr", "api_version", API_VERSION_OFFSET, size_of::<u32>()));
    claims.push(format!("FI_VERSION(1, 17) == {}", Version::new(1, 17).0));
    claims
}

/// The error is the compiler's output.
fn compile(claims: &[String]) -> Result<(), String> {
    let mut compiler = Command::new("sh")
        .args(["-c", "${CC:-cc} -fsyntax-only -x c -"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let asserts: String =
        claims.iter().map(|claim| format!("_Static_assert({claim}, \"{claim}\");\n")).collect();
    compiler.stdin.take().unwrap().write_all(format!("{INCLUDES}{asserts}").as_bytes()).unwrap();
    let output = compiler.wait_with_output().unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}

#[test]
#[ignore = "needs the headers of libfabric and libibverbs"]
fn the_real_headers_agree_with_every_offset_and_constant() {
    compile(&claims()).unwrap_or_else(|errors| panic!("{errors}"));
    let wrong = field_claim("fi_info", "nic", NIC_OFFSET + 1, size_of::<*const fid_nic>());
    assert!(compile(&[wrong]).is_err(), "the compiler accepts a wrong offset");
}

#[test]
fn nic_is_read_only_from_a_library_that_has_it() {
    let nic = [0_usize; size_of::<fid_nic>() / size_of::<usize>()];
    let nic = nic.as_ptr().cast::<fid_nic>();
    let words = [nic; NIC_OFFSET / size_of::<usize>() + 1];
    // SAFETY: `words` is as long as a 1.7 entry, and its last word points at a whole fid_nic.
    let read = |minor| unsafe { fi_info::nic(words.as_ptr().cast(), Version::new(1, minor)) };
    assert!(read(6).is_none());
    assert!(std::ptr::eq(read(7).unwrap(), nic));
}
