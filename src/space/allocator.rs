//! Handing out regions and chunks of them, and taking them back.
//!
//! Small objects fill the heap from the bottom, which reuses warm memory. Humongous ones fill it from the top,
//! which keeps long free runs between the two.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::free_lists::OldChunks;
use super::{Attributes, Buffer, FreeLists, RegionId, RegionKind, Space};
use crate::config::Bytes;
use crate::object::{Address, Object, Words};
use crate::sync::Ordering::Relaxed;
use crate::sync::{MutexGuard, fill_words};

/// Reads as a forwarded header and as a wild address, so that any use of freed memory fails.
const POISON: u8 = 0xdb;
/// A smaller gap in eden is not worth a refill.
const SMALLEST_EDEN_GAP: Words = Words::covering(Bytes::kib(1));

/// How many regions there are of each kind, and what was allocated since the last young pause.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub free: usize,
    pub eden: usize,
    pub survivor: usize,
    pub old: usize,
    /// Reserved regions included.
    pub humongous: usize,
    /// What objects and threads' buffers take of eden.
    pub eden_allocated: Bytes,
    /// The same with the gaps between them, which is what eden costs. It follows from the regions alone.
    pub eden_taken: Bytes,
    pub humongous_allocated: Bytes,
    /// The part of the old regions that is known to be free.
    pub free_chunks: Bytes,
}

impl Usage {
    pub fn tenured(&self) -> usize {
        self.old + self.humongous
    }
}

/// Contiguous regions that one thread holds for a humongous object.
#[derive(Debug)]
pub struct Reservation(pub(super) Range<usize>);

impl Reservation {
    pub fn regions(&self) -> impl ExactSizeIterator<Item = RegionId> + use<> {
        self.0.clone().map(RegionId::from_index)
    }

    pub fn first(&self) -> RegionId {
        RegionId::from_index(self.0.start)
    }
}

pub(super) struct Pool {
    pub free: FixedBitSet,
    /// Regions that hold physical memory.
    pub committed: FixedBitSet,
    /// Regions that may hold something other than zeros.
    pub soiled: FixedBitSet,
    /// How many have joined them lately, which shows that the heap is growing.
    pub newly_soiled: usize,
    pub usage: Usage,
    /// The young regions, oldest first.
    young: Vec<RegionId>,
    /// The regions in which humongous objects start.
    humongous: FixedBitSet,
    /// The eden, survivor and old regions that chunks are being carved from.
    open: [Option<RegionId>; 3],
    /// What threads have given back from the middle of eden.
    eden_gaps: FreeLists,
    eden_attributes: Attributes,
    /// What every tenured region has besides its own attributes.
    tenured_attributes: Attributes,
    pub old_chunks: Option<OldChunks>,
}

impl Pool {
    pub fn new(regions: usize) -> Pool {
        let none = FixedBitSet::with_capacity(regions);
        let mut free = none.clone();
        free.insert_range(..);
        Pool {
            free,
            committed: none.clone(),
            soiled: none.clone(),
            newly_soiled: 0,
            usage: Usage { free: regions, ..Usage::default() },
            young: Vec::new(),
            humongous: none,
            open: [None; 3],
            eden_gaps: FreeLists::default(),
            eden_attributes: Attributes::YOUNG,
            tenured_attributes: Attributes::NONE,
            old_chunks: None,
        }
    }

    /// Notes that `region` is about to be written to. Says whether it has been before.
    pub fn soil(&mut self, region: RegionId) -> bool {
        let was_soiled = self.soiled.put(region.index());
        self.newly_soiled += usize::from(!was_soiled);
        was_soiled
    }

    fn count(&mut self, kind: RegionKind) -> &mut usize {
        match kind {
            RegionKind::Free => &mut self.usage.free,
            RegionKind::Eden => &mut self.usage.eden,
            RegionKind::Survivor => &mut self.usage.survivor,
            RegionKind::Old => &mut self.usage.old,
            RegionKind::Reserved | RegionKind::HumongousStart | RegionKind::HumongousRest => &mut self.usage.humongous,
        }
    }

    fn open(&mut self, kind: RegionKind) -> &mut Option<RegionId> {
        &mut self.open[open_index(kind)]
    }
}

