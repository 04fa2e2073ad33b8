//! Copying the objects that a worker's frontier leads to.
//!
//! Lists and trees are made of objects with the same header. All that follows from a header is worked out once for a
//! run of them, which keeps it out of the chain of loads from one object to the next.

use super::AGES;
use super::scan::Evacuator;
use crate::object::{Address, Header, Object, Slot, SlotValue, Words};
use crate::phase::frontier::{follow_near, prefetch_object};
use crate::space::Attributes;

/// What a slot counts for in a stride, where a copied word counts for one.
const FUEL_PER_SLOT: isize = 4;
/// Marks an item whose slot is in a tenured region.
const TENURED: usize = 1;

/// A slot that refers into the collection set, with its value.
#[derive(Clone, Copy)]
pub struct Item {
    slot: usize,
    value: SlotValue,
}

impl Item {
    pub const BLANK: Item = Item { slot: 0, value: SlotValue::NULL };

    #[inline(always)]
    pub fn new(slot: Slot, value: SlotValue, tenured: bool) -> Item {
        Item { slot: slot.address().0 | usize::from(tenured), value }
    }

    #[inline(always)]
    fn slot(self) -> Slot {
        // SAFETY: it was made from a slot.
        unsafe { Slot::at(Address(self.slot & !TENURED)) }
    }

    #[inline(always)]
    fn object(self) -> Object {
        // SAFETY: it was made from a reference.
        unsafe { self.value.object() }
    }
}

/// What the objects of a run have in common.
#[derive(Clone, Copy)]
struct Run {
    header: Header,
    /// The header of the copies.
    aged: Header,
    size: Words,
    /// Whether the copies are old.
    tenured: bool,
}

impl Evacuator<'_> {
    /// Says whether the frontier may hold more.
    pub fn copy_stride(&mut self, stride: usize) -> bool {
        let (mut fuel, mut next) = (stride as isize * 8, None);
        while fuel > 0 {
            let Some(item) = next.take().or_else(|| self.pop()) else { return false };
            let header = item.object().header_or_forwarding();
            if let Some(copy) = header.forwarded_to() {
                self.redirect(item, copy);
                fuel -= FUEL_PER_SLOT;
            } else {
                next = self.copy_run(item, header, &mut fuel);
            }
        }
        next.inspect(|&item| self.frontier.push(item, true));
        true
    }

    #[inline(always)]
    fn pop(&mut self) -> Option<Item> {
        self.frontier.pop(|_| {}, |item| prefetch_object(Address(item.value.bits())))
    }

    #[inline(always)]
    fn redirect(&mut self, item: Item, copy: Address) {
        item.slot().store_in_pause(item.value.redirected_to(copy));
        if item.slot & TENURED != 0 && !self.geometry.same_region(item.slot, copy.0) {
            self.note_edge(item.slot(), self.space.attributes.get(self.geometry.region_of(copy)));
        }
    }

    #[inline(always)]
    fn is_young(&self, object: Object) -> bool {
        self.space.attributes.get(self.geometry.region_of(object.address())).has(Attributes::YOUNG)
    }

    /// Copies the object of `item`, which has `header`, and those to come while they are alike. Returns the item to
    /// go on with, if it took one and did not finish it.
    #[inline(always)]
    fn copy_run(&mut self, mut item: Item, header: Header, fuel: &mut isize) -> Option<Item> {
        let (shape, size, is_young) =
            (header.shape(), item.object().size_when_moved(header), self.is_young(item.object()));
        let age = if is_young { header.age() % AGES } else { AGES };
        let mut tenured = age >= self.tenuring_threshold;
        let room = self.lane.buffers[usize::from(tenured)].bump(size);
        let Some(mut to) = room.or_else(|| self.allocate_slowly(size, &mut tenured)) else {
            *fuel = 0;
            return None;
        };
        let run = Run { header, aged: header.with_age(if tenured { 0 } else { age + 1 }), size, tenured };
        let (mut plab, mut copied) = (self.lane.buffers[usize::from(run.tenured)], Words(0));
        let is_plain = header.is_plain();
        let has_tail = shape.element_bytes() != 0;
        let unfinished = loop {
            *fuel -= size.0 as isize + FUEL_PER_SLOT;
            let Some(copy) = self.copy(item, to, run) else { break None };
            copied += size;
            if !is_plain {
                self.scan_unusual(item.object(), copy, header);
                break None;
            }
            let child = self.scan_plain(item.object(), copy, run);
            if *fuel <= 0 || has_tail {
                break child;
            }
            item = match child {
                Some(child) => child,
                None => match self.pop() {
                    Some(other) if self.is_young(other.object()) == is_young => other,
                    other => break other,
                },
            };
            let is_alike = item.object().header_or_forwarding() == header;
            let Some(room) = is_alike.then(|| plab.bump(size)).flatten() else { break Some(item) };
            to = room;
        };
        self.lane.buffers[usize::from(run.tenured)] = plab;
        self.lane.copied[age] += copied;
        self.lane.survived += if run.tenured { Words(0) } else { copied };
        unfinished
    }

    /// Copies the object of `item` into the room at `to`, and updates the slot. Nothing, if another lane was first.
    #[inline(always)]
    fn copy(&mut self, item: Item, to: Address, run: Run) -> Option<Object> {
        let object = item.object();
        // SAFETY: the words at `to` were just allocated, and the world is stopped.
        let copy = unsafe { object.move_to(to, run.size, run.aged, || self.space.address_hash(object)) };
        if self.is_alone {
            object.set_header(Header::forwarding_to(to));
        } else if let Err(winner) = object.try_forward(run.header, copy) {
            // SAFETY: nothing refers to the losing copy.
            unsafe { Object::fill_gap(to..to + run.size) };
            self.redirect(item, winner.address());
            return None;
        }
        self.lane.log_forwarded(object, run.header);
        self.redirect(item, to);
        Some(copy)
    }

    /// Visits the slots of `copy`, but returns the last whose referent is near `original`, and in its region.
    #[inline(always)]
    fn scan_plain(&mut self, original: Object, copy: Object, run: Run) -> Option<Item> {
        let (mut in_hand, from) = (None, original.address());
        original.for_each_compact_slot(
            run.header.shape(),
            #[inline(always)]
            |source| {
                // SAFETY: the copy has the same shape.
                let slot = unsafe { Slot::at(copy.address() + (source.address() - from)) };
                // Read from the original, so that this need not wait for the copy.
                let value = source.load();
                let Some(child) = self.geometry.referent(value).map(Object::address) else { return };
                if self.geometry.same_region(child.0, from.0) && follow_near(child, from, in_hand.is_none()) {
                    let earlier = in_hand.replace(Item::new(slot, value, run.tenured));
                    earlier.inspect(|&item| self.frontier.push(item, true));
                } else {
                    self.visit(slot, value, run.tenured);
                }
            },
        );
        in_hand
    }
}
