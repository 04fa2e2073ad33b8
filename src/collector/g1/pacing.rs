//! Pacing: when a mutator must help the cycle or wait for it, and how it does so in short slices.

use std::time::Duration;

use super::G1;
use super::cycle::Phase;
use crate::barrier::LOG_CAPACITY;
use crate::collector::concurrent::slice;
use crate::collector::{Core, Progress, Urgency};
use crate::config::Bytes;
use crate::space::Usage;
use crate::sync::Ordering::Relaxed;
use crate::sync::relax;
use crate::threads::Thread;

/// A thread helps with marking whenever this many overwritten references are waiting, whether it allocates or not.
const OVERWRITTEN_BACKLOG: usize = 256 * LOG_CAPACITY;

/// After helping, a thread runs the program for at least this share of as long.
const PROGRAM_PER_ASSIST: f64 = 0.5;

/// What a mutator owes the collector.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Duty {
    /// Concurrent work, which allocation has outrun.
    CatchUp,
    /// Marking, which the logs of overwritten references have outrun.
    DrainLogs,
    /// Not to allocate until the next mixed pause may begin.
    WaitToMix,
}

impl G1 {
    /// What can still become old before allocation fails.
    pub(super) fn room(core: &Core, usage: &Usage) -> Bytes {
        let plan = core.plan();
        let free = core.size_of(usage.free.saturating_sub(plan.floor));
        // An eden that will be evacuated takes a fixed amount, however much of it is in use.
        if core.space.allocator().is_eden_evacuable() { free + core.size_of(usage.eden) - plan.eden } else { free }
    }

    /// A cycle aims to leave half of the reserve, for mixed pauses to copy into.
    pub(super) fn cushion(core: &Core) -> Bytes {
        core.options.reserve.of(core.layout.max_heap) / 2
    }

    pub(super) fn duty(&self, core: &Core) -> Option<Duty> {
        let is_flooding = core.logs.overwritten.backlog() > OVERWRITTEN_BACKLOG;
        let for_allocating = core.options.pace_allocation.then(|| self.duty_for_allocating(core));
        for_allocating.flatten().or(is_flooding.then_some(Duty::DrainLogs))
    }

    fn duty_for_allocating(&self, core: &Core) -> Option<Duty> {
        let has_candidates = self.has_candidates.load(Relaxed);
        if self.cycle.phase() != Phase::Idle {
            let (room, done) = (G1::room(core, &core.space.usage()), self.cycle.ledger.work_time());
            (!self.pacer.lock().debt(room, G1::cushion(core), done).is_zero()).then_some(Duty::CatchUp)
        } else if !self.cycle.are_remembered_sets_complete() {
            (has_candidates || !core.has_core_for_worker(0)).then_some(Duty::CatchUp)
        } else {
            // An eden that outgrew its plan would leave the next mixed pause no time for old regions.
            let is_eden_full = || core.space.usage().eden_taken > core.plan().eden;
            (has_candidates && core.options.pause_interval.is_none() && is_eden_full()).then_some(Duty::WaitToMix)
        }
    }

    /// Does a slice of `duty`, unless `thread` has only just done one.
    pub(super) fn serve(&self, duty: Duty, core: &Core, thread: &Thread) {
        // Polls keep coming here until the debt is paid, and leave the program a share of the time meanwhile.
        thread.barrier.raise_attention();
        let start = core.now();
        if start < thread.rests_until.get() {
            return;
        }
        let work = || match duty {
            Duty::WaitToMix => Progress::Waiting(Duration::ZERO),
            Duty::CatchUp | Duty::DrainLogs => {
                self.cycle.work(self, core, thread, Urgency::Background, core.created + start)
            }
        };
        let (slice, phase, mut spent, mut waited) = (slice(core), self.cycle.phase(), Duration::ZERO, Duration::ZERO);
        loop {
            let progress = work();
            let spent_before = std::mem::replace(&mut spent, core.now() - start);
            let goes_on = match progress {
                // A scrap of work in each poll would not hold allocation back.
                Progress::Worked => spent < slice / 4,
                // Work that cannot be shared is still helped by waiting for it.
                Progress::Waiting(wait) => {
                    waited += spent - spent_before;
                    spent < slice && wait <= slice
                }
                Progress::Held | Progress::Idle => false,
            };
            if !goes_on || core.safepoint.is_requested() || self.cycle.phase() != phase {
                break;
            } else if progress != Progress::Worked {
                relax();
            }
        }
        self.cycle.ledger.count_waiting(waited);
        let (is_short, end) = (G1::room(core, &core.space.usage()) <= G1::cushion(core), core.now());
        if duty == Duty::DrainLogs {
            self.cycle.ledger.count_draining(end - start);
        }
        // Within the cushion, staying alive comes first.
        let rest = if is_short { PROGRAM_PER_ASSIST / 16.0 } else { PROGRAM_PER_ASSIST };
        thread.rests_until.set(end + (end - start).mul_f64(rest));
    }
}
