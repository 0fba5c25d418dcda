//! All paths, summed by the names of their ports.

use std::collections::{HashMap, HashSet};

use nicsel::text::Label;
use serde::Serialize;

use super::fabric::{Fabric, Outcome};
use super::record::MOST_RAILS;

/// A row for each port of the node whose name comes first, and a column for each port of the other.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Matrix {
    /// The names of rows and columns: the first 64, if the nodes have more between them.
    pub ports: Vec<Label>,
    /// The cells.
    pub rows: Vec<Vec<Tally>>,
}

/// How many paths carried what, both ways.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// Packets of full size.
    pub full: u32,
    /// Only small ones.
    pub small_only: u32,
    /// None.
    pub nothing: u32,
}

impl Matrix {
    pub(super) fn new(fabric: &Fabric<'_>) -> Self {
        let names: HashSet<&Label> = fabric.ports.iter().map(|port| &port.rail.port).collect();
        let mut ports: Vec<Label> = names.into_iter().cloned().collect();
        ports.sort();
        ports.truncate(MOST_RAILS);

        let by_name: HashMap<&Label, usize> = ports.iter().zip(0..).collect();
        let places: Vec<Option<usize>> =
            fabric.ports.iter().map(|port| by_name.get(&port.rail.port).copied()).collect();
        let mut rows = vec![vec![Tally::default(); ports.len()]; ports.len()];
        for path in &fabric.paths {
            let [Some(row), Some(column)] = path.ends.map(|port| places[port.index()]) else { continue };
            let tally = &mut rows[row][column];
            match path.outcome {
                Outcome::Everything => tally.full += 1,
                Outcome::SmallOnly => tally.small_only += 1,
                Outcome::Nothing => tally.nothing += 1,
            }
        }
        Self { ports, rows }
    }
}
