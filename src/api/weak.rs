//! Weak and soft references, their queues, and ephemerons.

use std::marker::PhantomData;

use super::slot::encode;
use super::{Gc, Kind, Managed, Maybe, Mutator, Tagged, TaggedValue, Value};
use crate::collector::Error;
use crate::object::{Address, Object, Reference, Shape, SlotValue, Strength};
use crate::raw::queue_shape;

/// Stands for an object whose words only the collector's own accessors touch. It has no size, and sits at the header.
pub(super) struct Opaque<T: ?Sized>(PhantomData<*mut T>);

impl<T: ?Sized> Opaque<T> {
    pub fn object(&self) -> Object {
        // SAFETY: an `Opaque` is only ever viewed at the header of an object.
        unsafe { Object::at(Address(std::ptr::from_ref(self).addr())) }
    }
}

/// Implements [`Managed`] for a transparent wrapper of [`Opaque`].
macro_rules! opaque_object {
    ($([$($generics:tt)*] $type:ty),*) => {$(
        // SAFETY: it has no size, and so is valid at any object.
        unsafe impl<$($generics)*> $crate::Managed for $type {
            unsafe fn view(header: *const usize) -> *const Self {
                header.cast()
            }
        }
    )*};
}
pub(super) use opaque_object;

/// An object that refers to a `T` without keeping it alive. [`Mutator::weak`] and [`Mutator::soft`] make one.
#[repr(transparent)]
pub struct Weak<T: ?Sized>(Opaque<T>);

/// An object that collects weak references as they are cleared, so that a table can drop their entries.
#[repr(transparent)]
pub struct WeakQueue<T: ?Sized>(Opaque<T>);

/// An object that keeps a value alive for as long as something else keeps its key alive. The value may refer to the
/// key. [`Mutator::ephemeron`] makes one.
#[repr(transparent)]
pub struct Ephemeron<T: ?Sized, V>(Opaque<(*mut T, V)>);

opaque_object!([T: ?Sized + Managed] Weak<T>, [T: ?Sized + Managed] WeakQueue<T>, [T: ?Sized + Managed, V: Kind] Ephemeron<T, V>);

impl Mutator {
    /// A weak reference, which is cleared by the first collection to find `object` otherwise unreachable.
    pub fn weak<'m, T: ?Sized + Managed>(&'m self, object: Gc<'_, T>) -> Result<Gc<'m, Weak<T>>, Error> {
        Weak::new(self, Weak::<T>::WEAK, object, None, SlotValue::NULL)
    }

    /// A soft reference, which is cleared only when the alternative is [`Error::OutOfMemory`].
    pub fn soft<'m, T: ?Sized + Managed>(&'m self, object: Gc<'_, T>) -> Result<Gc<'m, Weak<T>>, Error> {
        Weak::new(self, Weak::<T>::SOFT, object, None, SlotValue::NULL)
    }

    /// An ephemeron that holds `value` while `key` lives.
    pub fn ephemeron<'m, T: ?Sized + Managed, V: Value<'m>>(
        &'m self,
        key: Gc<'_, T>,
        value: V,
    ) -> Result<Gc<'m, Ephemeron<T, V::Kind>>, Error> {
        Ephemeron::new(self, key, value)
    }

    /// # Safety
    /// `object` is a reference object whose referent is a `T`.
    unsafe fn read_referent<T: ?Sized + Managed>(&self, object: Object) -> Option<Gc<'_, T>> {
        // SAFETY: passed on to the caller.
        unsafe { self.decode::<Maybe<T>>(self.context().read_weak(object)) }
    }
}

impl<T: ?Sized + Managed> Weak<T> {
    const WEAK: &'static Shape = &Reference::shape::<Weak<T>>(Strength::Weak);
    const SOFT: &'static Shape = &Reference::shape::<Weak<T>>(Strength::Soft);

