//! Parses XML within the limits, and reads attributes with errors that say where.

use std::fmt::Display;

use roxmltree::{Document, Node, ParsingOptions};

use crate::base::text::quote;
use crate::base::{Error, Result, limits};
use crate::model::LinkLayer;

pub(super) fn parse(text: &str) -> Result<Document<'_>> {
    check_shape(text)?;
    let options =
        ParsingOptions { allow_dtd: true, nodes_limit: limits::XML_NODES, ..ParsingOptions::default() };
    Document::parse_with_options(text, options).map_err(|error| match error {
        roxmltree::Error::NodesLimitReached => {
            Error::bad_source(format!("the XML has more than the limit of {} nodes", limits::XML_NODES))
        }
        _ => Error::bad_source(format!("the XML is broken: {error}")),
    })
}

/// The parser recurses on depth, expands entities and compares attributes in pairs, so input that
/// would exhaust the stack, the heap or the user's patience has to be refused before it runs.
fn check_shape(text: &str) -> Result<()> {
    const MOST_ATTRIBUTES: usize = 256;
    let refuse = |why: String| Err(Error::bad_source(format!("the XML {why}")));
    if text.contains("<!ENTITY") {
        return refuse("declares entities, which neither hwloc nor NCCL does".into());
    }
    // The parser reserves memory by these counts.
    if text.bytes().filter(|byte| matches!(byte, b'<' | b'=')).count() > 2 * limits::XML_NODES as usize {
        return refuse(format!("has more than the limit of {} nodes", limits::XML_NODES));
    }
    let (mut rest, mut depth) = (text, 0usize);
    while let Some((_, tag)) = rest.split_once('<') {
        let skipped = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")];
        if let Some((inside, end)) =
            skipped.iter().find_map(|(start, end)| Some((tag.strip_prefix(start)?, end)))
        {
            rest = inside.split_once(end).map_or("", |(_, after)| after);
            continue;
        }
        let (length, values) = measure_tag(tag);
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag.starts_with('!') && !tag[..length].ends_with('/') {
            depth += 1;
        }
        if tag.starts_with('!') && tag[..length].contains('[') {
            return refuse("has its own DTD, which neither hwloc nor NCCL writes".into());
        }
        if depth > limits::XML_DEPTH {
            return refuse(format!("is nested deeper than the limit of {}", limits::XML_DEPTH));
        }
        if values > MOST_ATTRIBUTES {
            return refuse(format!(
                "has an element with more than the limit of {MOST_ATTRIBUTES} attributes"
            ));
        }
        rest = &tag[length..];
    }
    Ok(())
}

/// The bytes before the `>` that ends a tag, and the quoted values among them.
fn measure_tag(tag: &str) -> (usize, usize) {
    let (mut open_quote, mut values) = (None, 0);
    for (position, byte) in tag.bytes().enumerate() {
        match (open_quote, byte) {
            (None, b'>') => return (position, values),
            (None, b'"' | b'\'') => (open_quote, values) = (Some(byte), values + 1),
            (Some(open), _) if open == byte => open_quote = None,
            _ => {}
        }
    }
    (tag.len(), values)
}

/// The child elements with this tag.
pub(super) fn children<'a>(node: Node<'a, 'a>, tag: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

/// Visits `top` and the elements of its tag below it, in the file's order. `visit` gives what an
/// element's children inherit, or `None` to skip them. It does not recurse: the caller's stack may be small.
pub(super) fn walk<'a, T>(
    top: Node<'a, 'a>,
    inherited: &T,
    mut visit: impl FnMut(Node<'a, 'a>, &T) -> Result<Option<T>>,
) -> Result<()> {
    let tag = top.tag_name().name();
    let mut open = Vec::from_iter(visit(top, inherited)?.map(|below| (children(top, tag), below)));
    while let Some((siblings, above)) = open.last_mut() {
        let Some(element) = siblings.next() else {
            open.pop();
            continue;
        };
        if let Some(below) = visit(element, above)? {
            open.push((children(element, tag), below));
        }
    }
    Ok(())
}

pub(super) fn error_at(node: Node<'_, '_>, what: impl Display) -> Error {
    let line = node.document().text_pos_at(node.range().start).row;
    Error::bad_source(format!("line {line}: <{}> {what}", node.tag_name().name()))
}

/// An attribute that may be absent, but not malformed.
pub(super) fn optional<T>(
    node: Node<'_, '_>,
    name: &str,
    read: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    let Some(text) = node.attribute(name) else { return Ok(None) };
    read(text.trim())
        .map(Some)
        .ok_or_else(|| error_at(node, format_args!("has a bad {name}: {}", quote(text))))
}

pub(super) fn required<T>(node: Node<'_, '_>, name: &str, read: impl Fn(&str) -> Option<T>) -> Result<T> {
    optional(node, name, read)?.ok_or_else(|| error_at(node, format_args!("has no {name}")))
}

/// Neither format has a port's link layer, but both have the PCI class and subclass of its function.
pub(super) fn link_layer_of_class(class: u16) -> Option<LinkLayer> {
    match class {
        0x0207 | 0x0c06 => Some(LinkLayer::InfiniBand),
        0x0200 => Some(LinkLayer::Ethernet),
        _ => None,
    }
}
