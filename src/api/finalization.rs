//! Finalization through a queue that the runtime drains.

use super::weak::{Opaque, opaque_object};
use super::{Gc, Managed, Mutator};
use crate::collector::Error;
use crate::raw::queue_shape;

/// An object that collects the registered objects that have become unreachable.
///
/// The collector runs no code for them. The runtime pops each when it suits, and may do anything with it, even keep
/// it or register it again. All that it refers to is intact, but weak references to it have been cleared.
#[repr(transparent)]
pub struct FinalizationQueue<T: ?Sized>(Opaque<T>);

opaque_object!([T: ?Sized + Managed] FinalizationQueue<T>);

impl<T: ?Sized + Managed> FinalizationQueue<T> {
    /// An empty queue.
    pub fn new(mutator: &Mutator) -> Result<Gc<'_, FinalizationQueue<T>>, Error> {
        // SAFETY: it is made with this type's shape.
        Ok(unsafe { Gc::new(mutator.context().allocate_zeroed(const { &queue_shape::<Self>() }, 0)?) })
    }

    /// Has `object` join this queue, once for each call, when it becomes unreachable.
    pub fn register(&self, mutator: &Mutator, object: Gc<'_, T>) -> Result<(), Error> {
        // SAFETY: this is a queue, which only finalized objects join.
        unsafe { mutator.context().register_finalizer(self.0.object(), object.object()) }
    }

    /// Takes an object that is due, in no particular order. Each goes to one caller.
    pub fn pop<'m>(&self, mutator: &'m Mutator) -> Option<Gc<'m, T>> {
        // SAFETY: this is such a queue, and `register` took a `T`.
        unsafe { mutator.context().pop_finalized(self.0.object()).map(|object| Gc::new(object)) }
    }
}
