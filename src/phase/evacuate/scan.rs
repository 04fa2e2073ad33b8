//! One worker's loop: take a task, find the slots that refer into the collection set, and copy what they refer to.

use std::time::{Duration, Instant};

use super::{AGES, Evacuation, Failure, Lane, Task};
use crate::barrier::StoreEntry;
use crate::config::Bytes;
use crate::object::{Address, Header, Layout, Object, Reference, Slot, SlotRange, SlotValue, Words};
use crate::phase::frontier::{Frontier, follow_near, prefetch_object};
use crate::phase::references::{Found, Tracer};
use crate::space::{Attributes, Geometry, Referrer, RegionId, RegionKind, Space, Walk};
use crate::sync::Ordering::Relaxed;
use crate::sync::prefetch;
use crate::telemetry::WorkerTimes;

/// Work between looks at the clock and the thieves, in small objects or slots.
const STRIDE: usize = 512;
const PLAB_SIZE: Words = Words::covering(Bytes::kib(32));
const SLOT_PREFETCH: usize = 16;
/// Marks an item whose slot is in a tenured region.
const TENURED: usize = 1;

/// A slot that refers into the collection set, with its value.
#[derive(Clone, Copy)]
pub struct Item {
    slot: usize,
    value: SlotValue,
}

pub(super) struct Evacuator<'a> {
    shared: &'a Evacuation<'a>,
    space: &'a Space,
    geometry: Geometry,
    index: usize,
    lane: Lane,
    frontier: Frontier<Item>,
    found: Found,
    /// Zero once the survivor regions are full.
    tenuring_threshold: usize,
    is_alone: bool,
    reported_debt: usize,
}

