//! Section 3: an overview, and a page for each function and type of the header.

use clap_mangen::roff::{Inline, Roff, bold, italic, roman};

use super::header::{Comment, Header, Item, Kind, identifiers, is_identifier};
use super::{Page, entry, see_also, verbatim};

pub fn pages(header: &Header, date: &str) -> Vec<Page> {
    let items = header.items.iter().filter(|item| item.kind != Kind::Constant);
    let pages =
        items.map(|item| (item.name.as_str(), page(header, item))).chain([("nicsel", overview(header))]);
    pages.map(|(name, roff)| Page::new(name, "3", date, &roff.render())).collect()
}

fn overview(header: &Header) -> Roff {
    let mut roff = start("nicsel", "the C library that picks each rank's RDMA NICs");
    roff.text([roman("Link with "), bold("pkg-config --cflags --libs nicsel"), roman(".")]);
    section(&mut roff, "DESCRIPTION", &header.introduction.paragraphs);
    for (heading, kind) in [("FUNCTIONS", Kind::Function), ("TYPES", Kind::Type)] {
        roff.control("SH", [heading]);
        for item in header.items.iter().filter(|item| item.kind == kind) {
            entry(&mut roff, [bold(&item.name), roman("(3)")], marked_up(&format!("{}.", summary(item))));
        }
    }
    roff.control("SH", ["CONSTANTS"]);
    for item in header.items.iter().filter(|item| item.kind == Kind::Constant) {
        entry(&mut roff, [bold(&item.name)], in_one_paragraph(&item.comment));
    }
    see_also(&mut roff, &[("nicsel", "1")]);
    roff
}

fn page(header: &Header, item: &Item) -> Roff {
    let mut roff = start(&item.name, &summary(item).replace('`', ""));
    verbatim(&mut roff, &item.declaration);
    section(&mut roff, "DESCRIPTION", &item.comment.paragraphs);
    for parameter in &item.comment.parameters {
        let direction = roman(if parameter.is_output { " (out)" } else { "" });
        entry(&mut roff, [italic(&parameter.names), direction], marked_up(&parameter.text));
    }
    for (name, comment) in &item.members {
        entry(&mut roff, [bold(name)], in_one_paragraph(comment));
    }
    section(&mut roff, "RETURN VALUE", item.comment.returns.as_slice());
    section(&mut roff, "NOTES", &[&item.notes.paragraphs, item.comment.threads.as_slice()].concat());

    let text = roff.render().replace(r"\fB", " ").replace(r"\fI", " ");
    let is_related = |other: &&Item| {
        other.kind != Kind::Constant
            && other.name != item.name
            && identifiers(&text).any(|word| word == other.name)
    };
    let related = header.items.iter().filter(is_related).map(|other| (other.name.as_str(), "3"));
    let mut pages: Vec<(&str, &str)> = related.chain([("nicsel", "3")]).collect();
    pages.sort();
    see_also(&mut roff, &pages);
    roff
}

/// Up to the first line of the synopsis.
fn start(name: &str, summary: &str) -> Roff {
    let mut roff = Roff::new();
    // Names are long, and are neither hyphenated nor spread out.
    roff.control("ad", ["l"]).control("nh", []);
    roff.control("SH", ["NAME"]).text([roman(format!("{name} - {summary}"))]);
    roff.control("SH", ["SYNOPSIS"]).text([bold("#include <nicsel.h>")]).control("PP", []);
    roff
}

/// The first sentence, without its full stop.
fn summary(item: &Item) -> &str {
    let first = &item.comment.paragraphs[0];
    first.split(". ").next().unwrap_or(first).trim_end_matches('.')
}

fn section(roff: &mut Roff, heading: &str, paragraphs: &[String]) {
    for (position, paragraph) in paragraphs.iter().enumerate() {
        if position == 0 {
            roff.control("SH", [heading]);
        }
        match paragraph.strip_prefix("- ") {
            Some(point) => roff.control("IP", [r"\(bu", "2"]).text(marked_up(point)),
            None if position == 0 => roff.text(marked_up(paragraph)),
            None => roff.control("PP", []).text(marked_up(paragraph)),
        };
    }
}

fn in_one_paragraph(comment: &Comment) -> Vec<Inline> {
    marked_up(&comment.paragraphs.join(" "))
}

/// What is in backquotes is italic, and nicsel's own names are bold.
fn marked_up(text: &str) -> Vec<Inline> {
    let mut inlines = Vec::new();
    for (position, part) in text.split('`').enumerate() {
        if position % 2 == 1 {
            inlines.push(italic(part));
            continue;
        }
        for piece in part.split_inclusive(|letter| !is_identifier(letter)) {
            let word = piece.trim_end_matches(|letter| !is_identifier(letter));
            if word.to_lowercase().starts_with("nicsel_") {
                inlines.extend([bold(word), roman(&piece[word.len()..])]);
            } else {
                inlines.push(roman(piece));
            }
        }
    }
    inlines
}
