//! The concurrent cycle, as slices that any running thread can do: a worker, or a mutator that is being paced.
//!
//! ```text
//!   Idle ==> RootRegions --> Mark ==> ClearReferences ==> Rebuild --> ClearBitmap --> Idle
//!      young pause             remark                 cleanup
//! ```
//!
//! `==>` is a pause, or several if one has too little time.

use std::time::{Duration, Instant};

use super::G1;
use crate::barrier::Mode;
use crate::collector::concurrent::{
    BitmapClearing, CyclePhase, Ledger, RETRY, Settler, WALK_STRIDE, mark, slice_end, walk,
};
use crate::collector::{Core, Progress, Stopped, Urgency};
use crate::config::MarkingPhase;
use crate::phase::mark::{Marker, Marking};
use crate::phase::rebuild::{remember_all, remember_live};
use crate::space::{Geometry, RegionId, RegionKind, Space, Walk};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, Mutex};
use crate::telemetry::{Cause, ConcurrentPhase, Outcome, PauseKind, Step};
use crate::threads::{Role, Thread, WorkPool};

/// A remark that needs longer than this has found work that is better done beside the program.
const LONGEST_REMARK: Duration = Duration::from_millis(1);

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

impl CyclePhase for Phase {
    const IDLE: Phase = Phase::Idle;

    fn name(self) -> Option<ConcurrentPhase> {
        match self {
            Phase::Idle => None,
            Phase::RootRegions => Some(ConcurrentPhase::ScanRootRegions),
            Phase::Mark => Some(ConcurrentPhase::Mark),
            Phase::ClearReferences => Some(ConcurrentPhase::ClearReferences),
            Phase::Rebuild => Some(ConcurrentPhase::RebuildRememberedSets),
            Phase::ClearBitmap => Some(ConcurrentPhase::ClearBitmap),
        }
    }
}

pub struct Cycle {
    pub ledger: Ledger<Phase>,
    marking: Marking,
    root_regions: WorkPool<Walk>,
    /// Held while references are settled, which one thread does at a time.
    settling: Mutex<()>,
    /// Whether marks are as remark left them. Relaxed: only the verifier asks, in a pause.
    just_marked: AtomicBool,
    /// Regions to walk for remembered sets: with the marks, and whole.
    rebuilding: WorkPool<Walk>,
    promoted: WorkPool<Walk>,
    clearing: BitmapClearing,
}

impl Cycle {
    pub fn new(geometry: Geometry, lanes: usize) -> Cycle {
        Cycle {
            ledger: Ledger::new(),
            marking: Marking::new(geometry, lanes),
            root_regions: WorkPool::new(1),
            settling: Mutex::default(),
            just_marked: AtomicBool::new(false),
            rebuilding: WorkPool::new(1),
            promoted: WorkPool::new(1),
            clearing: BitmapClearing::new(),
        }
    }

    pub fn phase(&self) -> Phase {
        self.ledger.phase()
    }

    pub fn is_just_marked(&self) -> bool {
        self.just_marked.load(Relaxed)
    }

    pub fn are_remembered_sets_complete(&self) -> bool {
        self.rebuilding.is_done() && self.promoted.is_done()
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
        core.history.lock().cycles_started += 1;
        self.ledger.open(pause, Phase::RootRegions);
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
        self.clearing.abandon();
        for pool in [&self.root_regions, &self.rebuilding, &self.promoted] {
            pool.drain();
        }
        self.ledger.abort(pause);
    }

    /// Works for what is left of a slice that began at `since`.
    pub fn work(&self, g1: &G1, core: &Core, thread: &Thread, urgency: Urgency, since: Instant) -> Progress {
        let (phase, start) = (self.phase(), Instant::now());
        let (should_stop, lane) = (slice_end(core, since), thread.lane.get());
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
            Phase::Mark => mark(core, &self.marking, lane, should_stop),
            Phase::ClearReferences => self.clear_references(core, thread, lane, should_stop),
            Phase::Rebuild if !self.rebuilding.is_done() => {
                Some(walk(&self.rebuilding, should_stop, |walk| remember_live(&core.space, walk, WALK_STRIDE)))
            }
            // These come second, since they may cover regions that the first are scrubbing.
            Phase::Rebuild | Phase::Idle => (!self.promoted.is_done())
                .then(|| walk(&self.promoted, should_stop, |walk| remember_all(&core.space, walk, WALK_STRIDE))),
            Phase::ClearBitmap => self.clearing.work(&core.space, should_stop),
        };
        if phase != Phase::Idle && !matches!(progress, Some(Progress::Waiting(_))) {
            self.ledger.count_time(thread.role, start.elapsed());
        }
        progress.unwrap_or_else(|| self.leave(phase, g1, core, thread, urgency))
    }

    /// Moves on from `phase`, whose work is done.
    fn leave(&self, phase: Phase, g1: &G1, core: &Core, thread: &Thread, urgency: Urgency) -> Progress {
        let kind = match phase {
            Phase::Idle => return Progress::Idle,
            Phase::RootRegions => return self.ledger.enter_concurrently(core, phase, Phase::Mark),
            Phase::Mark if core.is_held_at(MarkingPhase::BeforeRemark) => return Progress::Held,
            Phase::Mark => PauseKind::Remark,
            Phase::ClearReferences => PauseKind::Cleanup,
            Phase::Rebuild => return self.ledger.enter_concurrently(core, phase, Phase::ClearBitmap),
            Phase::ClearBitmap => return self.ledger.enter_concurrently(core, phase, Phase::Idle),
        };
        let (plan, now) = (core.plan(), core.now());
        if now < plan.not_before && urgency == Urgency::Background && core.space.usage().free > 4 * plan.floor {
            return Progress::Waiting(plan.not_before - now);
        }
        if let Some(mut pause) = Stopped::begin(core, thread, kind, Cause::ConcurrentCycle) {
            pause.record.id = self.ledger.id();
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
            self.ledger.enter(pause, Phase::Mark, Phase::ClearReferences);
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
        let Some(has_candidates) = g1.clean_up(pause) else { return };
        pause.world.set_mode(Mode::Idle);
        let needs_rebuild = has_candidates || space.settings.track_all;
        if needs_rebuild {
            self.give_up_humongous_sets(space);
            space.track_humongous();
            self.rebuilding
                .add_all(space.regions_where(RegionKind::is_tenured).map(|region| Walk::whole(space, region)));
        }
        self.clearing.plan(space);
        let next = if needs_rebuild || core.is_held_at(MarkingPhase::BeforeRebuild) {
            Phase::Rebuild
        } else {
            Phase::ClearBitmap
        };
        self.ledger.enter(pause, Phase::ClearReferences, next);
    }
}
