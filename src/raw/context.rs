//! What a running thread can do: allocate, poll, block and make references.

use std::ops::Range;

use crate::collector::{Core, Error};
use crate::config::{Bytes, Options};
use crate::object::{Address, Header, Object, Reference, Shape, SlotValue, Words};
use crate::threads::{GlobalKey, Globals, Thread};

/// Below this, an object is not humongous in any heap.
const SURELY_SMALL: Bytes = Bytes(Options::SMALLEST_REGION.0 / 2);

/// A running thread and its heap.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub(crate) thread: &'a Thread,
    pub(crate) core: &'a Core,
}

/// Memory for a new object.
pub enum Room {
    /// In eden, and holding garbage. It must be made parsable before the next safepoint.
    Young(Object),
    /// Zeroed, with its header and length set. Stores into it need the barrier.
    Humongous(Object),
}

impl Context<'_> {
    /// Finds room for an object of `shape` with `length` elements, without reaching a safepoint.
    #[inline(always)]
    pub fn find_room(self, shape: &Shape, length: usize) -> Result<Room, Error> {
        let size = shape.bytes_for(length);
        match (size < SURELY_SMALL).then(|| self.thread.bump(Words(size.0 / 8))).flatten() {
            // SAFETY: the words are this thread's.
            Some(address) => Ok(Room::Young(unsafe { Object::at(address) })),
            // SAFETY: as above.
            None if size < SURELY_SMALL => Ok(Room::Young(unsafe { Object::at(self.refill(Words(size.0 / 8))?) })),
            None => self.find_room_slowly(shape, length),
        }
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
        let address = self.thread.bump(size).map_or_else(|| self.refill(size), Ok)?;
        // SAFETY: the words are this thread's.
        Ok(Room::Young(unsafe { Object::at(address) }))
    }

    /// An object whose slots are null and whose data is zero. Reaches no safepoint.
    #[inline(always)]
    pub fn allocate_zeroed(self, shape: &Shape, length: usize) -> Result<Object, Error> {
        match self.find_room(shape, length)? {
            Room::Humongous(object) => Ok(object),
            Room::Young(object) => {
                let size = Words(shape.bytes_for(length).0 / 8);
                // SAFETY: the words were just allocated.
                unsafe { self.core.space.zero(object.address() + Words(1)..object.address() + size) };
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
    pub unsafe fn allocate_any_size(
        self,
        shape: &Shape,
        length: usize,
        data: Option<Range<*const u8>>,
    ) -> Result<Object, Error> {
        let (core, size) = (self.core, self.core.check_size(shape.bytes_for(length))?);
        let copy_data = |object: Address| {
            if let Some(Range { start, end }) = data.clone() {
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
        let reservation = scopeguard::guard(core.reserve_humongous(self.thread, size)?, cancel);
        let prepare = || {
            core.zero_reserved(&reservation, if data.is_some() { shape.fixed_size() } else { size });
            copy_data(core.space.geometry.bottom(reservation.first()));
        };
        // SAFETY: passed on to the caller. Collections leave reserved regions alone.
        unsafe { self.outside(prepare) };
        // The object matters more than the budget, whose lack the next poll reports.
        _ = core.secure(self.thread, Words(0));
        let reservation = scopeguard::ScopeGuard::into_inner(reservation);
        let object = core.publish_humongous(self.thread, reservation, Header::new(shape), size);
        object.set_any_length(shape, length);
        Ok(object)
    }

    /// # Safety
    /// This is a safepoint: the caller holds no reference but in roots.
    #[inline(always)]
    pub unsafe fn poll(self) -> Result<(), Error> {
        if self.thread.needs_attention() { self.poll_slowly(Bytes::ZERO) } else { Ok(()) }
    }

    /// A poll that secures `size`.
    ///
    /// # Safety
    /// As for [`Context::poll`].
    #[inline(always)]
    pub unsafe fn reserve(self, size: Bytes) -> Result<(), Error> {
        let is_secured = !self.thread.needs_attention() && size <= self.thread.secured.get().bytes();
        if is_secured { Ok(()) } else { self.poll_slowly(size) }
    }

    #[cold]
    #[inline(never)]
    fn poll_slowly(self, size: Bytes) -> Result<(), Error> {
        self.core.poll(self.thread, self.core.check_size(size)?)
    }

    /// Lets pauses go ahead without this thread, until [`Context::end_blocking`].
    ///
    /// # Safety
    /// As for [`Context::poll`], and until then the thread does not touch the heap.
    pub unsafe fn begin_blocking(self) {
        self.thread.locals.close();
        self.core.safepoint.leave(self.thread);
    }

    /// # Safety
    /// The thread is blocking.
    pub unsafe fn end_blocking(self) {
        self.core.safepoint.enter(self.thread);
        self.thread.locals.open();
    }

    /// Runs `action` as a blocking section, which ends even if it panics.
    ///
    /// # Safety
    /// As for [`Context::begin_blocking`].
    pub unsafe fn outside<R>(self, action: impl FnOnce() -> R) -> R {
        // SAFETY: passed on to the caller.
        unsafe { self.begin_blocking() };
        // SAFETY: it has just begun.
        let _section = scopeguard::guard((), |()| unsafe { self.end_blocking() });
        action()
    }

    pub fn new_global(self, value: SlotValue) -> Result<GlobalKey, Error> {
        let new_chunk = || self.allocate_zeroed(Globals::CHUNK_SHAPE, Globals::CHUNK_LENGTH);
        self.core.globals.add(&self.thread.barrier, value, new_chunk)
    }

    /// A reference object that joins `queue`, unless that is null, when it is cleared.
    ///
    /// # Safety
    /// `shape` is from [`Reference::shape`], and `queue` is null or as [`Reference::head_of`] needs.
    pub unsafe fn new_reference(self, shape: &Shape, referent: Object, queue: SlotValue) -> Result<Reference, Error> {
        // SAFETY: the caller vouches for the shape.
        let reference = unsafe { Reference::new(self.allocate_zeroed(shape, 0)?) };
        reference.referent().store(referent.into());
        reference.queue().store(queue);
        Ok(reference)
    }

    /// The same for a final or phantom reference, which stays alive until it has joined its queue.
    ///
    /// # Safety
    /// As for [`Context::new_reference`], and `queue` is not null.
    pub unsafe fn new_record(self, shape: &Shape, referent: Object, queue: SlotValue) -> Result<Reference, Error> {
        // SAFETY: passed on to the caller.
        let record = unsafe { self.new_reference(shape, referent, queue) }?;
        record.token().store(SlotValue::from_number(self.new_global(record.object().into())?.0));
        Ok(record)
    }
}
