//! The CMS cycle, as slices that any running thread can do.
//!
//! ```text
//!   Idle ==> Started --> Mark --> Preclean --> AbortablePreclean --> Remark ==> Sweep --> Reset --> Idle
//!     initial mark                                                     final remark
//! ```
//!
//! `==>` is a pause. Young pauses may come at any point.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::marking::Trace;
use crate::collector::concurrent::{BitmapClearing, CyclePhase, Ledger, RETRY, slice_end};
use crate::collector::{Core, Progress, Stopped};
use crate::config::{Bytes, MarkingPhase};
use crate::object::{Address, Words};
use crate::phase::sweep::sweep;
use crate::phase::verify::MarkState;
use crate::space::{Geometry, RegionId, RegionKind, Space, Walk};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, Mutex};
use crate::telemetry::{Cause, ConcurrentPhase, PauseKind, Step};
use crate::threads::{Role, Thread, WorkPool};

/// Remark scans an eden of less than this quickly, so there is no better moment to wait for.
const SMALL_EDEN: Bytes = Bytes::mib(2);
const LONGEST_ABORTABLE_PRECLEAN: Duration = Duration::from_secs(5);
/// Lets stores collect between two passes over the dirty cards.
const PRECLEAN_INTERVAL: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::NoUninit)]
#[repr(u8)]
pub enum Phase {
    Idle,
    Started,
    Mark,
    Preclean,
    AbortablePreclean,
    Remark,
    Sweep,
    Reset,
}

impl CyclePhase for Phase {
    const IDLE: Phase = Phase::Idle;

    fn name(self) -> Option<ConcurrentPhase> {
        match self {
            Phase::Idle | Phase::Started | Phase::Remark => None,
            Phase::Mark => Some(ConcurrentPhase::Mark),
            Phase::Preclean => Some(ConcurrentPhase::Preclean),
            Phase::AbortablePreclean => Some(ConcurrentPhase::AbortablePreclean),
            Phase::Sweep => Some(ConcurrentPhase::Sweep),
            Phase::Reset => Some(ConcurrentPhase::ClearBitmap),
        }
    }
}

impl Phase {
    fn is_marking(self) -> bool {
        !matches!(self, Phase::Idle | Phase::Sweep | Phase::Reset)
    }
}

pub struct Cycle {
    pub ledger: Ledger<Phase>,
    /// Whether the initial mark is due. Relaxed: it changes in pauses.
    is_requested: AtomicBool,
    trace: Trace,
    /// When the abortable preclean began, if it is to wait for a good moment.
    waiting_since: Mutex<Option<Duration>>,
    unswept: WorkPool<RegionId>,
    /// Whether no free chunk has been made since remark. Relaxed: only the verifier asks, in a pause.
    just_marked: AtomicBool,
    clearing: BitmapClearing,
}

impl Cycle {
    pub fn new(geometry: Geometry, lanes: usize) -> Cycle {
        Cycle {
            ledger: Ledger::new(),
            is_requested: AtomicBool::new(false),
            trace: Trace::new(geometry, lanes),
            waiting_since: Mutex::default(),
            unswept: WorkPool::new(1),
            just_marked: AtomicBool::new(false),
            clearing: BitmapClearing::new(),
        }
    }

    pub fn phase(&self) -> Phase {
        self.ledger.phase()
    }

    pub fn is_idle(&self) -> bool {
        self.phase() == Phase::Idle && !self.is_requested.load(Relaxed)
    }

    /// Whether the next step is the initial mark or the final remark.
    pub fn awaits_pause(&self) -> bool {
        self.is_requested.load(Relaxed) || self.phase() == Phase::Remark
    }

    pub fn mark_state(&self) -> MarkState {
        match self.phase() {
            Phase::Idle => MarkState::Clear,
            Phase::Sweep if self.just_marked.load(Relaxed) => MarkState::Final,
            _ => MarkState::Changing,
        }
    }

    /// Has the initial mark follow this young pause, while eden is nearly empty.
    pub fn request(&self, pause: &mut Stopped<'_>) {
        self.is_requested.store(true, Relaxed);
        pause.core.history.lock().cycles_started += 1;
        pause.wakes_workers = true;
    }

    /// Takes note of the chunks that a young pause promoted into, and the regions that it made old in place.
    pub fn after_young_pause(&self, pause: &mut Stopped<'_>, chunks: Vec<Range<Address>>, regions: &[RegionId]) {
        let space = &*pause.core.space;
        if self.phase().is_marking() {
            let chunks = chunks.into_iter().map(|rest| Walk { region: space.geometry.region_of(rest.start), rest });
            self.trace.add_promoted(chunks.chain(regions.iter().map(|&region| Walk::whole(space, region))));
            pause.wakes_workers = true;
        } else if self.phase() == Phase::Sweep {
            // The evacuation has logged slots of dead objects too, whose cards the sweep must find dirty to clean.
            pause.refine();
        }
    }

    pub fn abandon(&self, pause: &mut Stopped<'_>) {
        self.is_requested.store(false, Relaxed);
        self.trace.abandon(pause);
        self.unswept.drain();
        self.clearing.abandon();
        self.ledger.abort(pause);
    }

