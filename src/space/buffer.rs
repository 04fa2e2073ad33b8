//! Bump allocation in memory that one thread owns: a mutator's TLAB, or a worker's PLAB.

use std::ops::Range;

use crate::object::{Address, Object, Words};

/// The unused part of a chunk that was carved from a region.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Buffer {
    pub top: Address,
    pub end: Address,
}

impl Buffer {
    pub fn over(range: Range<Address>) -> Buffer {
        Buffer { top: range.start, end: range.end }
    }

    pub fn room(&self) -> Words {
        self.end - self.top
    }

    #[inline(always)]
    pub fn bump(&mut self, size: Words) -> Option<Address> {
        let (start, next) = (self.top, self.top + size);
        (next <= self.end).then(|| {
            self.top = next;
            start
        })
    }

    /// Gives up what is left, leaving it parsable.
    pub fn retire(&mut self) {
        let rest = std::mem::take(self);
        // SAFETY: a buffer is heap memory that its owner has put nothing in.
        unsafe { Object::fill_gap(rest.top..rest.end) };
    }
}
