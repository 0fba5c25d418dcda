//! Sets of CPUs, by the operating system's numbers.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use crate::base::text::{join, quote, serde_as_text};
use crate::base::{Error, limits};

/// A set of CPU numbers, written as a list such as `0-3,8`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CpuSet {
    /// How many words of zeros come before `words`. A rank's few CPUs take no more room for being high.
    skipped: usize,
    /// Neither starts nor ends with a zero, so that equal sets compare equal.
    words: Vec<u64>,
}

impl CpuSet {
    /// Reads the comma-separated 32-bit hex groups that sysfs, hwloc and NCCL write, highest first, or
    /// the one long number of taskset and Slurm.
    pub(crate) fn from_mask(mask: &str) -> crate::base::Result<Self> {
        let mut groups: Vec<&[u8]> = mask
            .trim()
            .rsplit(',')
            .map(|group| group.strip_prefix("0x").unwrap_or(group).as_bytes())
            .collect();
        if let [number] = groups[..] {
            groups = number.rchunks(8).collect();
        }
        let mut set = Self::default();
        for (position, digits) in groups.into_iter().map(String::from_utf8_lossy).enumerate() {
            let bits = if digits.is_empty() { Ok(0) } else { u32::from_str_radix(&digits, 16) };
            let bits = bits.map_err(|_| Error::bad_source(format!("{} is not a CPU mask", quote(mask))))?;
            if bits != 0 && position >= (limits::CPUS / 32) as usize {
                return Err(Error::bad_source(format!("a CPU mask is past the limit of {}", limits::CPUS)));
            }
            set.insert_bits(position / 2, u64::from(bits) << (position % 2 * 32));
        }
        Ok(set)
    }

    /// The words that may have CPUs.
    fn span(&self) -> Range<usize> {
        self.skipped..self.skipped + self.words.len()
    }

    fn word(&self, index: usize) -> u64 {
        self.words.get(index.wrapping_sub(self.skipped)).copied().unwrap_or(0)
    }

    fn insert_bits(&mut self, index: usize, bits: u64) {
        if bits == 0 {
            return;
        }
        if self.is_empty() {
            self.skipped = index;
        } else if index < self.skipped {
            self.words.splice(..0, vec![0; self.skipped - index]);
            self.skipped = index;
        }
        self.words.resize(self.words.len().max(index + 1 - self.skipped), 0);
        self.words[index - self.skipped] |= bits;
    }

    fn insert_range(&mut self, first: u32, last: u32) {
        for word in first / 64..=last / 64 {
            let (low, high) = (first.saturating_sub(word * 64), (last - word * 64).min(63));
            self.insert_bits(word as usize, (u64::MAX << low) & (u64::MAX >> (63 - high)));
        }
    }

    /// The set whose word at each index of `span` is `word` of that index.
    fn from_words(span: Range<usize>, word: impl Fn(usize) -> u64) -> Self {
        let mut set = Self::default();
        span.for_each(|index| set.insert_bits(index, word(index)));
        set
    }

    fn overlap(&self, other: &Self) -> Range<usize> {
        self.skipped.max(other.skipped)..self.span().end.min(other.span().end)
    }

    /// The CPUs in either set.
    #[doc(hidden)]
    pub fn union(&self, other: &Self) -> Self {
        Self::union_of([self, other])
    }

