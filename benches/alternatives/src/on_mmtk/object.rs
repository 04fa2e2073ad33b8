//! The layout of objects: a header of 4 bytes, and references of 4 bytes.
//!
//! | shape   | after the header                           |
//! |---------|--------------------------------------------|
//! | `Refs`  | `length` references                        |
//! | `Keyed` | `length` references, then an aligned `u64` |
//! | `Bytes` | `length` bytes                             |
//!
//! The header's two lowest bits are MMTk's forwarding state, the next two the shape, and the rest the length. The
//! forwarding pointer overwrites the first 8 bytes of an object that has been copied.

use std::num::NonZeroU32;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use mmtk::util::{Address, ObjectReference};

pub const ALIGNMENT: usize = 8;
pub const HEADER_BYTES: usize = 4;
const REF_BYTES: usize = 4;
const SHAPE_SHIFT: u32 = 2;
const LENGTH_SHIFT: u32 = 4;

#[derive(Clone, Copy)]
pub enum Shape {
    Refs,
    Keyed,
    Bytes,
}

#[derive(Clone, Copy)]
pub struct Header(pub u32);

impl Header {
    #[inline(always)]
    pub fn new(shape: Shape, length: usize) -> Header {
        assert!(length < 1 << (u32::BITS - LENGTH_SHIFT), "an object is too long for its header");
        Header((length as u32) << LENGTH_SHIFT | (shape as u32) << SHAPE_SHIFT)
    }

    #[inline(always)]
    fn is(self, shape: Shape) -> bool {
        self.0 & (shape as u32) << SHAPE_SHIFT != 0
    }

    #[inline(always)]
    pub fn length(self) -> usize {
        (self.0 >> LENGTH_SHIFT) as usize
    }

    #[inline(always)]
    pub fn references(self) -> usize {
        if self.is(Shape::Bytes) { 0 } else { self.length() }
    }

    #[inline(always)]
    pub fn object_bytes(self) -> usize {
        let elements = if self.is(Shape::Bytes) { self.length() } else { self.length() * REF_BYTES };
        let key = if self.is(Shape::Keyed) { size_of::<u64>() } else { 0 };
        (HEADER_BYTES + elements + key + ALIGNMENT - 1) & !(ALIGNMENT - 1)
    }
}

/// An object's address divided by the alignment. It is good until the next pause, unless it is in a root.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Ref(NonZeroU32);

impl Ref {
    /// # Safety
    /// An object starts at `address`, in the heap, which lies below 32 GiB.
    #[inline(always)]
    pub unsafe fn at(address: Address) -> Ref {
        // SAFETY: such an address is not zero, and its quotient fits.
        Ref(unsafe { NonZeroU32::new_unchecked((address.as_usize() / ALIGNMENT) as u32) })
    }

    #[inline(always)]
    pub fn bits(reference: Option<Ref>) -> u32 {
        reference.map_or(0, |reference| reference.0.get())
    }

    #[inline(always)]
    pub fn address(self) -> Address {
        // SAFETY: it is the address that `at` was given.
        unsafe { Address::from_usize(self.0.get() as usize * ALIGNMENT) }
    }

    #[inline(always)]
    pub fn object(self) -> ObjectReference {
        // SAFETY: the address is aligned and not zero.
        unsafe { ObjectReference::from_raw_address_unchecked(self.address()) }
    }
}

#[inline(always)]
pub fn header(object: ObjectReference) -> Header {
    // SAFETY: every object starts with its header. Other workers may be changing its forwarding bits.
    Header(unsafe { object.to_raw_address().as_ref::<AtomicU32>() }.load(Relaxed))
}

/// A field or a root that holds an `Option<Ref>`. It is atomic since marking may be concurrent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot(pub Address);

impl Slot {
    /// # Safety
    /// The object has more than `index` references, and the slot is not used once the object has moved.
    #[inline(always)]
    pub unsafe fn field(object: ObjectReference, index: usize) -> Slot {
        Slot(object.to_raw_address() + HEADER_BYTES + index * REF_BYTES)
    }

    #[inline(always)]
    fn word(&self) -> &AtomicU32 {
        // SAFETY: a slot is made only from a field or a root, and used only while that stays where it is.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub fn get(self) -> Option<Ref> {
        NonZeroU32::new(self.word().load(Relaxed)).map(Ref)
    }

    #[inline(always)]
    pub fn set(self, target: Option<Ref>) {
        self.word().store(Ref::bits(target), Relaxed);
    }
}

impl mmtk::vm::slot::Slot for Slot {
    #[inline(always)]
    fn load(&self) -> Option<ObjectReference> {
        self.get().map(Ref::object)
    }

    #[inline(always)]
    fn store(&self, object: ObjectReference) {
        // SAFETY: MMTk stores only objects of its heap.
        self.set(Some(unsafe { Ref::at(object.to_raw_address()) }));
    }
}
