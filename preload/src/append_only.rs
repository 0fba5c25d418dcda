//! A list that only grows. Nobody ever waits on it, so threads and a child of `fork` can share it.

use once_cell::race::OnceBox;

pub struct AppendOnlySet<T>(OnceBox<(T, AppendOnlySet<T>)>);

impl<T> AppendOnlySet<T> {
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.get(), |(_, rest)| rest.0.get()).map(|(item, _)| item)
    }
}

impl<T: PartialEq> AppendOnlySet<T> {
    /// Adds `item` unless an equal one is there, and tells whether it did.
    pub fn add(&self, item: T) -> bool {
        let (mut place, mut link) = (self, Box::new((item, Self::new())));
        loop {
            let Err(refused) = place.0.set(link) else { return true };
            link = refused;
            match place.0.get() {
                Some((earlier, _)) if *earlier == link.0 => return false,
                Some((_, rest)) => place = rest,
                None => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_threads_add_each_item_once() {
        let set = AppendOnlySet::new();
        let added: usize = std::thread::scope(|scope| {
            let add_all = || (0..200).filter(|&item| set.add(item)).count();
            [(); 8].map(|()| scope.spawn(add_all)).map(|thread| thread.join().unwrap()).iter().sum()
        });
        assert_eq!(added, 200);
        assert!(set.iter().copied().eq(0..200));
    }
}
