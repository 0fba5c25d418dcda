//! Turns answers into text and pictures.

pub mod areas;
pub mod comparison;
pub mod findings;
pub mod health;
pub mod loads;
pub mod map;
pub mod metrics;
pub mod paths;
pub mod processes;
pub mod programs;
pub mod shell;
pub mod svg;
pub mod tree;

use std::fmt::Display;

use nicsel::Rejection;

/// A longer cell does not widen its column further.
const WIDEST_COLUMN: usize = 200;

/// A last cell is never wrapped to fewer characters.
const NARROWEST_WRAP: usize = 36;

/// The width of the terminal that standard output is, if it is one.
pub fn terminal_width() -> Option<usize> {
    terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into())
}

/// Rows with their columns lined up. In a pipe each row stays one line.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    table_within(terminal_width().unwrap_or(usize::MAX), rows)
}

/// The same, with each row's last cell wrapped to fit `width`.
pub fn table_within(width: usize, rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let mut widths = Vec::new();
    for row in &rows {
        // A row's last cell may run on without widening its column.
        for (column, cell) in row.iter().enumerate().take(row.len().saturating_sub(1)) {
            widths.resize(widths.len().max(column + 1), 0);
            widths[column] = widths[column].max(cell.chars().count());
        }
    }
    let mut lines = Vec::new();
    for (last, cells) in rows.iter().filter_map(|row| row.split_last()) {
        let pad = |(cell, &width): (&String, &usize)| format!("{cell:0$}  ", width.min(WIDEST_COLUMN));
        let mut start: String = cells.iter().zip(&widths).map(pad).collect();
        let room = width.saturating_sub(start.chars().count()).max(NARROWEST_WRAP);
        let options = textwrap::Options::new(room)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for part in textwrap::wrap(last, options) {
            lines.push(format!("{start}{part}").trim_end().to_owned());
            // The trunks of a tree go on.
            start = start.chars().map(|c| if "│├".contains(c) { '│' } else { ' ' }).collect();
        }
    }
    lines
}

/// The same under a heading.
pub fn table_under(heading: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let heading = heading.iter().map(ToString::to_string).collect();
    table([heading].into_iter().chain(rows))
}

/// "CPU 3" or "CPUs 0-3", for a `list` of so many `items`.
pub fn numbered(noun: &str, items: usize, list: impl Display) -> String {
    format!("{noun}{} {list}", if items == 1 { "" } else { "s" })
}

/// The rejections, with the many ports of a switchdev function put together.
pub fn runs(rejected: &[Rejection]) -> impl Iterator<Item = &[Rejection]> {
    let alike = |a: &Rejection, b: &Rejection| {
        a.device == b.device && a.detail == b.detail && a.port.checked_add(1) == Some(b.port)
    };
    rejected.chunk_by(alike).flat_map(|run| run.chunks(if run.len() > 2 { run.len() } else { 1 }))
}

/// `mlx5_0:1`, or `mlx5_0:1-300`.
pub fn run_name(run: &[Rejection]) -> String {
    match run {
        [first, .., last] => format!("{}-{}", first.name(), last.port),
        _ => run[0].name(),
    }
}

pub fn verdict_rows(rejected: &[Rejection]) -> impl Iterator<Item = Vec<String>> {
    runs(rejected).map(|run| vec![run_name(run), run[0].reason.to_string(), run[0].detail.clone()])
}
