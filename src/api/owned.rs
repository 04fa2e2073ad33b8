//! Objects that own a Rust value.

use std::any::{TypeId, type_name};
use std::ops::Deref;
use std::sync::Arc;

use super::{Gc, Managed, Mutator};
use crate::collector::Error;
use crate::config::Bytes;
use crate::object::{Reference, Shape, ShapeName, SlotMap, SlotValue, Strength, Tail, Words};
use crate::raw::queue_shape;

/// An object that owns a `T` outside the heap, such as a file or a big integer. It dereferences to the `T`.
///
/// The value is dropped exactly once: in a poll on some mutator after a collection has found the object dead past
/// any finalization, or else when the heap is dropped.
#[repr(transparent)]
pub struct Owned<T>(*const T);

// SAFETY: the pointer follows the header.
unsafe impl<T: Send + Sync + 'static> Managed for Owned<T> {
    unsafe fn view(header: *const usize) -> *const Owned<T> {
        header.wrapping_add(1).cast()
    }
}

impl<T> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the value is dropped only once nothing can reach this object.
        unsafe { &*self.0 }
    }
}

/// These name the collector's own objects in a census.
struct DestructorQueue;
struct Destructor;

impl Mutator {
    /// A new object that owns `value`. `off_heap` is the memory that the value holds, which counts toward starting
    /// collections until it is dropped. On failure the value is dropped at once.
    pub fn alloc_owned<T: Send + Sync + 'static>(&self, value: T, off_heap: Bytes) -> Result<Gc<'_, Owned<T>>, Error> {
        let shape = const {
            let name = ShapeName::Type(type_name::<Owned<T>>);
            &Shape::new(Words(1).bytes(), SlotMap::EMPTY, Tail::None, TypeId::of::<Owned<T>>(), name)
        };
        let (context, value) = (self.context(), Arc::new(value));
        let (queue, object) = (self.destructor_queue()?, context.allocate_zeroed(shape, 0)?);
        // SAFETY: the shape has this word.
        unsafe { (object.address() + Words(1)).as_ptr::<*const T>().write(Arc::as_ptr(&value)) };
        // SAFETY: that is a phantom reference's shape, and a queue.
        let record =
            unsafe { context.new_record(const { &Reference::shape::<Destructor>(Strength::Phantom) }, object, queue) }?;
        record.value().store(SlotValue::from_number(context.core.off_heap.adopt(value, off_heap)));
        if context.core.off_heap.wants_young_pause() {
            self.barrier().raise_attention();
        }
        // SAFETY: it was just made with this shape.
        Ok(unsafe { Gc::new(object) })
    }

    fn destructor_queue(&self) -> Result<SlotValue, Error> {
        let (context, core) = (self.context(), self.context().core);
        if core.off_heap.queue.get().is_none() {
            let queue = context.allocate_zeroed(const { &queue_shape::<DestructorQueue>() }, 0)?;
            core.off_heap
                .queue
                .set(context.new_global(queue.into())?)
                .unwrap_or_else(|spare| core.globals.release(spare));
        }
        // SAFETY: the key is this heap's, and by fact 2 the thread is running.
        Ok(unsafe { core.globals.slot(*core.off_heap.queue.wait()) }.load())
    }
}
