//! Host lists as Slurm writes them, such as `gpu[01-16,20],login1`.

use std::collections::{BTreeMap, HashMap};

use super::text::{Label, quote};
use super::{Error, Result, limits};

/// Linux's own limit.
const LONGEST_NAME: usize = 64;
/// Each pair costs a pass over the names.
const MOST_BRACKETS: usize = 8;

/// The hosts of a list, in order and each once. Blanks part its items as commas do.
pub fn expand(list: &str) -> Result<Vec<Label>> {
    let refuse = |why| Error::setting(format!("{} is not a host list: {why}", quote(list)));
    let mut in_brackets = false;
    let parts_items = |c: char| {
        in_brackets = c == '[' || (in_brackets && c != ']');
        !in_brackets && (c == ',' || c.is_whitespace())
    };
    let mut hosts = Vec::new();
    for item in list.split(parts_items).filter(|item| !item.is_empty()) {
        let names = expand_item(item, limits::HOSTS - hosts.len()).map_err(refuse)?;
        hosts.extend(names.into_iter().map(Label::from));
    }
    if hosts.is_empty() {
        return Err(refuse("it is empty".into()));
    }
    hosts.sort();
    hosts.dedup();
    Ok(hosts)
}

/// An item may have several pairs of brackets, as `rack[1-2]n[1-8]` does.
fn expand_item(item: &str, room: usize) -> std::result::Result<Vec<String>, String> {
    let too_many = || format!("it has more than the limit of {} hosts", limits::HOSTS);
    if room == 0 {
        return Err(too_many());
    }
    if item.matches('[').count() > MOST_BRACKETS {
        return Err(format!("an item has more than {MOST_BRACKETS} pairs of brackets"));
    }
    let (mut names, mut rest) = (vec![String::new()], item);
    while let Some((text, tail)) = rest.split_once('[') {
        let (ranges, tail) = tail.split_once(']').ok_or("a [ is not closed")?;
        let mut longer = Vec::new();
        for range in ranges.split(',') {
            let (first, last, width) = parse_range(range)
                .ok_or_else(|| format!("{} is not a number or a range such as 01-16", quote(range)))?;
            if (last - first + 1).saturating_mul(names.len() as u64) > (room - longer.len()) as u64 {
                return Err(too_many());
            }
            for name in &names {
                for number in first..=last {
                    longer.push(checked(format!("{name}{text}{number:0width$}"))?);
                }
            }
        }
        (names, rest) = (longer, tail);
    }
    names.into_iter().map(|name| checked(name + rest)).collect()
}

/// A name, or the start of one.
fn checked(name: String) -> std::result::Result<String, String> {
    if name.len() > LONGEST_NAME {
        return Err("a name is too long".into());
    }
    if name.contains(']') {
        return Err("a ] has no [".into());
    }
    Ok(name)
}

/// The first and the last number, and how many digits they have at least.
fn parse_range(range: &str) -> Option<(u64, u64, usize)> {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let width = first.trim().len();
    let (first, last) = (number(first.trim())?, number(last.trim())?);
    (first <= last).then_some((first, last, width))
}

fn number(digits: &str) -> Option<u64> {
    const MOST_DIGITS: usize = 18;
    let is_plain = digits.len() <= MOST_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit());
    digits.parse().ok().filter(|_| is_plain)
}

/// A host's name without its domain.
pub fn short_name(host: &str) -> &str {
    host.split_once('.').map_or(host, |(name, _)| name)
}

/// The hosts that are expected.
#[derive(Default)]
pub struct Roster {
    hosts: Vec<Label>,
    by_name: HashMap<String, usize>,
    by_short_name: HashMap<String, usize>,
}

impl Roster {
    /// Of these hosts.
    pub fn new(hosts: &[Label]) -> Self {
        Self {
            hosts: hosts.into(),
            by_name: hosts.iter().map(|host| host.as_str().to_owned()).zip(0..).collect(),
            by_short_name: hosts.iter().map(|host| short_name(host).to_owned()).zip(0..).collect(),
        }
    }

    /// The hosts, as the list spells them.
    pub fn hosts(&self) -> &[Label] {
        &self.hosts
    }

    /// Where `host` is in the list. Either of the two may lack the domain.
    pub fn position(&self, host: &str) -> Option<usize> {
        let listed = self.by_name.get(host).or(self.by_name.get(short_name(host)));
        listed.or(self.by_short_name.get(host)).copied()
    }
}

/// The host list of `hosts`, ready to print.
pub fn fold<'a>(hosts: impl IntoIterator<Item = &'a Label>) -> String {
    fold_within(hosts, usize::MAX, 1).concat()
}

/// The same in at most `most_lines` lines of `width` characters, each of them a list. If hosts are left
/// over, the last line ends by counting them. Only a line with a single name or range may be wider.
pub fn fold_within<'a>(
    hosts: impl IntoIterator<Item = &'a Label>,
    width: usize,
    most_lines: usize,
) -> Vec<String> {
    let runs = runs(hosts);
    let (mut lines, mut rest) = (Vec::new(), &runs[..]);
    while !rest.is_empty() && lines.len() < most_lines {
        let is_last = lines.len() + 1 == most_lines;
        let line = |taken: usize| {
            let list = spell(&rest[..taken]);
            let left: usize = rest[taken..].iter().map(|run| run.hosts).sum();
            if is_last && left > 0 { format!("{list} and {left} more") } else { list }
        };
        // Each run takes a character at least.
        let mut counts = (2..=rest.len().min(width)).rev();
        let taken = counts.find(|&taken| line(taken).chars().count() <= width).unwrap_or(1);
        lines.push(line(taken));
        rest = &rest[taken..];
    }
    lines
}