fn open_index(kind: RegionKind) -> usize {
    kind as usize - RegionKind::Eden as usize
}

/// The highest run of `count` consecutive members of `regions`.
pub fn highest_run(regions: &FixedBitSet, count: usize) -> Option<Range<usize>> {
    let mut run = 0..0;
    regions.ones().rev().find_map(|index| {
        run = if run.start == index + 1 { index..run.end } else { index..index + 1 };
        (run.len() == count).then(|| run.clone())
    })
}

/// The space, with its allocation lock held.
pub struct Allocator<'a> {
    pub(super) space: &'a Space,
    pub(super) pool: MutexGuard<'a, Pool>,
}

impl Space {
    pub fn allocator(&self) -> Allocator<'_> {
        Allocator { space: self, pool: self.pool.lock() }
    }

    pub fn usage(&self) -> Usage {
        self.allocator().usage()
    }

    /// Overwrites `range`, if freed memory is to be poisoned.
    ///
    /// # Safety
    /// `range` is heap memory that nothing uses.
    pub unsafe fn poison(&self, range: Range<Address>) {
        if self.settings.poison_freed {
            // SAFETY: passed on to the caller.
            unsafe { fill_words(range.start.as_ptr(), (range.end - range.start).0, POISON) };
        }
    }
}

impl Allocator<'_> {
    pub fn usage(&self) -> Usage {
        let unused = self.pool.open[open_index(RegionKind::Eden)].map_or(Words(0), |open| self.room_in(open));
        Usage {
            eden_taken: self.space.geometry.region_size() * self.pool.usage.eden - unused.bytes(),
            free_chunks: self.pool.old_chunks.as_ref().map_or(Bytes::ZERO, OldChunks::size),
            ..self.pool.usage
        }
    }

    fn room_in(&self, region: RegionId) -> Words {
        self.space.geometry.bounds(region).end - self.space.region(region).top()
    }

    pub(super) fn relabel(&mut self, region: RegionId, kind: RegionKind) {
        let (space, pool) = (self.space, &mut *self.pool);
        *pool.count(space.region(region).kind()) -= 1;
        *pool.count(kind) += 1;
        pool.free.set(region.index(), kind == RegionKind::Free);
        pool.humongous.set(region.index(), kind == RegionKind::HumongousStart);
        if kind != RegionKind::Free {
            pool.committed.insert(region.index());
        }
        if kind.holds_objects() {
            pool.soil(region);
        }
        space.region(region).set_kind(kind);
        let tracked = Attributes::TENURED.with(Attributes::TRACKED);
        let attributes = match kind {
            RegionKind::Free | RegionKind::Reserved => Attributes::NONE,
            RegionKind::Eden => pool.eden_attributes,
            RegionKind::Survivor => Attributes::YOUNG,
            RegionKind::Old if space.settings.track_all => tracked,
            // Only an evacuation can use the set of a humongous object.
            RegionKind::HumongousStart if pool.eden_attributes == Attributes::YOUNG => tracked,
            RegionKind::Old | RegionKind::HumongousStart | RegionKind::HumongousRest => Attributes::TENURED,
        };
        let shared = if kind.is_tenured() { pool.tenured_attributes } else { Attributes::NONE };
        space.attributes.set(region, attributes.with(shared));
    }

    /// Carves between `least` and `wanted` words from an eden, survivor or old region, leaving `keep_free` regions.
    pub fn carve(&mut self, kind: RegionKind, least: Words, wanted: Words, keep_free: usize) -> Option<Buffer> {
        let wanted = wanted.max(least);
        if kind != RegionKind::Eden {
            return self.carve_from_top(kind, least, wanted, keep_free);
        }
        let chunk =
            self.reuse_eden_gap(least, wanted).or_else(|| self.carve_from_top(kind, least, wanted, keep_free))?;
        self.pool.usage.eden_allocated += chunk.room().bytes();
        Some(chunk)
    }

    fn carve_from_top(&mut self, kind: RegionKind, least: Words, wanted: Words, keep_free: usize) -> Option<Buffer> {
        let region = match self.pool.open[open_index(kind)] {
            Some(open) if self.room_in(open) >= least => open,
            _ => self.open_region(kind, keep_free)?,
        };
        let (start, size) = (self.space.region(region).top(), wanted.min(self.room_in(region)));
        self.space.region(region).set_top(start + size);
        Some(Buffer::over(start..start + size))
    }

    fn reuse_eden_gap(&mut self, least: Words, wanted: Words) -> Option<Buffer> {
        let gap = self.pool.eden_gaps.take(least)?;
        let end = gap.end.min(gap.start + wanted);
        self.keep_eden_gap(&mut Buffer::over(end..gap.end));
        Some(Buffer::over(gap.start..end))
    }

    fn keep_eden_gap(&mut self, gap: &mut Buffer) {
        if gap.room() >= SMALLEST_EDEN_GAP {
            // SAFETY: a buffer is part of one region, and its owner has put nothing in it.
            unsafe { self.pool.eden_gaps.add(gap.top..gap.end) };
            gap.end = gap.top;
        }
        gap.retire();
    }

    fn open_region(&mut self, kind: RegionKind, keep_free: usize) -> Option<RegionId> {
        if self.pool.usage.free <= keep_free {
            return None;
        }
        let region = RegionId::from_index(self.pool.free.minimum()?);
        self.relabel(region, kind);
        self.space.region(region).set_top(self.space.geometry.bottom(region));
        *self.pool.open(kind) = Some(region);
        if kind.is_young() {
            self.pool.young.push(region);
        }
        Some(region)
    }

    /// Takes back what is left of `buffer` if nothing was carved after it, and else leaves it as a gap. A gap in eden
    /// is carved from again.
    pub fn give_back(&mut self, buffer: &mut Buffer) {
        if buffer.room() > Words(0) {
            let id = self.space.geometry.region_of(buffer.top);
            let region = self.space.region(id);
            if region.kind() == RegionKind::Eden {
                self.pool.usage.eden_allocated = self.pool.usage.eden_allocated - buffer.room().bytes();
                if region.top() != buffer.end || *self.pool.open(RegionKind::Eden) != Some(id) {
                    return self.keep_eden_gap(buffer);
                }
            }
            if region.top() == buffer.end {
                region.set_top(buffer.top);
                buffer.end = buffer.top;
            }
        }
        buffer.retire();
    }

    /// The region that old chunks are being carved from.
    pub fn open_old_region(&mut self) -> Option<RegionId> {
        *self.pool.open(RegionKind::Old)
    }

    pub fn set_open_old_region(&mut self, region: Option<RegionId>) {
        *self.pool.open(RegionKind::Old) = region;
    }

    /// Whether barriers log references into the young regions, and those to come. Without that they can only be
    /// promoted, and must be before this is turned on again.
    pub fn set_eden_evacuable(&mut self, evacuable: bool) {
        debug_assert_eq!(self.pool.usage.eden, 0);
        self.pool.eden_attributes = if evacuable { Attributes::YOUNG } else { Attributes::NONE };
        self.pool.young.iter().for_each(|&survivor| self.space.attributes.set(survivor, self.pool.eden_attributes));
    }

    /// In a pause: whether barriers log every reference stored between tenured regions, those to come included.
    pub fn set_watching(&mut self, watching: bool) {
        let (space, watched) = (self.space, if watching { Attributes::WATCHED } else { Attributes::NONE });
        self.pool.tenured_attributes = watched;
        for region in space.regions_where(RegionKind::is_tenured) {
            space.attributes.set(region, space.attributes.get(region).without(Attributes::WATCHED).with(watched));
        }
    }

    pub fn is_eden_evacuable(&self) -> bool {
        self.pool.eden_attributes == Attributes::YOUNG
    }

    pub fn young_regions(&self) -> &[RegionId] {
        &self.pool.young
    }

    /// Closes the young regions and hands them over, oldest first, to be freed or promoted.
    pub fn take_young(&mut self) -> Vec<RegionId> {
        *self.pool.open(RegionKind::Eden) = None;
        *self.pool.open(RegionKind::Survivor) = None;
        self.pool.eden_gaps = FreeLists::default();
        self.pool.usage.eden_allocated = Bytes::ZERO;
        self.pool.usage.humongous_allocated = Bytes::ZERO;
        std::mem::take(&mut self.pool.young)
    }

    /// Relabels a region from [`Allocator::take_young`] as old.
    pub fn promote(&mut self, region: RegionId) {
        self.relabel(region, RegionKind::Old);
    }

    /// Makes any region old, with objects up to `top`. For compaction.
    pub fn adopt_as_old(&mut self, region: RegionId, top: Address) {
        self.relabel(region, RegionKind::Old);
        self.space.region(region).set_top(top);
    }

    pub fn humongous_starts(&self) -> Vec<RegionId> {
        self.pool.humongous.ones().map(RegionId::from_index).collect()
    }

    /// Reserves regions for a humongous object, leaving `keep_free` regions.
    pub fn reserve(&mut self, size: Words, keep_free: usize) -> Option<Reservation> {
        let count = self.space.geometry.regions_for(size);
        if self.pool.usage.free < count + keep_free {
            return None;
        }
        let run = highest_run(&self.pool.free, count)?;
        self.pool.usage.humongous_allocated += self.space.geometry.region_size() * count;
        Some(self.reserve_run(run))
    }

    /// Reserves the given free regions.
    pub fn reserve_run(&mut self, run: Range<usize>) -> Reservation {
        let reservation = Reservation(run);
        for region in reservation.regions() {
            assert_eq!(self.space.region(region).kind(), RegionKind::Free);
            self.relabel(region, RegionKind::Reserved);
        }
        reservation
    }

    pub fn cancel(&mut self, reservation: Reservation) {
        reservation.regions().for_each(|region| self.relabel(region, RegionKind::Free));
    }

    /// Turns `reservation` into a humongous object of `size`. The caller writes its header before any safepoint.
    pub fn make_humongous(&mut self, reservation: Reservation, size: Words) -> Object {
        let (space, first) = (self.space, reservation.first());
        let start = space.geometry.bottom(first);
        let needed = space.geometry.regions_for(size);
        for (position, region) in reservation.regions().enumerate() {
            let kind = match position {
                0 => RegionKind::HumongousStart,
                _ if position < needed => RegionKind::HumongousRest,
                _ => RegionKind::Free,
            };
            self.relabel(region, kind);
            let bounds = space.geometry.bounds(region);
            space.region(region).set_top((start + size).clamp(bounds.start, bounds.end));
            space.region(region).humongous_start.store(first.0, Relaxed);
        }
        // SAFETY: the reservation was the caller's alone.
        unsafe { Object::at(start) }
    }

    /// Frees the humongous object that starts in `start`.
    ///
    /// # Safety
    /// As for [`Allocator::free`].
    pub unsafe fn free_humongous(&mut self, start: RegionId) {
        // SAFETY: passed on to the caller.
        self.space.humongous_regions(start).for_each(|region| unsafe { self.free(region) });
    }

    /// # Safety
    /// The world is stopped, no live object is in `region`, and no store log holds one of its slots.
    pub unsafe fn free(&mut self, region: RegionId) {
        let (space, bottom) = (self.space, self.space.geometry.bottom(region));
        // SAFETY: the caller says that nothing in the region is in use.
        unsafe { space.poison(bottom..space.region(region).top()) };
        // SAFETY: passed on to the caller.
        unsafe { self.free_unpoisoned(region) };
    }

    /// # Safety
    /// As for [`Allocator::free`], but the caller may move the contents elsewhere before the world resumes.
    pub unsafe fn free_unpoisoned(&mut self, region: RegionId) {
        let space = self.space;
        let record = space.region(region);
        if record.kind().is_tenured() {
            space.cards.discard(region);
            if space.attributes.get(region).has(Attributes::WATCHED) {
                space.modified.clean(region, |_| {});
            }
            self.pool.old_chunks.iter_mut().for_each(|chunks| chunks.forget_withheld(region));
            space.forget_marks(region);
            space.clear_remembered(region);
            space.outdate_slots(region);
        }
        record.salt.store(record.salt.load(Relaxed).wrapping_add(1), Relaxed);
        self.pool.open.iter_mut().filter(|open| **open == Some(region)).for_each(|open| *open = None);
        self.relabel(region, RegionKind::Free);
    }
}
