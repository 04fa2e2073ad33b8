//! G1.
//!
//! 1. **Young pauses** evacuate eden and the survivors, or promote them in place when most would survive.
//! 2. When the old generation has grown enough, one of them also takes the snapshot for marking.
//! 3. The **concurrent cycle** (`cycle.rs`) marks the snapshot, frees the regions that are wholly dead, and builds
//!    remembered sets for those that are mostly dead: the candidates.
//! 4. **Mixed pauses** are young pauses that also evacuate as many candidates as the target allows, or more if
//!    memory is short (`mixing.rs`).

mod cleanup;
mod cycle;
mod evacuation;
mod mixing;
mod pacing;
mod planning;

use std::time::{Duration, Instant};

use cleanup::Survey;
use cycle::{Cycle, Phase};

use super::{Algorithm, Core, Progress, Stopped, Urgency};
use crate::config::{Bytes, Options};
use crate::phase::verify::{Expectations, MarkState};
use crate::policy::{Candidate, Initiation, NanosPerByte, Pacer, Policies, Tenuring, YoungSample};
use crate::space::{Geometry, RegionId, RegionKind};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, Mutex};
use crate::telemetry::{HeapLayout, PauseKind};
use crate::threads::Thread;

/// What only pauses use.
struct State {
    policies: Policies,
    tenuring: Tenuring,
    initiation: Initiation,
    survey: Survey,
    /// Best first.
    candidates: Vec<Candidate>,
    /// The fewest that each mixed pause must take, under `G1MixedGCCountTarget`.
    least_per_pause: usize,
    /// The most that it may take, after one was abandoned.
    most_per_pause: usize,
    /// Pauses in a row that had a small eden, and still no time for a candidate.
    stuck_pauses: u32,
    /// Whether memory has been so short that mixed pauses must gain on the program.
    is_cramped: bool,
    /// The last evacuation, which the next is expected to resemble.
    sample: Option<YoungSample>,
    /// Since the start of a cycle that has yet to free memory: when that was, and the old generation's growth.
    growth: Option<(Duration, Bytes)>,
    old_cost: Option<NanosPerByte>,
}

pub struct G1 {
    cycle: Cycle,
    state: Mutex<State>,
    pacer: Mutex<Pacer>,
    /// Relaxed: it changes in pauses.
    has_candidates: AtomicBool,
}

impl G1 {
    pub fn new(options: &Options, layout: &HeapLayout, geometry: Geometry, policies: Policies) -> G1 {
        let state = State {
            policies,
            tenuring: Tenuring::new(options.max_tenuring_threshold),
            initiation: Initiation::new(options.initiating_occupancy, options.adaptive_initiation),
            survey: Survey::default(),
            candidates: Vec::new(),
            least_per_pause: 0,
            most_per_pause: usize::MAX,
            stuck_pauses: 0,
            is_cramped: false,
            sample: None,
            growth: None,
            old_cost: None,
        };
        let cycle = Cycle::new(geometry, layout.concurrent_threads.max(layout.parallel_threads));
        G1 { cycle, state: Mutex::new(state), pacer: Mutex::default(), has_candidates: AtomicBool::new(false) }
    }

    fn set_candidates(&self, core: &Core, state: &mut State, candidates: Vec<Candidate>) {
        state.candidates.iter().for_each(|old| core.space.untrack(RegionId::from_index(old.region)));
        candidates.iter().for_each(|new| core.space.track(RegionId::from_index(new.region)));
        self.has_candidates.store(!candidates.is_empty(), Relaxed);
        (state.candidates, state.most_per_pause, state.stuck_pauses) = (candidates, usize::MAX, 0);
    }

    fn should_start_cycle(&self, pause: &mut Stopped<'_>, state: &State) -> bool {
        let (core, plan, usage) = (pause.core, pause.core.plan(), pause.core.space.usage());
        let old = core.size_of(usage.tenured());
        let usable = plan.capacity - core.options.reserve.of(plan.capacity) - plan.eden.min(plan.capacity / 4);
        let threshold = state.initiation.threshold(plan.capacity, usable);
        let inputs = [
            ("old_bytes", old.0 as f64),
            ("usable_bytes", usable.0 as f64),
            ("growth_in_a_cycle_bytes", state.initiation.expected_growth().0 as f64),
        ];
        pause.decide("marking_threshold_bytes", threshold.0 as f64, &inputs);
        // A cycle over an unchanged old generation is worth it only when memory is short, which asks for one.
        let has_grown = pause.record.promoted > Bytes::ZERO || usage.humongous > 0;
        old >= threshold && (has_grown || threshold == Bytes::ZERO)
    }

