//! What is known about each region.

use atomic::Atomic;

use super::RememberedSet;
use crate::object::Address;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU8, AtomicU32, AtomicUsize, Mutex};

/// What a region holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::NoUninit)]
#[repr(u8)]
pub enum RegionKind {
    /// Nothing.
    #[default]
    Free,
    /// Held by one thread for a humongous object to come. Collections leave it alone.
    Reserved,
    /// New objects.
    Eden,
    /// Young objects that have survived a pause.
    Survivor,
    /// Objects that only marking can find dead.
    Old,
    /// The start of an object of half a region or more.
    HumongousStart,
    /// More of such an object.
    HumongousRest,
}

impl RegionKind {
    /// Eden or survivor.
    pub fn is_young(self) -> bool {
        matches!(self, RegionKind::Eden | RegionKind::Survivor)
    }

    /// Any part of a humongous object.
    pub fn is_humongous(self) -> bool {
        matches!(self, RegionKind::HumongousStart | RegionKind::HumongousRest)
    }

    /// Old or humongous.
    pub fn is_tenured(self) -> bool {
        self == RegionKind::Old || self.is_humongous()
    }

    /// Neither free nor reserved.
    pub fn holds_objects(self) -> bool {
        self.is_young() || self.is_tenured()
    }
}

/// What barriers and evacuation ask of a region, in one byte of a dense table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attributes(pub u8);

impl Attributes {
    pub const NONE: Attributes = Attributes(0);
    /// Young, and to be evacuated: references from tenured regions dirty a card.
    pub const YOUNG: Attributes = Attributes(1);
    /// References from tenured regions go in its remembered set.
    pub const TRACKED: Attributes = Attributes(2);
    /// Being evacuated in this pause.
    pub const COLLECTED: Attributes = Attributes(0x80);
    /// Humongous, and freed by this pause unless something reaches it.
    pub const UNREACHED: Attributes = Attributes(8);
    /// Tenured: stores into it are logged. These are `YOUNG` and `TRACKED` shifted, for [`Attributes::edge_to`].
    pub const TENURED: Attributes = Attributes(0x30);
    /// Tenured, while incremental update marks: a reference between two such regions dirties a card for the marker.
    /// One bit is the other shifted.
    pub const WATCHED: Attributes = Attributes(0x44);

    #[inline(always)]
    pub const fn with(self, other: Attributes) -> Attributes {
        Attributes(self.0 | other.0)
    }

    pub const fn without(self, other: Attributes) -> Attributes {
        Attributes(self.0 & !other.0)
    }

    /// Whether any of `other` is set.
    #[inline(always)]
    pub fn has(self, other: Attributes) -> bool {
        self.0 & other.0 != 0
    }

    /// Why an edge from this region to `target` must be remembered: `YOUNG`, or any of `TRACKED` and `WATCHED`.
    #[inline(always)]
    pub fn edge_to(self, target: Attributes) -> Attributes {
        Attributes(self.0 >> 4 & target.0)
    }
}

/// The attributes of every region.
///
/// Accesses are relaxed: an entry changes in a pause, or before the region's first object is published.
pub struct AttributeTable(Box<[AtomicU8]>);

impl AttributeTable {
    pub fn new(regions: usize) -> AttributeTable {
        AttributeTable((0..regions).map(|_| AtomicU8::new(0)).collect())
    }

    #[inline(always)]
    pub fn get(&self, region: super::RegionId) -> Attributes {
        Attributes(self.0[region.index()].load(Relaxed))
    }

    pub fn set(&self, region: super::RegionId, attributes: Attributes) {
        self.0[region.index()].store(attributes.0, Relaxed);
    }

    /// Not atomic as a whole: threads that race here must be making the same change.
    pub fn add(&self, region: super::RegionId, attributes: Attributes) {
        self.set(region, self.get(region).with(attributes));
    }

    /// As for [`AttributeTable::add`].
    pub fn remove(&self, region: super::RegionId, attributes: Attributes) {
        self.set(region, self.get(region).without(attributes));
    }

    pub fn entries(&self) -> &[AtomicU8] {
        &self.0
    }
}

/// Fields are relaxed: each changes in a pause, under the allocator's lock, or by counting.
#[derive(Default)]
pub struct Region {
    kind: Atomic<RegionKind>,
    /// The end of its parsable part.
    top: AtomicUsize,
    /// For a humongous region, the region in which its object starts.
    pub(super) humongous_start: AtomicU32,
    /// Counts the times that it was freed while tenured, which outdates entries about its slots.
    pub(super) incarnation: AtomicU32,
    /// Counts the times that it was freed, so that objects born at one address hash apart.
    pub(super) salt: AtomicU32,
    pins: AtomicUsize,
    pub remembered: Mutex<RememberedSet>,
}

impl Region {
    pub fn kind(&self) -> RegionKind {
        self.kind.load(Relaxed)
    }

    pub(super) fn set_kind(&self, kind: RegionKind) {
        self.kind.store(kind, Relaxed);
    }

    pub fn top(&self) -> Address {
        Address(self.top.load(Relaxed))
    }

    pub fn set_top(&self, top: Address) {
        self.top.store(top.0, Relaxed);
    }

    #[inline(always)]
    pub fn incarnation(&self) -> u32 {
        self.incarnation.load(Relaxed)
    }

    /// Only a running mutator pins, so an answer of no holds for the rest of a pause.
    pub fn is_pinned(&self) -> bool {
        // Acquire: pairs with the Release in `unpin`, so foreign writes end before the object moves.
        self.pins.load(crate::sync::Ordering::Acquire) != 0
    }

    pub fn pin(&self) {
        self.pins.fetch_add(1, Relaxed);
    }

    pub fn unpin(&self) {
        // Release: pairs with the Acquire in `is_pinned`.
        self.pins.fetch_sub(1, crate::sync::Ordering::Release);
    }
}
