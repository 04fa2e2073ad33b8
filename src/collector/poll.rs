//! The slow path of a poll: where a mutator stops, collects, helps, and gets its memory.
//!
//! When memory is short a thread climbs these rungs, and takes what it needs inside its own pause, before anyone
//! else can. So `OutOfMemory` means that there was no room even with the heap compacted and the world stopped.
//!
//! 1. A young pause.
//! 2. The rest of the current cycle, and its mixed pauses.
//! 3. A new cycle, which sees what has died since the last began.
//! 4. A full collection.
//! 5. The last resort: soft references are cleared, and all free memory is made one piece.

use std::time::Duration;

use super::allocation::BUDGET;
use super::{Core, Error, Progress, Stopped, Urgency};
use crate::barrier::LOG_CAPACITY;
use crate::object::Words;
use crate::space::Reservation;
use crate::sync::Ordering::Relaxed;
use crate::sync::relax;
use crate::telemetry::{Cause, Event, PauseKind};
use crate::threads::Thread;

/// A pause is put off while more stores than this wait to be refined.
const BACKLOG_FOR_A_PAUSE: usize = 32 * LOG_CAPACITY;
/// What one poll does of each chore, so that no poll is long.
const LOGS_PER_POLL: usize = 8;
const ROOTS_PER_POLL: usize = 4096;

/// A collection that the program asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    /// One young pause, which is mixed if old regions are waiting.
    Young,
    /// A whole concurrent cycle and its mixed pauses, beside other threads. It finds all that is dead now.
    Concurrent,
    /// Mark and compact the whole heap in one pause.
    Full,
}

/// What a climb may do besides collecting.
#[derive(Clone, Copy)]
struct Remedies {
    run_destructors: bool,
    clear_soft: bool,
}

impl Remedies {
    const ALL: Remedies = Remedies { run_destructors: true, clear_soft: true };
}

impl Core {
    /// Does all that is due, and secures at least `size` for `thread`.
    pub fn poll(&self, thread: &Thread, size: Words) -> Result<(), Error> {
        self.attend(thread);
        self.secure(thread, size)
    }

    /// All of a poll but the securing of memory.
    fn attend(&self, thread: &Thread) {
        thread.take_attention();
        self.keep_up(thread);
        self.off_heap.run_some_destructors(self, thread);
    }

    /// The safepoint with which a blocking section begins.
    pub fn prepare_to_block(&self, thread: &Thread) {
        // A loop that blocks each time round gets its budget from that, and may never poll.
        if thread.needs_attention() && !self.safepoint.is_requested() {
            self.keep_up(thread);
        }
        // Keeping its buffers makes a short section cheap. But those of hundreds of fibers would fill eden, so no more
        // are kept than running threads would hold.
        if self.attachments.load(Relaxed) >= self.safepoint.running_mutators() + self.cores {
            thread.retire_buffers(&mut self.space.allocator());
        }
    }

    /// The collector's own part of a poll. The thread's flag stays raised for the rest.
    fn keep_up(&self, thread: &Thread) {
        let has_paused = self.safepoint.yield_to_pause(thread);
        self.globals.clear_released(&thread.barrier, ROOTS_PER_POLL);
        self.help_refine();
        if self.has_core_for_worker(0) && self.space.take_growth(self.plan().capacity) {
            self.logs.alarm.ring();
        }
        if let Some(nth) = self.options.stress.collect_every_nth_poll {
            thread.barrier.raise_attention();
            thread.polls.set((thread.polls.get() + 1) % nth);
            if thread.polls.get() == 0 {
                self.young_pause(thread, Cause::Stress, false, || ());
            }
        }
        // One pause in a poll, or the program would see two as one.
        match self.due().filter(|_| !has_paused) {
            // No deadline can cut a page fault short, so those of the pause come first, one in a poll.
            Some(_) if self.space.fault_in_some(self.plan().to_space) => thread.barrier.raise_attention(),
            Some(cause) => _ = self.young_pause(thread, cause, false, || ()),
            None if has_paused => {}
            None => self.algorithm.pace(self, thread),
        }
    }

    pub fn secure(&self, thread: &Thread, size: Words) -> Result<(), Error> {
        self.secure_by(thread, size, Remedies::ALL)
    }

    /// Replaces the budget at a safepoint that is not a poll, where the program may hold a lock that a destructor
    /// takes. A full heap is for the next poll or allocation to report.
    pub fn renew_budget(&self, thread: &Thread) {
        _ = self.secure_by(thread, Words(0), Remedies { run_destructors: false, ..Remedies::ALL });
    }

