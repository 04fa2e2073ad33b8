//! The old part of a mixed pause: what the chooser wants, what must be added to stay alive, and what becomes of the
//! candidates afterwards.

use std::time::Duration;

use hashbrown::HashSet;

use super::{G1, State};
use crate::collector::{BUDGET, Stopped};
use crate::config::Bytes;
use crate::policy::{Candidate, PausePredictor, Work};
use crate::space::{RegionId, RegionKind};
use crate::sync::Ordering::Relaxed;
use crate::telemetry::{Miss, Outcome};

/// With less than this in eden, a later pause would have no more time for old regions.
pub(super) const SMALL_EDEN: Bytes = Bytes(8 * BUDGET.0);
/// Candidates outlast this many such pauses with no time for them, in case the cost model is only recovering.
const MOST_STUCK_PAUSES: u32 = 16;
/// A cramped heap frees at least this much for each byte that the program allocates, whatever the target.
const LEAST_GAIN: f64 = 1.5;
/// It stays cramped until this share of it is free, or it would need another cycle at once.
const ROOMY_SHARE: f64 = 0.25;
/// The share of free memory that a pause plans to copy into.
const TO_SPACE_SHARE: f64 = 0.8;
/// Looking at a candidate takes time too, so the chooser is offered only the emptiest, one for this much of a pause.
const BUDGET_PER_OFFER: Duration = Duration::from_micros(8);
const FEWEST_OFFERS: usize = 32;
/// The undo log takes memory outside the heap for each remembered slot, and this keeps that to a few percent.
const HEAP_BYTES_PER_LOGGED_SLOT: usize = 1024;
const FEWEST_LOGGED_SLOTS: usize = 128 << 10;

impl G1 {
    /// Brings the first candidates up to date, dropping those that can no longer be evacuated. Says how many they are.
    fn refresh_offers(pause: &Stopped<'_>, state: &mut State) -> usize {
        let space = &*pause.core.space;
        let affordable = pause.budget().div_duration_f64(BUDGET_PER_OFFER) as usize;
        let (wanted, mut offered) = (affordable.max(FEWEST_OFFERS).max(state.least_per_pause), 0);
        state.candidates.retain_mut(|candidate| {
            let region = RegionId::from_index(candidate.region);
            if offered == wanted {
                return true;
            } else if space.region(region).is_pinned() || !space.is_tracked(region) {
                space.untrack(region);
                return false;
            }
            candidate.remembered_slots = space.remembered_slots(region);
            offered += 1;
            true
        });
        offered
    }

    /// Adds to the chooser's `positions` what must be taken whether it fits the target or not. Says whether it did.
    fn add_required(pause: &mut Stopped<'_>, state: &State, positions: &mut Vec<usize>, offered: usize) -> bool {
        let (core, eden) = (pause.core, pause.core.space.usage().eden_allocated);
        let least_count = if pause.excuse == Some(Miss::MemoryShort) && positions.is_empty() {
            // One region would only buy another cycle.
            offered
        } else {
            state.least_per_pause.min(state.most_per_pause).max(usize::from(!core.options.pause_deadline))
        };
        let must_gain = state.is_cramped && eden < SMALL_EDEN;
        let least_gain = if must_gain { eden.max(BUDGET).scaled(LEAST_GAIN) } else { Bytes::ZERO };
        if must_gain && state.most_per_pause == 1 {
            // The last attempt was abandoned, and there is no smaller one.
            pause.excuse = pause.excuse.or(Some(Miss::MemoryShort));
        }
        let taken: HashSet<_> = positions.iter().copied().collect();
        let mut gain: Bytes = taken.iter().map(|&position| state.candidates[position].garbage).sum();
        for position in (0..offered).filter(|position| !taken.contains(position)) {
            if positions.len() >= least_count && gain >= least_gain {
                break;
            }
            pause.excuse = pause.excuse.or(Some(if gain < least_gain { Miss::MemoryShort } else { Miss::NoDeadline }));
            positions.push(position);
            gain += state.candidates[position].garbage;
        }
        positions.len() > taken.len()
    }

