//! The body of a young or mixed pause: choosing the collection set, and learning from what it cost.

use std::time::Duration;

use hashbrown::HashSet;

use super::cycle::Phase;
use super::{G1, State};
use crate::collector::young::Request;
use crate::collector::{Algorithm, Stopped};
use crate::config::Bytes;
use crate::phase::evacuate::Tally;
use crate::policy::{Candidate, PausePredictor, Work, YoungSample};
use crate::space::{RegionId, RegionKind};
use crate::sync::Ordering::Relaxed;
use crate::telemetry::{Miss, Outcome, PauseKind, Step};

/// Waking another lane pays only if there is this much for it to do.
const WORK_PER_LANE: Duration = Duration::from_millis(2);
/// The share of free memory that a pause plans to copy into.
const TO_SPACE_SHARE: f64 = 0.8;
/// Looking at a candidate takes time too, so the chooser is offered only the emptiest, one for this much of a pause.
const BUDGET_PER_OFFER: Duration = Duration::from_micros(8);
const FEWEST_OFFERS: usize = 32;
/// The undo log takes memory outside the heap for each remembered slot, and this keeps that to a few percent.
const HEAP_BYTES_PER_LOGGED_SLOT: usize = 1024;
const FEWEST_LOGGED_SLOTS: usize = 128 << 10;

impl G1 {
    /// Evacuates or promotes the young generation. Returns what an evacuation found.
    pub(super) fn empty_eden(
        &self,
        pause: &mut Stopped<'_>,
        state: &mut State,
        tenure_all: bool,
    ) -> Option<YoungSample> {
        let (core, space) = (pause.core, &*pause.core.space);
        let refining = pause.refine();
        let (usage, survivors, dirty_slots) = (space.usage(), core.survivors(), space.cards.dirty_slots());
        let eden = usage.eden_allocated;
        let expected = state.sample.map_or(eden, |sample| sample.scaled_to(eden, core.layout.region_size).young_copied);
        let regions = usage.eden + usage.survivor;
        let young = Work { young_copied: expected + survivors, slots: dirty_slots, regions, ..Work::default() };
        // Bound to be abandoned, unless survival has changed; and the next eden is sized to find that out.
        let is_hopeless = pause.deadline().is_some()
            && G1::may_promote(core)
            && eden > core.plan().eden / 2
            && state.policies.predictor.predict(&young) > pause.record.target;
        if !space.allocator().is_eden_evacuable() || is_hopeless {
            pause.record.outcome = Outcome::PromotedInPlace;
            let promoted = pause.promote_young();
            self.account_for_promotion(pause, state, promoted);
            pause.end_step(Step::FreeRegions);
            return None;
        }

        let chosen =
            if self.wants_pause(core) && !tenure_all { self.choose_old(pause, state, &young) } else { Vec::new() };
        let old_regions: Vec<_> = chosen.iter().map(|candidate| RegionId::from_index(candidate.region)).collect();
        let predicted =
            state.policies.predictor.predict(&chosen.iter().map(Candidate::work).fold(young, |sum, work| sum + work));
        pause.record.predicted = Some(predicted + pause.record.safepoint_wait);
        pause.record.kind = if chosen.is_empty() { PauseKind::Young } else { PauseKind::Mixed };
        let is_stressed = core.options.stress.evacuation_failures.0 > 0 || core.options.verify_after;
        let (tally, promoted) = pause.evacuate(&Request {
            old_regions: &old_regions,
            // Tests want the races of a whole gang, however little there is to do.
            lanes: if is_stressed { usize::MAX } else { 1 + predicted.div_duration_f64(WORK_PER_LANE) as usize },
            tenuring_threshold: if tenure_all { 0 } else { state.tenuring.threshold() },
            frees_humongous: self.cycle.are_remembered_sets_complete(),
        });
        pause.record.workers[0].update_remembered_sets = refining;
        pause.wakes_workers |= core.logs.stores.backlog() > 4 * crate::barrier::LOG_CAPACITY;
        let is_complete = pause.record.outcome == Outcome::Completed;
        if !is_complete {
            self.account_for_promotion(pause, state, promoted);
        }
        self.retire_candidates(pause, state, &chosen);
        let pause_time = G1::learn_cost(pause, state, &tally, if is_complete { regions + chosen.len() } else { 0 });
        if is_complete {
            state.tenuring.record(&tally.young_by_age, survivors, core.plan().survivor_capacity);
        }
        // An abandoned mixed pause may have spent its time on old regions, and says nothing about eden.
        let is_telling = is_complete || chosen.is_empty() && pause.record.outcome != Outcome::InjectedFailure;
        is_telling.then(|| YoungSample {
            eden,
            humongous: usage.humongous_allocated,
            survived: if is_complete { tally.young_by_age[0] } else { eden },
            dirty_slots,
            pause: pause_time + pause.record.safepoint_wait,
            mutator_time: pause.record.start.saturating_sub(core.history.lock().eden_opened),
        })
    }

