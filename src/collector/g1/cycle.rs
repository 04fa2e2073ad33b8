//! The concurrent cycle, as slices that any running thread can do: a worker, or a mutator that is being paced.
//!
//! ```text
//!   Idle ==> RootRegions --> Mark ==> ClearReferences ==> Rebuild --> ClearBitmap --> Idle
//!      young pause             remark                 cleanup
//! ```
//!
//! `==>` is a pause. A thread holds work only within a slice, and no pause happens during one. So a slice that
//! began in an earlier phase can at worst find that phase's pool empty.

use std::ops::Range;
use std::time::{Duration, Instant};

use atomic::Atomic;

use super::G1;
use crate::barrier::Mode;
use crate::collector::{Core, Progress, Stopped, Urgency};
use crate::config::MarkingPhase;
use crate::object::{Object, Slot, Words};
use crate::phase::mark::{Marker, Marking};
use crate::phase::rebuild::{remember_all, remember_live};
use crate::phase::references::Tracer;
use crate::space::{Geometry, RegionId, RegionKind, Space, Walk};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicBool, Mutex};
use crate::telemetry::{Cause, Concurrent, ConcurrentPhase, Event, Outcome, PauseKind, Step};
use crate::threads::{Role, Thread, WorkPool};

const LONGEST_SLICE: Duration = Duration::from_micros(250);
/// A remark that needs longer than this has found work that is better done beside the program.
const LONGEST_REMARK: Duration = Duration::from_millis(1);
/// How soon to look again when others hold all the work.
const RETRY: Duration = Duration::from_micros(50);
const WALK_STRIDE: Words = Words(2048);
const REGIONS_PER_CLEARING: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::NoUninit)]
#[repr(u8)]
pub enum Phase {
    Idle,
    RootRegions,
    Mark,
    ClearReferences,
    Rebuild,
    ClearBitmap,
}

/// The time spent on one phase, or on a whole cycle.
#[derive(Clone, Copy, Default)]
struct Account {
    start: Duration,
    worker_time: Duration,
    assist_time: Duration,
}

#[derive(Default)]
struct Books {
    id: u64,
    phase: Account,
    cycle: Account,
    /// The part of the cycle's assist time that was only waiting.
    waited: Duration,
}

pub struct Cycle {
    phase: Atomic<Phase>,
    books: Mutex<Books>,
    marking: Marking,
    root_regions: WorkPool<Walk>,
    /// Held while references are settled, which one thread does at a time.
    settling: Mutex<()>,
    /// Whether marks are as remark left them. Relaxed: only the verifier asks, in a pause.
    just_marked: AtomicBool,
    /// Regions to walk for remembered sets: with the marks, and whole.
    rebuilding: WorkPool<Walk>,
    promoted: WorkPool<Walk>,
    clearing: WorkPool<Range<usize>>,
}

pub fn slice(core: &Core) -> Duration {
    LONGEST_SLICE.min(core.pause_target() / 4)
}

/// Takes walks from `pool` and advances them with `step`, until there are none or `should_stop`.
fn walk(pool: &WorkPool<Walk>, should_stop: impl Fn() -> bool, mut step: impl FnMut(&mut Walk)) -> Progress {
    let mut progress = Progress::Waiting(RETRY);
    while let Some(mut walk) = pool.take(0) {
        progress = Progress::Worked;
        step(&mut walk);
        while !walk.is_done() && !should_stop() {
            step(&mut walk);
        }
        if !walk.is_done() {
            pool.add(0, walk);
        }
        pool.finish();
        if should_stop() {
            break;
        }
    }
    progress
}

/// A marker for settling references, whose stores no barrier sees.
struct Settler<'a>(Marker<'a>, &'a Space);

impl Tracer for Settler<'_> {
    fn is_unreached(&self, object: Object) -> bool {
        self.0.is_unreached(object)
    }

    fn keep(&mut self, slot: Slot) {
        self.0.shade(slot.load());
        self.1.remember(slot);
    }
}

impl Cycle {
    pub fn new(geometry: Geometry, lanes: usize) -> Cycle {
        Cycle {
            phase: Atomic::new(Phase::Idle),
            books: Mutex::default(),
            marking: Marking::new(geometry, lanes),
            root_regions: WorkPool::new(1),
            settling: Mutex::default(),
            just_marked: AtomicBool::new(false),
            rebuilding: WorkPool::new(1),
            promoted: WorkPool::new(1),
            clearing: WorkPool::new(1),
        }
    }

