//! CMS: concurrent mark and sweep.
//!
//! 1. **Young pauses** copy as Parallel's do, but promote into the old generation's free lists.
//! 2. When the old generation is full enough, one of them asks for a **cycle** (`cycle.rs`), which marks it by
//!    incremental update (`marking.rs`) and sweeps what is dead into the free lists. Old objects do not move.
//! 3. When survivors find no room, a **full collection** compacts the heap. That is a concurrent mode failure if a
//!    cycle was under way, and a promotion failure otherwise.

mod cycle;
mod marking;

use std::time::Duration;

use cycle::{Cycle, Phase};

use super::generations::{Generations, fall_back};
use super::{Algorithm, Core, Progress, Stopped, Urgency};
use crate::config::{Bytes, Options, Percent};
use crate::phase::verify::Expectations;
use crate::policy::{Initiation, Pacer};
use crate::space::{Geometry, RegionId};
use crate::sync::Mutex;
use crate::telemetry::{Cause, HeapLayout};
use crate::threads::{Role, Thread};

/// The occupancy that starts a cycle while nothing is known of how long one takes.
const FIRST_OCCUPANCY: Percent = Percent(50);
/// In incremental mode, the least share of the time that a cycle gets.
const LEAST_DUTY: f64 = 0.1;

/// A cycle that was asked for and is not known to have swept yet.
struct Race {
    since: Duration,
    growth: Bytes,
}

struct State {
    generations: Generations,
    initiation: Initiation,
    race: Option<Race>,
    pacer: Pacer,
}

pub struct Cms {
    cycle: Cycle,
    state: Mutex<State>,
}

impl Cms {
    pub fn new(options: &Options, layout: &HeapLayout, geometry: Geometry) -> Cms {
        let fixed = options.cms_initiating_occupancy;
        let initiation = Initiation::new(fixed.unwrap_or(FIRST_OCCUPANCY), fixed.is_none());
        let state = State { generations: Generations::new(options), initiation, race: None, pacer: Pacer::default() };
        let lanes = layout.concurrent_threads.max(layout.parallel_threads);
        Cms { cycle: Cycle::new(geometry, lanes), state: Mutex::new(state) }
    }

    /// What promotion can use: the free lists, and the regions that the old generation may still take.
    fn room(core: &Core, generations: &Generations) -> Bytes {
        let (usage, most) = (core.space.usage(), generations.largest_old_size(core));
        let taken = core.size_of(usage.tenured());
        // Objects that fit no free chunk have taken regions that are eden's.
        if taken > most + generations.young_size() / 8 { Bytes::ZERO } else { most + usage.free_chunks - taken }
    }

    /// What can still become old before a pause is expected to fail, if survivors were promoted as eden fills.
    fn runway(core: &Core, generations: &Generations) -> Bytes {
        let filled = core.space.usage().eden_taken.share_of(core.plan().eden);
        Cms::room(core, generations) - generations.expected_promotion().scaled(0.5 + filled)
    }

    fn is_short_of_room(&self, core: &Core) -> bool {
        let generations = &self.state.lock().generations;
        Cms::room(core, generations) <= generations.expected_promotion() * 2
    }

    /// The error is the cause of the full collection that is needed instead.
    fn collect_young(&self, pause: &mut Stopped<'_>, start_cycle: bool) -> Result<(), Cause> {
        let (core, state) = (pause.core, &mut *self.state.lock());
        let humongous_allocated = core.space.usage().humongous_allocated;
        self.cycle.sweep_in_pause(pause, || {
            let listed = core.space.allocator().free_list_summary().size;
            let regions = core.size_of(core.space.usage().free) - core.plan().survivor_capacity;
            let room = Cms::room(core, &state.generations).min(listed + regions);
            room <= state.generations.expected_promotion() * 2
        });
        self.learn_from_cycle(core, state);
        let is_racing = state.race.is_some();
        let failure = |otherwise| if is_racing { Cause::ConcurrentModeFailure } else { otherwise };
        let is_last_chance = start_cycle && pause.record.cause == Cause::AllocationFailure;
        if is_last_chance || !state.generations.expects_to_fit(pause, Cms::room(core, &state.generations)) {
            return Err(failure(pause.record.cause));
        }
        let collected = state.generations.collect_young(pause, start_cycle);
        let (tally, pinned) = collected.ok_or(failure(Cause::PromotionFailure))?;
        self.cycle.after_young_pause(pause, tally.promoted_into, &pinned);
        let growth = pause.record.promoted + humongous_allocated;
        state.race.iter_mut().for_each(|race| race.growth += growth);
        state.generations.plan_after(pause);
        let off_heap_grew = core.off_heap.note_young_pause();
        if self.cycle.is_idle() && (start_cycle || off_heap_grew || Cms::should_start_cycle(pause, state, growth)) {
            self.cycle.request(pause);
            state.race = Some(Race { since: core.now(), growth: Bytes::ZERO });
            let last_work = self.cycle.ledger.work_time();
            state.pacer.start(core.occupancy().old_used(), Cms::runway(core, &state.generations), last_work);
            core.off_heap.note_cycle();
        }
        Ok(())
    }