    fn start_cycle(&self, pause: &mut Stopped<'_>, state: &mut State) {
        let (core, usage) = (pause.core, pause.core.space.usage());
        self.set_candidates(core, state, Vec::new());
        let (old, last_work) = (core.size_of(usage.tenured()), self.cycle.ledger.work_time());
        self.pacer.lock().start(old, G1::room(core, &usage), last_work);
        self.cycle.start(pause);
        state.growth = Some((core.now(), Bytes::ZERO));
        core.off_heap.note_cycle();
        if pause.record.kind == PauseKind::Young {
            pause.record.kind = PauseKind::ConcurrentStart;
        }
    }

    /// The cycle has begun to give memory back, so its need for a head start is known.
    fn note_relief(&self, core: &Core, state: &mut State) {
        if let Some((since, grew)) = state.growth.take() {
            state.initiation.record_cycle(grew, core.now() - since, self.cycle.ledger.held_back());
        }
    }
}

impl Algorithm for G1 {
    fn start(&self, core: &Core) {
        self.plan_next_eden(core, &mut self.state.lock(), None);
    }

    fn young_pause(&self, pause: &mut Stopped<'_>, start_cycle: bool) {
        let (core, state) = (pause.core, &mut *self.state.lock());
        let humongous_allocated = core.space.usage().humongous_allocated;
        let is_between_cycles = self.cycle.phase() == Phase::Idle;
        self.cycle.finish_root_regions(core);
        let sample = self.empty_eden(pause, state, start_cycle && is_between_cycles);
        state.growth.iter_mut().for_each(|(_, grew)| *grew += pause.record.promoted + humongous_allocated);
        if pause.record.kind == PauseKind::Mixed {
            self.note_relief(core, state);
        }
        let off_heap_grew = core.off_heap.note_young_pause();
        let may_start = state.candidates.is_empty() && pause.record.kind == PauseKind::Young;
        if is_between_cycles && (start_cycle || may_start && (off_heap_grew || self.should_start_cycle(pause, state))) {
            self.start_cycle(pause, state);
        }
        self.plan_after(pause, state, sample);
    }

    fn abandon_cycle(&self, pause: &mut Stopped<'_>) {
        let state = &mut *self.state.lock();
        self.cycle.abandon(pause);
        (state.survey, state.is_cramped) = (Survey::default(), false);
        self.set_candidates(pause.core, state, Vec::new());
        self.note_relief(pause.core, state);
    }

    fn after_full_collection(&self, pause: &mut Stopped<'_>) {
        let (core, state) = (pause.core, &mut *self.state.lock());
        let usage = core.space.usage();
        state.initiation.record_live(core.size_of(usage.tenured()));
        // Compaction has outdated every remembered set. Those of humongous objects are worth a walk to have back.
        core.space.track_humongous();
        if usage.humongous > 0 || core.space.settings.track_all {
            self.cycle.walk_later(pause, core.space.regions_where(RegionKind::is_tenured));
        }
        self.plan_after(pause, state, None);
    }

    fn work(&self, core: &Core, thread: &Thread, urgency: Urgency) -> Progress {
        self.cycle.work(self, core, thread, urgency, Instant::now())
    }

    fn pace(&self, core: &Core, thread: &Thread) {
        if let Some(duty) = self.duty(core) {
            self.serve(duty, core, thread);
        }
    }

    fn wants_pause(&self, _: &Core) -> bool {
        self.has_candidates.load(Relaxed)
            && self.cycle.phase() == Phase::Idle
            && self.cycle.are_remembered_sets_complete()
    }

    fn can_skip_stores(&self, core: &Core) -> bool {
        let needs_sets = self.has_candidates.load(Relaxed) || self.cycle.phase() == Phase::Rebuild;
        let can_skip = !needs_sets && !core.space.allocator().is_eden_evacuable();
        if can_skip {
            // The promotion to come would give them up anyway.
            self.cycle.give_up_humongous_sets(&core.space);
        }
        can_skip
    }

    fn expectations(&self) -> Expectations {
        let marks = match self.cycle.phase() {
            Phase::Idle => MarkState::Clear,
            Phase::ClearReferences if self.cycle.is_just_marked() => MarkState::Final,
            Phase::Rebuild => MarkState::Final,
            _ => MarkState::Changing,
        };
        Expectations { marks, remembered_sets_complete: self.cycle.are_remembered_sets_complete() }
    }

    fn candidates(&self) -> Vec<RegionId> {
        self.state.lock().candidates.iter().map(|candidate| RegionId::from_index(candidate.region)).collect()
    }
}
