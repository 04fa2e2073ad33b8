//! What the stress levers ask of a pause.

use super::Stopped;
use crate::telemetry::Cause;

impl Stopped<'_> {
    /// Tests want the races of a whole gang, however little there is to do.
    pub fn wants_every_lane(&self) -> bool {
        self.core.options.stress.evacuation_failures.0 > 0 || self.core.options.verify_after
    }

    /// If this pause is to give up, the step after which it does, from `choose`.
    fn inject(&self, choose: impl FnOnce(&mut fastrand::Rng) -> usize) -> Option<usize> {
        let percent = self.core.options.stress.evacuation_failures.0;
        let random = &mut self.core.history.lock().random;
        let is_injected = percent > 0 && random.u8(..100) < percent && self.record.cause != Cause::AllocationFailure;
        is_injected.then(|| choose(random))
    }

    /// The number of objects after which an evacuation is to fail.
    pub fn injected_failure(&self) -> Option<usize> {
        // Spread over orders of magnitude, so that evacuations of any size fail early, half-way and at the end.
        self.inject(|random| {
            let magnitude = random.u32(..18);
            random.usize(..1 << magnitude)
        })
    }

    /// The region after which a cleanup that goes on from `first` is to stop.
    pub fn injected_break(&self, first: usize) -> Option<usize> {
        self.inject(|random| random.usize(first..=self.core.space.geometry.region_count()))
    }
}
