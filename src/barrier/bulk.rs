//! Barriers for many slots at once. They test the mode and the destination's region once, not for each slot.

use super::Barrier;
use crate::object::{SlotRange, SlotValue};
use crate::space::Attributes;

impl Barrier {
    pub fn fill(&self, slots: SlotRange, value: SlotValue) {
        self.write_all(slots.clone(), 0..slots.size().0, |_| value);
    }

    /// Copies `from`, of the same size, to `to`. They may overlap.
    pub fn copy(&self, from: SlotRange, to: SlotRange) {
        let (count, value_at) = (to.size().0, |index| from.get(index).load());
        if to.start() <= from.start() {
            self.write_all(to, 0..count, value_at);
        } else {
            self.write_all(to, (0..count).rev(), value_at);
        }
    }

    /// What another thread stores between the two passes goes unlogged when it is overwritten. That is safe, as it
    /// was not there when marking began.
    #[inline(always)]
    fn write_all(&self, slots: SlotRange, order: impl Iterator<Item = usize>, value_at: impl Fn(usize) -> SlotValue) {
        if slots.size().0 == 0 {
            return;
        }
        if self.is_marking() {
            slots.clone().for_each(|slot| self.keep_alive(slot.load()));
        }
        if self.attributes_at(slots.start().0).has(Attributes::TENURED) {
            for index in order {
                let (slot, value) = (slots.get(index), value_at(index));
                slot.store(value);
                self.after_store(slot, value);
            }
        } else {
            order.for_each(|index| slots.get(index).store(value_at(index)));
        }
    }
}