    /// Once a cycle has swept, its need for a head start and the size of the live objects are known.
    fn learn_from_cycle(&self, core: &Core, state: &mut State) {
        if let Some(race) = state.race.take_if(|_| self.cycle.is_idle() || self.cycle.phase() == Phase::Reset) {
            state.initiation.record_cycle(race.growth, core.now() - race.since, Duration::ZERO);
            state.generations.resize(core, core.occupancy().old_used() - race.growth);
        }
    }

    fn should_start_cycle(pause: &mut Stopped<'_>, state: &State, growth: Bytes) -> bool {
        let (core, generations) = (pause.core, &state.generations);
        let (old, size) = (core.occupancy().old_used(), generations.old_size(core));
        // One pause's worth is needed until the cycle ends, and another may come before the next look.
        let usable = size - generations.expected_promotion() * 2;
        let mut threshold = state.initiation.threshold(size, usable);
        if core.options.cms_initiating_occupancy.is_none() {
            threshold = threshold.min(usable - state.initiation.expected_growth()).min(Percent(92).of(size));
        }
        let inputs = [
            ("old_bytes", old.0 as f64),
            ("old_size_bytes", size.0 as f64),
            ("growth_in_a_cycle_bytes", state.initiation.expected_growth().0 as f64),
        ];
        pause.decide("marking_threshold_bytes", threshold.0 as f64, &inputs);
        old >= threshold && (growth > Bytes::ZERO || threshold == Bytes::ZERO)
    }

    /// Records the share of the old generation's free memory that lies in chunks between objects.
    fn report_fragmentation(&self, pause: &mut Stopped<'_>) {
        let core = pause.core;
        if !core.telemetry.is_listening() {
            return;
        }
        let (usage, lists) = (core.space.usage(), core.space.allocator().free_list_summary());
        let regions = self.state.lock().generations.old_size(core) - core.size_of(usage.tenured());
        let inputs = [
            ("free_list_bytes", lists.size.0 as f64),
            ("free_chunks", lists.chunks as f64),
            ("largest_chunk_bytes", core.space.allocator().largest_free_chunk().bytes().0 as f64),
            ("free_region_bytes", regions.0 as f64),
        ];
        let share = if lists.chunks == 0 { 0.0 } else { lists.size.share_of(lists.size + regions) };
        pause.decide("fragmentation_share", share, &inputs);
    }
}

impl Algorithm for Cms {
    fn start(&self, core: &Core) {
        core.space.allocator().use_free_lists();
        let generations = &mut self.state.lock().generations;
        generations.resize(core, Bytes::ZERO);
        generations.plan(core);
    }

    fn young_pause(&self, pause: &mut Stopped<'_>, start_cycle: bool) {
        self.report_fragmentation(pause);
        if let Err(cause) = self.collect_young(pause, start_cycle) {
            if start_cycle {
                // The full collection stands in for the cycle.
                pause.core.history.lock().cycles_started += 1;
            }
            fall_back(pause, cause);
            pause.wakes_workers = true;
        }
    }

    fn abandon_cycle(&self, pause: &mut Stopped<'_>) {
        let (core, state) = (pause.core, &mut *self.state.lock());
        self.cycle.abandon(pause);
        core.space.allocator().use_free_lists();
        if let Some(race) = state.race.take().filter(|_| pause.record.cause != Cause::Explicit) {
            // It lost, so the next needs more of a head start than this one had.
            let needed = (race.growth + state.generations.expected_promotion()) * 2;
            state.initiation.record_cycle(needed, core.now() - race.since, Duration::ZERO);
        }
    }

    fn after_full_collection(&self, pause: &mut Stopped<'_>) {
        self.state.lock().generations.after_full_collection(pause);
    }

    fn work(&self, core: &Core, thread: &Thread, urgency: Urgency) -> Progress {
        if core.options.incremental && thread.role == Role::Worker {
            return Progress::Idle;
        }
        self.cycle.work(core, thread, || urgency == Urgency::Blocking || self.is_short_of_room(core))
    }

    /// Only incremental mode takes the program's time, a slice for each poll while the cycle is behind.
    fn pace(&self, core: &Core, thread: &Thread) {
        if !core.options.incremental || self.cycle.is_idle() {
            return;
        }
        let owes = {
            let (state, done) = (&mut *self.state.lock(), self.cycle.ledger.work_time());
            let is_idling = |race: &Race| done < (core.now() - race.since).mul_f64(LEAST_DUTY);
            let runway = Cms::runway(core, &state.generations);
            !state.pacer.debt(runway, Bytes::ZERO, done).is_zero()
                || runway == Bytes::ZERO
                || state.race.as_ref().is_none_or(is_idling)
        };
        if owes || self.cycle.awaits_pause() {
            self.work(core, thread, Urgency::Background);
        }
    }

    fn wants_pause(&self, _: &Core) -> bool {
        false
    }

    fn expectations(&self) -> Expectations {
        Expectations { marks: self.cycle.mark_state(), remembered_sets_complete: true }
    }

    fn candidates(&self) -> Vec<RegionId> {
        Vec::new()
    }
}
