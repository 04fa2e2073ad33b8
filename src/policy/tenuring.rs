//! The age at which young objects become old.

use crate::config::Bytes;

/// Survivors of less than this are cheap to copy, however often.
const NEGLIGIBLE: Bytes = Bytes::kib(64);
/// If this share of the survivors survives again, keeping them young is wasted copying.
const LASTING_SHARE: f64 = 0.8;
const PAUSES_BEFORE_RETRY: u32 = 24;

#[derive(Clone, Debug)]
pub struct Tenuring {
    most: usize,
    threshold: usize,
    pauses_promoting_at_once: u32,
}

impl Tenuring {
    pub fn new(most: u8) -> Tenuring {
        Tenuring { most: most.into(), threshold: most.into(), pauses_promoting_at_once: 0 }
    }

    /// Objects of this age or more are promoted.
    pub fn threshold(&self) -> usize {
        self.threshold
    }

    /// `copied_by_age` is what a pause copied, out of eden and `survivors_before`.
    pub fn record(&mut self, copied_by_age: &[Bytes], survivors_before: Bytes, survivor_capacity: Bytes) {
        let again: Bytes = copied_by_age[1..].iter().copied().sum();
        if again > NEGLIGIBLE && again.share_of(survivors_before) > LASTING_SHARE {
            self.pauses_promoting_at_once = PAUSES_BEFORE_RETRY;
        }
        self.pauses_promoting_at_once = self.pauses_promoting_at_once.saturating_sub(1);
        // The first age at which the survivors would fill half of their space.
        let mut total = Bytes::ZERO;
        let overflows = |&copied: &Bytes| {
            total += copied;
            total > survivor_capacity / 2
        };
        let fitting = copied_by_age.iter().position(overflows).map_or(self.most, |age| age + 1);
        self.threshold = if self.pauses_promoting_at_once > 0 { 0 } else { fitting.min(self.most) };
    }
}