    pub fn phase(&self) -> Phase {
        // Acquire: pairs with the Release in `enter`, so a phase's work follows all of the last one's.
        self.phase.load(Acquire)
    }

    pub fn is_just_marked(&self) -> bool {
        self.just_marked.load(Relaxed)
    }

    pub fn are_remembered_sets_complete(&self) -> bool {
        self.rebuilding.is_done() && self.promoted.is_done()
    }

    /// The time that all threads have worked on this cycle.
    pub fn work_time(&self) -> Duration {
        let books = self.books.lock();
        books.cycle.worker_time + books.cycle.assist_time.saturating_sub(books.waited)
    }

    pub fn assist_time(&self) -> Duration {
        self.books.lock().cycle.assist_time
    }

    pub fn count_waiting(&self, time: Duration) {
        self.count_time(Role::Mutator, time);
        self.books.lock().waited += time;
    }

    fn count_time(&self, role: Role, time: Duration) {
        let Books { phase, cycle, .. } = &mut *self.books.lock();
        for account in [phase, cycle] {
            *if role == Role::Worker { &mut account.worker_time } else { &mut account.assist_time } += time;
        }
    }

    /// Moves from `from` to `to`, unless another thread has, and hands the events of that to `emit`.
    fn enter(&self, core: &Core, from: Phase, to: Phase, mut emit: impl FnMut(Event)) {
        let mut books = self.books.lock();
        let phase = match from {
            _ if self.phase() != from => return,
            Phase::Idle => return,
            Phase::RootRegions => ConcurrentPhase::ScanRootRegions,
            Phase::Mark => ConcurrentPhase::Mark,
            Phase::ClearReferences => ConcurrentPhase::ClearReferences,
            Phase::Rebuild => ConcurrentPhase::RebuildRememberedSets,
            Phase::ClearBitmap => ConcurrentPhase::ClearBitmap,
        };
        // Release: pairs with the Acquire in `phase`.
        self.phase.store(to, Release);
        let (id, now, aborted) = (books.id, core.now(), to == Phase::Idle && from != Phase::ClearBitmap);
        let event = |phase, Account { start, worker_time, assist_time }| {
            Event::Concurrent(Concurrent { id, phase, start, duration: now - start, worker_time, assist_time, aborted })
        };
        let (ended, cycle) =
            (std::mem::replace(&mut books.phase, Account { start: now, ..Account::default() }), books.cycle);
        drop(books);
        emit(event(phase, ended));
        if to == Phase::Idle {
            emit(event(ConcurrentPhase::Cycle, cycle));
        }
    }

    fn enter_concurrently(&self, core: &Core, from: Phase, to: Phase) -> Progress {
        self.enter(core, from, to, |event| core.telemetry.emit(&event));
        Progress::Worked
    }

    /// Takes the snapshot, at the end of a young pause.
    pub fn start(&self, pause: &mut Stopped<'_>) {
        let (core, space) = (pause.core, &*pause.core.space);
        if !self.promoted.is_done() && !space.settings.track_all {
            self.give_up_humongous_sets(space);
        }
        Marking::take_snapshot(space);
        self.root_regions.add_all(space.allocator().young_regions().iter().map(|&region| Walk::whole(space, region)));
        let mut marker = Marker::new(&core.logs, &self.marking, 0);
        core.roots(&pause.world).into_iter().for_each(|root| marker.shade(root.load()));
        pause.world.set_mode(Mode::Marking);
        let (mut history, account) = (core.history.lock(), Account { start: core.now(), ..Account::default() });
        history.cycles_started += 1;
        *self.books.lock() = Books { id: history.take_id(), phase: account, cycle: account, waited: Duration::ZERO };
        self.phase.store(Phase::RootRegions, Release);
        pause.wakes_workers = true;
        pause.end_step(Step::Mark);
    }

    /// Scans what is left of the root regions, which a young pause is about to move.
    pub fn finish_root_regions(&self, core: &Core) {
        if !self.root_regions.is_done() {
            self.scan_root_regions(core, 0, || false);
        }
    }

    fn scan_root_regions(&self, core: &Core, lane: usize, should_stop: impl Fn() -> bool) -> Progress {
        let mut marker = Marker::new(&core.logs, &self.marking, lane);
        // Held until the marker has shared what it found, so that marking cannot look finished before then.
        self.root_regions.hold();
        let progress = walk(&self.root_regions, should_stop, |walk| marker.scan_root_region(walk, WALK_STRIDE));
        drop(marker);
        self.root_regions.finish();
        progress
    }