    /// `is_urgent` says whether the cycle must not wait for a good moment to remark.
    pub fn work(&self, core: &Core, thread: &Thread, is_urgent: impl Fn() -> bool) -> Progress {
        let (phase, start) = (self.phase(), Instant::now());
        let (should_stop, lane) = (slice_end(core, start), thread.lane.get());
        if self.is_held(core, phase) {
            return Progress::Held;
        }
        let preclean = || self.trace.preclean(core, lane, should_stop);
        // Nothing, once the phase has no more work.
        let progress = match phase {
            Phase::Idle if self.is_requested.load(Relaxed) => return self.pause(core, thread, PauseKind::InitialMark),
            Phase::Idle => return Progress::Idle,
            Phase::Started => None,
            Phase::Mark => self.trace.mark(core, lane, should_stop),
            Phase::Preclean => preclean(),
            Phase::AbortablePreclean if self.is_time_to_remark(core) || is_urgent() => None,
            Phase::AbortablePreclean => preclean().or_else(|| {
                self.trace.start_another_pass();
                Some(Progress::Waiting(PRECLEAN_INTERVAL))
            }),
            Phase::Remark => return self.pause(core, thread, PauseKind::Remark),
            Phase::Sweep => self.sweep(&core.space, should_stop),
            Phase::Reset => self.clearing.work(&core.space, should_stop),
        };
        if progress != Some(Progress::Waiting(RETRY)) {
            self.ledger.count_time(thread.role, start.elapsed());
        }
        progress.unwrap_or_else(|| self.leave(core, phase))
    }

    fn is_held(&self, core: &Core, phase: Phase) -> bool {
        let points: &[MarkingPhase] = match phase {
            Phase::Started => &[MarkingPhase::AfterStart],
            Phase::Remark => &[MarkingPhase::BeforeRemark],
            Phase::Sweep if self.just_marked.load(Relaxed) => {
                &[MarkingPhase::BeforeClearingReferences, MarkingPhase::BeforeRebuild]
            }
            Phase::Reset => &[MarkingPhase::BeforeBitmapClear],
            _ => &[],
        };
        points.iter().any(|&point| core.is_held_at(point))
    }

    /// Moves on from `phase`, whose work is done.
    fn leave(&self, core: &Core, phase: Phase) -> Progress {
        let next = match phase {
            Phase::Started => Phase::Mark,
            Phase::Mark => Phase::Preclean,
            Phase::Preclean => {
                *self.waiting_since.lock() = (core.space.usage().eden_allocated >= SMALL_EDEN).then(|| core.now());
                Phase::AbortablePreclean
            }
            Phase::AbortablePreclean => Phase::Remark,
            Phase::Sweep => Phase::Reset,
            Phase::Reset => Phase::Idle,
            Phase::Idle | Phase::Remark => unreachable!("only a pause ends these"),
        };
        self.ledger.enter_concurrently(core, phase, next)
    }

    /// Remark is best half-way between two young pauses: far from both, with half an eden to scan.
    fn is_time_to_remark(&self, core: &Core) -> bool {
        let Some(since) = *self.waiting_since.lock() else { return true };
        let filled = core.space.usage().eden_taken.share_of(core.plan().eden);
        let is_new_eden = core.history.lock().eden_opened > since;
        filled >= 0.5 && (filled < 0.6 || is_new_eden) || core.now() - since >= LONGEST_ABORTABLE_PRECLEAN
    }

    fn pause(&self, core: &Core, thread: &Thread, kind: PauseKind) -> Progress {
        if let Some(mut pause) = Stopped::begin(core, thread, kind, Cause::ConcurrentCycle) {
            if kind == PauseKind::InitialMark {
                self.is_requested.store(false, Relaxed);
                self.trace.start(&mut pause);
                self.ledger.open(&mut pause, Phase::Started);
            } else {
                self.trace.finish(&mut pause);
                self.prepare_sweep(&mut pause);
                self.ledger.enter(&mut pause, Phase::Remark, Phase::Sweep);
            }
            pause.record.id = self.ledger.id();
            pause.wakes_workers = thread.role == Role::Mutator || core.layout.concurrent_threads > 1;
            pause.end(|| ());
        }
        Progress::Worked
    }

    /// Frees the regions in which nothing lives, which only a pause may do, and lists the others.
    fn prepare_sweep(&self, pause: &mut Stopped<'_>) {
        let space = &*pause.core.space;
        pause.refine();
        // A card may name a dead slot. What that refers to is about to go, unless it is young.
        space.cards.retain(|slot| {
            space.geometry.referent(slot.load()).is_some_and(|it| space.region_at(it.address()).kind().is_young())
        });
        pause.free_dead_humongous(pause.core.space.geometry.regions());
        let mut allocator = space.allocator();
        allocator.withhold_unswept_chunks();
        for region in space.regions_where(|kind| kind == RegionKind::Old) {
            if space.live(region) == Words(0) {
                // SAFETY: nothing in it is live, and the logs were just refined.
                unsafe { allocator.free(region) };
            } else if !space.marks.snapshot(region).is_empty() {
                self.unswept.add(0, region);
            }
        }
        self.clearing.plan(space);
        self.just_marked.store(true, Relaxed);
        pause.end_step(Step::FreeRegions);
    }

    /// Sweeps for as long as a young pause `needs_room`, if there is anything to sweep.
    pub fn sweep_in_pause(&self, pause: &Stopped<'_>, needs_room: impl Fn() -> bool) {
        if self.phase() == Phase::Sweep && needs_room() {
            self.sweep(&pause.core.space, || !needs_room());
        }
    }

    fn sweep(&self, space: &Space, should_stop: impl Fn() -> bool) -> Option<Progress> {
        self.just_marked.store(false, Relaxed);
        while let Some(region) = self.unswept.take(0) {
            // SAFETY: `prepare_sweep` listed the region once, with final marks and its chunks withheld. It and
            // `after_young_pause` leave no dead slot in a log.
            unsafe { sweep(space, region) };
            self.unswept.finish();
            if should_stop() {
                return Some(Progress::Worked);
            }
        }
        (!self.unswept.is_done()).then_some(Progress::Waiting(RETRY))
    }
}
