//! Making objects.

use core::range::Range;
use std::mem::DropGuard;

use super::Context;
use super::inline::SMALL_OBJECT_LIMIT as SURELY_SMALL;
use crate::collector::Error;
use crate::object::{Address, Header, Object, Shape, Words};

/// Memory for a new object.
pub(crate) enum Room {
    /// In eden, and holding garbage. It must be made parsable before the next safepoint.
    Young(Object),
    /// Zeroed, with its header and length set. Stores into it need the barrier.
    Humongous(Object),
}

/// Allocation.
impl Context<'_> {
    /// Finds room for an object of `shape` with `length` elements, without reaching a safepoint.
    #[inline(always)]
    pub(crate) fn find_room(self, shape: &Shape, length: usize) -> Result<Room, Error> {
        let size = shape.bytes_for(length);
        if size < SURELY_SMALL { self.small_room(Words(size.0 / 8)) } else { self.find_room_slowly(shape, length) }
    }

    #[inline(always)]
    fn small_room(self, size: Words) -> Result<Room, Error> {
        let address = match self.thread.bump(size) {
            Some(address) => address,
            None => self.refill(size)?,
        };
        // SAFETY: the words are this thread's.
        Ok(Room::Young(unsafe { Object::at(address) }))
    }

    #[cold]
    #[inline(never)]
    fn refill(self, size: Words) -> Result<Address, Error> {
        self.core.refill(self.thread, size)
    }

    #[inline(never)]
    fn find_room_slowly(self, shape: &Shape, length: usize) -> Result<Room, Error> {
        let size = self.core.check_size(shape.bytes_for(length))?;
        if self.core.space.geometry.is_humongous(size) {
            let object = self.core.allocate_humongous_now(self.thread, Header::new(shape), size)?;
            object.set_any_length(shape, length);
            return Ok(Room::Humongous(object));
        }
        self.small_room(size)
    }

    /// An object whose slots are null and whose data is zero, with `length` elements if `shape` has a tail.
    ///
    /// This is not a safepoint. It draws on the [budget](super::BUDGET) of the last poll, then on whatever is free,
    /// and then gives [`Error::BudgetExceeded`].
    #[inline(always)]
    pub fn allocate_zeroed(self, shape: &Shape, length: usize) -> Result<Object, Error> {
        match self.find_room(shape, length)? {
            Room::Humongous(object) => Ok(object),
            Room::Young(object) => {
                let size = Words(shape.bytes_for(length).0 / 8);
                // SAFETY: the words were just allocated.
                unsafe { self.core.space.zero_new(object.address() + Words(1)..object.address() + size) };
                object.set_header(Header::new(shape));
                object.set_any_length(shape, length);
                Ok(object)
            }
        }
    }

    /// An object of any size, after collecting if need be. Its tail starts as a copy of `data`, or else as zeros.
    /// A large one is filled while pauses go ahead without this thread.
    ///
    /// # Safety
    /// This is a safepoint. `data`, if given, is outside the heap and is exactly the tail, which holds no slots.
    pub(crate) unsafe fn allocate_any_size(
        self,
        shape: &Shape,
        length: usize,
        data: Option<Range<*const u8>>,
    ) -> Result<Object, Error> {
        let (core, size) = (self.core, self.core.check_size(shape.bytes_for(length))?);
        let copy_data = |object: Address| {
            if let Some(Range { start, end }) = data {
                // SAFETY: the caller says that the tail has this size, and the object is this thread's alone.
                unsafe {
                    start.copy_to_nonoverlapping((object + shape.fixed_size()).as_ptr(), end.addr() - start.addr())
                };
            }
        };
        if !core.space.geometry.is_humongous(size) {
            // SAFETY: passed on to the caller.
            unsafe { self.reserve(size.bytes() + crate::collector::BUDGET) }
                .or_else(|_| core.secure(self.thread, size))?;
            return self.allocate_zeroed(shape, length).inspect(|object| copy_data(object.address()));
        }
        // A destructor that runs in a poll may panic.
        let cancel = |reservation| core.space.allocator().cancel(reservation);
        let reservation = DropGuard::new(core.reserve_humongous(self.thread, size)?, cancel);
        let prepare = || {
            core.space.zero_reserved(&reservation, if data.is_some() { shape.fixed_size() } else { size });
            copy_data(core.space.geometry.bottom(reservation.first()));
        };
        // SAFETY: passed on to the caller. Collections leave reserved regions alone.
        unsafe { self.outside(prepare) };
        // The object matters more than the budget, whose lack the next poll reports.
        _ = core.secure(self.thread, Words(0));
        let reservation = DropGuard::dismiss(reservation);
        let object = core.publish_humongous(self.thread, reservation, Header::new(shape), size);
        object.set_any_length(shape, length);
        Ok(object)
    }

    /// [`Context::allocate_zeroed`] for an object of any size, after collecting if need be.
    ///
    /// # Safety
    /// This is a [safepoint](super#rules).
    pub unsafe fn allocate_collecting(self, shape: &Shape, length: usize) -> Result<Object, Error> {
        // SAFETY: passed on to the caller.
        unsafe { self.allocate_any_size(shape, length, None) }
    }

    /// An object that starts as `words`, which saves the zeroing and the barriers. This is not a safepoint.
    ///
    /// # Safety
    /// `shape` has no tail and exactly this many words. Each that is a slot is given the bits of a valid value.
    #[inline(always)]
    pub unsafe fn allocate_with(self, shape: &Shape, words: &[usize]) -> Result<Object, Error> {
        let size = Words(1 + words.len());
        debug_assert!(shape.tail() == super::Tail::None && shape.fixed_size() == size);
        // SAFETY: the room is the size of the shape, whose words follow the header.
        let write =
            |object| unsafe { words.as_ptr().copy_to_nonoverlapping(Object::as_ptr(object).add(1), words.len()) };
        let room = if size.bytes() < SURELY_SMALL { self.small_room(size) } else { self.find_room_slowly(shape, 0) };
        room.map(|room| self.initialise(room, shape, write))
    }

    /// Makes `room` an object with no tail, whose fixed part `write` fills in.
    #[inline(always)]
    pub(crate) fn initialise(self, room: Room, shape: &Shape, write: impl FnOnce(Object)) -> Object {
        let (Room::Young(object) | Room::Humongous(object)) = room;
        object.set_header(Header::new(shape));
        write(object);
        if let Room::Humongous(_) = room {
            self.log_fixed_slots(object, shape);
        }
        object
    }

    #[cold]
    pub(crate) fn log_fixed_slots(self, object: Object, shape: &Shape) {
        object.for_each_fixed_slot(shape, |slot| self.thread.barrier.after_store(slot, slot.load()));
    }
}
