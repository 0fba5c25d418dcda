//! The comments and declarations of `nicsel.h`, as cbindgen lays them out.

use anyhow::{Context, Result, bail, ensure};

#[derive(Default)]
pub struct Header {
    pub introduction: Comment,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Function,
    Type,
    Constant,
}

pub struct Item {
    pub kind: Kind,
    pub name: String,
    /// Without comments, and without the body of an inline function.
    pub declaration: String,
    pub comment: Comment,
    /// The fields of a struct or the values of an enum, by name.
    pub members: Vec<(String, Comment)>,
    /// The comment above the group that it is in.
    pub notes: Comment,
}

#[derive(Clone, Default)]
pub struct Comment {
    /// One that starts with "- " is an item of a list.
    pub paragraphs: Vec<String>,
    pub parameters: Vec<Parameter>,
    pub returns: Option<String>,
    pub threads: Option<String>,
}

#[derive(Clone)]
pub struct Parameter {
    pub names: String,
    pub is_output: bool,
    pub text: String,
}

type Lines<'a> = std::str::Lines<'a>;

pub fn parse(text: &str) -> Result<Header> {
    let (mut header, mut notes) = (Header::default(), Comment::default());
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        match line {
            "/*" if header.items.is_empty() => header.introduction = comment(&mut lines)?,
            "/*" => notes = comment(&mut lines)?,
            "/**" => header.items.push(item(&mut lines, &notes)?),
            _ if line.contains("nicsel_") && line.contains('(') => bail!("this has no comment: {line}"),
            _ => {}
        }
    }
    ensure!(!header.introduction.paragraphs.is_empty() && !header.items.is_empty(), "it is not nicsel.h");
    Ok(header)
}

/// Reads from the line after a comment's first.
fn comment(lines: &mut Lines) -> Result<Comment> {
    let mut blocks: Vec<String> = Vec::new();
    for line in lines.take_while(|line| line.trim() != "*/") {
        let line = line.trim().trim_start_matches('*').trim();
        let is_new = line.is_empty() || ["@", "- ", "Threads:"].iter().any(|start| line.starts_with(start));
        match blocks.last_mut() {
            Some(block) if !is_new => *block = format!("{block} {line}").trim().to_owned(),
            _ => blocks.push(line.to_owned()),
        }
    }
    let mut comment = Comment::default();
    for block in blocks.iter().filter(|block| !block.is_empty()) {
        let (tag, rest) = block.split_once(' ').unwrap_or((block, ""));
        match tag {
            "@param" | "@param[out]" | "@param[in,out]" => {
                comment.parameters.push(parameter(rest, tag == "@param[out]"));
            }
            "@return" => comment.returns = Some(rest.to_owned()),
            "Threads:" => comment.threads = Some(block.clone()),
            _ if tag.starts_with('@') => bail!("{tag} is not a known tag"),
            _ => comment.paragraphs.push(block.clone()),
        }
    }
    ensure!(!comment.paragraphs.is_empty(), "a comment has no description: {}", blocks.join(" "));
    Ok(comment)
}

/// Several may share a description: "ours, theirs Records from ...".
fn parameter(text: &str, is_output: bool) -> Parameter {
    let words: Vec<&str> = text.split_whitespace().collect();
    let count = words.iter().position(|word| !word.ends_with(',')).map_or(words.len(), |last| last + 1);
    Parameter { names: words[..count].join(" "), is_output, text: words[count..].join(" ") }
}

fn item(lines: &mut Lines, notes: &Comment) -> Result<Item> {
    let own_comment = comment(lines)?;
    let first = lines.next().context("it ends after a comment")?;
    let (kind, name) =
        kind_and_name(first).with_context(|| format!("cannot tell what this declares: {first}"))?;
    let (mut code, mut members) = (vec![first], Vec::new());
    let ends = |line: &str| match kind {
        Kind::Constant => true,
        Kind::Function => line.ends_with([';', '{']),
        Kind::Type if first.contains("(*") => line.ends_with(");"),
        // The semicolons of a struct's fields are on indented lines.
        Kind::Type => line.ends_with(';') && !line.starts_with(' '),
    };
    let mut pending = None;
    while code.last().is_some_and(|line| !ends(line)) {
        let line = lines.next().with_context(|| format!("it ends inside {name}"))?;
        if line.trim() == "/**" {
            pending = Some(comment(lines)?);
        } else if !is_for_cpp(line) {
            members.extend(pending.take().map(|comment| (member_name(line).to_owned(), comment)));
            code.push(line);
        }
    }
    let mut declaration = code.join("\n").replace("\n {", " {");
    if let Some(prototype) = declaration.strip_suffix(" {") {
        declaration = format!("{prototype};");
    }
    Ok(Item { kind, name: name.to_owned(), declaration, comment: own_comment, members, notes: notes.clone() })
}

/// cbindgen gives an enum its size in C++ with a line such as `: int32_t`, between two conditionals.
fn is_for_cpp(line: &str) -> bool {
    line.starts_with('#') || line.trim().starts_with(':')
}

fn kind_and_name(line: &str) -> Option<(Kind, &str)> {
    let ours = |word: &&str| word.to_lowercase().starts_with("nicsel_");
    match line.split(' ').next()? {
        "#define" => Some((Kind::Constant, identifiers(line).find(ours)?)),
        "typedef" if line.contains("(*") => Some((Kind::Type, member_name(line))),
        "typedef" | "enum" if !line.contains('(') => Some((Kind::Type, identifiers(line).find(ours)?)),
        _ => Some((Kind::Function, identifiers(line.split_once('(')?.0).next_back().filter(ours)?)),
    }
}

/// The name in `uint8_t gid[16];`, `NICSEL_OK = 0,` or `void (*log)(void *user);`.
fn member_name(line: &str) -> &str {
    identifiers(line.split(['[', '=', ')']).next().unwrap_or(line)).next_back().unwrap_or(line)
}

pub(super) fn is_identifier(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

pub(super) fn identifiers(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|letter| !is_identifier(letter)).filter(|word| !word.is_empty())
}
