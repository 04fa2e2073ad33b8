//! The write barriers, and the read barrier of weak references.
//!
//! **Before a store, while marking (SATB).** The overwritten reference is logged, and marking does not end until
//! every log is drained. So no path that existed when marking began can be cut before the marker has seen its far
//! end, and all that was reachable then is marked. Objects made since are live without a mark. The mode changes
//! only in a pause, and no barrier contains a safepoint, so it cannot change between the test and the store.
//!
//! **After a store.** A reference from a tenured region into a young or tracked one is logged. Every pause refines
//! all logs before it trusts a card or a remembered set. Handing over a log orders the stores before their
//! refinement, and nothing is cleaned outside a pause, so the barrier needs no fence.
//!
//! **After a store, while CMS marks (incremental update).** The same code then logs every reference stored from one
//! tenured object to another, since all their regions are watched and no store counts as local. Refinement dirties
//! the slot's card, and the marker visits it again.

mod bulk;
mod log;
mod refine;

use std::sync::Arc;

pub use log::{LOG_CAPACITY, Log, LogQueue};
pub use refine::{StoreEntry, refine};

use crate::object::{Address, Reference, Slot, SlotValue};
use crate::space::{Attributes, Geometry, Space};
use crate::sync::Ordering::{Relaxed, Release};
use crate::sync::{Alarm, AtomicBool, AtomicU8, Cell};

/// The backlog at which a worker is woken to refine.
const WAKE_REFINER_AT: usize = 8 * LOG_CAPACITY;
/// Past this backlog a thread refines its own log, which bounds what a pause inherits.
const REFINE_IN_PLACE_AT: usize = 24 * LOG_CAPACITY;
/// The local span while no region is young or tracked. The barrier after a store then ends at its first branch.
const ALL_LOCAL: usize = usize::MAX;

/// What the concurrent cycle asks of barriers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Mode {
    #[default]
    Idle = 0,
    /// Log overwritten references, and those read from weak references.
    Marking = 1,
    /// Marks are final: a weak reference to an unmarked object reads as cleared.
    Clearing = 2,
    /// Log stores within a region too.
    Updating = 3,
}

/// What the barriers of all threads share.
pub struct Logs {
    pub space: Arc<Space>,
    pub stores: LogQueue,
    pub overwritten: LogQueue,
    /// Wakes the concurrent workers.
    pub alarm: Alarm,
    /// Whether a worker with a core of its own is there to refine. Only a hint.
    pub has_refiner: AtomicBool,
}

impl Logs {
    pub fn new(space: Arc<Space>) -> Logs {
        let (stores, overwritten, alarm, has_refiner) = Default::default();
        Logs { space, stores, overwritten, alarm, has_refiner }
    }

    /// Refines one waiting log, if there is one.
    pub fn refine_next(&self) -> bool {
        self.stores.pop().map(|log| refine(&self.space, &log)).is_some()
    }
}

/// One thread's barriers. The thread uses it while it runs, and a pause while it does not.
#[repr(C)]
pub struct Barrier {
    /// Sends the thread's next poll down the slow path. Any thread may raise it.
    pub attention: AtomicBool,
    pub mode: Cell<Mode>,
    pub geometry: Geometry,
    /// A store is not logged if slot and value differ only in bits below this: the size of a region, or zero, or
    /// [`ALL_LOCAL`].
    pub local_span: Cell<usize>,
    /// The attribute table, offset so that an address shifted by the region size indexes it.
    pub attributes: *const AtomicU8,
    pub logs: Arc<Logs>,
    pub stores: Log,
    pub overwritten: Log,
}

impl Barrier {
    #[inline(always)]
    pub fn new(logs: Arc<Logs>) -> Barrier {
        let geometry = logs.space.geometry;
        Barrier {
            attention: AtomicBool::new(true),
            mode: Cell::new(Mode::Idle),
            geometry,
            local_span: Cell::new(geometry.region_bytes),
            attributes: logs.space.attributes.entries().as_ptr().wrapping_sub(geometry.base.0 >> geometry.region_shift),
            logs,
            stores: Log::default(),
            overwritten: Log::default(),
        }
    }

    pub fn raise_attention(&self) {
        // Release: pairs with the Acquire in `Thread::take_attention`, so the poll sees the reason.
        self.attention.store(true, Release);
    }

    pub fn set_mode(&self, mode: Mode) {
        self.mode.set(mode);
        self.set_skips_stores(self.local_span.get() == ALL_LOCAL);
    }

    pub fn set_skips_stores(&self, skips: bool) {
        let usual = if self.mode.get() == Mode::Updating { 0 } else { self.geometry.region_bytes };
        self.local_span.set(if skips { ALL_LOCAL } else { usual });
    }

    #[inline(always)]
    pub fn is_marking(&self) -> bool {
        self.mode.get() == Mode::Marking
    }

    /// Stores `value` in `slot`, which is in the heap.
    #[inline(always)]
    pub fn write(&self, slot: Slot, value: SlotValue) {
        self.write_with(slot, value, |value| self.is_reference(value));
    }

    /// [`Barrier::write`] with a shorter test of values, which for a constant is none.
    ///
    /// # Safety
    /// `value` is null or a reference.
    #[inline(always)]
    pub unsafe fn write_reference(&self, slot: Slot, value: SlotValue) {
        self.write_with(slot, value, |value| value != SlotValue::NULL);
    }

