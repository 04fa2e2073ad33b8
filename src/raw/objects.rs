//! Reading objects, and naming their slots.

use super::{Context, Object, Shape, Slot, SlotRange, SlotValue, Tail};
use crate::object::{Address, Words};

impl Object {
    /// The address of its header. The length follows if it has a tail, then the fixed part, and then the tail.
    #[inline(always)]
    pub fn as_ptr(self) -> *mut usize {
        self.address().as_ptr()
    }

    /// Its shape, which lasts as long as the heap.
    #[inline(always)]
    pub fn shape(&self) -> &Shape {
        self.header().shape()
    }

    /// The number of elements in its tail, if it has one.
    #[inline(always)]
    pub fn tail_length(self) -> Option<usize> {
        (self.shape().tail() != Tail::None).then(|| self.length())
    }

    /// The first word of its fixed part.
    #[inline(always)]
    pub fn fields(self) -> *mut usize {
        self.as_ptr().wrapping_add(if self.shape().tail() == Tail::None { 1 } else { 2 })
    }

    /// The first element of its tail.
    #[inline(always)]
    pub fn tail(self) -> *mut u8 {
        (self.address() + self.shape().fixed_size()).as_ptr()
    }

    /// The slot that is `offset` words from the header. Unlike [`Object::fields`], this does not read the shape.
    ///
    /// # Safety
    /// That word is a slot.
    #[inline(always)]
    pub unsafe fn slot_at(self, offset: usize) -> Slot {
        // SAFETY: passed on to the caller.
        unsafe { Slot::at(self.address() + Words(offset)) }
    }
}

impl Slot {
    /// The slot at `word`, in an object or outside the heap.
    ///
    /// # Safety
    /// `word` is aligned, and is a slot for as long as the result is used.
    #[inline(always)]
    pub unsafe fn from_ptr(word: *mut usize) -> Slot {
        // SAFETY: passed on to the caller.
        unsafe { Slot::at(Address(word.expose_provenance())) }
    }

    /// Its address.
    #[inline(always)]
    pub fn as_ptr(self) -> *mut usize {
        self.address().as_ptr()
    }
}

impl SlotRange {
    /// `count` slots from `first` on.
    ///
    /// # Safety
    /// As for [`Slot::from_ptr`], of each.
    #[inline(always)]
    pub unsafe fn from_raw_parts(first: *mut usize, count: usize) -> SlotRange {
        let start = Address(first.expose_provenance());
        // SAFETY: passed on to the caller.
        unsafe { SlotRange::new(start..start + Words(count)) }
    }
}

/// Identity.
impl Context<'_> {
    /// The object that `value` refers to, without any tag. Nothing, if it is an immediate.
    #[inline(always)]
    pub fn referent(self, value: SlotValue) -> Option<Object> {
        self.thread.barrier.geometry.referent(value)
    }

    /// Whether `word` is in the heap.
    #[inline(always)]
    pub fn contains(self, word: *const usize) -> bool {
        self.thread.barrier.geometry.contains(Address(word.addr()))
    }

    /// A hash of the object's identity, which no move changes. The first call adds a word to the object's next copy.
    #[inline]
    pub fn identity_hash(self, object: Object) -> u64 {
        self.core.space.identity_hash(object)
    }
}
