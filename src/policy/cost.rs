//! Predicting the length of a pause.

use std::time::Duration;

use crate::config::Bytes;

/// What an evacuation pause has to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    /// Young objects to copy.
    pub young_copied: Bytes,
    /// Old objects to copy.
    pub old_copied: Bytes,
    /// Roots, dirty slots and remembered slots to read.
    pub slots: usize,
    /// Regions to free.
    pub regions: usize,
}

impl std::ops::Add for Work {
    type Output = Work;
    fn add(self, other: Work) -> Work {
        Work {
            young_copied: self.young_copied + other.young_copied,
            old_copied: self.old_copied + other.old_copied,
            slots: self.slots.saturating_add(other.slots),
            regions: self.regions.saturating_add(other.regions),
        }
    }
}

/// A cost model, which learns from each evacuation.
pub trait PausePredictor: Send + 'static {
    /// How long a pause with this work would take, once all threads have stopped.
    fn predict(&self, work: &Work) -> Duration;
    /// Hears how long `work` really took.
    fn record(&mut self, work: &Work, took: Duration);
}

/// The default: a fixed cost, and a cost for each unit of each kind of work.
///
/// An error is blamed on each term by its share of the prediction. Costs rise fast and fall slowly.
#[derive(Clone, Debug)]
pub struct LinearPredictor {
    nanos_per_unit: [f64; 5],
}

const FIRST_GUESS: [f64; 5] = [20_000.0, 0.4, 1.0, 10.0, 100.0];
/// How far a cost may drift from its first guess, so that one freak pause is soon forgotten.
const DRIFT_LIMIT: f64 = 50.0;

impl Default for LinearPredictor {
    fn default() -> LinearPredictor {
        LinearPredictor { nanos_per_unit: FIRST_GUESS }
    }
}

impl LinearPredictor {
    fn terms(&self, work: &Work) -> [f64; 5] {
        let units = [1, work.young_copied.0, work.old_copied.0, work.slots, work.regions];
        std::array::from_fn(|term| units[term] as f64 * self.nanos_per_unit[term])
    }
}

impl PausePredictor for LinearPredictor {
    fn predict(&self, work: &Work) -> Duration {
        Duration::from_nanos(self.terms(work).iter().sum::<f64>() as u64)
    }

    fn record(&mut self, work: &Work, took: Duration) {
        let terms = self.terms(work);
        let predicted: f64 = terms.iter().sum();
        let error = (took.as_nanos() as f64 / predicted).clamp(0.25, 4.0);
        let rate = if error > 1.0 { 0.7 } else { 0.3 };
        for ((cost, term), guess) in self.nanos_per_unit.iter_mut().zip(terms).zip(FIRST_GUESS) {
            *cost = (*cost * error.powf(rate * term / predicted)).clamp(guess / DRIFT_LIMIT, guess * DRIFT_LIMIT);
        }
    }
}
