//! NaN-boxed values.
//!
//! ```text
//!   0000 pppp pppp pppp   null, a reference (even), or a constant (odd)
//!   0002 .. fffa          a double, plus 2^49, with every NaN made one
//!   fffe 0000 iiii iiii   a 32-bit integer
//! ```

use std::fmt;
use std::marker::PhantomData;

use super::{Any, Gc, Kind, Managed, Mutator, Nullable, Value, Word};
use crate::object::SlotValue;

const DOUBLE_OFFSET: usize = 1 << 49;
const INT: usize = 0xfffe << 48;

/// The kind of [`NanBoxedValue`].
pub struct NanBoxed(());

/// One word that is null, a double, a 32-bit integer, a constant of the runtime's, or a reference. `==` compares the
/// words, so a NaN equals itself and zero differs from minus zero.
///
/// Like a [`Gc`], it hashes by address, which is good until the next poll.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct NanBoxedValue<'m> {
    bits: usize,
    borrow: PhantomData<&'m Mutator>,
}

impl<'m> NanBoxedValue<'m> {
    /// What a blank slot holds.
    pub const NULL: NanBoxedValue<'m> = NanBoxedValue::boxing(0);

    #[inline(always)]
    const fn boxing(bits: usize) -> NanBoxedValue<'m> {
        NanBoxedValue { bits, borrow: PhantomData }
    }

    /// A constant that means what the runtime says, such as a boolean or `undefined`.
    #[inline(always)]
    pub const fn constant(value: u32) -> NanBoxedValue<'m> {
        NanBoxedValue::boxing((value as usize) << 1 | 1)
    }

    /// The double, if it is one.
    #[inline(always)]
    pub const fn as_double(self) -> Option<f64> {
        if self.bits >= DOUBLE_OFFSET && self.bits < INT {
            Some(f64::from_bits((self.bits - DOUBLE_OFFSET) as u64))
        } else {
            None
        }
    }

    /// The integer, if it is one.
    #[inline(always)]
    pub const fn as_int(self) -> Option<i32> {
        if self.bits >= INT { Some(self.bits as i32) } else { None }
    }

    /// The constant, if it is one.
    #[inline(always)]
    pub const fn as_constant(self) -> Option<u32> {
        if self.bits < DOUBLE_OFFSET && self.bits & 1 == 1 { Some((self.bits >> 1) as u32) } else { None }
    }

    /// The reference, if it is one.
    #[inline(always)]
    pub fn as_reference(self) -> Option<Gc<'m, Any>> {
        let is_address = self.bits < DOUBLE_OFFSET && self.bits & 1 == 0;
        // SAFETY: a small even word is null, or was made from a reference good for `'m`.
        is_address.then(|| unsafe { Gc::from_nullable(SlotValue::from_bits(self.bits)) }).flatten()
    }

    /// The reference, if it is one to a `T`.
    #[inline(always)]
    pub fn downcast<T: ?Sized + Managed>(self) -> Option<Gc<'m, T>> {
        self.as_reference().and_then(Gc::downcast)
    }
}

impl From<f64> for NanBoxedValue<'_> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        // Some NaNs would wrap round to addresses.
        const QUIET_NAN: u64 = 0x7ff8 << 48;
        NanBoxedValue::boxing(if value.is_nan() { QUIET_NAN } else { value.to_bits() } as usize + DOUBLE_OFFSET)
    }
}

impl From<i32> for NanBoxedValue<'_> {
    #[inline(always)]
    fn from(value: i32) -> Self {
        NanBoxedValue::boxing(INT | value as u32 as usize)
    }
}

impl<'m, T: ?Sized> From<Gc<'m, T>> for NanBoxedValue<'m> {
    #[inline(always)]
    fn from(object: Gc<'m, T>) -> NanBoxedValue<'m> {
        NanBoxedValue::boxing(object.object().address().0)
    }
}

impl fmt::Debug for NanBoxedValue<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "NanBoxedValue({:#018x})", self.bits)
    }
}

// SAFETY: doubles and integers lie above every address, and constants are odd.
unsafe impl Kind for NanBoxed {
    type Value<'m> = NanBoxedValue<'m>;

    #[inline(always)]
    fn encode(value: NanBoxedValue<'_>) -> usize {
        value.bits
    }

    #[inline(always)]
    unsafe fn decode<'m>(bits: usize) -> NanBoxedValue<'m> {
        NanBoxedValue::boxing(bits)
    }
}

// SAFETY: zero is `NULL`.
unsafe impl Nullable for NanBoxed {}

// SAFETY: a value is a transparent wrapper of its bits.
unsafe impl Word for NanBoxed {}

impl<'m> Value<'m> for NanBoxedValue<'m> {
    type Kind = NanBoxed;
}