    fn secure_by(&self, thread: &Thread, size: Words, remedies: Remedies) -> Result<(), Error> {
        let size = size.max(Words::covering(BUDGET));
        if !thread.is_out_of_memory.get() && self.try_secure(thread, size).is_some() {
            return Ok(());
        }
        let outcome = self.obtain(thread, remedies, || self.try_secure_with_headroom(thread, size));
        thread.is_out_of_memory.set(outcome.is_err());
        outcome.inspect_err(|_| thread.barrier.raise_attention())
    }

    /// Tries to secure `size`, which is only a guess, and so is not worth the last resort. Says whether it did.
    pub fn secure_guess(&self, thread: &Thread, size: Words) -> bool {
        self.attend(thread);
        let attempt = || self.try_secure(thread, size);
        attempt().is_some() || self.climb(thread, Remedies { clear_soft: false, ..Remedies::ALL }, attempt).is_ok()
    }

    pub fn last_resort(&self, thread: &Thread) {
        while self.full_pause(thread, Cause::LastResort, || ()).is_none() {}
    }

    /// Does a chore a little at a time, so that it holds up no pause. `some` says whether there is more.
    pub(super) fn in_batches(&self, thread: &Thread, mut some: impl FnMut() -> bool) {
        while some() {
            self.safepoint.yield_to_pause(thread);
        }
    }

    pub(super) fn clear_all_released(&self, thread: &Thread) {
        self.in_batches(thread, || self.globals.clear_released(&thread.barrier, ROOTS_PER_POLL));
    }

    /// Polls, and reserves regions for a humongous object. The caller secures its budget afterwards.
    pub fn reserve_humongous(&self, thread: &Thread, size: Words) -> Result<Reservation, Error> {
        self.attend(thread);
        thread.barrier.raise_attention();
        self.obtain(thread, Remedies::ALL, || self.try_reserve(size))
    }

    fn help_refine(&self) {
        let has_refiner = self.has_core_for_worker(0);
        if self.logs.has_refiner.load(Relaxed) != has_refiner {
            self.logs.has_refiner.store(has_refiner, Relaxed);
        }
        let tolerated = if has_refiner { BACKLOG_FOR_A_PAUSE } else { 0 };
        for _ in 0..LOGS_PER_POLL {
            if self.logs.stores.backlog() <= tolerated || self.safepoint.is_requested() || !self.logs.refine_next() {
                break;
            }
        }
    }

    /// Why a young pause should happen now, if it should.
    fn due(&self) -> Option<Cause> {
        let (plan, usage) = (self.plan(), self.space.usage());
        self.telemetry.note_occupancy(|| self.occupancy_of(&usage));
        let cause = if usage.eden_taken >= plan.eden + BUDGET * self.safepoint.running_mutators() {
            Cause::EdenFull
        } else if usage.humongous_allocated >= plan.humongous {
            Cause::HumongousAllocation
        } else if self.space.cards.dirty_slots() >= plan.dirty_slots {
            Cause::DirtyCards
        } else if self.off_heap.wants_young_pause() {
            Cause::OffHeapGrowth
        } else {
            self.algorithm.wants_pause(self).then_some(Cause::ConcurrentCycle)?
        };
        let is_good_moment = self.now() >= plan.not_before && self.logs.stores.backlog() <= BACKLOG_FOR_A_PAUSE;
        let cannot_wait = cause != Cause::ConcurrentCycle && usage.free <= 2 * plan.floor;
        (is_good_moment || cannot_wait).then_some(cause)
    }

    /// Runs a young pause, and `then` before it ends. Nothing, if another thread's pause came first.
    fn young_pause<R>(&self, thread: &Thread, cause: Cause, start_cycle: bool, then: impl FnOnce() -> R) -> Option<R> {
        let mut pause = Stopped::begin(self, thread, PauseKind::Young, cause)?;
        self.algorithm.young_pause(&mut pause, start_cycle);
        Some(pause.end(then))
    }

    fn full_pause<R>(&self, thread: &Thread, cause: Cause, then: impl FnOnce() -> R) -> Option<R> {
        let mut pause = Stopped::begin(self, thread, PauseKind::Full, cause)?;
        super::full::collect(&mut pause);
        let outcome = pause.end(then);
        self.logs.alarm.ring();
        Some(outcome)
    }