impl Evacuator<'_> {
    pub fn with(shared: &Evacuation<'_>, index: usize, action: impl FnOnce(&mut Evacuator<'_>)) {
        let lane = std::mem::take(&mut *shared.lanes[index].lock());
        let mut evacuator = Evacuator {
            shared,
            space: shared.space,
            geometry: shared.space.geometry,
            index,
            reported_debt: lane.debt(),
            lane,
            frontier: Frontier::new(Item { slot: 0, value: SlotValue::NULL }),
            found: Found::default(),
            tenuring_threshold: shared.settings.tenuring_threshold,
            is_alone: shared.lanes.len() == 1,
        };
        action(&mut evacuator);
        *shared.lanes[index].lock() = evacuator.lane;
    }

    /// Works until no lane has work, or the evacuation fails.
    pub fn run(&mut self) {
        let shared = self.shared;
        self.copy_all();
        while !self.must_stop() {
            let wait = |this: &mut Self| shared.pool.wait_for_task(this.index, || shared.has_failed());
            let Some(task) = self.timed(|times| &mut times.termination, wait) else { return };
            match task {
                Task::Roots(roots) => self.scan_outside(&roots, false, |times| &mut times.root_scan),
                Task::Cards(region) => self.scan_cards(region),
                Task::RememberedSet(region) => self.scan_remembered_set(region),
                Task::Region(walk) => self.scan_region(walk),
                Task::Slots(slots) => self.scan_slice(slots),
                Task::Items(items) => self.frontier.adopt(items),
            }
            self.copy_all();
            shared.pool.finish();
        }
    }

    fn timed<R>(&mut self, account: fn(&mut WorkerTimes) -> &mut Duration, work: impl FnOnce(&mut Self) -> R) -> R {
        let start = Instant::now();
        let result = work(self);
        *account(&mut self.lane.times) += start.elapsed();
        result
    }

    pub fn must_stop(&mut self) -> bool {
        let debt = self.lane.debt();
        self.shared.check_deadline(debt - std::mem::replace(&mut self.reported_debt, debt));
        if self.shared.settings.injected_failure.is_some_and(|after| debt > after) {
            self.shared.fail(Failure::Injected);
        }
        self.shared.has_failed()
    }

    fn is_collected(&self, region: RegionId) -> bool {
        self.space.attributes.get(region).has(Attributes::COLLECTED)
    }

    fn scan_cards(&mut self, region: RegionId) {
        let mut slots = Vec::new();
        // Live slots of a collected region are found by tracing.
        if !self.is_collected(region) {
            let clean = |this: &mut Self| this.space.cards.clean(region, |slot| slots.push(slot));
            self.timed(|times| &mut times.scan_remembered_sets, clean);
        }
        self.scan_outside(&slots, true, |times| &mut times.scan_remembered_sets);
    }

    fn scan_remembered_set(&mut self, target: RegionId) {
        let mut slots = Vec::with_capacity(self.space.remembered_slots(target).min(self.geometry.region_words().0));
        let gather = |this: &mut Self| {
            this.space.for_each_referrer(target, |source, referrer| match referrer {
                _ if this.is_collected(source) => {}
                Referrer::Slot(slot) => slots.push(slot),
                Referrer::WholeRegion(region) => {
                    let mut walk = Walk::whole(this.space, region);
                    // Copies are being appended to the open region, and are not parsable yet.
                    this.shared.open_old.filter(|&(open, _)| open == region).inspect(|&(_, top)| walk.rest.end = top);
                    this.shared.pool.add(this.index, Task::Region(walk));
                }
            });
        };
        self.timed(|times| &mut times.scan_remembered_sets, gather);
        self.scan_outside(&slots, true, |times| &mut times.scan_remembered_sets);
    }

    fn scan_region(&mut self, mut walk: Walk) {
        let mut slots = Vec::new();
        while !walk.is_done() && !self.must_stop() {
            slots.clear();
            walk.visit_slots(self.space, Words(2 * STRIDE), |slot| slots.push(slot));
            self.scan_outside(&slots, true, |times| &mut times.scan_remembered_sets);
        }
    }

    /// Scans slots that outlive an undo, and so logs those that will change.
    fn scan_outside(&mut self, slots: &[Slot], tenured: bool, account: fn(&mut WorkerTimes) -> &mut Duration) {
        for start in (0..slots.len()).step_by(STRIDE) {
            let end = slots.len().min(start + STRIDE);
            self.timed(account, |this| {
                for index in start..end {
                    slots.get(index + SLOT_PREFETCH).inspect(|ahead| prefetch(ahead.address().0));
                    if let Some(value) = this.visit(slots[index], slots[index].load(), tenured, Address(0)) {
                        this.lane.overwritten.push((slots[index], value));
                    }
                }
            });
            self.lane.slots += end - start;
            self.copy_all();
            if self.must_stop() {
                return;
            }
        }
    }

    /// Queues `slot` if its `value` refers into the collection set, and then returns that value.
    #[inline(always)]
    fn visit(&mut self, slot: Slot, value: SlotValue, tenured: bool, neighbour: Address) -> Option<SlotValue> {
        let object = self.geometry.referent(value)?;
        let attributes = self.space.attributes.get(self.geometry.region_of(object.address()));
        if attributes.has(Attributes::COLLECTED) {
            let item = Item { slot: slot.address().0 | usize::from(tenured), value };
            self.frontier.push(item, follow_near(object.address(), neighbour));
            return Some(value);
        }
        if attributes.has(Attributes::UNREACHED) {
            self.space.attributes.remove(self.geometry.region_of(object.address()), Attributes::UNREACHED);
        }
        if tenured {
            self.note_edge(slot, object, attributes);
        }
        None
    }

    #[inline(always)]
    fn note_edge(&mut self, slot: Slot, target: Object, attributes: Attributes) {
        let reason = Attributes::TENURED.edge_to(attributes);
        if reason != Attributes::NONE && !self.geometry.same_region(slot.address().0, target.address().0) {
            self.lane.edges.push(StoreEntry::new(slot, reason).0);
        }
    }

    /// Empties the frontier, unless the evacuation fails.
    fn copy_all(&mut self) {
        if self.frontier.len() == 0 || self.shared.has_failed() {
            return;
        }
        let stride = self.shared.settings.injected_failure.map_or(STRIDE, |after| after % STRIDE + 1);
        self.timed(
            |times| &mut times.object_copy,
            |this| {
                loop {
                    let may_have_more = this.copy_stride(stride);
                    this.shared.discovered.add(&mut this.found);
                    if !may_have_more || this.must_stop() {
                        break;
                    }
                    if !this.is_alone
                        && this.shared.pool.is_bare(this.index)
                        && let Some(items) = this.frontier.split()
                    {
                        this.shared.pool.add(this.index, Task::Items(items));
                    }
                }
            },
        );
    }

    /// Says whether the frontier may hold more.
    fn copy_stride(&mut self, stride: usize) -> bool {
        let mut fuel = stride as isize * 8;
        while fuel > 0 {
            let fetch = |item: Item| prefetch_object(Address(item.value.bits()));
            let Some(item) = self.frontier.pop(|_| {}, fetch) else { return false };
            // SAFETY: `visit` made the item from a slot and the reference in it.
            let (slot, object) = unsafe { (Slot::at(Address(item.slot & !TENURED)), item.value.object()) };
            let header = object.header_or_forwarding();
            let copy = match header.forwarded_to() {
                // SAFETY: a forwarding header names the copy.
                Some(copy) => unsafe { Object::at(copy) },
                None => {
                    let size = object.size_when_moved(header);
                    fuel -= size.0 as isize;
                    let Some(copy) = self.copy(object, header, size) else { return true };
                    copy
                }
            };
            fuel -= 4;
            slot.store_in_pause(item.value.redirected_to(copy.address()));
            if item.slot & TENURED != 0 {
                self.note_edge(slot, copy, self.space.attributes.get(self.geometry.region_of(copy.address())));
            }
        }
        true
    }

    /// The one copy of `object`, or nothing if there is no room.
    #[inline(always)]
    fn copy(&mut self, object: Object, header: Header, size: Words) -> Option<Object> {
        let is_young = self.space.attributes.get(self.geometry.region_of(object.address())).has(Attributes::YOUNG);
        let age = if is_young { header.age() % AGES } else { AGES };
        let mut tenured = age >= self.tenuring_threshold;
        let to = match self.lane.buffers[usize::from(tenured)].bump(size) {
            Some(to) => to,
            None => self.allocate_slowly(size, &mut tenured)?,
        };
        let aged = header.with_age(if tenured { 0 } else { age + 1 });
        // SAFETY: the words at `to` were just allocated, and the world is stopped.
        let copy = unsafe { object.move_to(to, aged, || self.space.address_hash(object)) };
        if self.is_alone {
            object.set_header(Header::forwarding_to(to));
        } else if let Err(winner) = object.try_forward(header, copy) {
            // SAFETY: nothing refers to the losing copy.
            unsafe { Object::fill_gap(to..to + size) };
            return Some(winner);
        }
        self.lane.log_forwarded(object, header);
        self.lane.copied[age] += size;
        self.lane.survived += if tenured { Words(0) } else { size };
        let shape = header.shape();
        if shape.layout() == Layout::Compact && !header.is_ephemeron_key() {
            // Values come from the original, so that reading them need not wait for the copy.
            object.for_each_compact_slot(shape, |original| {
                // SAFETY: the copy has the same shape.
                let slot = unsafe { Slot::at(to + (original.address() - object.address())) };
                self.visit(slot, original.load(), tenured, object.address());
            });
        } else {
            self.scan_unusual(object, copy, header);
        }
        Some(copy)
    }

    #[inline(never)]
    fn scan_unusual(&mut self, original: Object, copy: Object, header: Header) {
        let (shape, discovered) = (header.shape(), self.shared.discovered);
        if header.is_ephemeron_key() {
            discovered.key_reached(original, self);
        }
        if let Layout::Reference(_) = shape.layout() {
            // SAFETY: the layout says so.
            let reference = unsafe { Reference::new(copy) };
            if discovered.scan(reference, self) {
                self.found.push(reference);
                self.lane.discovered += 1;
            }
        } else {
            copy.for_each_fixed_slot(shape, |slot| self.keep(slot));
            self.scan_slice(copy.tail_slots(shape));
        }
    }

    fn scan_slice(&mut self, mut slots: SlotRange) {
        let slice = slots.split_off_front(Words(2 * STRIDE));
        if slots.size() > Words(0) {
            self.shared.pool.add(self.index, Task::Slots(slots));
        }
        slice.for_each(|slot| self.keep(slot));
    }

    /// Finds room when the PLAB has none. What does not fit among the survivors becomes `tenured`.
    #[cold]
    fn allocate_slowly(&mut self, size: Words, tenured: &mut bool) -> Option<Address> {
        if !*tenured {
            let wanted = size.max(PLAB_SIZE).0;
            let take = |room: usize| (room >= size.0).then(|| room.saturating_sub(wanted));
            if self.shared.survivor_room.fetch_update(Relaxed, Relaxed, take).is_ok()
                && let Some(to) = self.carve(RegionKind::Survivor, size)
            {
                return Some(to);
            }
            (self.tenuring_threshold, *tenured) = (0, true);
        }
        let to = self.lane.buffers[1].bump(size).or_else(|| {
            if self.shared.has_free_lists { self.take_chunk(size) } else { self.carve(RegionKind::Old, size) }
        });
        if to.is_none() {
            self.shared.fail(Failure::NoRoom);
        }
        to
    }

    /// Promotes into a free chunk if one fits, and else into the end of a region.
    fn take_chunk(&mut self, size: Words) -> Option<Address> {
        let Lane { chunks, buffers: [_, plab], .. } = &mut self.lane;
        chunks.allocate(plab, size).or_else(|| {
            let mut allocator = self.space.allocator();
            if chunks.restock(allocator.free_lists()?, plab, size, PLAB_SIZE).is_none() {
                chunks.adopt(plab, self.shared.carve(&mut allocator, RegionKind::Old, size, PLAB_SIZE)?);
            }
            plab.bump(size)
        })
    }

    fn carve(&mut self, kind: RegionKind, size: Words) -> Option<Address> {
        let (mut allocator, plab) =
            (self.space.allocator(), &mut self.lane.buffers[usize::from(kind == RegionKind::Old)]);
        // A large object gets a chunk to itself, rather than waste what is left of the PLAB.
        let replaces_plab = plab.room().0 < PLAB_SIZE.0 / 16;
        if replaces_plab {
            allocator.give_back(plab);
        }
        let mut chunk = self.shared.carve(&mut allocator, kind, size, if replaces_plab { PLAB_SIZE } else { size })?;
        let to = chunk.bump(size);
        if replaces_plab {
            *plab = chunk;
        }
        to
    }
}

impl Tracer for Evacuator<'_> {
    fn is_unreached(&self, object: Object) -> bool {
        self.is_collected(self.geometry.region_of(object.address())) && object.forwardee().is_none()
    }

    /// `slot` is in a copy.
    #[inline(always)]
    fn keep(&mut self, slot: Slot) {
        let tenured = self.space.attributes.get(self.geometry.region_of(slot.address())).has(Attributes::TENURED);
        self.visit(slot, slot.load(), tenured, Address(0));
    }
}
