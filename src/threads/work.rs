//! Work stealing, and agreeing that the work is done.
//!
//! A task counts as outstanding from before it is queued until its taker has finished it, with all that it led to
//! and did not share. So a count of zero means that no work is queued or in anyone's hands.

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicUsize, StealQueue, relax};

pub struct WorkPool<T> {
    queues: Box<[StealQueue<T>]>,
    outstanding: AtomicUsize,
}

impl<T> WorkPool<T> {
    /// A pool with a queue for each of `lanes`. Lanes beyond that share queues.
    pub fn new(lanes: usize) -> WorkPool<T> {
        WorkPool { queues: (0..lanes).map(|_| StealQueue::default()).collect(), outstanding: AtomicUsize::new(0) }
    }

    /// Counts work that the caller got elsewhere as a task that it has taken.
    pub fn hold(&self) {
        // Relaxed: program order, or the push in `add`, puts this before the matching `finish`.
        self.outstanding.fetch_add(1, Relaxed);
    }

    pub fn add(&self, lane: usize, task: T) {
        self.hold();
        self.queues[lane % self.queues.len()].push(task);
    }

    /// Deals `tasks` out among the lanes.
    pub fn add_all(&self, tasks: impl IntoIterator<Item = T>) {
        tasks.into_iter().enumerate().for_each(|(lane, task)| self.add(lane, task));
    }

    /// A task of this lane's, or else one stolen from another. The caller must [`WorkPool::finish`] it.
    pub fn take(&self, lane: usize) -> Option<T> {
        (0..self.queues.len()).find_map(|offset| self.queues[(lane + offset) % self.queues.len()].steal())
    }

    /// Waits for a task until the work is done or `give_up` says so.
    pub fn wait_for_task(&self, lane: usize, mut give_up: impl FnMut() -> bool) -> Option<T> {
        loop {
            match self.take(lane) {
                None if !self.is_done() && !give_up() => relax(),
                task => return task,
            }
        }
    }

    pub fn finish(&self) {
        // Release: pairs with the Acquire in `is_done`.
        self.outstanding.fetch_sub(1, Release);
    }

    pub fn is_done(&self) -> bool {
        // Acquire: pairs with the Release in `finish`, so whoever sees the end sees all that was done.
        self.outstanding.load(Acquire) == 0
    }

    /// Whether a thief would find nothing in this lane's queue.
    pub fn is_bare(&self, lane: usize) -> bool {
        self.queues[lane % self.queues.len()].is_empty()
    }

    /// Removes the queued tasks, while nobody holds one.
    pub fn drain(&self) -> Vec<T> {
        std::iter::from_fn(|| self.take(0).inspect(|_| self.finish())).collect()
    }
}