    /// Works on the cycle until it is over, or until `enough`. Says no if a test is holding it.
    pub(super) fn drive_cycle(&self, thread: &Thread, mut enough: impl FnMut() -> bool) -> bool {
        loop {
            self.safepoint.yield_to_pause(thread);
            if enough() {
                return true;
            }
            match self.algorithm.work(self, thread, Urgency::Blocking) {
                Progress::Worked => {}
                Progress::Waiting(_) => relax(),
                Progress::Held => return false,
                Progress::Idle => return true,
            }
        }
    }

    /// Ends any cycle and runs its mixed pauses, unless `attempt` succeeds first.
    fn finish_cycle<T>(&self, thread: &Thread, cause: Cause, attempt: &mut impl FnMut() -> Option<T>) -> Option<T> {
        let cycles = self.history.lock().cycles_started;
        let is_superseded = || self.history.lock().cycles_started != cycles;
        loop {
            let mut outcome = None;
            let is_free = self.drive_cycle(thread, || {
                outcome = attempt();
                outcome.is_some() || is_superseded()
            });
            if outcome.is_some() || !is_free || is_superseded() || !self.algorithm.wants_pause(self) {
                return outcome;
            }
            if let Some(Some(outcome)) = self.young_pause(thread, cause, false, &mut *attempt) {
                return Some(outcome);
            }
        }
    }

    /// Collects until `attempt` succeeds.
    fn obtain<T>(
        &self,
        thread: &Thread,
        remedies: Remedies,
        mut attempt: impl FnMut() -> Option<T>,
    ) -> Result<T, Error> {
        attempt().map_or_else(|| self.climb(thread, remedies, attempt), Ok)
    }

    #[cold]
    fn climb<T>(
        &self,
        thread: &Thread,
        remedies: Remedies,
        mut attempt: impl FnMut() -> Option<T>,
    ) -> Result<T, Error> {
        const CAUSE: Cause = Cause::AllocationFailure;
        let has_untried_remedy = || !remedies.run_destructors && self.off_heap.has_dead_owners(self);
        let (may_clear_soft, mut rung) = (|| remedies.clear_soft && !has_untried_remedy(), 0);
        loop {
            let own_pause = match rung {
                0 => self.young_pause(thread, CAUSE, false, &mut attempt),
                1 | 2 => {
                    let start = self.now();
                    let outcome = self.finish_cycle(thread, CAUSE, &mut attempt);
                    let duration = self.now() - start;
                    if duration > Duration::from_micros(100) {
                        self.telemetry.emit(&Event::AllocationStall { start, duration });
                    }
                    outcome.map(Some).or_else(|| self.young_pause(thread, CAUSE, rung == 1, &mut attempt))
                }
                3 => self.full_pause(thread, CAUSE, &mut attempt),
                4 if may_clear_soft() => self.full_pause(thread, Cause::LastResort, &mut attempt),
                _ => return Err(Error::OutOfMemory),
            };
            // Only a failure inside its own pause shows that a rung was not enough.
            rung += usize::from(own_pause.is_some());
            if let Some(outcome) = own_pause.flatten().or_else(&mut attempt) {
                return Ok(outcome);
            }
            if remedies.run_destructors {
                // What dead owners held may be all that keeps other objects alive.
                self.in_batches(thread, || self.off_heap.run_some_destructors(self, thread));
            }
        }
    }

    /// Runs `collection`. A concurrent one returns early if a test is holding the cycle.
    pub fn collect(&self, thread: &Thread, collection: Collection) {
        self.clear_all_released(thread);
        let finish_cycle = || self.finish_cycle(thread, Cause::ConcurrentCycle, &mut || None::<()>);
        match collection {
            Collection::Young => while self.young_pause(thread, Cause::Explicit, false, || ()).is_none() {},
            Collection::Concurrent => {
                let cycles = self.history.lock().cycles_started;
                let is_started = || self.history.lock().cycles_started != cycles;
                while self.drive_cycle(thread, is_started) && !is_started() {
                    self.young_pause(thread, Cause::Explicit, true, || ());
                }
                finish_cycle();
                // A worker that ended the cycle may still be recording that.
                drop(self.telemetry.take_turn());
            }
            Collection::Full => {
                while self.full_pause(thread, Cause::Explicit, || ()).is_none() {}
                self.in_batches(thread, || self.release_some_memory());
            }
        }
        self.in_batches(thread, || self.off_heap.run_some_destructors(self, thread));
    }

    /// Works on the current cycle until it is over or held, without its mixed pauses.
    pub fn advance_cycle(&self, thread: &Thread) {
        self.drive_cycle(thread, || false);
    }
}
