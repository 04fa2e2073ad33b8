//! Objects whose shape is defined at run time, such as the classes of the language being run.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;

use super::weak::{Opaque, opaque_object};
use super::{Always, Gc, Mut, Mutator, Nullable, Root, Slot};
use crate::collector::Error;
use crate::object::{Address, Shape, SlotMap, Tail, Words};
use crate::threads::Globals;

/// The part of a record whose length is chosen at allocation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RecordTail {
    /// There is none.
    #[default]
    None,
    /// Slots.
    Slots,
    /// Mutable bytes.
    Bytes,
}

/// What each record of a shape holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RecordLayout {
    /// Slots, up to [`RecordLayout::MOST_SLOTS`].
    pub slots: usize,
    /// Mutable words of plain data.
    pub words: usize,
    /// What follows those.
    pub tail: RecordTail,
}

impl RecordLayout {
    /// Any more slots must go in the tail.
    pub const MOST_SLOTS: usize = SlotMap::LIMIT - 2;
}

/// A kind of [`Record`], whose slots are of kind `K`. It lasts as long as its heap, and threads can share it.
pub struct RecordShape<K> {
    shape: Arc<Shape>,
    heap: Arc<Globals>,
    kind: PhantomData<fn(K) -> K>,
}

impl<K> Clone for RecordShape<K> {
    fn clone(&self) -> RecordShape<K> {
        RecordShape { shape: self.shape.clone(), heap: self.heap.clone(), kind: PhantomData }
    }
}

/// An object with a [`RecordShape`]. It starts blank.
#[repr(transparent)]
pub struct Record<K>(Opaque<K>);

opaque_object!([K: Nullable] Record<K>);

impl Mutator {
    /// Defines a shape, which the census and the verifier call `name`. Gives [`Error::TooLarge`] if it has too many
    /// slots, or is larger than the heap.
    pub fn define_record<K: Nullable>(&self, name: &str, layout: RecordLayout) -> Result<RecordShape<K>, Error> {
        let core = self.context().core;
        let size = core.check_size(Words(1).bytes() * layout.words.saturating_add(layout.slots))?.bytes();
        if layout.slots > RecordLayout::MOST_SLOTS {
            return Err(Error::TooLarge);
        }
        let tail = match layout.tail {
            RecordTail::None => Tail::None,
            RecordTail::Slots => Tail::Slots(1),
            RecordTail::Bytes => Tail::Data(1),
        };
        let slots = (0..layout.slots).fold(SlotMap::EMPTY, SlotMap::with_slot);
        let shape = self.context().keep_shape(name, size, slots, tail, TypeId::of::<Record<K>>());
        Ok(RecordShape { shape, heap: core.globals.clone(), kind: PhantomData })
    }

    /// A new record, with `length` elements in its tail if it has one. It never collects, like [`Mutator::alloc`].
    ///
    /// # Panics
    /// If `shape` is of another heap.
    #[inline]
    #[track_caller]
    pub fn alloc_record<K: Nullable>(&self, shape: &RecordShape<K>, length: usize) -> Result<Gc<'_, Record<K>>, Error> {
        self.check_heap(&shape.heap);
        // SAFETY: the shape is a record's, and the heap keeps it.
        Ok(unsafe { Gc::new(self.context().allocate_zeroed(&shape.shape, length)?) })
    }

    /// The same for a record of any size. It may collect, like [`Mutator::new_array`].
    ///
    /// # Panics
    /// If `shape` is of another heap.
    #[track_caller]
    pub fn new_record<K: Nullable>(
        &mut self,
        shape: &RecordShape<K>,
        length: usize,
    ) -> Result<Root<Always<Record<K>>>, Error> {
        self.check_heap(&shape.heap);
        // SAFETY: `&mut self` allows a safepoint. The shape is a record's, and the heap keeps it.
        Ok(self.root(unsafe { Gc::new(self.context().allocate_any_size(&shape.shape, length, None)?) }))
    }
}

impl<K: Nullable> Record<K> {
    #[inline(always)]
    fn shape(&self) -> &Shape {
        self.0.object().header().shape()
    }

    /// # Safety
    /// The record has `length` elements of type `E` from `start`.
    #[inline(always)]
    unsafe fn part<E>(&self, start: Address, length: usize) -> &[E] {
        // SAFETY: passed on to the caller.
        unsafe { std::slice::from_raw_parts(start.as_ptr(), length) }
    }

    #[inline(always)]
    fn first_slot(&self) -> Address {
        self.0.object().address() + Words(if self.shape().tail() == Tail::None { 1 } else { 2 })
    }

    #[inline(always)]
    fn tail_start(&self) -> Address {
        self.0.object().address() + self.shape().fixed_size()
    }

    /// Whether the record was made from `shape`.
    #[inline(always)]
    pub fn has_shape(&self, shape: &RecordShape<K>) -> bool {
        std::ptr::eq(self.shape(), &*shape.shape)
    }

    /// The fixed slots.
    #[inline(always)]
    pub fn slots(&self) -> &[Slot<K>] {
        // SAFETY: `define_record` puts them first.
        unsafe { self.part(self.first_slot(), self.shape().fixed_slot_count()) }
    }

    /// The words of plain data.
    #[inline(always)]
    pub fn words(&self) -> &[Mut<u64>] {
        let start = self.first_slot() + Words(self.shape().fixed_slot_count());
        // SAFETY: they are the rest of the fixed part.
        unsafe { self.part(start, (self.tail_start() - start).0) }
    }

    /// The tail, if it is of slots; else nothing.
    #[inline(always)]
    pub fn tail_slots(&self) -> &[Slot<K>] {
        let length = if self.shape().tail() == Tail::Slots(1) { self.0.object().length() } else { 0 };
        // SAFETY: the shape says what the tail is.
        unsafe { self.part(self.tail_start(), length) }
    }

    /// The tail, if it is of bytes; else nothing.
    #[inline(always)]
    pub fn tail_bytes(&self) -> &[Mut<u8>] {
        let length = if self.shape().tail() == Tail::Data(1) { self.0.object().length() } else { 0 };
        // SAFETY: the shape says what the tail is.
        unsafe { self.part(self.tail_start(), length) }
    }
}