    pub(super) fn choose_old(&self, pause: &mut Stopped<'_>, state: &mut State, young: &Work) -> Vec<Candidate> {
        let (core, usage, budget) = (pause.core, pause.core.space.usage(), pause.budget());
        let offered = G1::refresh_offers(pause, state);
        let mut positions = state.policies.choose(&state.candidates[..offered], young, budget);
        positions.truncate(state.most_per_pause);
        let enough = if state.is_cramped { core.layout.max_heap.scaled(ROOMY_SHARE) } else { G1::cushion(core) / 2 };
        state.is_cramped = G1::room(core, &usage) <= enough;
        let is_forced = G1::add_required(pause, state, &mut positions, offered);
        let mut room = core.size_of(usage.free).scaled(TO_SPACE_SHARE) - young.young_copied;
        let mut slots = (core.layout.max_heap.0 / HEAP_BYTES_PER_LOGGED_SLOT).max(FEWEST_LOGGED_SLOTS);
        let fits = |candidate: &Candidate| {
            let fits = candidate.live <= room && (slots > 0 || is_forced || state.least_per_pause > 1);
            (room, slots) = (room - candidate.live, slots.saturating_sub(candidate.remembered_slots));
            fits
        };
        let chosen: Vec<_> =
            positions.into_iter().map(|position| state.candidates[position]).take_while(fits).collect();
        let young_time = state.policies.predictor.predict(young);
        let inputs = [
            ("candidate_regions", state.candidates.len() as f64),
            ("budget_seconds", budget.as_secs_f64()),
            ("young_seconds", young_time.as_secs_f64()),
            ("free_regions", usage.free as f64),
        ];
        pause.decide("old_regions", chosen.len() as f64, &inputs);
        let is_stuck = chosen.is_empty() && usage.eden_allocated < SMALL_EDEN;
        state.stuck_pauses = if is_stuck { state.stuck_pauses + 1 } else { 0 };
        let had_its_chance = state.stuck_pauses >= MOST_STUCK_PAUSES || young_time < budget / 4;
        if chosen.is_empty() && (had_its_chance || pause.excuse.is_some()) {
            self.set_candidates(core, state, Vec::new());
        }
        chosen
    }

    /// Removes the candidates that are gone, or that failed in a way that would only repeat.
    pub(super) fn retire_candidates(&self, pause: &Stopped<'_>, state: &mut State, chosen: &[Candidate]) {
        let space = &*pause.core.space;
        let drop_first = |state: &mut State| {
            space.untrack(RegionId::from_index(chosen[0].region));
            state.candidates.retain(|candidate| candidate.region != chosen[0].region);
        };
        match (pause.record.outcome, chosen) {
            (_, []) => return,
            (Outcome::ToSpaceExhausted, _) => self.set_candidates(pause.core, state, Vec::new()),
            (Outcome::AbandonedAtDeadline | Outcome::InjectedFailure, [_]) if !state.is_cramped => drop_first(state),
            // A cramped heap's next attempt would be no smaller, and lacking a deadline would not save it.
            (Outcome::InjectedFailure, _) if state.is_cramped => drop_first(state),
            // Whatever the policies say, the next attempt is smaller.
            (Outcome::AbandonedAtDeadline | Outcome::InjectedFailure, _) => {
                state.most_per_pause = (chosen.len() / 2).max(1)
            }
            _ => state.candidates.retain(|it| space.region(RegionId::from_index(it.region)).kind() == RegionKind::Old),
        }
        if pause.record.outcome == Outcome::Completed {
            state.most_per_pause = state.most_per_pause.saturating_mul(2);
        }
        self.has_candidates.store(!state.candidates.is_empty(), Relaxed);
    }
}
