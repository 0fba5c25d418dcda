//! The machine as a tree in the terminal.

use nicsel::model::Machine;

use super::areas::{self, Area, Item};
use super::{table_within, terminal_width};

/// The width of the tree in a file or a pipe.
const WIDTH: usize = 120;

/// A line of the tree, and the lines under it.
struct Branch {
    cells: Vec<String>,
    below: Vec<Branch>,
}

impl Branch {
    /// The one of that title, which is added if there is none.
    fn child(&mut self, title: String) -> &mut Self {
        let position =
            self.below.iter().position(|child| child.cells[0] == title).unwrap_or(self.below.len());
        if position == self.below.len() {
            self.below.push(Self { cells: vec![title], below: Vec::new() });
        }
        &mut self.below[position]
    }
}

pub fn lines(machine: &Machine, areas: &[Area<'_>]) -> Vec<String> {
    let mut rows = vec![vec![areas::summary(machine)]];
    add_rows(areas.iter().map(branch).collect(), "", &mut rows);
    table_within(terminal_width().unwrap_or(WIDTH), rows)
}

fn branch(area: &Area<'_>) -> Branch {
    let mut top = Branch { cells: vec![area.title.clone()], below: Vec::new() };
    for (group, items) in &area.groups {
        let titles = [
            group.numa_node.map(|id| format!("NUMA node {id}")),
            group.switch.map(|pci| format!("PCIe switch {pci}")),
        ];
        let mut parent = &mut top;
        for title in titles.into_iter().flatten() {
            parent = parent.child(title);
        }
        parent.below.extend(items.iter().map(|item| Branch { cells: cells(item), below: Vec::new() }));
    }
    top
}

fn cells(item: &Item<'_>) -> Vec<String> {
    let description = match item {
        Item::Gpu(_, gpu) => gpu.vendor.map(|vendor| vendor.to_string()).unwrap_or_default(),
        Item::Usable(nic, plane) => {
            let gid = nic.gid_index.map(|index| format!(", GID {index}")).unwrap_or_default();
            let plane = plane.map(|plane| format!(", plane {plane}")).unwrap_or_default();
            format!("usable: {}{gid}{plane}", nic.detail)
        }
        Item::Rejected(_, ports) => format!("{}: {}", ports[0].reason, ports[0].detail),
    };
    vec![item.name(), item.pci().map(|pci| pci.to_string()).unwrap_or_default(), description]
}

fn add_rows(branches: Vec<Branch>, indent: &str, rows: &mut Vec<Vec<String>>) {
    let last = branches.len().saturating_sub(1);
    for (position, Branch { mut cells, below }) in branches.into_iter().enumerate() {
        let (joint, trunk) = if position == last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        cells[0] = format!("{indent}{joint}{}", cells[0]);
        rows.push(cells);
        add_rows(below, &format!("{indent}{trunk}"), rows);
    }
}
