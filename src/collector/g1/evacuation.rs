//! The body of a young or mixed pause: evacuating or promoting, and learning from what it cost.

use std::time::Duration;

use super::cycle::Phase;
use super::mixing::SMALL_EDEN;
use super::{G1, State};
use crate::collector::young::Request;
use crate::collector::{Algorithm, Stopped};
use crate::config::Bytes;
use crate::phase::evacuate::Tally;
use crate::policy::{Candidate, PausePredictor, Work, YoungSample};
use crate::space::{RegionId, RegionKind};
use crate::telemetry::{Outcome, PauseKind, Step};

/// Waking another lane pays only if there is this much for it to do.
const WORK_PER_LANE: Duration = Duration::from_millis(2);
/// The most of a mixed pause's budget that the young generation may take.
const LARGEST_YOUNG_SHARE: f64 = 0.6;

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
        let is_mixing = self.wants_pause(core);
        // Past this it is bound to be abandoned, unless survival has changed, which the next eden is sized to find
        // out. Or it leaves old regions too little time, and they do better in a pause of their own.
        let worthwhile = if is_mixing { pause.budget().mul_f64(LARGEST_YOUNG_SHARE) } else { pause.allowance };
        let is_hopeless = pause.deadline().is_some()
            && G1::may_promote(core)
            && eden > core.plan().eden / 2
            && (eden >= SMALL_EDEN || !is_mixing)
            && state.policies.predictor.predict(&young) > worthwhile;
        if !space.allocator().is_eden_evacuable() || is_hopeless {
            pause.record.outcome = Outcome::PromotedInPlace;
            let promoted = pause.promote_young();
            self.account_for_promotion(pause, state, promoted);
            pause.end_step(Step::FreeRegions);
            return None;
        }

        let chosen = if is_mixing && !tenure_all { self.choose_old(pause, state, &young) } else { Vec::new() };
        let old_regions: Vec<_> = chosen.iter().map(|candidate| RegionId::from_index(candidate.region)).collect();
        let predicted =
            state.policies.predictor.predict(&chosen.iter().map(Candidate::work).fold(young, |sum, work| sum + work));
        pause.record.predicted = Some(predicted + pause.record.safepoint_wait);
        pause.record.kind = if chosen.is_empty() { PauseKind::Young } else { PauseKind::Mixed };
        let lanes = 1 + predicted.div_duration_f64(WORK_PER_LANE) as usize;
        let (tally, promoted) = pause.evacuate(&Request {
            old_regions: &old_regions,
            lanes: if pause.wants_every_lane() { usize::MAX } else { lanes },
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
}
