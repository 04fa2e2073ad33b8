//! Slots, and the one encoding of their contents.
//!
//! A value is a reference if its lowest bit is clear and it lies in the heap; bits 1 and 2 are then the runtime's
//! own tag, and survive moves. All else is an immediate: null, an odd word, a double offset past 2^48. One test
//! therefore serves typed fields, low-bit tags and NaN boxing, and a slot can be read without its object's shape.

use super::{Address, Object, Words};
use crate::sync::AtomicUsize;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};

pub const POINTER_TAG_MASK: usize = 0b110;

/// What a slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct SlotValue(usize);

impl SlotValue {
    /// The immediate with which slots start.
    pub const NULL: SlotValue = SlotValue(0);

    /// An immediate that holds `number`, which is below 2^63.
    #[inline(always)]
    pub fn from_number(number: usize) -> SlotValue {
        SlotValue(number << 1 | 1)
    }

    /// Undoes [`SlotValue::from_number`].
    #[inline(always)]
    pub fn number(self) -> usize {
        self.0 >> 1
    }

    /// The object that a value known to be a reference refers to.
    ///
    /// # Safety
    /// The value is a reference, with or without a tag.
    #[inline(always)]
    pub unsafe fn object(self) -> Object {
        // SAFETY: by the heap invariant, a value that reads as a reference is one.
        unsafe { Object::at(Address(self.0 & !POINTER_TAG_MASK)) }
    }

    /// Any word: an immediate, or a reference with a tag.
    ///
    /// # Safety
    /// If `bits` read as a reference, they refer to a live object.
    #[inline(always)]
    pub unsafe fn from_bits(bits: usize) -> SlotValue {
        SlotValue(bits)
    }

    /// The word itself.
    #[inline(always)]
    pub fn bits(self) -> usize {
        self.0
    }

    /// The object referred to, in a heap of `size` words from `base`.
    #[inline(always)]
    pub(crate) fn referent(self, base: Address, size: Words) -> Option<Object> {
        // The rotation sends odd values out of range, so that one comparison decides.
        let inside = self.0.wrapping_sub(base.0).rotate_right(1) < size.0 * 4;
        // SAFETY: just tested.
        inside.then(|| unsafe { self.object() })
    }

    /// A reference to `object` that carries this value's tag.
    #[inline(always)]
    pub(crate) fn redirected_to(self, object: Address) -> SlotValue {
        SlotValue(object.0 | self.0 & POINTER_TAG_MASK)
    }
}

impl From<Object> for SlotValue {
    #[inline(always)]
    fn from(object: Object) -> SlotValue {
        SlotValue(object.address().0)
    }
}

/// A word that may hold a reference: a field, an element or a root. Its accessors run no barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Slot(Address);

impl Slot {
    /// # Safety
    /// `address` is a slot, and stays one while the result is used.
    #[inline(always)]
    pub(crate) unsafe fn at(address: Address) -> Slot {
        Slot(address)
    }

    #[inline(always)]
    pub(crate) fn address(self) -> Address {
        self.0
    }

    #[inline(always)]
    fn word(&self) -> &AtomicUsize {
        // SAFETY: `at`'s caller keeps the slot alive.
        unsafe { self.0.word() }
    }

    /// The value. Reading needs no barrier.
    #[inline(always)]
    pub fn load(self) -> SlotValue {
        // Acquire: pairs with the Release in `store`, so whoever sees a reference sees its header and fields.
        SlotValue(self.word().load(Acquire))
    }

    #[inline(always)]
    pub(crate) fn store(self, value: SlotValue) {
        // Release: pairs with the Acquire in `load`.
        self.word().store(value.0, Release);
    }

    /// For pauses, whose end publishes everything.
    #[inline(always)]
    pub(crate) fn store_in_pause(self, value: SlotValue) {
        self.word().store(value.0, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn swap(self, value: SlotValue) -> SlotValue {
        // AcqRel: both a `load` and a `store`.
        SlotValue(self.word().swap(value.0, AcqRel))
    }

    #[inline(always)]
    pub(crate) fn compare_exchange(self, expected: SlotValue, new: SlotValue) -> Result<SlotValue, SlotValue> {
        // AcqRel: both a `load` and a `store`.
        self.word().compare_exchange(expected.0, new.0, AcqRel, Acquire).map(SlotValue).map_err(SlotValue)
    }
}
