//! Turns answers into text and pictures.

pub mod areas;
pub mod comparison;
pub mod findings;
pub mod health;
pub mod loads;
pub mod map;
pub mod metrics;
pub mod paths;
pub mod programs;
pub mod shell;
pub mod svg;
pub mod tree;

use std::fmt::Display;

use nicsel::Rejection;

/// A longer cell does not widen its column further.
const WIDEST_COLUMN: usize = 200;

/// Rows with their columns lined up.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let mut widths = Vec::new();
    for row in &rows {
        // A row's last cell may run on without widening its column.
        for (column, cell) in row.iter().enumerate().take(row.len().saturating_sub(1)) {
            widths.resize(widths.len().max(column + 1), 0);
            widths[column] = widths[column].max(cell.chars().count());
        }
    }
    let line = |row: &Vec<String>| {
        let cell = |(column, cell): (usize, &String)| {
            format!(
                "{cell:width$}  ",
                width = widths.get(column).map_or(0, |&width| width.min(WIDEST_COLUMN))
            )
        };
        row.iter().enumerate().map(cell).collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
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
