//! hwloc's NUMA distances, in the old form and the new.

use roxmltree::Node;

use crate::base::Result;
use crate::model::{NumaNode, thousandths};
use crate::source::xml::{self, children};

/// Takes `nodes` in the file's order, and leaves them by number with their distances filled in.
pub(super) fn read(root: Node<'_, '_>, top: Node<'_, '_>, nodes: &mut [NumaNode]) -> Result<()> {
    let matrix = match by_number(root)? {
        Some(matrix) => Some(matrix),
        None => by_position(top, nodes)?,
    };
    NumaNode::sort(nodes);
    let Some(Matrix { ids, values }) = matrix else { return Ok(()) };
    let positions: Option<Vec<usize>> =
        nodes.iter().map(|node| ids.iter().position(|&id| id == node.id)).collect();
    let Some(positions) = positions else { return Ok(()) };
    for (node, &row) in nodes.iter_mut().zip(&positions) {
        let distance = |&column: &usize| values[row * ids.len() + column].try_into().unwrap_or(u16::MAX);
        node.distances = positions.iter().map(distance).collect();
    }
    Ok(())
}

struct Matrix {
    ids: Vec<u32>,
    values: Vec<u32>,
}

impl Matrix {
    fn new(element: Node<'_, '_>, ids: Vec<u32>, values: Vec<u32>) -> Result<Option<Self>> {
        if ids.len().checked_mul(ids.len()) != Some(values.len()) {
            return Err(xml::error_at(
                element,
                format_args!("has {} values for {} nodes", values.len(), ids.len()),
            ));
        }
        Ok(Some(Self { ids, values }))
    }
}

/// Formats 2 and 3 list the nodes' numbers.
fn by_number(root: Node<'_, '_>) -> Result<Option<Matrix>> {
    const MEANS_LATENCY: u32 = 4;
    let is_latency = |element: &Node<'_, '_>| {
        let kind =
            element.attribute("kind").and_then(|kind| kind.parse::<u32>().ok()).unwrap_or(MEANS_LATENCY);
        element.attribute("type") == Some("NUMANode") && kind & MEANS_LATENCY != 0
    };
    let Some(element) = children(root, "distances2").find(is_latency) else { return Ok(None) };
    let numbers = |tag| -> Result<Vec<u32>> {
        let words =
            children(element, tag).flat_map(|list| list.text().unwrap_or_default().split_whitespace());
        words
            .map(|word| word.parse().map_err(|_| xml::error_at(element, format_args!("has bad {tag}"))))
            .collect()
    };
    Matrix::new(element, numbers("indexes")?, numbers("u64values")?)
}

/// Format 1 has multiples of a base, in the order of the nodes in the file.
fn by_position(top: Node<'_, '_>, nodes: &[NumaNode]) -> Result<Option<Matrix>> {
    let covers_nodes = |element: &Node<'_, '_>| element.attribute("nbobjs") == Some(&nodes.len().to_string());
    let Some(element) = children(top, "distances").find(covers_nodes) else { return Ok(None) };
    let base = u64::from(xml::optional(element, "latency_base", thousandths)?.unwrap_or(10_000));
    let value = |latency| {
        let millionths = u64::from(xml::required(latency, "value", thousandths)?) * base;
        Ok(((millionths + 500_000) / 1_000_000).try_into().unwrap_or(u32::MAX))
    };
    let values = children(element, "latency").map(value).collect::<Result<_>>()?;
    Matrix::new(element, nodes.iter().map(|node| node.id).collect(), values)
}
