//! The mark bitmap, and each region's top at the start of marking.
//!
//! An object at or above its region's limit was not in the snapshot and counts as live. Below it, white is a clear
//! bit, and black a set one; grey objects are those that wait in a marker's frontier or an SATB log.

use std::io;
use std::ops::Range;

use super::bitmap::{Bitmap, CELL_BITS, set_bits};
use super::marked_sizes::{MarkedSizes, Stripe};
use super::{Geometry, RegionId};
use crate::object::{Address, Object, Words};
use crate::sync::AtomicUsize;
use crate::sync::Ordering::Relaxed;

pub struct Marks {
    geometry: Geometry,
    bits: Bitmap,
    /// Relaxed: a limit is raised only in a pause, and lowered only when no marker runs.
    limits: Box<[AtomicUsize]>,
    pub sizes: MarkedSizes,
}

impl Marks {
    pub fn new(geometry: Geometry) -> io::Result<Marks> {
        let limits = geometry.regions().map(|region| AtomicUsize::new(geometry.bottom(region).0)).collect();
        Ok(Marks {
            geometry,
            bits: Bitmap::new(geometry.size.0)?,
            limits,
            sizes: MarkedSizes::new(geometry.region_count()),
        })
    }

    #[inline(always)]
    pub fn limit(&self, region: RegionId) -> Address {
        Address(self.limits[region.index()].load(Relaxed))
    }

    pub fn set_limit(&self, region: RegionId, limit: Address) {
        self.limits[region.index()].store(limit.0, Relaxed);
    }

    /// The part of `region` that marking covers.
    pub fn snapshot(&self, region: RegionId) -> Range<Address> {
        self.geometry.bottom(region)..self.limit(region)
    }

    #[inline(always)]
    pub fn in_snapshot(&self, object: Object) -> bool {
        object.address() < self.limit(self.geometry.region_of(object.address()))
    }

    #[inline(always)]
    pub fn is_marked(&self, object: Object) -> bool {
        self.bits.get(self.geometry.word_index(object.address()))
    }

    /// Whether marking has yet to find `object`; once marking is over, whether it is dead.
    #[inline(always)]
    pub fn is_white(&self, object: Object) -> bool {
        self.in_snapshot(object) && !self.is_marked(object)
    }

    #[inline(always)]
    pub fn prefetch(&self, address: Address) {
        self.bits.prefetch(self.geometry.word_index(address));
    }

    /// The first marked object that starts in `range`.
    #[inline(always)]
    pub fn next_marked(&self, range: Range<Address>) -> Option<Object> {
        let bit = self.bits.next_set(self.geometry.word_index(range.start)..self.geometry.word_index(range.end))?;
        // SAFETY: only a `MarkBuffer` sets bits, at objects, and they are cleared before a region is reused.
        Some(unsafe { Object::at(self.geometry.base + Words(bit)) })
    }

    /// The marked objects that start in `range`, in order.
    #[inline(always)]
    pub fn marked_in(&self, range: Range<Address>) -> impl Iterator<Item = Object> {
        let bits = self.geometry.word_index(range.start)..self.geometry.word_index(range.end);
        // SAFETY: as in `next_marked`.
        self.bits.all_set(bits).map(|bit| unsafe { Object::at(self.geometry.base + Words(bit)) })
    }

    pub(super) fn fault_in(&self, words: core::range::Range<usize>) {
        self.bits.fault_in(words);
    }

    pub(super) fn clear(&self, range: Range<Address>) {
        self.bits.clear_cells(self.geometry.word_index(range.start)..self.geometry.word_index(range.end));
    }
}

/// One marker's latest marks, which lie in one cell of the bitmap, and the size of what it has marked in that cell's
/// region. Neighbours are usually marked in a row, and so cost one atomic operation between them.
///
/// Two markers may therefore both claim an object. Scanning it twice is harmless, and only the first to publish
/// its mark counts it.
pub struct MarkBuffer<'a> {
    marks: &'a Marks,
    sizes: &'a Stripe,
    base: Address,
    cell: usize,
    /// The cell as it was read, with the marks since. Words outside the snapshot count as marked.
    seen: usize,
    new: usize,
    region: RegionId,
    size: Words,
}

impl<'a> MarkBuffer<'a> {
    pub fn new(marks: &'a Marks, lane: usize) -> MarkBuffer<'a> {
        let (sizes, base, region) = (marks.sizes.stripe(lane), marks.geometry.base, RegionId(0));
        MarkBuffer { marks, sizes, base, cell: usize::MAX, seen: 0, new: 0, region, size: Words(0) }
    }

    /// Marks `object` if it is white, and says whether it was. The caller then [counts](MarkBuffer::count) it.
    #[inline(always)]
    pub fn mark(&mut self, object: Object) -> bool {
        let index = (object.address() - self.base).0;
        if index / CELL_BITS != self.cell {
            self.move_to(index / CELL_BITS);
        }
        let bit = 1 << (index % CELL_BITS);
        let was_white = self.seen & bit == 0;
        if was_white {
            self.seen |= bit;
            self.new |= bit;
        }
        was_white
    }

    /// Whether `object` is white, and in the cell of the last mark.
    #[inline(always)]
    pub fn is_white_nearby(&self, object: Object) -> bool {
        let index = (object.address() - self.base).0;
        index / CELL_BITS == self.cell && self.seen & 1 << (index % CELL_BITS) == 0
    }

    #[inline(always)]
    pub fn count(&mut self, size: Words) {
        self.size += size;
    }

    #[inline(always)]
    fn move_to(&mut self, cell: usize) {
        let (marks, start) = (self.marks, self.base + Words(cell * CELL_BITS));
        let region = marks.geometry.region_of(start);
        let in_snapshot = (marks.limit(region).max(start) - start).0;
        let outside = usize::MAX.unbounded_shl(in_snapshot.min(CELL_BITS) as u32);
        // Read first, so that the miss overlaps with the atomic operations.
        self.seen = marks.bits.cell(cell) | outside;
        self.publish_marks();
        if region != self.region {
            self.publish_size();
        }
        (self.cell, self.region) = (cell, region);
    }

    #[inline(always)]
    fn publish_marks(&mut self) {
        if self.new != 0 {
            let lost = self.marks.bits.merge_cell(self.cell, std::mem::take(&mut self.new));
            if lost != 0 {
                self.size.0 -= size_of_marked(self.base + Words(self.cell * CELL_BITS), lost).0;
            }
        }
    }

    #[inline(always)]
    fn publish_size(&mut self) {
        if self.size > Words(0) {
            self.sizes.add(self.region, std::mem::take(&mut self.size));
        }
    }

    /// Lets others see the marks so far.
    #[inline(always)]
    pub fn publish(&mut self) {
        self.publish_marks();
        self.publish_size();
    }
}

/// The size of the objects that `bits` mark in the cell that covers `start`.
#[cold]
fn size_of_marked(start: Address, bits: usize) -> Words {
    // SAFETY: marks are set only at objects.
    let objects = set_bits(bits).map(|bit| unsafe { Object::at(start + Words(bit)) });
    objects.fold(Words(0), |size, object| size + object.size(object.header()))
}
