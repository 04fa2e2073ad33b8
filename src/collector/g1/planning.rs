//! Planning the time until the next pause.

use std::time::Duration;

use super::cycle::Phase;
use super::{G1, State};
use crate::collector::allocation::usual_floor;
use crate::collector::{Core, Stopped};
use crate::config::Bytes;
use crate::policy::{EdenInputs, EdenPlan, NanosPerByte, PausePredictor, Work, YoungSample};
use crate::telemetry::Event;

const SMALLEST_EDEN: Bytes = Bytes::kib(64);
/// While old regions wait, the young generation gets this share of a pause.
const YOUNG_SHARE_OF_MIXED: f64 = 0.4;
/// Fewer dirty slots than this never bring a pause forward.
const FEW_SLOTS: usize = 1024;
const FASTEST_COPYING: NanosPerByte = NanosPerByte(0.4);
/// A pause that has time to copy more than this can afford its page faults.
const LARGEST_TO_FAULT_IN: Bytes = Bytes::mib(32);

impl G1 {
    pub(super) fn may_promote(core: &Core) -> bool {
        core.options.promote_in_place && !core.options.keep_all_remembered_sets
    }

    pub(super) fn plan_after(&self, pause: &mut Stopped<'_>, state: &mut State, sample: Option<YoungSample>) {
        let (inputs, eden) = self.plan_next_eden(pause.core, state, sample);
        let survival = state.sample.map_or(1.0, |sample| sample.survived.share_of(sample.eden));
        let because = [
            ("budget_seconds", inputs.budget.as_secs_f64()),
            ("least_bytes", inputs.least.0 as f64),
            ("most_bytes", inputs.most.0 as f64),
            ("survivor_bytes", inputs.survivors.0 as f64),
            ("survival_share", survival),
        ];
        pause.decide("eden_bytes", eden.size.0 as f64, &because);
        pause.decide("promote_in_place_flag", u8::from(eden.promote).into(), &because[4..]);
        pause.record.tenuring_threshold = state.tenuring.threshold() as u8;
        pause.decide("tenuring_threshold_pauses", state.tenuring.threshold() as f64, &because[3..4]);
        if let Some(policy) = state.policies.take_panicked() {
            let message = format!("the {policy} panicked, and the default has replaced it");
            pause.later_events.push(Event::Warning { at: pause.core.now(), message });
        }
    }

    pub(super) fn plan_next_eden(
        &self,
        core: &Core,
        state: &mut State,
        sample: Option<YoungSample>,
    ) -> (EdenInputs, EdenPlan) {
        let (options, usage, mut plan) = (&core.options, core.space.usage(), core.plan());
        let usual_floor = usual_floor(core.space.geometry.region_count());
        plan.floor = plan.floor.max(usual_floor.min(usage.free / 2));
        let (free, survivors) = (core.size_of(usage.free.saturating_sub(2 * plan.floor)), core.size_of(usage.survivor));
        let survivor_share = |young: Bytes| young / (options.survivor_ratio + 1);
        let is_mixed_phase = !state.candidates.is_empty() && self.cycle.phase() != Phase::Rebuild;
        let budget = Stopped::usual_budget(core);
        let (least, most) = match options.young_size.or(options.new_ratio.map(|ratio| plan.capacity / (ratio + 1))) {
            Some(young) => (young - survivor_share(young), young - survivor_share(young)),
            None => {
                let within_capacity = (plan.capacity - core.size_of(usage.tenured())).max(plan.capacity / 4);
                // The other half is for its survivors, and for a cycle to finish in.
                let most = (options.max_young.of(plan.capacity) - survivors).min(within_capacity / 2).min(free / 2);
                let most = most.min((free - options.reserve.of(plan.capacity)).max(free / 4));
                (options.min_young.of(plan.capacity) - survivors, most)
            }
        };
        let inputs = EdenInputs {
            budget: if is_mixed_phase { budget.mul_f64(YOUNG_SHARE_OF_MIXED) } else { budget },
            least: least.min(free).max(SMALLEST_EDEN),
            most: most.max(least).min(free).max(SMALLEST_EDEN),
            region_size: core.layout.region_size,
            survivors: core.survivors(),
            sample,
            old_cost: state.old_cost,
            may_promote: G1::may_promote(core) && !is_mixed_phase,
        };
        state.sample = sample.filter(|sample| sample.eden > Bytes::ZERO).or(state.sample);
        let eden = state.policies.plan_eden(&inputs);
        core.space.allocator().set_eden_evacuable(!eden.promote);
        plan.eden = eden.size;
        plan.survivor_capacity = (eden.size / options.survivor_ratio).max(core.layout.region_size);
        plan.humongous = (free / 2).min(plan.capacity / 4).max(core.layout.region_size);
        let to_space = Bytes((budget.as_nanos() as f64 / FASTEST_COPYING.0) as usize);
        plan.to_space = if to_space <= LARGEST_TO_FAULT_IN { to_space.0.div_ceil(inputs.region_size.0) } else { 0 };
        plan.dirty_slots = if eden.promote { usize::MAX } else { slots_that_fit(&state.policies.predictor, budget) };
        let too_popular = 8 * slots_that_fit(&state.policies.predictor, budget);
        core.space.limit_remembered_sets(too_popular.max(core.space.geometry.region_words().0));
        *core.plan.lock() = plan;
        (inputs, eden)
    }
}

/// How many dirty slots would take half of `budget`.
fn slots_that_fit(predictor: &dyn PausePredictor, budget: Duration) -> usize {
    let fits = |&slots: &usize| predictor.predict(&Work { slots, ..Work::default() }) <= budget / 2;
    (0..20).map(|doublings| FEW_SLOTS << doublings).take_while(fits).last().unwrap_or(FEW_SLOTS)
}
