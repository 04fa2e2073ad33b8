//! Sliding compaction of a marked heap: summarize, adjust, move.
//!
//! Regions are split into groups, and each group slides down within itself, so groups can move in parallel. The
//! objects that start in one 64-word block stay together. A table gives each block's destination, and each header
//! its object's distance from there, which leaves the shape in place.

use std::io;
use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::rebuild::scrub;
use crate::object::{Address, Object, Slot, Words};
use crate::space::{Geometry, RegionId, RegionKind, Space, Walk};
use crate::sync::Ordering::Relaxed;
use crate::sync::{Mutex, Table, prefetch};
use crate::threads::Gang;

const BLOCK: Words = Words(64);
/// Unless every byte counts, a region this full is not worth moving.
const DENSE_SHARE: f64 = 0.95;
const ADJUST_BATCH: usize = 16;

/// The destination of each block.
pub struct Destinations(Table);

impl Destinations {
    pub fn new(geometry: Geometry) -> io::Result<Destinations> {
        Table::reserve_sparse(geometry.size.0 / BLOCK.0).map(Destinations)
    }
}

pub struct Compaction<'a> {
    space: &'a Space,
    destinations: &'a Destinations,
    gang: &'a Gang,
    lanes: usize,
    groups: Vec<Vec<RegionId>>,
    /// Old regions whose objects stay where they are.
    dense: Vec<RegionId>,
    /// The regions whose objects are in the table.
    moving: FixedBitSet,
    /// The top of each region in a group, once compacted.
    new_tops: Mutex<Vec<(RegionId, Address)>>,
    /// Humongous objects that move, highest first, each with its regions to be.
    humongous_moves: Vec<(RegionId, Range<usize>)>,
}

