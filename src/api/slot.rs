//! Mutable reference fields, and the kinds of value that they and roots hold.

use std::marker::PhantomData;

use super::{Blank, Gc, Managed, Mutator, Trace};
use crate::object::{self, Address, SlotMap, SlotValue};
use crate::sync::AtomicUsize;

/// What a [`Slot`] or a root holds: [`Always`], [`Maybe`], [`Tagged`](crate::Tagged) or
/// [`NanBoxed`](crate::NanBoxed).
///
/// # Safety
/// Only this crate implements it. `encode` gives a word that reads as a reference exactly when the value is one.
/// Without `HAS_IMMEDIATES`, any other word is zero.
pub unsafe trait Kind: 'static {
    /// A value of this kind, as the program holds it.
    type Value<'m>: Copy;

    /// Whether values can be immediates other than null.
    #[doc(hidden)]
    const HAS_IMMEDIATES: bool = true;

    #[doc(hidden)]
    fn encode(value: Self::Value<'_>) -> usize;

    /// # Safety
    /// `bits` are from `encode`, as updated by the collector, and no safepoint comes within `'m`.
    #[doc(hidden)]
    unsafe fn decode<'m>(bits: usize) -> Self::Value<'m>;
}

/// A [`Kind`] that has a null, with which slots can start.
///
/// # Safety
/// Zero decodes to a value.
pub unsafe trait Nullable: Kind {}

/// A [`Nullable`] kind whose values are the very words that slots hold: [`Tagged`](crate::Tagged) or
/// [`NanBoxed`](crate::NanBoxed).
///
/// # Safety
/// A value has the layout of a `usize`, and `encode` and `decode` leave its bits as they are.
pub unsafe trait Word: Nullable {}

/// A value that can go in a slot or a root. It lets the kind be inferred.
pub trait Value<'m>: Copy {
    /// Its kind.
    type Kind: Kind<Value<'m> = Self>;
}

#[inline(always)]
pub(super) fn encode<K: Kind>(value: K::Value<'_>) -> SlotValue {
    // SAFETY: by fact 1, a reference in a value is to a live object.
    unsafe { SlotValue::from_bits(K::encode(value)) }
}

/// The kind of `Gc<T>`.
pub struct Always<T: ?Sized>(PhantomData<*mut T>);

/// The kind of `Option<Gc<T>>`.
pub struct Maybe<T: ?Sized>(PhantomData<*mut T>);

// SAFETY: the word is the object's address.
unsafe impl<T: ?Sized + Managed> Kind for Always<T> {
    type Value<'m> = Gc<'m, T>;
    const HAS_IMMEDIATES: bool = false;

    #[inline(always)]
    fn encode(value: Gc<'_, T>) -> usize {
        value.object().address().0
    }

    #[inline(always)]
    unsafe fn decode<'m>(bits: usize) -> Gc<'m, T> {
        // SAFETY: the caller says that this was made from a `Gc<T>`.
        unsafe { Gc::new(object::Object::at(Address(bits))) }
    }
}

// SAFETY: the word is the object's address, or zero.
unsafe impl<T: ?Sized + Managed> Kind for Maybe<T> {
    type Value<'m> = Option<Gc<'m, T>>;
    const HAS_IMMEDIATES: bool = false;

    #[inline(always)]
    fn encode(value: Option<Gc<'_, T>>) -> usize {
        value.map_or(0, Always::encode)
    }

    #[inline(always)]
    unsafe fn decode<'m>(bits: usize) -> Option<Gc<'m, T>> {
        // SAFETY: the caller says that this was made from an `Option<Gc<T>>`.
        unsafe { Gc::from_nullable(SlotValue::from_bits(bits)) }
    }
}

// SAFETY: zero is `None`.
unsafe impl<T: ?Sized + Managed> Nullable for Maybe<T> {}

impl<'m, T: ?Sized + Managed> Value<'m> for Gc<'m, T> {
    type Kind = Always<T>;
}

impl<'m, T: ?Sized + Managed> Value<'m> for Option<Gc<'m, T>> {
    type Kind = Maybe<T>;
}

/// A field or element that may refer to another object. Only writing runs a barrier.
///
/// Threads may race on a slot: a read acquires, and a write releases.
#[repr(transparent)]
pub struct Slot<K> {
    word: AtomicUsize,
    kind: PhantomData<*mut K>,
}

/// The usual reference field, which holds an `Option<Gc<T>>`.
pub type Ref<T> = Slot<Maybe<T>>;

// SAFETY: its one word is a slot.
unsafe impl<K: Kind> Trace for Slot<K> {
    type New<'m> = K::Value<'m>;
    const SLOTS: SlotMap = SlotMap::EMPTY.with_slot(0);

    #[inline(always)]
    unsafe fn build(new: K::Value<'_>) -> Slot<K> {
        Slot { word: AtomicUsize::new(K::encode(new)), kind: PhantomData }
    }
}

// SAFETY: that is what `Nullable` says.
unsafe impl<K: Nullable> Blank for Slot<K> {}

impl<K: Kind> Slot<K> {
    #[inline(always)]
    pub(super) fn raw(&self) -> object::Slot {
        // SAFETY: by fact 3 this is a slot of an object.
        unsafe { object::Slot::at(Address::of(&self.word)) }
    }

    /// The value.
    #[inline(always)]
    pub fn get<'m>(&self, mutator: &'m Mutator) -> K::Value<'m> {
        // SAFETY: fact 3.
        unsafe { mutator.decode::<K>(self.raw().load()) }
    }

    /// Replaces the value.
    #[inline(always)]
    pub fn set(&self, mutator: &Mutator, value: K::Value<'_>) {
        if K::HAS_IMMEDIATES {
            mutator.barrier().write(self.raw(), encode::<K>(value));
        } else {
            // SAFETY: the kind says that it is null or a reference.
            unsafe { mutator.barrier().write_reference(self.raw(), encode::<K>(value)) };
        }
    }

    /// Replaces the value and returns the old one, atomically.
    #[inline(always)]
    pub fn swap<'m>(&self, mutator: &'m Mutator, value: K::Value<'_>) -> K::Value<'m> {
        // SAFETY: fact 3.
        unsafe { mutator.decode::<K>(mutator.barrier().swap(self.raw(), encode::<K>(value))) }
    }

    /// Replaces the value if it is `expected`, atomically. Either way, returns what was there.
    #[inline(always)]
    pub fn compare_exchange<'m>(
        &self,
        mutator: &'m Mutator,
        expected: K::Value<'_>,
        new: K::Value<'_>,
    ) -> Result<K::Value<'m>, K::Value<'m>> {
        // SAFETY: fact 3.
        let decode = |value| unsafe { mutator.decode::<K>(value) };
        mutator
            .barrier()
            .compare_exchange(self.raw(), encode::<K>(expected), encode::<K>(new))
            .map(decode)
            .map_err(decode)
    }
}
