//! The ways from the safe interface into [`raw`](crate::raw), and back.

use super::{Gc, Heap, Mutator};
use crate::raw::{AlreadyAttached, Attachment, Context, Object};

impl Heap {
    /// Attaches the current thread until the result is dropped, for a runtime that uses [`raw`](crate::raw). This
    /// begins with a poll.
    ///
    /// # Safety
    /// The caller keeps the [rules](crate::raw#rules). The attachment is not forgotten.
    pub unsafe fn attach_raw(&self) -> Result<Attachment<'_>, AlreadyAttached> {
        Attachment::new(&self.core)
    }
}

impl Mutator {
    /// This thread as [`raw`](crate::raw) sees it.
    ///
    /// # Safety
    /// The caller keeps the [rules](crate::raw#rules), reaches no safepoint while a [`Gc`] is alive, and puts in the
    /// objects of Rust types only what those types allow. The mutator is not used while the thread is blocking.
    #[inline(always)]
    pub unsafe fn raw(&self) -> Context<'_> {
        self.context()
    }
}

impl<'m, T: ?Sized> Gc<'m, T> {
    /// The same reference, with no type and no lifetime.
    ///
    /// # Safety
    /// The caller keeps the [rules](crate::raw#rules).
    #[inline(always)]
    pub unsafe fn into_raw(self) -> Object {
        self.object()
    }

    /// Undoes [`Gc::into_raw`]. Any object at all is an [`Any`](crate::Any).
    ///
    /// # Safety
    /// `object` is a `T` in the mutator's heap, and was read since the last safepoint.
    #[inline(always)]
    pub unsafe fn from_raw(_mutator: &'m Mutator, object: Object) -> Gc<'m, T> {
        // SAFETY: the borrow of the mutator keeps safepoints away.
        unsafe { Gc::new(object) }
    }
}
