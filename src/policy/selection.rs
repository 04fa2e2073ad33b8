//! Choosing the old regions to evacuate.

use std::time::Duration;

use super::{PausePredictor, Work};
use crate::config::Bytes;

/// An old region that a mixed pause may evacuate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// The region's number.
    pub region: usize,
    /// What the last marking found alive in it.
    pub live: Bytes,
    /// What evacuating it would free.
    pub garbage: Bytes,
    /// The size of its remembered set.
    pub remembered_slots: usize,
}

impl Candidate {
    /// What it adds to a pause.
    pub fn work(&self) -> Work {
        Work { old_copied: self.live, slots: self.remembered_slots, regions: 1, ..Work::default() }
    }
}

/// Chooses the old part of each mixed pause's collection set.
pub trait CollectionSetChooser: Send + 'static {
    /// Returns positions in `candidates`, best first. Under a short target, those are only the emptiest of many.
    /// `young` is the work that the pause has anyway, and `budget`
    /// the time for all of it.
    ///
    /// Positions that are out of range or repeated are ignored, and the list is cut to what free memory can take.
    /// Choosing nothing, when the young generation leaves time, gives up the candidates until the next cycle, and so
    /// does choosing nothing many times in a row. When memory is short, the collector adds what it needs to stay alive.
    fn choose(
        &mut self,
        candidates: &[Candidate],
        young: &Work,
        budget: Duration,
        predictor: &dyn PausePredictor,
    ) -> Vec<usize>;
}

/// The default: the regions that free the most for their cost, as many as fit.
#[derive(Clone, Copy, Debug, Default)]
pub struct GarbageFirst;

impl CollectionSetChooser for GarbageFirst {
    fn choose(
        &mut self,
        candidates: &[Candidate],
        young: &Work,
        budget: Duration,
        predictor: &dyn PausePredictor,
    ) -> Vec<usize> {
        let fixed = predictor.predict(&Work::default());
        let cost = |candidate: &Candidate| predictor.predict(&candidate.work()).saturating_sub(fixed);
        let mut ranked: Vec<_> = candidates.iter().map(cost).enumerate().collect();
        ranked.sort_by_cached_key(|&(at, cost)| (cost.as_nanos() << 20) / candidates[at].garbage.0.max(1) as u128);
        let mut left = budget.saturating_sub(predictor.predict(young));
        // If none fits, the deadline lets a near miss be tried, which also corrects a model that has drifted.
        let near_miss = ranked.first().filter(|&&(_, cost)| left > budget / 2 && cost < budget * 2).copied();
        // One that is too dear is passed over, so that it cannot hold up the rest.
        ranked.retain(|&(_, cost)| left.checked_sub(cost).map(|rest| left = rest).is_some());
        ranked.extend(near_miss.filter(|_| ranked.is_empty()));
        ranked.into_iter().map(|(at, _)| at).collect()
    }
}

/// What bounds the choice of candidates after marking.
pub struct CandidateLimits {
    /// All that marking found alive.
    pub live: Bytes,
    /// What can be allocated before the next cycle must have ended, with no evacuation.
    pub headroom: Bytes,
    /// The least gain that is worth any mixed pause.
    pub waste: Bytes,
}

/// Of `emptiest_first`, the regions that are cheaper to evacuate than to leave.
///
/// Leaving garbage brings the next cycle forward, and a cycle costs about what copying all live data would. So a
/// region is worth it if it has less live data for its garbage than the heap has for its headroom.
pub fn worth_evacuating(emptiest_first: impl Iterator<Item = Candidate>, limits: &CandidateLimits) -> Vec<Candidate> {
    let mut gain = Bytes::ZERO;
    let pays = |region: &Candidate| {
        let pays =
            region.live.0 as f64 * (limits.headroom + gain).0 as f64 <= limits.live.0 as f64 * region.garbage.0 as f64;
        gain += if pays { region.garbage } else { Bytes::ZERO };
        pays
    };
    let regions = emptiest_first.take_while(pays).collect();
    // Finding the references into any region at all takes a walk over all live data, about half a cycle's work.
    let repays_the_walk = gain > limits.waste.max(limits.headroom / 2) || gain > limits.headroom;
    if repays_the_walk || limits.waste == Bytes::ZERO { regions } else { Vec::new() }
}
