//! Matches the rails of two ranks. Both ends must agree, so a change to the answer needs a new record version.

use std::cmp::Reverse;
use std::fmt;
use std::net::IpAddr;

use pathfinding::kuhn_munkres::kuhn_munkres;
use pathfinding::matrix::Matrix;

use super::rail::Rail;
use super::{Record, avoid};
use crate::base::text::join_some;
use crate::node::Endpoint;
use crate::node::reach::{self, Obstacle, Path};

/// Two rails that can talk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pair {
    /// A position among this rank's NICs.
    pub rail: usize,
    /// A position among the peer's.
    pub peer_rail: usize,
    /// The nominal rate of the slower end, of those that are known.
    pub bandwidth_mbps: Option<u32>,
    /// How they reach each other.
    pub path: Path,
}

/// Why no rail of a rank reaches one of its peer's. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoPath(String);

/// The pairs to use, best first. `ours` has no more rails than `theirs`.
pub(super) fn best(ours: &Record, theirs: &Record) -> Vec<Pair> {
    if ours.rails.is_empty() {
        return Vec::new();
    }
    let paths = paths(&ours.rails, &theirs.rails);
    let among = |is_allowed: &dyn Fn((usize, usize)) -> bool| {
        let allowed =
            Matrix::from_fn(paths.rows, paths.columns, |ends| paths[ends].filter(|_| is_allowed(ends)));
        matching(&allowed, &ours.rails, &theirs.rails)
    };
    let mut pairs = matching(&paths, &ours.rails, &theirs.rails);
    if ours.failed.is_empty() && theirs.failed.is_empty() {
        return pairs;
    }

    // The pairs that work stay as they are. Only when none is left are the rails paired anew.
    let avoided = avoid::between(ours, theirs);
    pairs.retain(|pair| avoided[(pair.rail, pair.peer_rail)].is_none());
    if pairs.is_empty() {
        pairs = among(&|ends| avoided[ends].is_none());
    }
    if pairs.is_empty() {
        // The last path never rests. The one that failed longest ago gets its turn.
        let oldest = paths.keys().filter(|&ends| paths[ends].is_some()).max_by_key(|&ends| avoided[ends]);
        pairs = among(&|ends| Some(ends) == oldest);
    }
    pairs
}

fn paths(ours: &[Rail], theirs: &[Rail]) -> Matrix<Option<Path>> {
    // With equal rails nothing tells the two sides apart, so only a rail with itself reads the same from both.
    let are_twins = ours == theirs;
    let between = path_finder(ours, theirs);
    Matrix::from_fn(ours.len(), theirs.len(), |(a, b)| {
        between(&ours[a], &theirs[b]).ok().filter(|_| !are_twins || a == b)
    })
}

/// The matching with most pairs, and of those the fastest.
fn matching(paths: &Matrix<Option<Path>>, ours: &[Rail], theirs: &[Rail]) -> Vec<Pair> {
    // A guess serves only where nothing is known to work.
    let is_any_sure = paths.values().any(|path| matches!(path, Some(Path::Direct | Path::Routed)));
    let pair = |(rail, peer_rail): (usize, usize)| {
        let path = paths[(rail, peer_rail)].filter(|&path| path != Path::Assumed || !is_any_sure)?;
        let bandwidth_mbps = [ours[rail].mbps, theirs[peer_rail].mbps].into_iter().flatten().min();
        Some(Pair { rail, peer_rail, bandwidth_mbps, path })
    };
    let weights = Matrix::from_fn(ours.len(), theirs.len(), |ends| {
        pair(ends).map_or(0, |pair| weight(pair, &ours[pair.rail], &theirs[pair.peer_rail]))
    });

    let (_, partners) = kuhn_munkres(&weights);
    let mut pairs: Vec<Pair> = partners.into_iter().enumerate().filter_map(pair).collect();
    pairs.sort_by_key(|pair| Reverse(weights[(pair.rail, pair.peer_rail)]));
    pairs
}

/// The test of whether two rails reach each other. A record names the subnet manager that was master when the record
/// was made. So where each record has only one manager, the two may differ because a standby has taken over.
fn path_finder(ours: &[Rail], theirs: &[Rail]) -> impl Fn(&Rail, &Rail) -> Result<Path, Obstacle> {
    let has_one_manager = |rails: &[Rail]| {
        let mut managers = rails.iter().filter_map(|rail| rail.endpoint.sm_lid);
        managers.next().is_some_and(|first| managers.all(|other| other == first))
    };
    let may_be_takeover = has_one_manager(ours) && has_one_manager(theirs);
    move |a, b| match reach::between(&a.endpoint, &b.endpoint) {
        Err(Obstacle::SubnetManager) if may_be_takeover => {
            reach::between(&Endpoint { sm_lid: None, ..a.endpoint.clone() }, &b.endpoint)
                .map(|_| Path::Assumed)
        }
        path => path,
    }
}

/// A pair's worth. Each aim has bits enough that its sum over 255 pairs stays below one unit of the last.
fn weight(pair: Pair, ours: &Rail, theirs: &Rail) -> i128 {
    let sureness = match (pair.path, ours.endpoint.address, theirs.endpoint.address) {
        // Ranks of one node that share a port need no cable, and leave their other ports to other pairs.
        (Path::Direct, Some(a), Some(b)) if a == b => 2,
        (Path::Direct, ..) => 1,
        // Addresses that start alike are likeliest to be in one network.
        (Path::Assumed, Some(a), Some(b)) => common_bytes(a, b),
        _ => 0,
    };
    // A product is greatest where favourites meet.
    let liking = (256 - ours.preference) * (256 - theirs.preference);
    let aims = [(pair.bandwidth_mbps.unwrap_or(0), 40), (sureness, 13), (liking, 25)];
    aims.into_iter().fold(1, |weight, (aim, bits)| (weight << bits) + i128::from(aim))
}

fn common_bytes(a: IpAddr, b: IpAddr) -> u32 {
    match (a, b) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros() / 8,
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros() / 8,
        _ => 0,
    }
}

impl Pair {
    /// The same pair, as the peer sees it.
    pub(super) fn mirrored(self) -> Self {
        Self { rail: self.peer_rail, peer_rail: self.rail, ..self }
    }
}

impl NoPath {
    /// It names the obstacle of the two rails that come nearest to talking.
    pub(super) fn between(ours: &[Rail], theirs: &[Rail]) -> Self {
        let between = &path_finder(ours, theirs);
        let obstacles = ours.iter().flat_map(|a| theirs.iter().filter_map(|b| between(a, b).err()));
        Self(match obstacles.max() {
            Some(obstacle) => format!(
                "no rail of this rank ({}) reaches one of the peer's ({}): {obstacle}",
                join_some(ours, ", ", 8),
                join_some(theirs, ", ", 8)
            ),
            None if ours.is_empty() => "this rank has no rail".into(),
            None => "the peer has no rail".into(),
        })
    }
}

impl fmt::Display for NoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NoPath {}
