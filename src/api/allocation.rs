//! Making objects.

use std::mem::ManuallyDrop;

use super::trace::Shaped;
use super::{Always, Blank, Gc, Init, Mutator, Plain, Root, Tailed, Trace};
use crate::collector::Error;
use crate::object::{Header, Object, Shape, Slot, Words};
use crate::raw::Room;

/// Runs the twin's destructor, which is users' code, and so comes before room is taken.
///
/// # Safety
/// As for [`Trace::build`].
#[inline(always)]
unsafe fn build<T: Trace>(new: T::New<'_>) -> ManuallyDrop<T> {
    // SAFETY: passed on to the caller.
    ManuallyDrop::new(unsafe { T::build(new) })
}

/// These take `&Mutator`, so they never collect, and new objects can be built from unrooted references.
///
/// They draw on the budget of the last poll, and then on whatever is free. Past that they give
/// [`Error::BudgetExceeded`]. Objects of half a region or more are outside the budget.
impl Mutator {
    /// A new object: a [`Plain`] value, or the `New...` twin of a struct that derives [`Trace`].
    #[inline(always)]
    pub fn alloc<'m, I: Init<'m>>(&'m self, init: I) -> Result<Gc<'m, I::Object>, Error> {
        // SAFETY: it goes into the room below, or nowhere.
        let (shape, value) = (<I::Object as Shaped>::SHAPE, unsafe { build::<I::Object>(init) });
        let room = self.context().find_room(shape, 0)?;
        // SAFETY: the room is the size of the shape, whose value follows the header.
        let write = |object: Object| unsafe { object.as_ptr().add(1).cast::<ManuallyDrop<I::Object>>().write(value) };
        // SAFETY: it is made with this shape.
        Ok(unsafe { Gc::new(self.context().initialise(room, shape, write)) })
    }

    /// # Safety
    /// `shape` is that of a `Tailed<H, E>`, or of something laid out like one.
    #[inline(always)]
    unsafe fn alloc_with_tail<'m, H: Trace, E: Trace>(
        &'m self,
        shape: &Shape,
        head: H::New<'m>,
        length: usize,
        mut element: impl FnMut(usize) -> E::New<'m>,
    ) -> Result<Object, Error> {
        // SAFETY: it goes into the room below, or nowhere.
        let head = unsafe { build::<H>(head) };
        let room = self.context().find_room(shape, length)?;
        let (Room::Young(object) | Room::Humongous(object)) = room;
        let tail = (object.address() + shape.fixed_size()).as_ptr::<E>();
        // SAFETY: the head follows the length, within the room.
        unsafe { (object.address() + Words(2)).as_ptr::<ManuallyDrop<H>>().write(head) };
        // SAFETY: the room has `length` elements.
        let mut write = |index| unsafe { tail.add(index).write(E::build(element(index))) };
        if let Room::Young(_) = room {
            // A gap until it is whole, in case `element` panics, or the twin that it gives.
            object.set_header(Header::filler(Words::covering(shape.bytes_for(length))));
            (0..length).for_each(write);
            object.set_any_length(shape, length);
            object.set_header(Header::new(shape));
        } else {
            self.context().log_fixed_slots(object, shape);
            let mut slots = object.tail_slots(shape);
            for index in 0..length {
                write(index);
                let log = |slot: Slot| self.barrier().after_store(slot, slot.load());
                slots.by_ref().take(const { E::SLOTS.count() }).for_each(log);
            }
        }
        Ok(object)
    }

    /// A new array, with `element(index)` at each index.
    #[inline(always)]
    pub fn alloc_array<'m, E: Trace>(
        &'m self,
        length: usize,
        element: impl FnMut(usize) -> E::New<'m>,
    ) -> Result<Gc<'m, [E]>, Error> {
        // SAFETY: an array is a tail with an empty head.
        unsafe { Ok(Gc::new(self.alloc_with_tail::<(), E>(<[E]>::SHAPE, (), length, element)?)) }
    }

    /// A new object with a fixed part, and `element(index)` at each index of its tail.
    #[inline(always)]
    pub fn alloc_tailed<'m, I: Init<'m>, E: Trace>(
        &'m self,
        head: I,
        length: usize,
        element: impl FnMut(usize) -> E::New<'m>,
    ) -> Result<Gc<'m, Tailed<I::Object, E>>, Error> {
        let shape = Tailed::<I::Object, E>::SHAPE;
        // SAFETY: that is its shape.
        unsafe { Ok(Gc::new(self.alloc_with_tail::<I::Object, E>(shape, head, length, element)?)) }
    }

    /// A new array of zeros or nulls.
    #[inline(always)]
    pub fn alloc_blank<E: Blank>(&self, length: usize) -> Result<Gc<'_, [E]>, Error> {
        // SAFETY: it has the shape of `[E]`, and zeros are `E`s.
        Ok(unsafe { Gc::new(self.context().allocate_zeroed(<[E]>::SHAPE, length)?) })
    }

    /// A new immutable array with the contents of `data`.
    #[inline]
    pub fn alloc_slice<E: Plain>(&self, data: &[E]) -> Result<Gc<'_, [E]>, Error> {
        self.alloc_array(data.len(), |index| data[index])
    }

    /// A new string.
    #[inline]
    pub fn alloc_str(&self, text: &str) -> Result<Gc<'_, str>, Error> {
        let bytes = text.as_bytes();
        // SAFETY: a string is an array of bytes, and these are UTF-8.
        unsafe { Ok(Gc::new(self.alloc_with_tail::<(), u8>(str::SHAPE, (), bytes.len(), |index| bytes[index])?)) }
    }
}

/// These take `&mut Mutator`, so they can collect to make room for an object of any size. Each is also a poll, and
/// returns its object in a root.
impl Mutator {
    /// A new array of zeros or nulls.
    pub fn new_array<E: Blank>(&mut self, length: usize) -> Result<Root<Always<[E]>>, Error> {
        // SAFETY: `&mut self` allows a safepoint. The object has the shape of `[E]`, and zeros are `E`s.
        Ok(self.root(unsafe { Gc::new(self.context().allocate_any_size(<[E]>::SHAPE, length, None)?) }))
    }

    /// A new immutable array with the contents of `data`.
    pub fn new_slice<E: Plain>(&mut self, data: &[E]) -> Result<Root<Always<[E]>>, Error> {
        // SAFETY: that is the shape of an array of `E`.
        unsafe { self.new_copy(data) }
    }

    /// A new string.
    pub fn new_str(&mut self, text: &str) -> Result<Root<Always<str>>, Error> {
        // SAFETY: a string is an array of bytes, and these are UTF-8.
        unsafe { self.new_copy(text.as_bytes()) }
    }

    /// # Safety
    /// A `T` is an array of `E`, and `data` is a valid one.
    unsafe fn new_copy<T: ?Sized + Shaped, E: Plain>(&mut self, data: &[E]) -> Result<Root<Always<T>>, Error> {
        let bytes = data.as_ptr_range();
        let bytes = Some((bytes.start.cast()..bytes.end.cast()).into());
        // SAFETY: `&mut self` allows a safepoint, and by fact 1 `data` is then not in an object that can move.
        Ok(self.root(unsafe { Gc::new(self.context().allocate_any_size(T::SHAPE, data.len(), bytes)?) }))
    }
}
