//! Which pairs two ranks keep away from. The two records alone decide, so both ends agree whichever of them reported.

use std::time::Duration;

use pathfinding::matrix::Matrix;

use super::wire::Failed;
use super::{Record, rest};

/// For each pair of rails that is to be avoided, how long ago it last failed.
pub(super) fn between(ours: &Record, theirs: &Record) -> Matrix<Option<Duration>> {
    // While the two ends seek a path no rest ends, or slow tries would go round the same few pairs.
    let is_fresh = |failed: &Failed| matches!(failed, Failed::Pair { age, .. } if *age < rest::FIRST);
    let are_seeking = ours.failed.iter().chain(&theirs.failed).any(is_fresh);

    Matrix::from_fn(ours.rails.len(), theirs.rails.len(), |(a, b)| {
        ages(ours, a, theirs, b, are_seeking).chain(ages(theirs, b, ours, a, are_seeking)).min()
    })
}

/// What `record` has against the pair of its rail `own` and the rail `other` of `peer`.
fn ages<'a>(
    record: &'a Record,
    own: usize,
    peer: &Record,
    other: usize,
    are_seeking: bool,
) -> impl Iterator<Item = Duration> + use<'a> {
    let key = peer.rail_key(other);
    record.failed.iter().filter_map(move |failed| match *failed {
        Failed::Port { rail } if rail == own => Some(Duration::MAX),
        Failed::Pair { rail, peer_rail, age, is_resting } if (rail, Some(peer_rail)) == (own, key) => {
            (is_resting || are_seeking).then_some(age)
        }
        _ => None,
    })
}
