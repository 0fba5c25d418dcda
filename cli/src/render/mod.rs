//! Turns answers into text and pictures.

pub mod findings;
pub mod loads;
pub mod map;
pub mod svg;
pub mod tree;

use nicsel::Rejection;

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
            format!("{cell:width$}  ", width = widths.get(column).map_or(0, |&width| width.min(200)))
        };
        row.iter().enumerate().map(cell).collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

pub fn verdict_row(port: &Rejection) -> Vec<String> {
    vec![port.name(), port.reason.to_string(), port.detail.clone()]
}
