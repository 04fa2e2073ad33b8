//! Pinning, for foreign calls.

use std::ops::Deref;

use super::{Gc, Managed, Mutator};
use crate::collector::Error;
use crate::raw::Pin;

/// Keeps an object alive and in place. Collections go on around its region, which stays as it is meanwhile.
///
/// If the object holds no references, the pin dereferences to it, in blocking sections and on other threads too.
pub struct Pinned<T: ?Sized> {
    value: *const T,
    pin: Pin,
}

// SAFETY: the pointer is followed only for a `T` that is `Sync`, and all else is `Send` and `Sync`.
unsafe impl<T: ?Sized> Send for Pinned<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: ?Sized> Sync for Pinned<T> {}

impl Mutator {
    /// Pins `object` until the result is dropped.
    pub fn pin<T: ?Sized + Managed>(&self, object: Gc<'_, T>) -> Result<Pinned<T>, Error> {
        Ok(Pinned { value: object.view(), pin: self.context().pin(object.object())? })
    }
}

impl<T: ?Sized + Managed> Pinned<T> {
    /// The address of the value. Foreign code may write to its [`Mut`](crate::Mut) parts, and to nothing else.
    pub fn as_ptr(&self) -> *const T {
        self.value
    }

    /// The object.
    ///
    /// # Panics
    /// If the mutator is of another heap.
    #[track_caller]
    pub fn get<'m>(&self, mutator: &'m Mutator) -> Gc<'m, T> {
        mutator.check_heap(self.pin.heap());
        // SAFETY: the object is a `T` of this mutator's heap, and is where it was pinned.
        unsafe { Gc::new(self.pin.object()) }
    }
}

impl<T: ?Sized + Sync> Deref for Pinned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the object is alive, in place and mapped. Slots, and all else that needs a mutator, are not `Sync`.
        unsafe { &*self.value }
    }
}