/// Hosts whose names differ only in a number that counts up. A name without one has empty digits.
struct Run<'a> {
    around: (&'a str, &'a str),
    first: &'a str,
    last: &'a str,
    hosts: usize,
}

fn runs<'a>(hosts: impl IntoIterator<Item = &'a Label>) -> Vec<Run<'a>> {
    let mut families = BTreeMap::<_, Vec<&str>>::new();
    for host in hosts {
        let (before, digits, after) = split(host).unwrap_or((host, "", ""));
        // The label is there for its order.
        families.entry((Label::from(before), after, digits.is_empty(), before)).or_default().push(digits);
    }
    let mut runs = Vec::new();
    for ((_, after, _, before), mut numbers) in families {
        numbers.sort_by_key(|digits| (digits.len(), *digits));
        numbers.dedup();
        let follows = |earlier: &&str, later: &&str| {
            number(earlier).is_some_and(|number| format!("{:01$}", number + 1, earlier.len()) == *later)
        };
        for run in numbers.chunk_by(follows) {
            runs.push(Run {
                around: (before, after),
                first: run[0],
                last: run[run.len() - 1],
                hosts: run.len(),
            });
        }
    }
    runs
}

/// A host name around the last number before its domain. Other text, such as a path, is not taken apart.
fn split(host: &str) -> Option<(&str, &str, &str)> {
    if !host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        return None;
    }
    let end = short_name(host).rfind(|c: char| c.is_ascii_digit())? + 1;
    let before = host[..end].trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = &host[before.len()..end];
    number(digits).map(|_| (before, digits, &host[end..]))
}

fn spell(runs: &[Run<'_>]) -> String {
    let range = |run: &Run<'_>| match run.hosts {
        1 => run.first.to_owned(),
        _ => format!("{}-{}", run.first, run.last),
    };
    let item = |family: &[Run<'_>]| {
        let ((before, after), ranges) = (family[0].around, super::text::join(family.iter().map(range), ","));
        Label::from(match family {
            [Run { hosts: 1, .. }] => format!("{before}{ranges}{after}"),
            _ => format!("{before}[{ranges}]{after}"),
        })
    };
    let are_kin = |a: &Run<'_>, b: &Run<'_>| a.around == b.around && a.first.is_empty() == b.first.is_empty();
    super::text::join(runs.chunk_by(are_kin).map(item), ",")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::base::text::join;

    #[test]
    fn lists_are_read_as_slurm_reads_them() {
        for (list, hosts) in [
            ("n[08-10,3],login", "login n3 n08 n09 n10"),
            ("r[1-2]n[9-10].ib", "r1n9.ib r1n10.ib r2n9.ib r2n10.ib"),
            (" b, a\r\nb,n[1, 2],", "a b n1 n2"),
        ] {
            assert_eq!(join(expand(list).unwrap(), " "), hosts);
        }
    }

    #[test]
    fn a_bad_list_is_refused_with_the_cause() {
        for (list, cause) in [
            (" ,", "it is empty"),
            ("n[1-3", "a [ is not closed"),
            ("n1-3]", "a ] has no ["),
            ("n[3-1]", "\"3-1\" is not a number or a range"),
            ("n[]", "\"\" is not a number"),
            ("n[[1]]", "\"[1\" is not a number"),
            ("n[0-999999999999]", "more than the limit"),
            ("a[1-2000]b[1-2000]", "more than the limit"),
            (&format!("{0}[1]{0}", "n".repeat(40)), "a name is too long"),
            (&"n[1]".repeat(9), "more than 8 pairs of brackets"),
        ] {
            assert!(expand(list).unwrap_err().to_string().contains(cause), "{list}");
        }
    }

    #[test]
    fn names_fold_around_their_last_number() {
        let folded = |names: &str| fold(&names.split(' ').map(Label::from).collect::<Vec<_>>());
        assert_eq!(folded("n10 n9 n n12 gpu01 gpu02 gpu02"), "gpu[01-02],n[9-10,12],n");
        assert_eq!(folded("r1n1.dc2 r1n2.dc2 r2n1.dc2"), "r1n[1-2].dc2,r2n1.dc2");
        assert_eq!(folded("a/1 a/2 \x1b1"), r"\u{1b}1,a/1,a/2");
    }

    #[test]
    fn a_long_list_is_cut_into_lists_and_the_rest_is_counted() {
        let hosts: Vec<Label> = (1..=20).map(|number| format!("n{}", 2 * number).into()).collect();
        assert_eq!(fold_within(&hosts, 22, 2), ["n[2,4,6,8,10,12,14,16]", "n[18,20,22] and 9 more"]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]
        #[test]
        fn folding_loses_nothing(names in prop::collection::btree_set("[ab][019]{0,3}(x|\\.d1)?", 1..40)) {
            let mut hosts: Vec<Label> = names.into_iter().map(Label::from).collect();
            hosts.sort();
            prop_assert_eq!(&expand(&fold(&hosts)).unwrap(), &hosts);
            prop_assert_eq!(&expand(&fold_within(&hosts, 20, 99).join("\n")).unwrap(), &hosts);
        }
    }
}
