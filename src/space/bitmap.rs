//! An atomic bitmap: the stuff of both the mark bitmap and the card table.

use std::io;
use std::ops::Range;

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{Table, prefetch_for_writing};

/// Bits in each of a bitmap's words.
pub const CELL_BITS: usize = 64;

pub struct Bitmap(Table);

impl Bitmap {
    pub fn new(bits: usize) -> io::Result<Bitmap> {
        Table::reserve(bits.div_ceil(CELL_BITS), 1).map(Bitmap)
    }

    #[inline(always)]
    pub fn get(&self, bit: usize) -> bool {
        // Acquire: pairs with the Release in `merge_cell`. A weak read that sees a revived object's mark must also see
        // that the reference was cleared first.
        self.0[bit / CELL_BITS].load(Acquire) & 1 << (bit % CELL_BITS) != 0
    }

    /// Sets `bit`, and says whether this call was the one to do so.
    #[inline(always)]
    pub fn set(&self, bit: usize) -> bool {
        let (cell, mask) = (&self.0[bit / CELL_BITS], 1 << (bit % CELL_BITS));
        // Relaxed: these bits are read only in a pause.
        cell.load(Relaxed) & mask == 0 && cell.fetch_or(mask, Relaxed) & mask == 0
    }

    /// Sets `bit` even if it looks set, and returns its cell as it was.
    pub fn publish(&self, bit: usize) -> usize {
        // Release: pairs with the Acquire in `claim_cell`.
        self.0[bit / CELL_BITS].fetch_or(1 << (bit % CELL_BITS), Release)
    }

    /// Returns a cell and clears it, while others may be publishing bits in it.
    pub fn claim_cell(&self, cell: usize) -> usize {
        // Acquire: pairs with the Release in `publish`, so the claimer sees what each bit stands for.
        self.0[cell].swap(0, Acquire)
    }

    /// Clears exactly `bits`, while others may be setting their neighbours.
    pub fn clear(&self, bits: Range<usize>) {
        let mut rest = bits;
        while let Some(bit) = self.next_set(rest.clone()) {
            self.0[bit / CELL_BITS].fetch_and(!(1 << (bit % CELL_BITS)), Relaxed);
            rest.start = bit + 1;
        }
    }

    /// Sets `bits` of a cell, and returns those that were set already.
    #[inline(always)]
    pub fn merge_cell(&self, cell: usize, bits: usize) -> usize {
        // Release: pairs with the Acquire in `get`.
        self.0[cell].fetch_or(bits, Release) & bits
    }

    /// For one who is about to set `bit`.
    #[inline(always)]
    pub fn prefetch(&self, bit: usize) {
        prefetch_for_writing(self.0.as_ptr().wrapping_add(bit / CELL_BITS).addr());
    }

    #[inline(always)]
    pub fn cell(&self, cell: usize) -> usize {
        self.0[cell].load(Relaxed)
    }

    /// Returns a cell and clears it, while nobody sets bits in it.
    #[inline(always)]
    pub fn take_cell(&self, cell: usize) -> usize {
        let bits = self.cell(cell);
        if bits != 0 {
            self.0[cell].store(0, Relaxed);
        }
        bits
    }

    /// Clears every cell that `bits` touches, while nobody sets bits in them.
    pub fn clear_cells(&self, bits: Range<usize>) {
        for cell in &self.0[bits.start / CELL_BITS..bits.end.div_ceil(CELL_BITS)] {
            cell.store(0, Relaxed);
        }
    }

    pub fn fault_in(&self, bits: core::range::Range<usize>) {
        self.0.fault_in((bits.start / CELL_BITS..bits.end.div_ceil(CELL_BITS)).into());
    }

    /// The set bits in `bits`, lowest first. Each cell is read once.
    #[inline(always)]
    pub fn all_set(&self, bits: Range<usize>) -> impl Iterator<Item = usize> {
        (bits.start / CELL_BITS..bits.end.div_ceil(CELL_BITS)).flat_map(move |cell| {
            let first = cell * CELL_BITS;
            let from = |bit: usize| usize::MAX.unbounded_shl(bit.saturating_sub(first).min(CELL_BITS) as u32);
            set_bits(self.cell(cell) & from(bits.start) & !from(bits.end)).map(move |bit| first + bit)
        })
    }

    /// The first set bit in `bits`.
    #[inline(always)]
    pub fn next_set(&self, bits: Range<usize>) -> Option<usize> {
        let mut at = bits.start;
        while at < bits.end {
            match self.cell(at / CELL_BITS) >> (at % CELL_BITS) {
                0 => at = (at / CELL_BITS + 1) * CELL_BITS,
                rest => return Some(at + rest.trailing_zeros() as usize).filter(|&found| found < bits.end),
            }
        }
        None
    }
}

/// The positions of the set bits of `cell`, lowest first.
#[inline(always)]
pub fn set_bits(mut cell: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = cell.lowest_one().map(|position| position as usize);
        cell &= cell.wrapping_sub(1);
        position
    })
}
