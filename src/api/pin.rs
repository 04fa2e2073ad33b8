//! Pinning, for foreign calls.

use std::ops::Deref;
use std::sync::Arc;

use super::{Always, Gc, Global, Managed, Mutator};
use crate::collector::Error;
use crate::space::{RegionId, Space};

/// Keeps an object alive and in place. Collections go on around its region, which stays as it is meanwhile.
///
/// If the object holds no references, the pin dereferences to it, in blocking sections and on other threads too.
pub struct Pinned<T: ?Sized> {
    value: *const T,
    region: RegionId,
    /// Keeps the memory mapped, even if the heap is dropped.
    space: Arc<Space>,
    root: Global<Always<T>>,
}

// SAFETY: the pointer is followed only for a `T` that is `Sync`, and all else is `Send` and `Sync`.
unsafe impl<T: ?Sized> Send for Pinned<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: ?Sized> Sync for Pinned<T> {}

impl Mutator {
    /// Pins `object` until the result is dropped.
    pub fn pin<T: ?Sized + Managed>(&self, object: Gc<'_, T>) -> Result<Pinned<T>, Error> {
        let (root, space) = (self.global(object)?, self.context().core.space.clone());
        let region = space.geometry.region_of(object.object().address());
        space.region(region).pin();
        Ok(Pinned { value: object.view(), region, space, root })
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
        self.root.get(mutator)
    }
}

impl<T: ?Sized + Sync> Deref for Pinned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the object is alive, in place and mapped. Slots, and all else that needs a mutator, are not `Sync`.
        unsafe { &*self.value }
    }
}

impl<T: ?Sized> Drop for Pinned<T> {
    fn drop(&mut self) {
        // Before `root` goes, so that a pinned region is never a dead one.
        self.space.region(self.region).unpin();
    }
}