    /// The CPUs in any of `sets`.
    pub(crate) fn union_of<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sets = sets.into_iter();
        let mut all = sets.next().cloned().unwrap_or_default();
        for set in sets {
            set.span().for_each(|index| all.insert_bits(index, set.word(index)));
        }
        all
    }

    /// The CPUs in both sets.
    #[doc(hidden)]
    pub fn intersection(&self, other: &Self) -> Self {
        Self::from_words(self.overlap(other), |index| self.word(index) & other.word(index))
    }

    /// The CPUs that `other` lacks.
    #[doc(hidden)]
    pub fn difference(&self, other: &Self) -> Self {
        Self::from_words(self.span(), |index| self.word(index) & !other.word(index))
    }

    /// Whether the sets share a CPU.
    #[doc(hidden)]
    pub fn intersects(&self, other: &Self) -> bool {
        self.overlap(other).any(|index| self.word(index) & other.word(index) != 0)
    }

    /// Whether `other` has every CPU of this set.
    #[doc(hidden)]
    pub fn is_subset(&self, other: &Self) -> bool {
        self.span().all(|index| self.word(index) & !other.word(index) == 0)
    }

    /// Whether it has no CPU.
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// How many CPUs it has.
    pub fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Its CPUs, lowest first.
    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        self.words.iter().zip(self.skipped as u32..).flat_map(|(&word, index)| {
            let without_lowest = |&rest: &u64| Some(rest & rest.wrapping_sub(1));
            let rests = std::iter::successors(Some(word), without_lowest).take_while(|&rest| rest != 0);
            rests.map(move |rest| index * 64 + rest.trailing_zeros())
        })
    }

    /// Its lowest CPU.
    #[doc(hidden)]
    pub fn first(&self) -> Option<u32> {
        self.iter().next()
    }
}

impl FromIterator<u32> for CpuSet {
    fn from_iter<I: IntoIterator<Item = u32>>(cpus: I) -> Self {
        let mut set = Self::default();
        cpus.into_iter().for_each(|cpu| set.insert_range(cpu, cpu));
        set
    }
}

impl FromStr for CpuSet {
    type Err = Error;

    fn from_str(list: &str) -> crate::base::Result<Self> {
        let mut set = Self::default();
        if list.trim().is_empty() {
            return Ok(set);
        }
        for item in list.trim_end().trim_end_matches(',').split(',') {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            let (first, last) = match (first.trim().parse(), last.trim().parse()) {
                (Ok(first), Ok(last)) if first <= last => (first, last),
                _ => return Err(Error::setting(format!("{} is not a CPU list such as 0-3,8", quote(list)))),
            };
            if last >= limits::CPUS {
                return Err(Error::setting(format!("CPU {last} is past the limit of {} CPUs", limits::CPUS)));
            }
            set.insert_range(first, last);
        }
        Ok(set)
    }
}

impl fmt::Display for CpuSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cpus: Vec<u32> = self.iter().collect();
        let runs = cpus.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.pad(&join(runs, ","))
    }
}

serde_as_text!(CpuSet);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_and_written() {
        let set: CpuSet = " 60-130, 2,3 ,2047".parse().unwrap();
        assert_eq!((set.to_string().as_str(), set.len()), ("2-3,60-130,2047", 74));
    }

    #[test]
    fn operations_agree_with_those_of_a_plain_set() {
        use std::collections::BTreeSet;
        let samples: [&[u32]; 6] = [&[], &[0], &[700, 3], &[63, 64, 700], &[700, 5000, 129], &[5000]];
        for (a, b) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b))) {
            let [a, b] = [a, b].map(|cpus| BTreeSet::from_iter(cpus.iter().copied()));
            let [ours, theirs] = [&a, &b].map(|cpus| cpus.iter().rev().copied().collect::<CpuSet>());
            assert!(ours.iter().eq(a.iter().copied()));
            assert_eq!(ours.union(&theirs), (&a | &b).into_iter().collect());
            assert_eq!(ours.intersection(&theirs), (&a & &b).into_iter().collect());
            assert_eq!(ours.difference(&theirs), (&a - &b).into_iter().collect());
            assert_eq!(
                (ours.intersects(&theirs), ours.is_subset(&theirs)),
                (!a.is_disjoint(&b), a.is_subset(&b))
            );
        }
    }

    #[test]
    fn masks_may_have_empty_groups() {
        assert_eq!(CpuSet::from_mask("0x0000ffff,,0x00000003").unwrap().to_string(), "0-1,64-79");
        assert!(CpuSet::from_mask("00000000,00000000").unwrap().is_empty());
    }

    #[test]
    fn bad_lists_are_named() {
        for list in ["3-1", "1,,2", "a", "-1", "1-", "0-99999999999"] {
            assert!(list.parse::<CpuSet>().unwrap_err().to_string().contains(list));
        }
        assert!("0-16384".parse::<CpuSet>().unwrap_err().to_string().contains("limit"));
    }
}
