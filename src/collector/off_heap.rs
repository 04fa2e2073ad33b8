//! Memory and Rust values that objects own outside the heap.

use std::any::Any;
use std::mem::DropGuard;
use std::sync::{Arc, OnceLock};

use slab::Slab;

use super::Core;
use crate::config::Bytes;
use crate::object::{Reference, Slot, SlotValue};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, Mutex};
use crate::threads::{GlobalKey, Thread};
use crate::unwind::discard;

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

    /// The slot that heads the list of dead owners. The caller is running.
    fn dead_owners(&self, core: &Core) -> Option<Slot> {
        // SAFETY: the key is never released, and roots a queue.
        self.queue.get().map(|&queue| unsafe { Reference::head_of(core.globals.slot(queue).load().object()) })
    }

    pub(super) fn has_dead_owners(&self, core: &Core) -> bool {
        self.dead_owners(core).is_some_and(|head| head.load() != SlotValue::NULL)
    }

    /// Drops the values of a few dead owners, and says whether there may be more.
    pub(super) fn run_some_destructors(&self, core: &Core, thread: &Thread) -> bool {
        for _ in 0..DESTRUCTORS_PER_BATCH {
            let Some(record) = self.dead_owners(core).and_then(|head| thread.barrier.dequeue(head)) else {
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

    /// Drops every value, once nothing can reach its owner. The first panic comes out when all are dropped.
    pub fn drop_all(&self) {
        let values = std::mem::take(&mut *self.values.lock());
        let mut rest = DropGuard::new(values.into_iter(), |rest| rest.for_each(discard));
        rest.by_ref().for_each(drop);
    }
}