    fn new<'m>(
        mutator: &'m Mutator,
        shape: &Shape,
        object: Gc<'_, T>,
        queue: Option<Object>,
        token: SlotValue,
    ) -> Result<Gc<'m, Weak<T>>, Error> {
        // SAFETY: callers pass one of the shapes above, and null or a `WeakQueue`.
        unsafe { Ok(Gc::new(mutator.context().weak_of(shape, object.object(), queue, token)?)) }
    }

    /// The object, unless the reference has been cleared.
    #[inline]
    pub fn get<'m>(&self, mutator: &'m Mutator) -> Option<Gc<'m, T>> {
        // SAFETY: it was made from a `Gc<T>`.
        unsafe { mutator.read_referent(self.0.object()) }
    }

    /// What was given to [`WeakQueue::watch`], or else null.
    pub fn token<'m>(&self, mutator: &'m Mutator) -> TaggedValue<'m> {
        // SAFETY: only `watch` writes it.
        unsafe { mutator.decode::<Tagged>(mutator.context().weak_token(self.0.object())) }
    }
}

impl<T: ?Sized + Managed> WeakQueue<T> {
    /// An empty queue.
    pub fn new(mutator: &Mutator) -> Result<Gc<'_, WeakQueue<T>>, Error> {
        // SAFETY: it is made with this type's shape.
        Ok(unsafe { Gc::new(mutator.context().allocate_zeroed(const { &queue_shape::<Self>() }, 0)?) })
    }

    /// A weak reference that joins this queue when it is cleared, if it is still reachable itself. It holds `token`
    /// strongly, to say what it stood for.
    pub fn watch<'m>(
        &self,
        mutator: &'m Mutator,
        object: Gc<'_, T>,
        token: TaggedValue<'_>,
    ) -> Result<Gc<'m, Weak<T>>, Error> {
        Weak::new(mutator, Weak::<T>::WEAK, object, Some(self.0.object()), encode::<Tagged>(token))
    }

    /// Takes a cleared reference, in no particular order. Each goes to one caller.
    pub fn pop<'m>(&self, mutator: &'m Mutator) -> Option<Gc<'m, Weak<T>>> {
        // SAFETY: this is a queue, and only `watch` makes references that join it.
        unsafe { mutator.context().pop_cleared(self.0.object()).map(|weak| Gc::new(weak)) }
    }
}

impl<T: ?Sized + Managed, V: Kind> Ephemeron<T, V> {
    /// [`Mutator::ephemeron`], for code that is generic over the kind.
    pub fn new<'m>(mutator: &'m Mutator, key: Gc<'_, T>, value: V::Value<'_>) -> Result<Gc<'m, Self>, Error> {
        let shape = const { &Reference::shape::<Self>(Strength::Weak) };
        // SAFETY: that is a weak reference's shape, and this type's.
        unsafe { Ok(Gc::new(mutator.context().ephemeron_of(shape, key.object(), encode::<V>(value))?)) }
    }

    /// The key and the value, unless the key has died.
    #[inline]
    pub fn get<'m>(&self, mutator: &'m Mutator) -> Option<(Gc<'m, T>, V::Value<'m>)> {
        // SAFETY: this is an ephemeron.
        let (key, value) = unsafe { mutator.context().read_ephemeron(self.0.object()) }?;
        // SAFETY: it was made from a `Gc<T>`, and holds only values of this kind.
        Some(unsafe { (Gc::new(key), mutator.decode::<V>(value)) })
    }

    /// Whether a collection has cleared it. Unlike [`Ephemeron::get`], asking does not keep the key alive through a
    /// marking cycle. At the end of a cycle, `get` can give nothing a little before this says so.
    pub fn is_cleared(&self, _: &Mutator) -> bool {
        // SAFETY: an ephemeron is a reference object.
        unsafe { Reference::new(self.0.object()) }.referent().load() == SlotValue::NULL
    }

    /// Replaces the value, unless the key has died. Says whether it did.
    pub fn set(&self, mutator: &Mutator, value: V::Value<'_>) -> bool {
        // SAFETY: this is an ephemeron.
        unsafe { mutator.context().write_ephemeron(self.0.object(), encode::<V>(value)) }
    }
}
