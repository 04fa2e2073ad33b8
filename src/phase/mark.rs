//! Marking, beside the program or in a pause.
//!
//! A marker holds work only between [`Marker::new`] and its drop, which never span a safepoint. So a pause finds
//! every grey object in the pool or in a log. All of them are in the snapshot, which young pauses leave alone.

use std::hint::select_unpredictable;

use super::frontier::{Frontier, follow_near, prefetch_object};
use super::references::{Discovered, Found, Tracer};
use crate::barrier::{LOG_CAPACITY, Logs};
use crate::object::{Address, Header, Layout, Object, Reference, Shape, Slot, SlotRange, SlotValue, Words};
use crate::space::{Geometry, MarkBuffer, RegionId, Space, Walk};
use crate::threads::WorkPool;

/// Objects between looks at the clock, the safepoint and the thieves.
const STRIDE: usize = if cfg!(g1gc_loom) { 1 } else { 512 };
const ARRAY_SLICE: Words = Words(if cfg!(g1gc_loom) { 1 } else { 1024 });

/// With more overwritten references than this waiting, a marker takes logs between strides. Mutators would otherwise
/// have to, and two markers slow each other down.
const TOLERATED_BACKLOG: usize = 16 * LOG_CAPACITY;
/// What is logged must not pile up in the frontier behind a chain of near objects. So a marker takes this many far
/// objects before its first such log, and before each other as many as the last one added.
const FAR_BEFORE_A_LOG: usize = 8;

pub enum Task {
    Objects(Vec<Object>),
    Slots(SlotRange),
}

/// What the markers of one trace share.
pub struct Marking {
    pub pool: WorkPool<Task>,
    pub discovered: Discovered,
}

impl Marking {
    pub fn new(geometry: Geometry, lanes: usize) -> Marking {
        Marking { pool: WorkPool::new(lanes), discovered: Discovered::new(geometry) }
    }

    /// Puts all that the tenured regions hold now in the snapshot. The world is stopped.
    pub fn take_snapshot(space: &Space) {
        for region in space.regions_where(|kind| kind.is_tenured()) {
            space.marks.set_limit(region, space.region(region).top());
        }
    }
}

pub struct Marker<'a> {
    logs: &'a Logs,
    space: &'a Space,
    geometry: Geometry,
    marking: &'a Marking,
    lane: usize,
    frontier: Frontier<Object>,
    found: Found,
    holds_task: bool,
}

