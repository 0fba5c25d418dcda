//! Sorting and grouping, with one copy of the algorithm.
//!
//! Each use of a slice's `sort` methods, and each type of `BTreeMap`, compiles to some 4 KB of its
//! own. Used freely they would be a fifth of the library.

use std::cmp::Ordering;

pub(crate) trait Order<T> {
    /// A stable sort.
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// A stable sort by a key.
    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }

    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }

    /// Sorts by a key, and gives the runs that share one.
    fn grouped<'a, K: Ord>(&'a mut self, key: impl Fn(&T) -> K) -> impl Iterator<Item = &'a [T]>
    where
        T: 'a;
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        for (a, b) in swaps(self.len(), &|a, b| compare(&self[a], &self[b])) {
            self.swap(a, b);
        }
    }

    fn grouped<'a, K: Ord>(&'a mut self, key: impl Fn(&T) -> K) -> impl Iterator<Item = &'a [T]>
    where
        T: 'a,
    {
        self.order_by_key(&key);
        self.chunk_by(move |a, b| key(a) == key(b))
    }
}

/// The swaps that sort a list of `length` items.
fn swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let mut sources: Vec<usize> = (0..length).collect();
    sources.sort_by(|&a, &b| compare(a, b));
    let mut swaps = Vec::new();
    for start in 0..length {
        let mut position = start;
        while sources[position] != start {
            let source = std::mem::replace(&mut sources[position], position);
            swaps.push((position, source));
            position = source;
        }
        sources[position] = position;
    }
    swaps
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn it_agrees_with_the_standard_sort(mut items: Vec<(u8, u8)>) {
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0 % 7);
            items.order_by_key(|item| item.0 % 7);
            assert_eq!(items, expected);
        }
    }
}
