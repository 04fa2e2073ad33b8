//! Stores, with their barriers.

use super::{Context, Slot, SlotRange, SlotValue};

/// Stores. None is a safepoint. Threads may race on a slot: a load acquires, and a store releases.
impl Context<'_> {
    /// Stores `value` in `slot`.
    ///
    /// # Safety
    /// `slot` is that of an object whose shape the runtime defined, or of a global root. It is not one that a root
    /// callback reports.
    #[inline(always)]
    pub unsafe fn write(self, slot: Slot, value: SlotValue) {
        self.thread.barrier.write(slot, value);
    }

    /// Stores `value` and returns what was there, atomically.
    ///
    /// # Safety
    /// As for [`Context::write`].
    #[inline(always)]
    pub unsafe fn swap(self, slot: Slot, value: SlotValue) -> SlotValue {
        self.thread.barrier.swap(slot, value)
    }

    /// Stores `new` if `slot` holds `expected`, atomically. Either way, returns what was there.
    ///
    /// # Safety
    /// As for [`Context::write`].
    #[inline(always)]
    pub unsafe fn compare_exchange(
        self,
        slot: Slot,
        expected: SlotValue,
        new: SlotValue,
    ) -> Result<SlotValue, SlotValue> {
        self.thread.barrier.compare_exchange(slot, expected, new)
    }

    /// Stores `value` in each of `slots`.
    ///
    /// # Safety
    /// As for [`Context::write`], and the slots are in one object.
    #[inline]
    pub unsafe fn fill(self, slots: SlotRange, value: SlotValue) {
        self.thread.barrier.fill(slots, value);
    }

    /// Copies `from`, which may overlap `to` or be outside the heap.
    ///
    /// # Safety
    /// `to` is as for [`Context::fill`], and `from` is as long.
    #[inline]
    pub unsafe fn copy(self, from: SlotRange, to: SlotRange) {
        debug_assert_eq!(from.size(), to.size());
        self.thread.barrier.copy(from, to);
    }

    /// The slow path of an [inlined](super::inline) barrier that has filled the log of overwritten references.
    pub fn hand_over_overwritten(self) {
        self.thread.barrier.hand_over_overwritten();
    }

    /// The slow path of an [inlined](super::inline) barrier that has filled the log of stores.
    pub fn hand_over_stores(self) {
        self.thread.barrier.hand_over_stores();
    }
}
