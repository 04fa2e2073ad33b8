//! The dirty cards of incremental-update marking: the tenured slots that were written since the marker last looked.
//!
//! They are apart from the young generation's cards, so that neither reader cleans what the other has yet to see.
//! And unlike those they are cleaned beside the program, so both sides use read-modify-writes. Of a `dirty` and a
//! `clean` on one card, either the `dirty` comes first, and the cleaner reads the slot after the store; or it comes
//! second, and the card is left dirty. A `dirty` that skipped a bit because it looked set would have neither.

use std::io;

use super::bitmap::{Bitmap, CELL_BITS, set_bits};
use super::{Geometry, RegionId};
use crate::object::{Slot, Words};

pub struct ModifiedCards {
    geometry: Geometry,
    /// A cell for each card, with a bit for each of its words.
    slots: Bitmap,
    /// A bit for each card whose cell may not be zero.
    cards: Bitmap,
}

impl ModifiedCards {
    pub fn new(geometry: Geometry) -> io::Result<ModifiedCards> {
        let (slots, cards) = (Bitmap::new(geometry.size.0)?, Bitmap::new(geometry.size.0.div_ceil(CELL_BITS))?);
        Ok(ModifiedCards { geometry, slots, cards })
    }

    /// The store to `slot` happens before this.
    pub fn dirty(&self, slot: Slot) {
        let word = self.geometry.word_index(slot.address());
        // Whoever finds the card clean announces it.
        if self.slots.publish(word) == 0 {
            self.cards.publish(word / CELL_BITS);
        }
    }

    /// Cleans the cards of `region`, and visits the slots that were dirty.
    pub fn clean(&self, region: RegionId, mut visit: impl FnMut(Slot)) {
        const WORDS_PER_SUMMARY: usize = CELL_BITS * CELL_BITS;
        let first = self.geometry.word_index(self.geometry.bottom(region));
        let end = first + self.geometry.region_words().0;
        for summary in first / WORDS_PER_SUMMARY..end.div_ceil(WORDS_PER_SUMMARY) {
            // A card that this look misses stays dirty.
            if self.cards.cell(summary) == 0 {
                continue;
            }
            for card in set_bits(self.cards.claim_cell(summary)).map(|bit| summary * CELL_BITS + bit) {
                for word in set_bits(self.slots.claim_cell(card)) {
                    // SAFETY: a bit is set only for a slot, and cleaned before its object is swept or freed.
                    visit(unsafe { Slot::at(self.geometry.base + Words(card * CELL_BITS + word)) });
                }
            }
        }
    }
}
