//! Man pages: section 1 from the command line's definition, and section 3 from the header.

pub mod command;
mod environment;
mod examples;
pub mod header;
pub mod library;

use clap_mangen::roff::{Inline, Roff, bold, roman};

pub struct Page {
    /// Such as `man1/nicsel.1`.
    pub path: String,
    pub text: String,
}

impl Page {
    fn new(name: &str, section: &str, date: &str, body: &str) -> Self {
        let source = concat!("nicsel ", env!("CARGO_PKG_VERSION"));
        let title = format!(".TH {} {section} \"{date}\" \"{source}\"\n", name.to_uppercase());
        Self { path: format!("man{section}/{name}.{section}"), text: title + body }
    }
}

/// Lines that are shown as they are.
fn verbatim(roff: &mut Roff, lines: &str) {
    roff.control("nf", []).text([roman(lines)]).control("fi", []);
}

/// An entry of a tagged list.
fn entry(roff: &mut Roff, tag: impl Into<Vec<Inline>>, text: impl Into<Vec<Inline>>) {
    roff.control("TP", []).text(tag).text(text);
}

fn see_also(roff: &mut Roff, pages: &[(&str, &str)]) {
    roff.control("SH", ["SEE ALSO"]).control("ad", ["l"]).control("nh", []);
    for (position, (name, section)) in pages.iter().enumerate() {
        let comma = if position + 1 < pages.len() { "," } else { "" };
        roff.text([bold(*name), roman(format!("({section}){comma}"))]);
    }
}
