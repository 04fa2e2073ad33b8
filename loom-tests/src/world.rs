//! A tiny heap made of the shipped parts, with named objects and the properties that models assert of it.

use std::any::TypeId;
use std::cell::RefCell;
use std::sync::{Arc, LazyLock};

use crate::barrier::{Barrier, Logs, Mode};
use crate::config::Bytes;
use crate::object::{
    Address, Header, Layout, Object, Reference, Shape, ShapeName, Slot, SlotMap, SlotValue, Strength, Tail, Words,
};
use crate::phase::mark::{Marker, Marking};
use crate::space::{Attributes, Referrer, RegionId, RegionKind, Space, SpaceSettings};
use crate::sync::{POISON, Table, WordId, fill_words, last_word_used};
use crate::trace::{self, Label};

/// One card, and one word of each bitmap.
const REGION_SIZE: Bytes = Bytes(512);
pub const MOST_FIELDS: usize = 4;
const MOST_ROOTS: usize = 4;

const fn shape(fields: usize, slots: SlotMap, tail: Tail) -> Shape {
    Shape::new(Words(fields).bytes(), slots, tail, TypeId::of::<World>(), ShapeName::Type(|| "object"))
}

static RECORDS: LazyLock<[Shape; MOST_FIELDS + 1]> = LazyLock::new(|| {
    std::array::from_fn(|fields| shape(fields, (0..fields).fold(SlotMap::EMPTY, SlotMap::with_slot), Tail::None))
});
pub static ARRAY: Shape = shape(0, SlotMap::EMPTY, Tail::Slots(1));
static WEAK: Shape = Reference::shape::<World>(Strength::Weak);
static FINAL: Shape = Reference::shape::<World>(Strength::Final);

pub fn slots(object: Object) -> Vec<Slot> {
    let mut slots = Vec::new();
    object.for_each_slot(object.header().shape(), |slot| slots.push(slot));
    slots
}

/// A field of an object that is not an array, found without reading its header.
pub fn field(object: Object, index: usize) -> Slot {
    // SAFETY: models name only fields that exist, and the kit checks its users' numbers.
    unsafe { Slot::at(object.address() + Words(1 + index)) }
}

fn word(address: Address) -> WordId {
    // SAFETY: callers pass words of a world's tables.
    WordId::of(unsafe { address.word() })
}

pub fn name(object: Object) -> String {
    trace::name_of(object.address().0)
}

pub struct World {
    pub space: Arc<Space>,
    pub logs: Arc<Logs>,
    pub marking: Marking,
    root_table: Table,
    roots: RefCell<Vec<Slot>>,
}

impl World {
    pub fn new(regions: usize) -> World {
        let settings = SpaceSettings { regions, region_size: REGION_SIZE, track_all: false, poison_freed: true };
        let space = Arc::new(Space::new(settings).expect("the shim's tables cannot fail"));
        // SAFETY: that is the heap.
        unsafe { fill_words(space.geometry.base.as_ptr(), space.geometry.size.0, POISON as u8) };
        for bottom in space.geometry.regions().map(|region| space.geometry.bottom(region)) {
            // SAFETY: only its address is used.
            space.marks.is_marked(unsafe { Object::at(bottom) });
            trace::label(last_word_used(), Label::Marks(bottom));
        }
        let logs = Arc::new(Logs::new(space.clone()));
        logs.has_refiner.store(true, crate::sync::Ordering::Relaxed);
        let (marking, root_table) = (Marking::new(space.geometry, 1), Table::reserve_sparse(MOST_ROOTS));
        World { space, logs, marking, root_table: root_table.expect("as above"), roots: RefCell::default() }
    }

    /// Allocates and zeroes an object as the runtime does.
    pub fn allocate(&self, kind: RegionKind, name: &'static str, shape: &Shape, length: usize) -> Object {
        let size = Words::covering(shape.bytes_for(length));
        let start = self.space.allocator().carve(kind, size, size, 0).expect("the model's heap is full").top;
        trace::name(start, name);
        trace::label(word(start), Label::Header(name));
        let first = if shape.tail() == Tail::None { 1 } else { 2 };
        (first..size.0).for_each(|at| trace::label(word(start + Words(at)), Label::Field(name, at - first)));
        // SAFETY: the words were just carved.
        let object = unsafe {
            self.space.zero(start + Words(1)..start + size);
            Object::at(start)
        };
        object.set_header(Header::new(shape));
        object.set_any_length(shape, length);
        object
    }

    pub fn old(&self, name: &'static str, fields: usize) -> Object {
        self.allocate(RegionKind::Old, name, &RECORDS[fields], 0)
    }

    pub fn young(&self, name: &'static str, fields: usize) -> Object {
        self.allocate(RegionKind::Eden, name, &RECORDS[fields], 0)
    }

    /// An old object alone in a region that has a remembered set.
    pub fn tracked(&self, name: &'static str, fields: usize) -> Object {
        let open = self.space.allocator().open_old_region();
        self.space.allocator().set_open_old_region(None);
        let object = self.old(name, fields);
        self.space.track(self.region_of(object));
        self.space.allocator().set_open_old_region(open);
        object
    }

    pub fn reference(&self, kind: RegionKind, name: &'static str, strength: Strength, referent: Object) -> Reference {
        let shape = if strength == Strength::Final { &FINAL } else { &WEAK };
        // SAFETY: both are shapes of references.
        let reference = unsafe { Reference::new(self.allocate(kind, name, shape, 0)) };
        self.link(reference.referent(), referent);
        reference
    }

