//! Refinement: turning logged stores into dirty cards and remembered-set entries.

use crate::object::{Address, Slot};
use crate::space::{Attributes, Space};
use crate::sync::prefetch;

const PREFETCH_DISTANCE: usize = 12;

/// A slot in a tenured region, with the reason to remember it in its low bits.
#[derive(Clone, Copy)]
pub struct StoreEntry(pub usize);

impl StoreEntry {
    /// `reason` comes from [`Attributes::edge_to`].
    #[inline(always)]
    pub fn new(slot: Slot, reason: Attributes) -> StoreEntry {
        StoreEntry(slot.address().0 | usize::from(reason.0))
    }

    #[inline(always)]
    pub fn slot(self) -> Slot {
        // SAFETY: entries are made from slots, and every log is refined before a tenured region is freed.
        unsafe { Slot::at(Address(self.0 & !0b111)) }
    }

    #[inline(always)]
    pub fn refers_to_young(self) -> bool {
        self.0 & usize::from(Attributes::YOUNG.0) != 0
    }

    #[inline(always)]
    fn is_watched(self) -> bool {
        self.0 & usize::from(Attributes::WATCHED.edge_to(Attributes::WATCHED).0) != 0
    }
}

/// Refines `log`, beside the program or in a pause.
///
/// A slot may have been written again since it was logged. That store logged itself, so whichever value is read
/// here, the last one is recorded.
pub fn refine(space: &Space, log: &[usize]) {
    let mut dirtied = 0;
    for (index, &entry) in log.iter().enumerate() {
        match log.get(index + PREFETCH_DISTANCE).copied().map(StoreEntry) {
            Some(ahead) if ahead.refers_to_young() => space.cards.prefetch(ahead.slot()),
            Some(ahead) => prefetch(ahead.0),
            None => {}
        }
        let entry = StoreEntry(entry);
        if entry.refers_to_young() {
            dirtied += usize::from(space.cards.dirty(entry.slot()));
        } else {
            space.remember(entry.slot());
            if entry.is_watched() {
                space.modified.dirty(entry.slot());
            }
        }
    }
    space.cards.count_dirtied(dirtied);
}
