//! Locks and cells. Loom fails an execution in which two threads reach their contents unordered.

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::time::Duration;

use super::is_racing;
use super::race::Conflict;
use crate::trace;

#[derive(Default)]
struct RaceDetector(loom::cell::UnsafeCell<()>);

impl RaceDetector {
    fn read(&self) {
        if is_racing() {
            self.0.with(|_| ());
        }
    }

    fn write(&self) {
        if is_racing() {
            self.0.with_mut(|_| ());
        }
    }
}

#[derive(Default)]
pub struct Cell<T>(std::cell::Cell<T>, RaceDetector);

impl<T: Copy> Cell<T> {
    pub fn new(value: T) -> Cell<T> {
        Cell(value.into(), RaceDetector::default())
    }

    pub fn get(&self) -> T {
        self.1.read();
        self.0.get()
    }

    pub fn set(&self, value: T) {
        self.replace(value);
    }

    pub fn replace(&self, value: T) -> T {
        self.1.write();
        self.0.replace(value)
    }
}

#[derive(Default)]
pub struct Mutex<T> {
    lock: loom::sync::Mutex<()>,
    detector: RaceDetector,
    value: UnsafeCell<T>,
}

// SAFETY: a model runs on one OS thread, and the detector ends an execution before a second guard is made.
unsafe impl<T: Send> Sync for Mutex<T> {}

pub struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    held: Option<loom::sync::MutexGuard<'a, ()>>,
}

impl<T> Mutex<T> {
    pub fn new(value: T) -> Mutex<T> {
        Mutex { lock: Default::default(), detector: RaceDetector::default(), value: value.into() }
    }

    #[track_caller]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        let held = is_racing().then(|| self.lock.lock().expect("a panic ends the execution"));
        trace::event("takes a lock", Location::caller());
        self.detector.write();
        MutexGuard { mutex: self, held }
    }

    /// For a broken twin.
    pub(crate) fn skip_lock(&self) -> MutexGuard<'_, T> {
        self.detector.write();
        MutexGuard { mutex: self, held: None }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: as for `Sync`.
        unsafe { &*self.mutex.value.get() }
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `Sync`.
        unsafe { &mut *self.mutex.value.get() }
    }
}

impl<T> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        // A failure unwinds the other threads once loom is gone.
        if !is_racing() {
            std::mem::forget(self.held.take());
        }
    }
}

/// Takes the steps of loom's own, whose `wait` holds a guard that could not be unwound after a failure.
#[derive(Default)]
pub struct Condvar {
    conflict: Conflict,
    sleepers: std::sync::Mutex<Vec<loom::thread::Thread>>,
}

impl Condvar {
    #[track_caller]
    pub fn wait<'a, T>(&self, mut guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        trace::event("sleeps", Location::caller());
        assert!(guard.held.is_some(), "deadlock: outside a race nobody can wake a sleeper");
        self.conflict.touch();
        self.sleepers.lock().unwrap().push(loom::thread::current());
        guard.held = None;
        loom::thread::park();
        guard.held = guard.mutex.lock.lock().ok();
        guard.mutex.detector.write();
        guard
    }

    /// Time never runs out, so a wake-up that is lost shows as a deadlock.
    #[track_caller]
    pub fn wait_timeout<'a, T>(&self, guard: MutexGuard<'a, T>, _timeout: Duration) -> (MutexGuard<'a, T>, bool) {
        (self.wait(guard), false)
    }

    #[track_caller]
    pub fn notify_all(&self) {
        if is_racing() {
            self.conflict.touch();
            self.sleepers.lock().unwrap().drain(..).for_each(|sleeper| sleeper.unpark());
            trace::event("wakes any sleepers", Location::caller());
        }
    }
}
