//! The card table: the young generation's remembered set.
//!
//! A card covers 512 bytes, and its entry has a bit for each of those 64 words. So a dirty card names the very
//! slots that were written, and scanning it needs neither the start of an object nor its shape. Refinement dirties
//! cards and only pauses clean them, so the two never overlap. A sweep cleans only slots that nobody writes.

use std::io;
use std::ops::Range;

use super::bitmap::{Bitmap, CELL_BITS, set_bits};
use super::{Geometry, RegionId};
use crate::config::Bytes;
use crate::object::{Address, Slot, Words};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, AtomicUsize};

/// The memory that one card covers.
pub const CARD_SIZE: Bytes = Words(CELL_BITS).bytes();

pub struct CardTable {
    geometry: Geometry,
    slots: Bitmap,
    /// A bit for each dirty card, and a flag for each region that has one: a pause skips what is clean.
    cards: Bitmap,
    regions: Box<[AtomicBool]>,
    /// Summary bits set aside for each region. At least a cell, so that regions can be cleaned in parallel.
    cards_per_region: usize,
    dirty_slots: AtomicUsize,
}

impl CardTable {
    pub fn new(geometry: Geometry) -> io::Result<CardTable> {
        let cards_per_region = (geometry.region_words().0 / CELL_BITS).max(CELL_BITS);
        Ok(CardTable {
            geometry,
            slots: Bitmap::new(geometry.size.0)?,
            cards: Bitmap::new(geometry.region_count() * cards_per_region)?,
            regions: geometry.regions().map(|_| AtomicBool::new(false)).collect(),
            cards_per_region,
            dirty_slots: AtomicUsize::new(0),
        })
    }

    #[inline(always)]
    pub fn prefetch(&self, slot: Slot) {
        self.slots.prefetch(self.geometry.word_index(slot.address()));
    }

    /// Says whether `slot` was clean. The caller reports the total to [`CardTable::count_dirtied`].
    #[inline(always)]
    pub fn dirty(&self, slot: Slot) -> bool {
        let was_clean = self.slots.set(self.geometry.word_index(slot.address()));
        if was_clean {
            let region = self.geometry.region_of(slot.address());
            let card = (slot.address() - self.geometry.bottom(region)).0 / CELL_BITS;
            if self.cards.set(region.index() * self.cards_per_region + card) {
                self.regions[region.index()].store(true, Relaxed);
            }
        }
        was_clean
    }

    pub fn count_dirtied(&self, slots: usize) {
        self.dirty_slots.fetch_add(slots, Relaxed);
    }

    pub fn is_dirty(&self, slot: Slot) -> bool {
        self.slots.get(self.geometry.word_index(slot.address()))
    }

    /// Slots dirtied since the last call to [`CardTable::take_dirty_regions`].
    pub fn dirty_slots(&self) -> usize {
        self.dirty_slots.load(Relaxed)
    }

    /// The regions with dirty cards. The caller, in a pause, must clean each.
    pub fn take_dirty_regions(&self) -> Vec<RegionId> {
        if self.dirty_slots.swap(0, Relaxed) == 0 {
            return Vec::new();
        }
        self.geometry.regions().filter(|region| self.regions[region.index()].load(Relaxed)).collect()
    }

    /// Cleans the cards of `region`, and visits the slots that were dirty in address order.
    #[inline(always)]
    pub fn clean(&self, region: RegionId, mut visit: impl FnMut(Slot)) {
        self.clean_cards(region, |card_start, dirty| {
            // SAFETY: a bit is set only for a slot, and cleaned before its region is freed.
            set_bits(dirty).for_each(|word| visit(unsafe { Slot::at(card_start + Words(word)) }));
        });
    }

    /// Cleans the cards of `region` unread.
    pub fn discard(&self, region: RegionId) {
        self.clean_cards(region, |_, _| {});
    }

    /// Cleans the slots in `dead`, which is part of one region. This may run beside refinement.
    pub fn discard_slots(&self, dead: Range<Address>) {
        if self.regions[self.geometry.region_of(dead.start).index()].load(Relaxed) {
            self.slots.clear(self.geometry.word_index(dead.start)..self.geometry.word_index(dead.end));
        }
    }

    /// In a pause: cleans every slot but those that `keep` picks.
    pub fn retain(&self, keep: impl Fn(Slot) -> bool) {
        let mut kept = Vec::new();
        for region in self.take_dirty_regions() {
            self.clean(region, |slot| kept.extend(keep(slot).then_some(slot)));
        }
        self.count_dirtied(kept.into_iter().filter(|&slot| self.dirty(slot)).count());
    }

    /// Cleans every card unread, once no young region is left.
    pub fn discard_all(&self) {
        self.dirty_slots.store(0, Relaxed);
        self.geometry.regions().for_each(|region| self.discard(region));
    }

    #[inline(always)]
    fn clean_cards(&self, region: RegionId, mut visit: impl FnMut(Address, usize)) {
        if !self.regions[region.index()].load(Relaxed) {
            return;
        }
        self.regions[region.index()].store(false, Relaxed);
        let cells = self.cards_per_region / CELL_BITS;
        for cell in 0..cells {
            for card in set_bits(self.cards.take_cell(region.index() * cells + cell)) {
                let start = self.geometry.bottom(region) + Words((cell * CELL_BITS + card) * CELL_BITS);
                visit(start, self.slots.take_cell(self.geometry.word_index(start) / CELL_BITS));
            }
        }
    }

    pub(super) fn fault_in(&self, words: core::range::Range<usize>) {
        self.slots.fault_in(words);
    }

    pub(super) fn pre_touch(&self, range: Range<Address>) {
        self.slots.clear_cells(self.geometry.word_index(range.start)..self.geometry.word_index(range.end));
    }
}
