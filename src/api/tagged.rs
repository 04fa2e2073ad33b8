//! Values with low-bit tags.

use std::fmt;
use std::marker::PhantomData;

use super::{Any, Gc, Kind, Managed, Mutator, Nullable, Value, Word};
use crate::object::SlotValue;

const CONSTANT: usize = 1 << 63;

/// The kind of [`TaggedValue`].
pub struct Tagged(());

/// One word that is null, a 63-bit integer, a constant of the runtime's, or a reference with a 2-bit tag of the
/// runtime's. `==` compares the words.
///
/// Like a [`Gc`], it hashes by address, which is good until the next poll.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct TaggedValue<'m> {
    bits: usize,
    borrow: PhantomData<&'m Mutator>,
}

impl<'m> TaggedValue<'m> {
    /// What a blank slot holds.
    pub const NULL: TaggedValue<'m> = TaggedValue::from_bits(0);
    /// The smallest integer.
    pub const MIN_INT: i64 = i64::MIN >> 1;
    /// The largest integer.
    pub const MAX_INT: i64 = i64::MAX >> 1;

    #[inline(always)]
    const fn from_bits(bits: usize) -> TaggedValue<'m> {
        TaggedValue { bits, borrow: PhantomData }
    }

    /// An integer, if it fits 63 bits.
    #[inline(always)]
    pub const fn try_int(value: i64) -> Option<TaggedValue<'m>> {
        if value << 1 >> 1 == value { Some(TaggedValue::wrapping_int(value)) } else { None }
    }

    /// An integer, wrapped to 63 bits.
    #[inline(always)]
    pub const fn wrapping_int(value: i64) -> TaggedValue<'m> {
        TaggedValue::from_bits((value as usize) << 1 | 1)
    }

    /// A constant that means what the runtime says, such as a boolean, a character or a symbol's number.
    #[inline(always)]
    pub const fn constant(value: u32) -> TaggedValue<'m> {
        TaggedValue::from_bits(CONSTANT | (value as usize) << 1)
    }

    /// A reference that carries the low two bits of `tag`, which can spare a look at the object.
    #[inline(always)]
    pub fn reference_with_tag<T: ?Sized>(object: Gc<'m, T>, tag: u8) -> TaggedValue<'m> {
        TaggedValue::from_bits(object.object().address().0 | usize::from(tag & 3) << 1)
    }

    /// The integer, if it is one.
    #[inline(always)]
    pub const fn as_int(self) -> Option<i64> {
        if self.bits & 1 == 1 { Some(self.bits as i64 >> 1) } else { None }
    }

    /// The constant, if it is one.
    #[inline(always)]
    pub const fn as_constant(self) -> Option<u32> {
        if self.bits & (CONSTANT | 1) == CONSTANT { Some((self.bits >> 1) as u32) } else { None }
    }

    /// The reference, if it is one.
    #[inline(always)]
    pub fn as_reference(self) -> Option<Gc<'m, Any>> {
        // SAFETY: only `reference_with_tag` makes a positive even word, from a reference good for `'m`.
        (self.bits & (CONSTANT | 1) == 0 && self.bits != 0)
            .then(|| unsafe { Gc::new(SlotValue::from_bits(self.bits).object()) })
    }

    /// The tag, if it is a reference.
    #[inline(always)]
    pub fn tag(self) -> Option<u8> {
        self.as_reference().map(|_| (self.bits >> 1 & 3) as u8)
    }

    /// The reference, if it is one to a `T`.
    #[inline(always)]
    pub fn downcast<T: ?Sized + Managed>(self) -> Option<Gc<'m, T>> {
        self.as_reference()?.downcast()
    }

    /// The same value, free of the mutator's borrow, if it is not a reference.
    #[inline(always)]
    pub fn as_immediate(self) -> Option<TaggedValue<'static>> {
        self.as_reference().is_none().then_some(TaggedValue::from_bits(self.bits))
    }
}

impl<'m, T: ?Sized> From<Gc<'m, T>> for TaggedValue<'m> {
    #[inline(always)]
    fn from(object: Gc<'m, T>) -> TaggedValue<'m> {
        TaggedValue::reference_with_tag(object, 0)
    }
}

impl From<i32> for TaggedValue<'_> {
    #[inline(always)]
    fn from(value: i32) -> Self {
        TaggedValue::wrapping_int(value.into())
    }
}

impl fmt::Debug for TaggedValue<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.as_int(), self.as_constant(), self.as_reference()) {
            (Some(int), ..) => int.fmt(formatter),
            (_, Some(constant), _) => write!(formatter, "constant {constant}"),
            (.., Some(object)) => object.fmt(formatter),
            _ => formatter.write_str("null"),
        }
    }
}

// SAFETY: integers are odd, and constants lie above every address.
unsafe impl Kind for Tagged {
    type Value<'m> = TaggedValue<'m>;

    #[inline(always)]
    fn encode(value: TaggedValue<'_>) -> usize {
        value.bits
    }

    #[inline(always)]
    unsafe fn decode<'m>(bits: usize) -> TaggedValue<'m> {
        TaggedValue::from_bits(bits)
    }
}

// SAFETY: zero is `NULL`.
unsafe impl Nullable for Tagged {}

// SAFETY: a value is a transparent wrapper of its bits.
unsafe impl Word for Tagged {}

impl<'m> Value<'m> for TaggedValue<'m> {
    type Kind = Tagged;
}
