//! The collector's door to atomics, locks and heap words. The loom models swap this module.

mod memory;

pub use std::cell::Cell;
pub use std::sync::MutexGuard;
use std::sync::PoisonError;
pub use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crossbeam_deque::{Injector, Steal};
pub use memory::{
    Table, copy_shared_bytes, copy_words, fill_shared_bytes, fill_words, page_size, prefetch, prefetch_for_writing,
    read_settled, zero_cold_words,
};

/// A mutex without poisoning: no user code runs half-way through an update under these locks.
#[derive(Default)]
pub struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub fn new(value: T) -> Mutex<T> {
        Mutex(std::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        match self.0.try_lock() {
            Ok(guard) => Some(guard),
            Err(std::sync::TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(std::sync::TryLockError::WouldBlock) => None,
        }
    }
}

#[derive(Default)]
pub struct Condvar(std::sync::Condvar);

impl Condvar {
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.0.wait(guard).unwrap_or_else(PoisonError::into_inner)
    }

    /// Also says whether the time ran out.
    pub fn wait_timeout<'a, T>(&self, guard: MutexGuard<'a, T>, timeout: Duration) -> (MutexGuard<'a, T>, bool) {
        let (guard, result) = self.0.wait_timeout(guard, timeout).unwrap_or_else(PoisonError::into_inner);
        (guard, result.timed_out())
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// A queue that any thread may push to or steal from. A push happens before the steal that takes it.
pub struct StealQueue<T>(Injector<T>);

impl<T> Default for StealQueue<T> {
    fn default() -> StealQueue<T> {
        StealQueue(Injector::new())
    }
}

impl<T> StealQueue<T> {
    pub fn push(&self, item: T) {
        self.0.push(item);
    }

    pub fn steal(&self) -> Option<T> {
        std::iter::repeat_with(|| self.0.steal()).find(|attempt| !attempt.is_retry()).and_then(Steal::success)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// One round of a wait that no thread will signal. Offers the core to whoever is waited for.
pub fn relax() {
    for _ in 0..16 {
        std::hint::spin_loop();
    }
    std::thread::yield_now();
}

/// Spins for a moment in the hope of `done`, since sleeping and waking cost more than most pauses. Only a hint:
/// the caller checks again under its lock.
pub fn spin_briefly(done: impl Fn() -> bool) {
    const PATIENCE: Duration = Duration::from_micros(100);
    if done() {
        return;
    }
    let start = Instant::now();
    while !done() && start.elapsed() < PATIENCE {
        relax();
    }
}

/// Wakes sleepers without a lost wake-up: one who read the count before a ring does not sleep through it.
#[derive(Default)]
pub struct Alarm {
    rings: Mutex<u64>,
    rung: Condvar,
}

impl Alarm {
    pub fn rings(&self) -> u64 {
        *self.rings.lock()
    }

    pub fn ring(&self) {
        *self.rings.lock() += 1;
        self.rung.notify_all();
    }

    /// Sleeps until there have been more rings than `seen`, or `timeout` has passed.
    pub fn wait(&self, seen: u64, timeout: Option<Duration>) {
        let rings = self.rings.lock();
        match timeout {
            _ if *rings != seen => {}
            Some(timeout) => drop(self.rung.wait_timeout(rings, timeout)),
            None => drop(self.rung.wait(rings)),
        }
    }
}
