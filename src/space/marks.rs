//! The mark bitmap, and each region's top at the start of marking.
//!
//! An object at or above its region's limit was not in the snapshot and counts as live. Below it, white is a clear
//! bit, and black a set one; grey objects are those that wait in a marker's frontier or an SATB log.

use std::io;
use std::ops::Range;

use super::bitmap::Bitmap;
use super::{Geometry, RegionId};
use crate::object::{Address, Object, Words};
use crate::sync::AtomicUsize;
use crate::sync::Ordering::Relaxed;

pub struct Marks {
    geometry: Geometry,
    bits: Bitmap,
    /// Relaxed: a limit is raised only in a pause, and lowered only when no marker runs.
    limits: Box<[AtomicUsize]>,
}

impl Marks {
    pub fn new(geometry: Geometry) -> io::Result<Marks> {
        let limits = geometry.regions().map(|region| AtomicUsize::new(geometry.bottom(region).0)).collect();
        Ok(Marks { geometry, bits: Bitmap::new(geometry.size.0)?, limits })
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

    /// Says whether this call was the one to mark `object`.
    #[inline(always)]
    pub fn mark(&self, object: Object) -> bool {
        self.bits.set(self.geometry.word_index(object.address()))
    }

    #[inline(always)]
    pub fn prefetch(&self, address: Address) {
        self.bits.prefetch(self.geometry.word_index(address));
    }

    /// The first marked object that starts in `range`.
    #[inline(always)]
    pub fn next_marked(&self, range: Range<Address>) -> Option<Object> {
        let bit = self.bits.next_set(self.geometry.word_index(range.start)..self.geometry.word_index(range.end))?;
        // SAFETY: only `mark` sets bits, at objects, and they are cleared before a region is reused.
        Some(unsafe { Object::at(self.geometry.base + Words(bit)) })
    }

    pub(super) fn clear(&self, range: Range<Address>) {
        self.bits.clear_cells(self.geometry.word_index(range.start)..self.geometry.word_index(range.end));
    }
}