impl<'a> Marker<'a> {
    pub fn new(logs: &'a Logs, marking: &'a Marking, lane: usize) -> Marker<'a> {
        let (space, geometry) = (&*logs.space, logs.space.geometry);
        // SAFETY: the frontier never returns its blank.
        let frontier = Frontier::new(unsafe { Object::at(Address(0)) });
        Marker { logs, space, geometry, marking, lane, frontier, found: Found::default(), holds_task: false }
    }

    /// Makes the referent of `value` grey, unless it is black already.
    #[inline(always)]
    pub fn shade(&mut self, value: SlotValue) {
        if let Some(object) = self.geometry.referent(value)
            && self.space.marks.is_white(object)
        {
            self.frontier.push(object, false);
        }
    }

    /// Shades all that part of a root region refers to, weakly or not.
    pub fn scan_root_region(&mut self, walk: &mut Walk, stride: Words) {
        walk.visit_slots(self.space, stride, |slot| self.shade(slot.load()));
    }

    /// For incremental update: cleans the dirty cards of `region`, and shades what their slots refer to now.
    pub fn scan_modified(&mut self, region: RegionId) {
        self.space.modified.clean(region, |slot| self.shade(slot.load()));
    }

    /// For incremental update: keeps alive about the next `stride` words of objects promoted during marking.
    pub fn scan_promoted(&mut self, walk: &mut Walk, stride: Words) {
        let stop = walk.rest.end.min(walk.rest.start + stride);
        while let Some((object, header)) = walk.next_object(stop) {
            if self.space.marks.in_snapshot(object) {
                self.shade(object.into());
            } else {
                object.for_each_slot(header.shape(), |slot| self.shade(slot.load()));
            }
        }
    }

    /// Marks until there is no work to be had, or `should_stop` says so. Says whether it ran out of work.
    ///
    /// It asks only after a stride, or a marker that is always told to stop would put back all that it took.
    pub fn run(&mut self, mut should_stop: impl FnMut() -> bool) -> bool {
        let mut next_log_after = FAR_BEFORE_A_LOG;
        loop {
            if self.frontier.len() == 0 {
                self.finish_task();
                if let Some(task) = self.marking.pool.take(self.lane) {
                    self.adopt(task);
                } else if !self.take_log() {
                    return true;
                }
            } else if self.frontier.far_taken() >= next_log_after && self.logs.overwritten.backlog() > TOLERATED_BACKLOG
            {
                let before = self.frontier.len();
                self.take_log();
                next_log_after = self.frontier.far_taken() + (self.frontier.len() - before);
            }
            self.mark_stride();
            if self.marking.pool.is_bare(self.lane)
                && let Some(objects) = self.frontier.split()
            {
                self.marking.pool.add(self.lane, Task::Objects(objects));
            }
            if should_stop() {
                return false;
            }
        }
    }

    /// In a pause: marks until every lane is out of work, or `should_stop` says so.
    pub fn run_with_others(&mut self, should_stop: impl Fn() -> bool) {
        while self.run(&should_stop)
            && let Some(task) = self.marking.pool.wait_for_task(self.lane, &should_stop)
        {
            self.adopt(task);
        }
    }

    fn take_log(&mut self) -> bool {
        let Some(log) = self.logs.overwritten.pop() else { return false };
        // Held as a task, so that others do not take the trace for finished.
        if !std::mem::replace(&mut self.holds_task, true) {
            self.marking.pool.hold();
        }
        let (marks, geometry, mut previous) = (&self.space.marks, self.geometry, Address(0));
        // SAFETY: the entries were read from slots. One outside the snapshot may be stale, and is not followed.
        let objects = log.into_iter().filter_map(|bits| geometry.referent(unsafe { SlotValue::from_bits(bits) }));
        for object in objects.filter(|&object| marks.is_white(object)) {
            self.frontier.push(object, follow_near(object.address(), previous, false));
            previous = object.address();
        }
        true
    }

    fn adopt(&mut self, task: Task) {
        self.holds_task = true;
        match task {
            Task::Objects(objects) => self.frontier.adopt(objects),
            Task::Slots(slots) => self.scan_slice(slots),
        }
    }

    fn finish_task(&mut self) {
        if std::mem::take(&mut self.holds_task) {
            self.marking.pool.finish();
        }
    }

    fn mark_stride(&mut self) {
        let (mut buffer, mut next, mut fuel) = (MarkBuffer::new(&self.space.marks, self.lane), None, STRIDE);
        while fuel > 0 {
            let Some(mut object) = next.take().or_else(|| self.pop()) else { break };
            fuel -= 1;
            if !buffer.mark(object) {
                continue;
            }
            let header = object.header();
            let (shape, size) = (header.shape(), object.size(header));
            buffer.count(size);
            if !header.is_plain() {
                // Reference processing reads the marks.
                buffer.publish();
                if self.scan_unusual(object, header) {
                    break;
                }
                continue;
            }
            // Along a run of objects with one header, the way to the next need not wait for a load of its shape.
            loop {
                next = self.scan_plain(object, shape).or_else(|| self.frontier.pop_near());
                let is_alike = |&other: &Object| buffer.is_white_nearby(other) && other.header() == header;
                let Some(other) = next.take_if(|other| fuel > 0 && shape.element_bytes() == 0 && is_alike(other))
                else {
                    break;
                };
                buffer.mark(other);
                buffer.count(size);
                (object, fuel) = (other, fuel - 1);
            }
        }
        next.inspect(|&object| self.frontier.push(object, true));
        buffer.publish();
        self.marking.discovered.add(&mut self.found);
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<Object> {
        let (marks, harmless) = (&self.space.marks, self.geometry.base);
        // Most of a dense graph's edges lead to marked objects. A branch on that would be mispredicted.
        let fetch_object = |object: Object| {
            // A model has no cache, and would explore each value that the look could give.
            let is_marked = !cfg!(g1gc_loom) && marks.is_marked(object);
            prefetch_object(select_unpredictable(is_marked, harmless, object.address()));
        };
        self.frontier.pop(|object| marks.prefetch(object.address()), fetch_object)
    }

    /// Makes the children of `object` grey, but returns the last that is near it.
    #[inline(always)]
    fn scan_plain(&mut self, object: Object, shape: &Shape) -> Option<Object> {
        let mut in_hand = None;
        object.for_each_compact_slot(shape, |slot| match self.geometry.referent(slot.load()) {
            None => {}
            Some(child) if follow_near(child.address(), object.address(), in_hand.is_none()) => {
                in_hand.replace(child).inspect(|&earlier| self.frontier.push(earlier, true));
            }
            Some(child) => self.frontier.push(child, false),
        });
        in_hand
    }

    /// Says whether that was a stride's worth of work.
    #[inline(never)]
    fn scan_unusual(&mut self, object: Object, header: Header) -> bool {
        let (shape, discovered) = (header.shape(), &self.marking.discovered);
        if header.is_ephemeron_key() {
            discovered.key_reached(object, self);
        }
        if let Layout::Reference(_) = shape.layout() {
            // SAFETY: the layout says so.
            let reference = unsafe { Reference::new(object) };
            if discovered.scan(reference, self) {
                self.found.push(reference);
            }
            return false;
        }
        object.for_each_fixed_slot(shape, |slot| self.keep(slot));
        let tail = object.tail_slots(shape);
        let is_long = tail.size() > Words(32);
        self.scan_slice(tail);
        is_long
    }

    fn scan_slice(&mut self, mut slots: SlotRange) {
        let slice = slots.split_off_front(ARRAY_SLICE);
        if slots.size() > Words(0) {
            self.marking.pool.add(self.lane, Task::Slots(slots));
        }
        slice.for_each(|slot| self.keep(slot));
    }
}

impl Tracer for Marker<'_> {
    fn is_unreached(&self, object: Object) -> bool {
        self.space.marks.is_white(object)
    }

    #[inline(always)]
    fn keep(&mut self, slot: Slot) {
        if let Some(object) = self.geometry.referent(slot.load())
            && self.space.marks.in_snapshot(object)
        {
            self.frontier.push(object, false);
        }
    }
}

impl Drop for Marker<'_> {
    fn drop(&mut self) {
        self.frontier.take_all().for_each(|objects| self.marking.pool.add(self.lane, Task::Objects(objects)));
        self.finish_task();
    }
}