    /// Teaches the predictor, and returns the young generation's part of the time.
    fn learn_cost(pause: &Stopped<'_>, state: &mut State, tally: &Tally, regions: usize) -> Duration {
        let (young_copied, old_copied) = (tally.copied_from_young(), tally.copied_from_old);
        let took = pause.working_since.elapsed();
        state.policies.predictor.record(&Work { young_copied, old_copied, slots: tally.slots, regions }, took);
        if old_copied == Bytes::ZERO { took } else { took.mul_f64(young_copied.share_of(young_copied + old_copied)) }
    }

    /// Regions that became old unscanned owe their references to every remembered set that is kept.
    fn account_for_promotion(&self, pause: &mut Stopped<'_>, state: &State, promoted: Vec<RegionId>) {
        let space = &*pause.core.space;
        if space.settings.track_all {
            // They are owed the references into them as well, which only the cards knew of.
            self.cycle.walk_later(pause, space.regions_where(RegionKind::is_tenured));
        } else if !state.candidates.is_empty() || self.cycle.phase() == Phase::Rebuild {
            self.cycle.walk_later(pause, promoted);
        } else {
            // Leaving humongous objects to marking is cheaper than a walk.
            self.cycle.give_up_humongous_sets(space);
        }
    }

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

    /// Adds to the chooser's `positions` what must be taken whether it fits the target or not, and says how many must.
    fn add_required(pause: &mut Stopped<'_>, state: &State, positions: &mut Vec<usize>, offered: usize) -> usize {
        let is_short = pause.excuse == Some(Miss::MemoryShort);
        let least = if is_short && positions.is_empty() {
            // One region would only buy another cycle.
            offered
        } else {
            state.least_per_pause.min(state.most_per_pause).max(usize::from(!pause.core.options.pause_deadline))
        };
        if positions.len() < least.min(offered) {
            let taken: HashSet<_> = positions.iter().copied().collect();
            let others = (0..offered).filter(|position| !taken.contains(position));
            positions.extend(others.take(least - positions.len()));
            pause.excuse = pause.excuse.or(Some(Miss::NoDeadline));
        }
        least
    }

    fn choose_old(&self, pause: &mut Stopped<'_>, state: &mut State, young: &Work) -> Vec<Candidate> {
        let (core, usage, budget) = (pause.core, pause.core.space.usage(), pause.budget());
        let offered = G1::refresh_offers(pause, state);
        let mut positions = state.policies.choose(&state.candidates[..offered], young, budget);
        positions.truncate(state.most_per_pause);
        let required = G1::add_required(pause, state, &mut positions, offered);
        let mut room = core.size_of(usage.free).scaled(TO_SPACE_SHARE) - young.young_copied;
        let mut slots = (core.layout.max_heap.0 / HEAP_BYTES_PER_LOGGED_SLOT).max(FEWEST_LOGGED_SLOTS);
        let fits = |candidate: &Candidate| {
            let fits = candidate.live <= room && (slots > 0 || required > 1);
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
        let had_its_chance = usage.eden_allocated < crate::collector::BUDGET * 8 || young_time < budget / 4;
        if chosen.is_empty() && (had_its_chance || pause.excuse.is_some()) {
            self.set_candidates(core, state, Vec::new());
        }
        chosen
    }

    /// Removes the candidates that are gone, or that failed in a way that would only repeat.
    fn retire_candidates(&self, pause: &Stopped<'_>, state: &mut State, chosen: &[Candidate]) {
        let space = &*pause.core.space;
        match (pause.record.outcome, chosen) {
            (_, []) => return,
            (Outcome::ToSpaceExhausted, _) => self.set_candidates(pause.core, state, Vec::new()),
            (Outcome::AbandonedAtDeadline | Outcome::InjectedFailure, [only]) => {
                space.untrack(RegionId::from_index(only.region));
                state.candidates.retain(|candidate| candidate.region != only.region);
            }
            // Whatever the policies say, the next attempt is smaller.
            (Outcome::AbandonedAtDeadline | Outcome::InjectedFailure, _) => state.most_per_pause = chosen.len() / 2,
            _ => state.candidates.retain(|it| space.region(RegionId::from_index(it.region)).kind() == RegionKind::Old),
        }
        if pause.record.outcome == Outcome::Completed {
            state.most_per_pause = state.most_per_pause.saturating_mul(2);
        }
        self.has_candidates.store(!state.candidates.is_empty(), Relaxed);
    }
}
