//! Stopping the world.
//!
//! ```text
//!             attach, enter                    yield_to_pause, stop
//!   outside  ---------------->  running  <-------------------------->  waiting for the pause to end
//!            <----------------
//!             detach, leave
//! ```
//!
//! Every move takes one lock, and a pause begins when its leader is the only thread running. The end of a pause
//! counts all who waited as running at once, so each gets to its next poll before another pause can begin.

use std::ptr::NonNull;
use std::time::Duration;

use super::{Role, Thread};
use crate::barrier::Mode;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, AtomicUsize, Condvar, Mutex, MutexGuard, spin_briefly};

#[derive(Clone, Copy, PartialEq)]
struct Attached(NonNull<Thread>);

// SAFETY: another thread follows the pointer only as the doc of `Thread` allows.
unsafe impl Send for Attached {}

impl Attached {
    fn get(&self) -> &Thread {
        // SAFETY: a thread is valid until it detaches, which takes the lock and cannot happen during a pause. One that is
        // removed in a pause is kept until that has ended.
        unsafe { self.0.as_ref() }
    }
}

#[derive(Default)]
struct Roll {
    threads: Vec<Attached>,
    waiting: Vec<Attached>,
    /// Whether the pause that is requested has begun.
    is_stopped: bool,
    /// These two are for the barriers of threads that attach.
    mode: Mode,
    skips_stores: bool,
}

impl Roll {
    fn remove(&mut self, thread: &Thread) {
        self.threads.retain(|&attached| attached != Attached(thread.into()));
    }
}

/// The atomics change only under the lock. Outside it they are hints, and so relaxed.
#[derive(Default)]
pub struct Safepoint {
    roll: Mutex<Roll>,
    requested: AtomicBool,
    running: AtomicUsize,
    running_mutators: AtomicUsize,
    all_stopped: Condvar,
    resumed: Condvar,
}

impl Safepoint {
    /// Adds `thread` as running, after any pause in progress.
    ///
    /// # Safety
    /// `thread` stays where it is until it detaches. All calls that name it come from one OS thread.
    pub unsafe fn attach(&self, thread: &Thread) {
        let mut roll = self.start_running(self.roll.lock(), thread);
        thread.lane.set(roll.threads.len());
        roll.threads.push(Attached(thread.into()));
        thread.barrier.set_mode(roll.mode);
        thread.barrier.set_skips_stores(roll.skips_stores);
    }

    /// Removes `thread`, which is running.
    pub fn detach(&self, thread: &Thread) {
        thread.barrier.flush();
        let mut roll = self.roll.lock();
        roll.remove(thread);
        self.stop_running(thread);
    }

    /// Removes `thread`, which is outside, while the caller has the world stopped. That pause may still use it.
    pub fn remove(&self, thread: &Thread) {
        self.roll.lock().remove(thread);
    }

    /// Lets pauses go ahead without `thread`, which must not touch the heap until it enters again.
    pub fn leave(&self, thread: &Thread) {
        let _roll = self.roll.lock();
        self.stop_running(thread);
    }

    pub fn enter(&self, thread: &Thread) {
        drop(self.start_running(self.roll.lock(), thread));
    }

    /// Enters only to detach, and so goes ahead of a pause that has yet to begin. That pause may be waiting for
    /// another attachment of the same OS thread.
    pub fn enter_to_detach(&self, thread: &Thread) {
        let roll = self.roll.lock();
        if roll.is_stopped { drop(self.start_running(roll, thread)) } else { self.count_running(thread, true) }
    }

    pub fn is_stopped(&self) -> bool {
        self.roll.lock().is_stopped
    }

    #[inline(always)]
    pub fn is_requested(&self) -> bool {
        self.requested.load(Relaxed)
    }

    pub fn running_mutators(&self) -> usize {
        self.running_mutators.load(Relaxed)
    }

    /// Sits out a pause, if one is requested. Says whether it did.
    pub fn yield_to_pause(&self, thread: &Thread) -> bool {
        let requested = self.is_requested();
        if requested {
            self.sit_out(self.roll.lock(), thread);
        }
        requested
    }

    fn sit_out(&self, roll: MutexGuard<'_, Roll>, thread: &Thread) {
        self.stop_running(thread);
        drop(self.start_running(roll, thread));
    }

