//! References to objects.

use std::any::TypeId;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use super::{Managed, Mutator};
use crate::object::{Address, Object, SlotValue};

/// A reference to an object: one word, `Copy`, and good until the mutator that it borrows next polls.
///
/// To keep an object across a poll, put it in a [`Root`](crate::Root), a [`Global`](crate::Global), a
/// [`Stack`](crate::Stack) or another object. `==` compares identity.
#[repr(transparent)]
pub struct Gc<'m, T: ?Sized> {
    header: NonNull<usize>,
    borrow: PhantomData<(&'m Mutator, *mut T)>,
}

/// An object of unknown type. [`Gc::erase`] gives one, and [`Gc::downcast`] gets the type back.
pub struct Any(());

// SAFETY: it has no size, and so is valid at any object.
unsafe impl Managed for Any {
    unsafe fn view(header: *const usize) -> *const Any {
        header.cast()
    }
}

impl<'m, T: ?Sized> Gc<'m, T> {
    /// # Safety
    /// `object` is a `T`, and no safepoint comes within `'m`.
    #[inline(always)]
    pub(crate) unsafe fn new(object: Object) -> Gc<'m, T> {
        // SAFETY: objects are in a mapping, which is never at zero.
        Gc { header: unsafe { NonNull::new_unchecked(object.address().as_ptr()) }, borrow: PhantomData }
    }

    /// # Safety
    /// As for [`Gc::new`], unless `value` is null.
    #[inline(always)]
    pub(super) unsafe fn from_nullable(value: SlotValue) -> Option<Gc<'m, T>> {
        NonNull::new(Address(value.bits()).as_ptr()).map(|header| Gc { header, borrow: PhantomData })
    }

    #[inline(always)]
    pub(crate) fn object(self) -> Object {
        // SAFETY: by fact 1 the object has not moved.
        unsafe { Object::at(Address(self.header.addr().get())) }
    }

    /// The same reference, with its type forgotten.
    #[inline(always)]
    pub fn erase(self) -> Gc<'m, Any> {
        Gc { header: self.header, borrow: PhantomData }
    }

    /// A hash of the object's identity, which no move changes. The first call adds a word to the object's next copy.
    pub fn identity_hash(self, mutator: &Mutator) -> u64 {
        mutator.context().identity_hash(self.object())
    }

    /// The name of the object's type, or of its [`RecordShape`](crate::RecordShape).
    pub fn type_name(self) -> &'m str {
        self.object().header().shape().name()
    }

    /// Four bits of the header that are the runtime's own, such as a lock or "frozen". They start as zero.
    /// Reading them acquires.
    pub fn runtime_bits(self) -> u8 {
        self.object().runtime_bits()
    }

    /// Changes [`Gc::runtime_bits`] atomically. It acquires and releases. `change` may run more than once, and its
    /// high bits are dropped.
    pub fn update_runtime_bits(self, change: impl Fn(u8) -> u8) {
        self.object().update_runtime_bits(change);
    }

    /// Replaces [`Gc::runtime_bits`] with the low bits of `new` if they are `expected`, atomically. Either way, returns
    /// what they were. It acquires, and releases if it succeeds.
    ///
    /// A thread that waits for such a lock must poll between its tries, as the holder may be waiting for a pause.
    pub fn compare_exchange_runtime_bits(self, expected: u8, new: u8) -> Result<u8, u8> {
        self.object().compare_exchange_runtime_bits(expected, new)
    }
}

impl<'m, T: ?Sized + Managed> Gc<'m, T> {
    /// The value, for as long as the reference is good. Dereferencing borrows only the `Gc` itself.
    #[inline(always)]
    pub fn view(self) -> &'m T {
        // SAFETY: the object is a `T` that stays put by fact 1, and `&mut T` is never handed out.
        unsafe { &*T::view(self.header.as_ptr()) }
    }
}

impl<'m> Gc<'m, Any> {
    /// The reference with its type, if the object is a `T`.
    #[inline(always)]
    pub fn downcast<T: ?Sized + Managed>(self) -> Option<Gc<'m, T>> {
        let is_match =
            TypeId::of::<T>() == TypeId::of::<Any>() || self.object().header().shape().type_id() == TypeId::of::<T>();
        is_match.then_some(Gc { header: self.header, borrow: PhantomData })
    }
}

impl<T: ?Sized + Managed> Deref for Gc<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.view()
    }
}

impl<T: ?Sized> Clone for Gc<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Gc<'_, T> {}

impl<T: ?Sized> PartialEq for Gc<'_, T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.header == other.header
    }
}

impl<T: ?Sized> Eq for Gc<'_, T> {}

/// Hashes the address, for a Rust set or map that lasts no longer than the reference. To keep a hash across a poll,
/// use [`Gc::identity_hash`].
impl<T: ?Sized> Hash for Gc<'_, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.header.hash(state);
    }
}

impl<T: ?Sized> fmt::Debug for Gc<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Gc<{}>({:p})", self.type_name(), self.header)
    }
}

/// The address is for debugging and for tests: it changes when the object moves.
impl<T: ?Sized> fmt::Pointer for Gc<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.header.fmt(formatter)
    }
}
