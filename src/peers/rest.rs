//! How long a port or a pair is left alone after a failure. Times count from any fixed moment.

use std::time::Duration;

/// The first rest. Each relapse doubles it.
pub(super) const FIRST: Duration = Duration::from_secs(15);
/// The longest rest. A failure this long after a rest is no relapse.
const LONGEST: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rest {
    pub began: Duration,
    pub ends: Duration,
    pub last_failure: Duration,
    length: Duration,
}

impl Rest {
    /// A failure during a rest is the same outage, seen on another queue pair, and does not lengthen the rest.
    pub(super) fn fail(&mut self, now: Duration) {
        self.last_failure = now;
        if self.holds(now) {
            return;
        }
        let is_relapse = now.saturating_sub(self.ends) < LONGEST;
        self.length = if is_relapse { (2 * self.length).clamp(FIRST, LONGEST) } else { FIRST };
        (self.began, self.ends) = (now, now.saturating_add(self.length));
    }

    /// The length is kept, for a link that flaps.
    pub(super) fn end(&mut self, now: Duration) {
        self.ends = self.ends.min(now);
    }

    pub(super) fn holds(&self, now: Duration) -> bool {
        now < self.ends
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relapse_doubles_the_rest_and_a_long_recovery_is_forgiven() {
        let mut rest = Rest::default();
        let mut length_after = |pause: u64| {
            let now = rest.ends + Duration::from_secs(pause);
            rest.fail(now);
            rest.fail(now + Duration::from_secs(1));
            (rest.ends - now).as_secs()
        };
        assert_eq!(
            [0, 1, 599, 0, 0, 0, 0, 0, 600].map(&mut length_after),
            [15, 30, 60, 120, 240, 480, 600, 600, 15]
        );
    }
}