    fn count_running(&self, thread: &Thread, running: bool) {
        let change = |count: &AtomicUsize| {
            count.store(if running { count.load(Relaxed) + 1 } else { count.load(Relaxed) - 1 }, Relaxed);
        };
        thread.is_running.store(running, Relaxed);
        change(&self.running);
        if thread.role == Role::Mutator {
            change(&self.running_mutators);
        }
    }

    fn stop_running(&self, thread: &Thread) {
        self.count_running(thread, false);
        if self.is_requested() && self.running.load(Relaxed) == 1 {
            self.all_stopped.notify_all();
        }
    }

    fn start_running<'a>(&'a self, mut roll: MutexGuard<'a, Roll>, thread: &Thread) -> MutexGuard<'a, Roll> {
        if !self.is_requested() {
            self.count_running(thread, true);
            return roll;
        }
        roll.waiting.push(Attached(thread.into()));
        drop(roll);
        spin_briefly(|| thread.is_running.load(Relaxed));
        let mut roll = self.roll.lock();
        while !thread.is_running.load(Relaxed) {
            roll = self.resumed.wait(roll);
        }
        // A thread that is attaching missed the flag of any pause requested since it was counted.
        thread.barrier.raise_attention();
        roll
    }

    /// Stops every other thread. If one of them asked first, sits out its pause and returns nothing.
    ///
    /// After `patience`, `warn` gets the names of the threads that have yet to stop.
    pub fn stop(
        &self,
        leader: &Thread,
        patience: Duration,
        warn: impl FnOnce(Vec<String>),
    ) -> Option<StoppedWorld<'_>> {
        let roll = self.roll.lock();
        if self.is_requested() {
            self.sit_out(roll, leader);
            return None;
        }
        self.requested.store(true, Relaxed);
        roll.threads.iter().for_each(|thread| thread.get().barrier.raise_attention());
        drop(roll);
        let is_alone = || self.running.load(Relaxed) == 1;
        spin_briefly(is_alone);
        let (mut roll, mut warn) = (self.roll.lock(), Some(warn));
        while !is_alone() {
            let timed_out;
            (roll, timed_out) = self.all_stopped.wait_timeout(roll, patience);
            if let Some(warn) = warn.take_if(|_| timed_out && !is_alone()) {
                let others = roll.threads.iter().map(Attached::get).filter(|&other| !std::ptr::eq(other, leader));
                let names = others.filter(|other| other.is_running.load(Relaxed)).map(|other| other.name.clone());
                let names = names.collect();
                drop(roll);
                warn(names);
                roll = self.roll.lock();
            }
        }
        roll.is_stopped = true;
        Some(StoppedWorld { safepoint: self, threads: roll.threads.clone() })
    }
}

/// Proof that no other thread is using the heap. Dropping it resumes them.
pub struct StoppedWorld<'a> {
    safepoint: &'a Safepoint,
    threads: Vec<Attached>,
}

impl StoppedWorld<'_> {
    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        self.threads.iter().map(Attached::get)
    }

    pub fn set_mode(&self, mode: Mode) {
        self.safepoint.roll.lock().mode = mode;
        self.threads().for_each(|thread| thread.barrier.set_mode(mode));
    }

    /// Turns the barrier after stores off or on. It may be off only while no region is young or tracked.
    pub fn set_skips_stores(&self, skips: bool) {
        self.safepoint.roll.lock().skips_stores = skips;
        self.threads().for_each(|thread| thread.barrier.set_skips_stores(skips));
    }

    /// Queues the part-full logs of every thread.
    pub fn flush_logs(&self) {
        self.threads().for_each(|thread| thread.barrier.flush());
    }
}

impl Drop for StoppedWorld<'_> {
    fn drop(&mut self) {
        let mut roll = self.safepoint.roll.lock();
        self.safepoint.requested.store(false, Relaxed);
        roll.is_stopped = false;
        let anyone_waits = !roll.waiting.is_empty();
        roll.waiting.drain(..).for_each(|thread| self.safepoint.count_running(thread.get(), true));
        drop(roll);
        if anyone_waits {
            self.safepoint.resumed.notify_all();
        }
    }
}