    /// Has `regions` walked beside the program. No remembered set is trusted until then.
    pub fn walk_later(&self, pause: &mut Stopped<'_>, regions: impl IntoIterator<Item = RegionId>) {
        if pause.core.space.settings.track_all {
            // Every region is about to be listed again.
            self.promoted.drain();
        }
        self.promoted.add_all(regions.into_iter().map(|region| Walk::whole(&pause.core.space, region)));
        pause.wakes_workers = true;
    }

    /// Stops tracking humongous objects, when no other region is tracked, which makes all walks needless.
    pub fn give_up_humongous_sets(&self, space: &Space) {
        self.promoted.drain();
        let starts = space.allocator().humongous_starts();
        starts.into_iter().filter(|&start| space.is_tracked(start)).for_each(|start| space.untrack(start));
    }

    pub fn abandon(&self, pause: &mut Stopped<'_>) {
        // References that are cleared already must still reach their queues.
        while self.marking.discovered.queue_some(&pause.thread.barrier, &pause.core.globals) {}
        self.marking.discovered.abandon();
        self.marking.pool.drain();
        self.clearing.drain();
        for pool in [&self.root_regions, &self.rebuilding, &self.promoted] {
            pool.drain();
        }
        let aborted = |mut event| {
            if let Event::Concurrent(phase) = &mut event {
                phase.aborted = true;
            }
            pause.later_events.push(event);
        };
        self.enter(pause.core, self.phase(), Phase::Idle, aborted);
    }

    pub fn work(&self, g1: &G1, core: &Core, thread: &Thread, urgency: Urgency) -> Progress {
        let (phase, start) = (self.phase(), Instant::now());
        let end = start + slice(core);
        let should_stop = || core.safepoint.is_requested() || Instant::now() >= end;
        let lane = std::ptr::from_ref(thread).addr() / size_of::<Thread>();
        let held_at = match phase {
            Phase::RootRegions => Some(MarkingPhase::AfterStart),
            Phase::ClearReferences => Some(MarkingPhase::BeforeClearingReferences),
            Phase::Rebuild => Some(MarkingPhase::BeforeRebuild),
            Phase::ClearBitmap => Some(MarkingPhase::BeforeBitmapClear),
            Phase::Idle | Phase::Mark => None,
        };
        if held_at.is_some_and(|point| core.is_held_at(point)) {
            return Progress::Held;
        }
        // Nothing, once the phase has no more work.
        let progress = match phase {
            Phase::Idle if self.promoted.is_done() => return Progress::Idle,
            Phase::RootRegions => {
                (!self.root_regions.is_done()).then(|| self.scan_root_regions(core, lane, should_stop))
            }
            Phase::Mark => self.mark(core, lane, should_stop),
            Phase::ClearReferences => self.clear_references(core, thread, lane, should_stop),
            Phase::Rebuild if !self.rebuilding.is_done() => {
                Some(walk(&self.rebuilding, should_stop, |walk| remember_live(&core.space, walk, WALK_STRIDE)))
            }
            // These come second, since they may cover regions that the first are scrubbing.
            Phase::Rebuild | Phase::Idle => (!self.promoted.is_done())
                .then(|| walk(&self.promoted, should_stop, |walk| remember_all(&core.space, walk, WALK_STRIDE))),
            Phase::ClearBitmap => self.clear_bitmap(&core.space, should_stop),
        };
        if phase != Phase::Idle && !matches!(progress, Some(Progress::Waiting(_))) {
            self.count_time(thread.role, start.elapsed());
        }
        progress.unwrap_or_else(|| self.leave(phase, g1, core, thread, urgency))
    }

