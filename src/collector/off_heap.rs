//! Memory and Rust values that objects own outside the heap.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use slab::Slab;

use super::Core;
use crate::config::Bytes;
use crate::object::Reference;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, Mutex};
use crate::threads::{GlobalKey, Thread};

/// Growth that is worth a young pause, and the least that is worth a cycle.
const GROWTH_STEP: Bytes = Bytes::mib(32);
const DESTRUCTORS_PER_BATCH: usize = 256;

type Value = Arc<dyn Any + Send + Sync>;

/// The counts are relaxed: they only prompt collections.
#[derive(Default)]
pub struct OffHeap {
    total: AtomicUsize,
    /// The lowest that the total has been since the last young pause, and since the last cycle began.
    low_since_young: AtomicUsize,
    low_since_cycle: AtomicUsize,
    values: Mutex<Slab<(Value, Bytes)>>,
    /// The root of the queue that the phantom references of dead owners join. Each has its value's key as its value.
    pub queue: OnceLock<GlobalKey>,
}

impl OffHeap {
    pub fn total(&self) -> Bytes {
        Bytes(self.total.load(Relaxed))
    }

    pub fn grow(&self, size: Bytes) {
        self.total.update(Relaxed, Relaxed, |total| (Bytes(total) + size).0);
    }

    pub fn shrink(&self, size: Bytes) {
        self.total.update(Relaxed, Relaxed, |total| (Bytes(total) - size).0);
        self.low_since_young.fetch_min(self.total().0, Relaxed);
        self.low_since_cycle.fetch_min(self.total().0, Relaxed);
    }

    pub fn wants_young_pause(&self) -> bool {
        self.total() - Bytes(self.low_since_young.load(Relaxed)) >= GROWTH_STEP
    }

    /// Notes a young pause, and says whether what such pauses leave behind has grown enough to be worth a cycle.
    pub(super) fn note_young_pause(&self) -> bool {
        let left = Bytes(self.low_since_young.swap(self.total().0, Relaxed));
        left > Bytes(self.low_since_cycle.load(Relaxed)) * 2 + GROWTH_STEP
    }

    pub(super) fn note_cycle(&self) {
        self.low_since_young.store(self.total().0, Relaxed);
        self.low_since_cycle.store(self.total().0, Relaxed);
    }

    /// Keeps `value` until its owner dies, and returns its key.
    pub fn adopt(&self, value: Value, size: Bytes) -> usize {
        self.grow(size);
        self.values.lock().insert((value, size))
    }

    /// Drops the values of a few dead owners, and says whether there may be more.
    pub(super) fn run_some_destructors(&self, core: &Core, thread: &Thread) -> bool {
        let Some(&queue) = self.queue.get() else { return false };
        for _ in 0..DESTRUCTORS_PER_BATCH {
            // SAFETY: the key is never released, and roots a queue.
            let Some(record) =
                thread.barrier.dequeue(unsafe { Reference::head_of(core.globals.slot(queue).load().object()) })
            else {
                return false;
            };
            let (value, size) = self.values.lock().remove(record.value().load().number());
            self.shrink(size);
            // Raised first, so that the next poll finishes this one's work if the destructor panics.
            thread.barrier.raise_attention();
            drop(value);
        }
        true
    }

    /// Drops every value, once nothing can reach its owner.
    pub fn drop_all(&self) {
        let values = std::mem::take(&mut *self.values.lock());
        drop(values);
    }
}