    #[inline(always)]
    fn write_with(&self, slot: Slot, value: SlotValue, is_reference: impl Fn(SlotValue) -> bool) {
        if self.is_marking() {
            self.log_overwritten(slot.load(), &is_reference);
        }
        slot.store(value);
        self.log_store(slot, value, &is_reference);
    }

    #[inline(always)]
    fn is_reference(&self, value: SlotValue) -> bool {
        self.geometry.referent(value).is_some()
    }

    #[inline(always)]
    pub fn swap(&self, slot: Slot, value: SlotValue) -> SlotValue {
        let old = slot.swap(value);
        self.after_exchange(slot, old, value);
        old
    }

    #[inline(always)]
    pub fn compare_exchange(&self, slot: Slot, expected: SlotValue, new: SlotValue) -> Result<SlotValue, SlotValue> {
        slot.compare_exchange(expected, new).inspect(|&old| self.after_exchange(slot, old, new))
    }

    /// Logging late is safe: remark cannot happen before this thread's next safepoint.
    #[inline(always)]
    fn after_exchange(&self, slot: Slot, old: SlotValue, new: SlotValue) {
        if self.is_marking() {
            self.keep_alive(old);
        }
        self.after_store(slot, new);
    }

    /// Has the marker treat `value` as live.
    #[inline(always)]
    pub fn keep_alive(&self, value: SlotValue) {
        self.log_overwritten(value, |value| self.is_reference(value));
    }

    #[inline(always)]
    fn log_overwritten(&self, value: SlotValue, is_reference: impl Fn(SlotValue) -> bool) {
        if self.overwritten.append_if(is_reference(value), value.bits()) {
            self.hand_over_overwritten();
        }
    }

    #[inline(always)]
    pub fn after_store(&self, slot: Slot, value: SlotValue) {
        self.log_store(slot, value, |value| self.is_reference(value));
    }

    #[inline(always)]
    fn log_store(&self, slot: Slot, value: SlotValue, is_reference: impl Fn(SlotValue) -> bool) {
        if (slot.address().0 ^ value.bits()) >= self.local_span.get() && is_reference(value) {
            let reason = self.attributes_at(slot.address().0).edge_to(self.attributes_at(value.bits()));
            if self.stores.append_if(reason != Attributes::NONE, StoreEntry::new(slot, reason).0) {
                self.hand_over_stores();
            }
        }
    }

    #[inline(always)]
    fn attributes_at(&self, address: usize) -> Attributes {
        debug_assert!(self.geometry.contains(Address(address)));
        // SAFETY: callers pass addresses in the heap, whose regions the table covers, and `logs` keeps it alive.
        Attributes(unsafe { &*self.attributes.wrapping_add(address >> self.geometry.region_shift) }.load(Relaxed))
    }

    /// The referent of `reference`, which becomes strongly held, or null if it is cleared or about to be.
    #[inline]
    pub fn read_weak(&self, reference: Reference) -> SlotValue {
        let value = reference.referent().load();
        match (self.mode.get(), self.geometry.referent(value)) {
            (Mode::Marking, _) => self.keep_alive(value),
            (Mode::Clearing, Some(object)) if self.logs.space.marks.is_white(object) => return SlotValue::NULL,
            // The mark may be that of a revival for finalization, which comes after the reference is cleared.
            (Mode::Clearing, _) => return reference.referent().load(),
            (Mode::Idle | Mode::Updating, _) => {}
        }
        value
    }

    /// Puts `reference` first in the list that `head` starts.
    pub fn enqueue(&self, head: Slot, reference: Reference) {
        loop {
            let first = head.load();
            self.write(reference.next(), first);
            if self.compare_exchange(head, first, reference.object().into()).is_ok() {
                return;
            }
        }
    }

    /// Takes the first reference from the list that `head` starts. Each joins a list only once, so there is no ABA.
    pub fn dequeue(&self, head: Slot) -> Option<Reference> {
        loop {
            let first = head.load();
            // SAFETY: such a list holds only reference objects.
            let reference = unsafe { Reference::new(self.geometry.referent(first)?) };
            if self.compare_exchange(head, first, reference.next().load()).is_ok() {
                self.write(reference.next(), SlotValue::NULL);
                return Some(reference);
            }
        }
    }

    #[cold]
    #[inline(never)]
    pub fn hand_over_overwritten(&self) {
        self.logs.overwritten.push(self.overwritten.take());
        self.raise_attention();
    }

    #[cold]
    #[inline(never)]
    pub fn hand_over_stores(&self) {
        let (logs, log) = (&*self.logs, self.stores.take());
        if !logs.has_refiner.load(Relaxed) || logs.stores.backlog() >= REFINE_IN_PLACE_AT {
            refine(&logs.space, &log);
        } else if logs.stores.push(log) + LOG_CAPACITY >= WAKE_REFINER_AT {
            logs.alarm.ring();
        }
        self.raise_attention();
    }

    /// Queues what the logs hold, for a pause or because the thread is leaving.
    pub fn flush(&self) {
        self.logs.stores.push(self.stores.take());
        self.logs.overwritten.push(self.overwritten.take());
    }
}
