//! Where the heap is, and how it divides into regions.

use std::ops::Range;

use crate::config::Bytes;
use crate::object::{Address, Object, SlotValue, WORD_BYTES, Words};

/// A region's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RegionId(pub u32);

impl RegionId {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn from_index(index: usize) -> RegionId {
        RegionId(index as u32)
    }
}

/// Small enough to copy into each hot loop.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Geometry {
    pub base: Address,
    pub size: Words,
    pub region_bytes: usize,
    pub region_shift: usize,
}

impl Geometry {
    /// `base` is aligned to `region_size`, a power of two.
    pub fn new(base: Address, regions: usize, region_size: Bytes) -> Geometry {
        let size = Words::covering(region_size * regions);
        Geometry { base, size, region_bytes: region_size.0, region_shift: region_size.0.ilog2() as usize }
    }

    #[inline(always)]
    pub fn referent(&self, value: SlotValue) -> Option<Object> {
        value.referent(self.base, self.size)
    }

    #[inline(always)]
    pub fn contains(&self, address: Address) -> bool {
        address.0.wrapping_sub(self.base.0) < self.size.0 * WORD_BYTES
    }

    /// The position of `address` among the heap's words.
    #[inline(always)]
    pub fn word_index(&self, address: Address) -> usize {
        (address - self.base).0
    }

    #[inline(always)]
    pub fn region_of(&self, address: Address) -> RegionId {
        RegionId::from_index((address.0 - self.base.0) >> self.region_shift)
    }

    #[inline(always)]
    pub fn same_region(&self, one: usize, other: usize) -> bool {
        (one ^ other) < self.region_bytes
    }

    #[inline(always)]
    pub fn bottom(&self, region: RegionId) -> Address {
        Address(self.base.0 + (region.index() << self.region_shift))
    }

    pub fn bounds(&self, region: RegionId) -> Range<Address> {
        self.bottom(region)..self.bottom(region) + self.region_words()
    }

    pub fn region_size(&self) -> Bytes {
        Bytes(self.region_bytes)
    }

    pub fn region_words(&self) -> Words {
        Words(self.region_bytes / WORD_BYTES)
    }

    pub fn region_count(&self) -> usize {
        self.size.bytes().0 >> self.region_shift
    }

    pub fn regions(&self) -> impl DoubleEndedIterator<Item = RegionId> + use<> {
        (0..self.region_count()).map(RegionId::from_index)
    }

    /// Objects of half a region or more get regions of their own.
    pub fn is_humongous(&self, size: Words) -> bool {
        size.0 >= self.region_words().0 / 2
    }

    /// Regions for a humongous object, with room for a hash should it ever move.
    pub fn regions_for(&self, size: Words) -> usize {
        (size.0 + 1).div_ceil(self.region_words().0)
    }
}