    pub fn ephemeron(&self, kind: RegionKind, name: &'static str, key: Object, value: Object) -> Reference {
        let ephemeron = self.reference(kind, name, Strength::Weak, key);
        key.update_header(Header::as_ephemeron_key);
        self.link(ephemeron.value(), value);
        ephemeron
    }

    /// Makes a reference before the race, with its card or remembered-set entry.
    pub fn link(&self, slot: Slot, target: Object) {
        let barrier = self.barrier(Mode::Idle);
        slot.store(target.into());
        barrier.after_store(slot, target.into());
        barrier.flush();
        self.refine_all();
    }

    pub fn root(&self, value: impl Into<SlotValue>) -> Slot {
        let index = self.roots.borrow().len();
        // SAFETY: the table holds only slots.
        let root = unsafe { Slot::at(Address::of(&self.root_table[index])) };
        trace::label(word(root.address()), Label::Root(index));
        root.store(value.into());
        self.roots.borrow_mut().push(root);
        root
    }

    pub fn roots(&self) -> Vec<Slot> {
        self.roots.borrow().clone()
    }

    pub fn region_of(&self, object: Object) -> RegionId {
        self.space.geometry.region_of(object.address())
    }

    pub fn target(&self, slot: Slot) -> Option<Object> {
        self.space.geometry.referent(slot.load())
    }

    pub fn barrier(&self, mode: Mode) -> Barrier {
        let barrier = Barrier::new(self.logs.clone());
        barrier.set_mode(mode);
        barrier
    }

    pub fn marker(&self) -> Marker<'_> {
        Marker::new(&self.logs, &self.marking, 0)
    }

    /// Takes the snapshot, and shades the roots.
    pub fn start_marking(&self) {
        Marking::take_snapshot(&self.space);
        let mut marker = self.marker();
        self.roots().into_iter().for_each(|root| marker.shade(root.load()));
    }

    /// Marks until there is no work to be had.
    pub fn mark(&self) {
        self.marker().run(|| false);
    }

    pub fn refine_all(&self) {
        while self.logs.refine_next() {}
    }

    /// All that the roots and `others` hold strongly, with the values of ephemerons whose keys are among it.
    pub fn reachable(&self, others: &[Object]) -> Vec<Object> {
        let mut found: Vec<_> = self.roots().into_iter().filter_map(|root| self.target(root)).collect();
        found.extend(others);
        loop {
            let children = found.iter().flat_map(|&object| self.strong_slots(object, &found));
            match children.filter_map(|slot| self.target(slot)).find(|child| !found.contains(child)) {
                Some(child) => found.push(child),
                None => return found,
            }
        }
    }

    fn strong_slots(&self, object: Object, live: &[Object]) -> Vec<Slot> {
        let mut slots = slots(object);
        if let Layout::Reference(_) = object.header().shape().layout() {
            // SAFETY: the layout says so.
            let reference = unsafe { Reference::new(object) };
            if self.target(reference.referent()).is_some_and(|key| !live.contains(&key)) {
                slots.retain(|&slot| slot != reference.referent() && slot != reference.value());
            }
        }
        slots
    }

    pub fn assert_marked(&self, objects: &[Object]) {
        for &object in objects {
            let is_lost = self.space.marks.is_white(object);
            assert!(!is_lost, "lost object: {} is reachable, and marking ended without it", name(object));
        }
    }

    pub fn assert_nothing_lost(&self) {
        self.assert_marked(&self.reachable(&[]));
    }

    pub fn referrers(&self, region: RegionId) -> Vec<Referrer> {
        let mut referrers = Vec::new();
        self.space.for_each_referrer(region, |_, referrer| referrers.push(referrer));
        referrers
    }

    /// Cleans the cards as a young pause does, and returns the slots that it would scan.
    pub fn clean_cards(&self) -> Vec<Slot> {
        let (cards, mut slots) = (&self.space.cards, Vec::new());
        cards.take_dirty_regions().into_iter().for_each(|region| cards.clean(region, |slot| slots.push(slot)));
        slots
    }

    /// Refines the queued logs, and checks that a pause would find each reference that it needs from `objects`.
    pub fn assert_edges_recorded(&self, objects: &[Object]) {
        self.refine_all();
        let dirty = self.clean_cards();
        for &object in objects.iter().filter(|object| self.space.region_at(object.address()).kind().is_tenured()) {
            for slot in slots(object) {
                let source = self.region_of(object);
                let Some(target) = self.target(slot).filter(|&target| self.region_of(target) != source) else {
                    continue;
                };
                let (attributes, referrers) =
                    (self.space.attributes_at(target.address()), self.referrers(self.region_of(target)));
                let is_remembered =
                    [Referrer::Slot(slot), Referrer::WholeRegion(source)].iter().any(|it| referrers.contains(it));
                let lack = match () {
                    () if attributes.has(Attributes::YOUNG) && !dirty.contains(&slot) => "its card is clean",
                    () if attributes.has(Attributes::TRACKED) && !is_remembered => "is in no remembered set",
                    () => continue,
                };
                panic!("lost edge: {} refers to {}, and {lack}", trace::label_of(word(slot.address())), name(target));
            }
        }
    }
}
