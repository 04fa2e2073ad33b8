//! Pauses as the program sees them. Ticks are microseconds of work apart, so a longer gap is a stall, whatever
//! caused it.

use std::ops::Range;
use std::time::{Duration, Instant};

use g1gc::{Error, Mutator};

const STALL: Duration = Duration::from_micros(500);

pub struct Clock {
    last: Instant,
    stalls: Vec<Range<Instant>>,
}

impl Clock {
    pub fn start() -> Clock {
        Clock { last: Instant::now(), stalls: Vec::new() }
    }

    /// Polls for a safepoint, and reads the time.
    #[inline]
    pub fn tick(&mut self, mutator: &mut Mutator) -> Result<(), Error> {
        mutator.poll()?;
        let now = Instant::now();
        if now >= self.last + STALL {
            self.stalls.push(self.last..now);
        }
        self.last = now;
        Ok(())
    }

    /// Runs steps `0..count` through `batch`, and ticks after each step that is a multiple of `period`.
    #[inline(always)]
    pub fn run_steps(
        &mut self,
        mutator: &mut Mutator,
        count: u64,
        period: u64,
        mut batch: impl FnMut(&mut Mutator, Range<u64>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut start = 0;
        while start < count {
            let end = start.next_multiple_of(period) + 1;
            batch(mutator, start..end.min(count))?;
            if end <= count {
                self.tick(mutator)?;
            }
            start = end;
        }
        Ok(())
    }

    pub fn stalls(&self) -> impl Iterator<Item = Duration> {
        self.stalls.iter().map(|stall| stall.end - stall.start)
    }

    /// The smallest share of any `window` that was left to the program.
    pub fn minimum_utilisation(&self, window: Duration) -> f64 {
        let stalled_from = |first: usize| {
            let end = self.stalls[first].start + window;
            let inside = self.stalls[first..].iter().take_while(|stall| stall.start < end);
            inside.map(|stall| stall.end.min(end) - stall.start).sum::<Duration>()
        };
        1.0 - (0..self.stalls.len()).map(stalled_from).max().unwrap_or_default().div_duration_f64(window)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utilisation_is_that_of_the_worst_window() {
        let (start, ms) = (Instant::now(), Duration::from_millis);
        let stalls = [0..2, 50..53, 55..58, 59..70].map(|stall| start + ms(stall.start)..start + ms(stall.end));
        let clock = Clock { last: start, stalls: stalls.into() };
        assert_eq!(clock.minimum_utilisation(ms(10)), 0.0);
        assert!((clock.minimum_utilisation(ms(20)) - 0.15).abs() < 1e-9);
        assert_eq!(Clock::start().minimum_utilisation(ms(10)), 1.0);
    }
}