    /// Moves on from `phase`, whose work is done.
    fn leave(&self, phase: Phase, g1: &G1, core: &Core, thread: &Thread, urgency: Urgency) -> Progress {
        let kind = match phase {
            Phase::Idle => return Progress::Idle,
            Phase::RootRegions => return self.enter_concurrently(core, phase, Phase::Mark),
            Phase::Mark if core.is_held_at(MarkingPhase::BeforeRemark) => return Progress::Held,
            Phase::Mark => PauseKind::Remark,
            Phase::ClearReferences => PauseKind::Cleanup,
            Phase::Rebuild => return self.enter_concurrently(core, phase, Phase::ClearBitmap),
            Phase::ClearBitmap => return self.enter_concurrently(core, phase, Phase::Idle),
        };
        let (plan, now) = (core.plan(), core.now());
        if now < plan.not_before && urgency == Urgency::Background && core.space.usage().free > 4 * plan.floor {
            return Progress::Waiting(plan.not_before - now);
        }
        if let Some(mut pause) = Stopped::begin(core, thread, kind, Cause::ConcurrentCycle) {
            pause.record.id = self.books.lock().id;
            pause.wakes_workers = thread.role == Role::Mutator;
            if kind == PauseKind::Remark {
                self.remark(&mut pause)
            } else {
                self.clean_up(g1, &mut pause)
            }
            pause.end(|| ());
        }
        Progress::Worked
    }

    fn mark(&self, core: &Core, lane: usize, should_stop: impl Fn() -> bool) -> Option<Progress> {
        let pool = &self.marking.pool;
        let mut marker = Marker::new(&core.logs, &self.marking, lane);
        let has_worked = std::cell::Cell::new(false);
        let ran_out = marker.run(|| {
            has_worked.set(true);
            should_stop()
        });
        drop(marker);
        match (ran_out && pool.is_done(), has_worked.get()) {
            (true, _) => None,
            (_, true) => Some(Progress::Worked),
            _ => Some(Progress::Waiting(RETRY)),
        }
    }

    /// Drains the logs of all threads. Marking resumes if that takes too long.
    fn remark(&self, pause: &mut Stopped<'_>) {
        let core = pause.core;
        let give_up = pause.deadline().map(|_| pause.working_since + pause.budget().min(LONGEST_REMARK));
        let mut marker = Marker::new(&core.logs, &self.marking, 0);
        let is_over = marker.run(|| give_up.is_some_and(|time| Instant::now() >= time));
        drop(marker);
        if is_over {
            pause.world.set_mode(Mode::Clearing);
            self.just_marked.store(true, Relaxed);
            self.enter(core, Phase::Mark, Phase::ClearReferences, |event| pause.earlier_events.push(event));
        } else {
            pause.record.outcome = Outcome::AbandonedAtDeadline;
        }
        pause.end_step(Step::Mark);
    }

    fn clear_references(
        &self,
        core: &Core,
        thread: &Thread,
        lane: usize,
        should_stop: impl Fn() -> bool,
    ) -> Option<Progress> {
        let Some(_alone) = self.settling.try_lock() else { return Some(Progress::Waiting(RETRY)) };
        self.just_marked.store(false, Relaxed);
        let discovered = &self.marking.discovered;
        let mut settler = Settler(Marker::new(&core.logs, &self.marking, lane), &core.space);
        while settler.0.run(&should_stop) {
            if !discovered.settle_some(&mut settler) && !discovered.queue_some(&thread.barrier, &core.globals) {
                return None;
            }
            if should_stop() {
                break;
            }
        }
        Some(Progress::Worked)
    }

    fn clean_up(&self, g1: &G1, pause: &mut Stopped<'_>) {
        let (core, space) = (pause.core, &*pause.core.space);
        pause.world.set_mode(Mode::Idle);
        let needs_rebuild = g1.clean_up(pause) || space.settings.track_all;
        if needs_rebuild {
            self.give_up_humongous_sets(space);
            space.allocator().humongous_starts().into_iter().for_each(|start| space.track(start));
            self.rebuilding
                .add_all(space.regions_where(RegionKind::is_tenured).map(|region| Walk::whole(space, region)));
        }
        let (count, step) = (space.geometry.region_count(), REGIONS_PER_CLEARING);
        self.clearing.add_all((0..count).step_by(step).map(|first| first..count.min(first + step)));
        let next = if needs_rebuild || core.is_held_at(MarkingPhase::BeforeRebuild) {
            Phase::Rebuild
        } else {
            Phase::ClearBitmap
        };
        self.enter(core, Phase::ClearReferences, next, |event| pause.earlier_events.push(event));
    }

    fn clear_bitmap(&self, space: &Space, should_stop: impl Fn() -> bool) -> Option<Progress> {
        while let Some(regions) = self.clearing.take(0) {
            regions.for_each(|region| space.forget_marks(RegionId::from_index(region)));
            self.clearing.finish();
            if should_stop() {
                return Some(Progress::Worked);
            }
        }
        (!self.clearing.is_done()).then_some(Progress::Waiting(RETRY))
    }
}
