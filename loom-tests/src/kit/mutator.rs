//! What programs and barriers can do.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering;

use crate::barrier::{Barrier, Mode};
use crate::object::{Object, Slot, SlotRange, SlotValue, Words};
use crate::phase::mark::Task;
use crate::trace;
use crate::world::{self, MOST_FIELDS, World};

/// A barrier: it makes `object.field = new` with [`Mutator::store`], and does whatever else it needs to.
pub type WriteBarrier = fn(mutator: &Mutator<'_>, object: Ref, field: usize, new: Option<Ref>);

/// A reference to an object, which is good for one execution.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ref(usize, PhantomData<*const ()>);

impl std::fmt::Debug for Ref {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "object {}", self.0)
    }
}

/// A fence that loom can see, for use within a barrier or a program.
pub fn fence(ordering: Ordering) {
    loom::sync::atomic::fence(ordering);
    trace::note("fences", None);
}

/// Every object so far, with its number of fields. A [`Ref`] is a position here.
pub(super) type Objects = RefCell<Vec<(Object, usize)>>;

/// One thread of the program. Programs use `root`, `load`, `write`, `allocate` and `keep`; the rest is for barriers.
pub struct Mutator<'a> {
    world: &'a World,
    write: WriteBarrier,
    roots: &'a [(&'static str, Object)],
    objects: &'a Objects,
    logs: Barrier,
    kept: RefCell<Vec<Object>>,
}

impl<'a> Mutator<'a> {
    pub(super) fn new(
        world: &'a World,
        write: WriteBarrier,
        roots: &'a [(&'static str, Object)],
        objects: &'a Objects,
    ) -> Mutator<'a> {
        Mutator { world, write, roots, objects, logs: world.barrier(Mode::Marking), kept: RefCell::default() }
    }

    /// Flushes the logs for the final pause, and returns what the thread still holds.
    pub(super) fn stop(&self) -> Vec<Object> {
        self.logs.flush();
        self.kept.take()
    }

    fn object(&self, reference: Ref) -> Object {
        self.objects.borrow()[reference.0].0
    }

    fn reference(&self, value: SlotValue) -> Option<Ref> {
        let position = self.objects.borrow().iter().position(|&(object, _)| value == object.into());
        position.map(|position| Ref(position, PhantomData))
    }

    fn value(&self, reference: Option<Ref>) -> SlotValue {
        reference.map_or(SlotValue::NULL, |reference| self.object(reference).into())
    }

    fn slot(&self, object: Ref, field: usize) -> Slot {
        assert!(field < self.fields(object), "`{}` has no field {field}", world::name(self.object(object)));
        world::field(self.object(object), field)
    }

    fn note(&self, what: &'static str, object: Ref) {
        trace::note(what, Some(self.object(object).address()));
    }

    /// The root called `name`. Other objects must be reached by loads, as in a real program.
    pub fn root(&self, name: &str) -> Ref {
        let root = self.roots.iter().find(|(root, _)| *root == name);
        root.and_then(|&(_, object)| self.reference(object.into())).unwrap_or_else(|| panic!("`{name}` is not a root"))
    }

    /// How many fields `object` has.
    pub fn fields(&self, object: Ref) -> usize {
        self.objects.borrow()[object.0].1
    }

    /// Reads a field, with acquire ordering.
    pub fn load(&self, object: Ref, field: usize) -> Option<Ref> {
        self.reference(self.slot(object, field).load())
    }

    /// Writes a field through the scenario's barrier.
    pub fn write(&self, object: Ref, field: usize, new: Option<Ref>) {
        (self.write)(self, object, field, new);
    }

    /// A young object with up to four null fields. It is live without a mark, and is scanned only by a rescan.
    pub fn allocate(&self, name: &'static str, fields: usize) -> Ref {
        assert!(fields <= MOST_FIELDS, "`{name}` has more than {MOST_FIELDS} fields");
        let object = self.world.young(name, fields);
        self.objects.borrow_mut().push((object, fields));
        self.reference(object.into()).expect("it was just added")
    }

    /// Says that the thread still holds `object` in a local variable when marking ends.
    pub fn keep(&self, object: Option<Ref>) {
        if let Some(object) = object {
            self.note("keeps", object);
            self.kept.borrow_mut().push(self.object(object));
        }
    }

    /// Writes a field with release ordering, and no barrier.
    pub fn store(&self, object: Ref, field: usize, new: Option<Ref>) {
        self.slot(object, field).store(self.value(new));
    }

    /// Exchanges a field atomically, with no barrier, and returns what it held.
    pub fn swap(&self, object: Ref, field: usize, new: Option<Ref>) -> Option<Ref> {
        self.reference(self.slot(object, field).swap(self.value(new)))
    }

    /// Whether `object` is old and has no mark yet. The marker sets the mark just before it scans the fields.
    pub fn is_white(&self, object: Ref) -> bool {
        self.world.space.marks.is_white(self.object(object))
    }

    /// Puts `object` in the thread's marking log, which reaches the marker when it holds two, or in the final pause.
    pub fn shade(&self, object: Option<Ref>) {
        object.inspect(|&object| self.note("shades", object));
        self.logs.keep_alive(self.value(object));
    }

    /// Has the marker scan the fields of `object` again, whatever its colour.
    pub fn rescan(&self, object: Ref) {
        let first = self.object(object).address() + Words(1);
        // SAFETY: the fields follow the header, and all are slots.
        let slots = unsafe { SlotRange::new(first..first + Words(self.fields(object))) };
        self.world.marking.pool.add(0, Task::Slots(slots));
        self.note("asks for a rescan of", object);
    }

    /// Logs the field for the refiner if `new` is in another region, which is young or tracked.
    pub fn remember(&self, object: Ref, field: usize, new: Option<Ref>) {
        self.logs.after_store(self.slot(object, field), self.value(new));
    }

    /// Hands both logs over now, as may happen after any entry when the logs are nearly full.
    pub fn flush(&self) {
        self.logs.flush();
        trace::note("hands over its logs", None);
    }
}
