//! Orders: of names, and ones that spread things out.

use std::cmp::Ordering;

/// Below this many items, looking at each is as quick as bisecting.
const FEW: usize = 64;

/// Numbers inside names count by value: `mlx5_2` comes before `mlx5_10`.
pub(crate) fn natural_order(a: &str, b: &str) -> Ordering {
    fn runs(text: &[u8]) -> impl DoubleEndedIterator<Item = (usize, &[u8])> {
        let runs = text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run))
    }
    // Most names start alike. Only the last run of what they share can matter.
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let shared = &a[..a.iter().zip(b).take_while(|(a, b)| a == b).count()];
    let start = shared.len() - runs(shared).next_back().map_or(0, |(_, run)| run.len());
    runs(&a[start..]).cmp(runs(&b[start..]))
}

/// The item of that name.
pub(crate) fn find_by_name<'a, T>(items: &'a [T], name: &str, name_of: fn(&T) -> &str) -> Option<&'a T> {
    Some(&items[position_by_name(items, name, name_of)?])
}

/// Sources list by name, so a bisection usually finds the item, but any order will do.
pub(crate) fn position_by_name<T>(items: &[T], name: &str, name_of: fn(&T) -> &str) -> Option<usize> {
    if items.len() > FEW {
        let position = items.partition_point(|item| natural_order(name_of(item), name).is_lt());
        if items.get(position).is_some_and(|item| name_of(item) == name) {
            return Some(position);
        }
    }
    items.iter().position(|item| name_of(item) == name)
}

/// The first of each list, then the second of each, and so on.
pub(crate) fn go_round<T>(lists: Vec<Vec<T>>) -> Vec<T> {
    let mut lists: Vec<_> = lists.into_iter().map(Vec::into_iter).collect();
    let mut all = Vec::new();
    while !lists.is_empty() {
        all.extend(lists.iter_mut().filter_map(Iterator::next));
        lists.retain(|list| list.len() > 0);
    }
    all
}
