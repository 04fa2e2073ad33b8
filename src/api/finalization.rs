//! Finalization through a queue that the runtime drains.

use super::weak::{Opaque, opaque_object, queue_shape};
use super::{Always, Gc, Managed, Mutator};
use crate::collector::Error;
use crate::object::{Reference, Strength};

/// An object that collects the registered objects that have become unreachable.
///
/// The collector runs no code for them. The runtime pops each when it suits, and may do anything with it, even keep
/// it or register it again. All that it refers to is intact, but weak references to it have been cleared.
#[repr(transparent)]
pub struct FinalizationQueue<T: ?Sized>(Opaque<T>);

opaque_object!([T: ?Sized + Managed] FinalizationQueue<T>);

/// Names the registrations in a census.
struct Finalizer;

impl<T: ?Sized + Managed> FinalizationQueue<T> {
    /// An empty queue.
    pub fn new(mutator: &Mutator) -> Result<Gc<'_, FinalizationQueue<T>>, Error> {
        // SAFETY: it is made with this type's shape.
        Ok(unsafe { Gc::new(mutator.context().allocate_zeroed(const { &queue_shape::<Self>() }, 0)?) })
    }

    /// Has `object` join this queue, once for each call, when it becomes unreachable.
    pub fn register(&self, mutator: &Mutator, object: Gc<'_, T>) -> Result<(), Error> {
        let shape = const { &Reference::shape::<Finalizer>(Strength::Final) };
        // SAFETY: that is a final reference's shape, and this is a queue.
        unsafe { mutator.context().new_record(shape, object.object(), self.0.object().into()) }.map(drop)
    }

    /// Takes an object that is due, in no particular order. Each goes to one caller.
    pub fn pop<'m>(&self, mutator: &'m Mutator) -> Option<Gc<'m, T>> {
        // SAFETY: this is a queue.
        let record = mutator.barrier().dequeue(unsafe { Reference::head_of(self.0.object()) })?;
        // SAFETY: a record joins with its revived referent as its value, and `register` took a `T`.
        Some(unsafe { mutator.decode::<Always<T>>(record.value().load()) })
    }
}
