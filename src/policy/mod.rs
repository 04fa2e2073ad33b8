//! The collector's decisions: numbers in, a choice out, with no heap and no clock.
//!
//! Three of them can be replaced through [`HeapBuilder`](crate::HeapBuilder): [`PausePredictor`], [`EdenSizer`] and
//! [`CollectionSetChooser`]. A policy runs inside a pause, on the thread that leads it, and must not wait for the
//! heap. Its answers are checked and clamped, and one that panics is replaced by the default, so a bad policy can
//! cost time but not safety.

mod cost;
mod eden;
mod guarded;
mod initiation;
mod pacer;
mod selection;
mod spacing;
mod tenuring;
#[cfg(test)]
mod tests;

pub use cost::{LinearPredictor, PausePredictor, Work};
pub use eden::{AdaptiveEden, EdenInputs, EdenPlan, EdenSizer, NanosPerByte, YoungSample};
pub(crate) use guarded::{Policies, Predictor};
pub(crate) use initiation::{Initiation, capacity_for};
pub(crate) use pacer::Pacer;
pub use selection::{Candidate, CollectionSetChooser, GarbageFirst};
pub(crate) use selection::{CandidateLimits, worth_evacuating};
pub(crate) use spacing::Spacing;
pub(crate) use tenuring::Tenuring;