impl<'a> Compaction<'a> {
    /// Decides where everything goes. A `thorough` compaction uses one lane, and leaves free memory in one piece as
    /// far as pins allow.
    ///
    /// # Safety
    /// The world is stopped until [`Compaction::move_objects`] returns. Every region is tenured or holds nothing,
    /// every live object is marked, and dead humongous objects are freed.
    pub unsafe fn summarize(
        space: &'a Space,
        destinations: &'a Destinations,
        gang: &'a Gang,
        lanes: usize,
        thorough: bool,
    ) -> Compaction<'a> {
        let dense_size = space.geometry.region_size().scaled(DENSE_SHARE);
        let stays = |&region: &RegionId| {
            space.region(region).is_pinned() || !thorough && space.marks.sizes.of(region).bytes() >= dense_size
        };
        let members = space.regions_where(|kind| kind == RegionKind::Old || thorough && kind == RegionKind::Free);
        let (dense, members): (Vec<_>, Vec<_>) = members.partition(stays);
        let group_count = if thorough { 1 } else { lanes };
        let mut moving = FixedBitSet::with_capacity(space.geometry.region_count());
        moving.extend(members.iter().map(|region| region.index()));
        // Dealing regions in turn gives each group a like share, and gathers the live data low in the heap.
        let group = |first| members.iter().copied().skip(first).step_by(group_count).collect();
        let groups = (0..group_count).map(group).collect();
        let (new_tops, humongous_moves) = Default::default();
        let mut this =
            Compaction { space, destinations, gang, lanes, groups, dense, moving, new_tops, humongous_moves };
        gang.for_each(lanes, &this.groups, |group| this.plan_group(group));
        if thorough {
            this.plan_humongous();
        }
        this
    }

    fn block_entry(&self, object: Object) -> &crate::sync::AtomicUsize {
        &self.destinations.0[self.space.geometry.word_index(object.address()) / BLOCK.0]
    }

    fn plan_group(&self, group: &[RegionId]) {
        let geometry = self.space.geometry;
        let mut tops: Vec<_> = group.iter().map(|&region| (region, geometry.bottom(region))).collect();
        let mut filling = 0;
        for &region in group {
            let mut rest = self.space.marks.snapshot(region);
            while let Some(first) = self.space.marks.next_marked(rest.clone()) {
                rest.start =
                    geometry.base + Words((geometry.word_index(first.address()) + 1).next_multiple_of(BLOCK.0));
                let block = first.address()..rest.start.min(rest.end);
                // A block fits at the latest in its own region, as it never lands above where it is.
                loop {
                    let (destination, top) = &mut tops[filling];
                    let end = self.plan_block(block.clone(), *top);
                    if end <= geometry.bounds(*destination).end {
                        self.block_entry(first).store(std::mem::replace(top, end).0, Relaxed);
                        break;
                    }
                    filling += 1;
                }
            }
        }
        self.new_tops.lock().extend(tops);
    }

    /// Lays the objects of `block` out from `start`, and returns their end.
    fn plan_block(&self, block: Range<Address>, start: Address) -> Address {
        self.space.marks.marked_in(block).fold(start, |to, object| {
            let header = object.header();
            object.set_header(header.with_slide(to - start));
            // An object that moves at all moves down by a word or more, which makes room for its hash.
            to + if to == object.address() { object.size(header) } else { object.size_when_moved(header) }
        })
    }

    /// Slides to the top of the heap the humongous objects that small ones are not packed around.
    fn plan_humongous(&mut self) {
        let space = self.space;
        let mut vacant = FixedBitSet::with_capacity(space.geometry.region_count());
        let emptied = |&(region, top): &(RegionId, Address)| (top == space.geometry.bottom(region)).then_some(region);
        vacant.extend(self.new_tops.lock().iter().filter_map(emptied).map(RegionId::index));
        let packed = self.new_tops.lock().iter().filter(|&top| emptied(top).is_none()).map(|&(region, _)| region).max();
        let mut starts = space.allocator().humongous_starts();
        starts.retain(|&start| Some(start) > packed);
        for start in starts.into_iter().rev().filter(|&start| !space.region(start).is_pinned()) {
            let count = space.humongous_regions(start).len();
            vacant.insert_range(start.index()..start.index() + count);
            let run = crate::space::highest_run(&vacant, count).expect("its own regions are vacant");
            vacant.remove_range(run.clone());
            if run.start != start.index() {
                let object = space.humongous_object(start);
                object.set_header(object.header().with_slide(Words(0)));
                self.block_entry(object).store(space.geometry.bottom(RegionId::from_index(run.start)).0, Relaxed);
                self.moving.insert(start.index());
                self.humongous_moves.push((start, run));
            }
        }
    }

    #[inline(always)]
    fn destination(&self, object: Object) -> Address {
        Address(self.block_entry(object).load(Relaxed)) + object.header().slide()
    }

    /// Rewrites slots a batch at a time, so that the misses on their referents overlap.
    fn adjust_slots(&self, for_each_slot: impl FnOnce(&mut dyn FnMut(Slot))) {
        let geometry = self.space.geometry;
        let mut batch = Vec::with_capacity(ADJUST_BATCH);
        let flush = |batch: &mut Vec<(Slot, Object)>| {
            for (slot, object) in batch.drain(..) {
                slot.store_in_pause(slot.load().redirected_to(self.destination(object)));
            }
        };
        for_each_slot(&mut |slot| {
            if let Some(object) = geometry.referent(slot.load())
                && self.moving.contains(geometry.region_of(object.address()).index())
            {
                prefetch(object.address().0);
                prefetch(Address::of(self.block_entry(object)).0);
                batch.push((slot, object));
                if batch.len() == ADJUST_BATCH {
                    flush(&mut batch);
                }
            }
        });
        flush(&mut batch);
    }

    /// Points every root and every slot of a live object at where its referent is going.
    pub fn adjust(&self, mut roots: Vec<Slot>) {
        let space = self.space;
        // A runtime may report a root twice, and it must move once.
        roots.sort_unstable();
        roots.dedup();
        self.adjust_slots(|adjust| roots.into_iter().for_each(adjust));
        let regions: Vec<_> = space.regions_where(RegionKind::is_tenured).collect();
        self.gang.for_each(self.lanes, &regions, |&region| {
            self.adjust_slots(|adjust| {
                if space.region(region).kind().is_humongous() {
                    return Walk::whole(space, region).visit_all_slots(space, adjust);
                }
                for object in space.marks.marked_in(space.marks.snapshot(region)) {
                    object.for_each_slot(object.header().shape(), &mut *adjust);
                }
            });
        });
    }

    /// Moves the objects, frees the regions that they vacate, and clears all marks.
    pub fn move_objects(self) {
        let space = self.space;
        self.gang.for_each(self.lanes, &self.groups, |group| {
            for &region in group {
                space.marks.marked_in(space.marks.snapshot(region)).for_each(|object| self.move_object(object));
                space.forget_marks(region);
            }
        });
        self.gang.for_each(self.lanes, &self.dense, |&region| {
            scrub(space, space.marks.snapshot(region), space.marks.limit(region), |_| {});
        });
        space.regions_where(RegionKind::is_tenured).for_each(|region| space.forget_marks(region));
        let mut allocator = space.allocator();
        allocator.set_open_old_region(None);
        for (region, top) in self.new_tops.lock().drain(..) {
            if top > space.geometry.bottom(region) {
                allocator.adopt_as_old(region, top);
                allocator.set_open_old_region(Some(region));
            } else if space.region(region).kind() == RegionKind::Old {
                // SAFETY: its live objects have moved out.
                unsafe { allocator.free(region) };
            }
        }
        for (start, run) in &self.humongous_moves {
            let object = space.humongous_object(*start);
            let (header, hash) = (object.header(), space.address_hash(object));
            // SAFETY: the object moves to its new regions at once.
            space.humongous_regions(*start).for_each(|region| unsafe { allocator.free_unpoisoned(region) });
            let reservation = allocator.reserve_run(run.clone());
            let to = allocator.make_humongous(reservation, object.base_size(header.shape()));
            // SAFETY: the regions were reserved for it, with room for a hash.
            unsafe { object.move_to(to.address(), object.size_when_moved(header), header, || hash) };
        }
        // SAFETY: the table is rewritten before it is next read. A refusal costs only memory.
        _ = unsafe { self.destinations.0.release((0..self.destinations.0.len()).into()) };
    }

    fn move_object(&self, object: Object) {
        let (to, header) = (self.destination(object), object.header().with_age(0));
        if to == object.address() {
            object.set_header(header);
        } else {
            // SAFETY: all that lay at the destination has moved already, as a group moves in address order.
            unsafe { object.move_to(to, object.size_when_moved(header), header, || self.space.address_hash(object)) };
        }
    }
}
