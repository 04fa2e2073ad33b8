//! One worker's loop: take a task, find the slots that refer into the collection set, and have `copy.rs` deal with them.

use std::time::{Duration, Instant};

use super::copy::Item;
use super::{Evacuation, Failure, Lane, Task};
use crate::barrier::StoreEntry;
use crate::object::{Header, Layout, Object, Reference, Slot, SlotRange, SlotValue, Words};
use crate::phase::frontier::Frontier;
use crate::phase::references::{Found, Tracer};
use crate::space::{Attributes, Geometry, Referrer, RegionId, Space, Walk};
use crate::sync::prefetch;
use crate::telemetry::WorkerTimes;

/// Work between looks at the clock and the thieves, in small objects or slots.
const STRIDE: usize = 512;
const SLOT_PREFETCH: usize = 16;

pub(super) struct Evacuator<'a> {
    pub shared: &'a Evacuation<'a>,
    pub space: &'a Space,
    pub geometry: Geometry,
    index: usize,
    pub lane: Lane,
    pub frontier: Frontier<Item>,
    found: Found,
    /// Zero once the survivor regions are full.
    pub tenuring_threshold: usize,
    pub is_alone: bool,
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
            frontier: Frontier::new(Item::BLANK),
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
                    if let Some(value) = this.visit(slots[index], slots[index].load(), tenured) {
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
    pub fn visit(&mut self, slot: Slot, value: SlotValue, tenured: bool) -> Option<SlotValue> {
        let object = self.geometry.referent(value)?;
        let attributes = self.space.attributes.get(self.geometry.region_of(object.address()));
        if attributes.has(Attributes::COLLECTED) {
            self.frontier.push(Item::new(slot, value, tenured), false);
            return Some(value);
        }
        if attributes.has(Attributes::UNREACHED) {
            self.space.attributes.remove(self.geometry.region_of(object.address()), Attributes::UNREACHED);
        }
        if tenured && !self.geometry.same_region(slot.address().0, object.address().0) {
            self.note_edge(slot, attributes);
        }
        None
    }

    /// `slot` is tenured, and refers into another region, which has `attributes`.
    #[inline(always)]
    pub fn note_edge(&mut self, slot: Slot, attributes: Attributes) {
        let reason = Attributes::TENURED.edge_to(attributes);
        if reason != Attributes::NONE {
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

    #[inline(never)]
    pub fn scan_unusual(&mut self, original: Object, copy: Object, header: Header) {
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
}

impl Tracer for Evacuator<'_> {
    fn is_unreached(&self, object: Object) -> bool {
        self.is_collected(self.geometry.region_of(object.address())) && object.forwardee().is_none()
    }

    /// `slot` is in a copy.
    #[inline(always)]
    fn keep(&mut self, slot: Slot) {
        let tenured = self.space.attributes.get(self.geometry.region_of(slot.address())).has(Attributes::TENURED);
        self.visit(slot, slot.load(), tenured);
    }
}
