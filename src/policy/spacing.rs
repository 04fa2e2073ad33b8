//! How long the program runs between pauses.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

/// Under a pause interval, a pause waits until it can have this share of the target.
const LEAST_ALLOWANCE: f64 = 0.75;

/// Remembers recent pauses, so that no `interval` holds more than the target's worth of them.
#[derive(Debug)]
pub struct Spacing {
    interval: Option<Duration>,
    recent: VecDeque<Range<Duration>>,
}

impl Spacing {
    pub fn new(interval: Option<Duration>) -> Spacing {
        Spacing { interval, recent: VecDeque::new() }
    }

    /// What every pause can count on of `target`.
    pub fn least_allowance(&self, target: Duration) -> Duration {
        self.interval.map_or(target, |_| target.mul_f64(LEAST_ALLOWANCE))
    }

    /// How long a pause from `start` may last. One that could not wait its turn still gets the least allowance.
    pub fn allowance(&self, start: Duration, target: Duration) -> Duration {
        let since = start.saturating_sub(self.interval.unwrap_or_default());
        let used = self.recent.iter().map(|pause| pause.end.saturating_sub(pause.start.max(since))).sum();
        target.saturating_sub(used).max(self.least_allowance(target))
    }

    /// Notes `pause`, and says when the next may start. One of some weight is followed by as much for the program.
    pub fn record(&mut self, pause: Range<Duration>, target: Duration) -> Duration {
        let length = pause.end - pause.start;
        let rested = pause.end + if length > target / 8 { length.min(target) } else { Duration::ZERO };
        let Some(interval) = self.interval else { return rested };
        self.recent.retain(|earlier| earlier.end + interval > pause.end);
        self.recent.push_back(pause);
        let mut spare = target - self.least_allowance(target);
        for Range { start, end } in self.recent.iter().rev() {
            match spare.checked_sub(*end - *start) {
                Some(rest) => spare = rest,
                None => return rested.max(*end - spare + interval),
            }
        }
        rested
    }
}
