//! Weak and soft references, ephemerons, and finalization.

use std::any::{TypeId, type_name};

use super::{Context, Object, Shape, SlotValue, Tail};
use crate::collector::Error;
use crate::object::{Header, Reference, ShapeName, SlotMap, Strength, Words};

/// These name the objects in a census, and tell them apart.
struct Weak;
struct Ephemeron;
struct WeakQueue;
struct FinalizationQueue;
struct Finalizer;

/// The shape of what [`Context::new_weak`] makes.
pub static WEAK_SHAPE: Shape = Reference::shape::<Weak>(Strength::Weak);
/// The shape of what [`Context::new_ephemeron`] makes.
pub static EPHEMERON_SHAPE: Shape = Reference::shape::<Ephemeron>(Strength::Weak);

/// The shape of the queue type `Q`: one slot, which heads a list of reference objects.
pub const fn queue_shape<Q: 'static>() -> Shape {
    let (slots, name) = (SlotMap::EMPTY.with_slot(0), ShapeName::Type(type_name::<Q>));
    Shape::new(Words(1).bytes(), slots, Tail::None, TypeId::of::<Q>(), name)
}

/// The objects of this layer whose words are the collector's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    /// From [`Context::new_weak`] or [`Context::new_soft`].
    Weak,
    /// From [`Context::new_ephemeron`].
    Ephemeron,
    /// From [`Context::new_weak_queue`].
    WeakQueue,
    /// From [`Context::new_finalization_queue`].
    FinalizationQueue,
}

impl Object {
    /// Whether the object is of `kind`.
    #[inline]
    pub fn is(self, kind: ObjectKind) -> bool {
        let wanted = match kind {
            ObjectKind::Weak => TypeId::of::<Weak>(),
            ObjectKind::Ephemeron => TypeId::of::<Ephemeron>(),
            ObjectKind::WeakQueue => TypeId::of::<WeakQueue>(),
            ObjectKind::FinalizationQueue => TypeId::of::<FinalizationQueue>(),
        };
        self.shape().type_id() == wanted
    }
}

/// Weak references, ephemerons and finalization. Each is an object, to be kept in slots like any other. None of
/// these is a safepoint, and the collector runs no code of the runtime's for them.
impl Context<'_> {
    /// An empty queue for [`Context::new_weak`].
    pub fn new_weak_queue(self) -> Result<Object, Error> {
        self.allocate_zeroed(const { &queue_shape::<WeakQueue>() }, 0)
    }

    /// A weak reference, which is cleared by the first collection to find `referent` otherwise unreachable. It then
    /// joins any `queue`, if it is still reachable itself. It holds `token` strongly, to say what it stood for.
    ///
    /// # Safety
    /// `queue`, if given, is a [weak queue](ObjectKind::WeakQueue).
    #[inline]
    pub unsafe fn new_weak(self, referent: Object, queue: Option<Object>, token: SlotValue) -> Result<Object, Error> {
        // SAFETY: that is a weak reference's shape, and the caller vouches for the queue.
        unsafe { self.weak_of(&WEAK_SHAPE, referent, queue, token) }
    }

    /// The same, but cleared only when the alternative is [`Error::OutOfMemory`].
    ///
    /// # Safety
    /// As for [`Context::new_weak`].
    #[inline]
    pub unsafe fn new_soft(self, referent: Object, queue: Option<Object>, token: SlotValue) -> Result<Object, Error> {
        // SAFETY: that is a soft reference's shape, and the caller vouches for the queue.
        unsafe { self.weak_of(const { &Reference::shape::<Weak>(Strength::Soft) }, referent, queue, token) }
    }

    /// The referent, which is now held strongly, or null if the reference has been cleared.
    ///
    /// # Safety
    /// `weak` is a [weak or soft reference](ObjectKind::Weak).
    #[inline]
    pub unsafe fn read_weak(self, weak: Object) -> SlotValue {
        // SAFETY: passed on to the caller.
        self.thread.barrier.read_weak(unsafe { Reference::new(weak) })
    }

    /// The token that `weak` was made with.
    ///
    /// # Safety
    /// As for [`Context::read_weak`].
    #[inline]
    pub unsafe fn weak_token(self, weak: Object) -> SlotValue {
        // SAFETY: passed on to the caller.
        unsafe { Reference::new(weak) }.token().load()
    }

    /// Takes a cleared reference, in no particular order. Each goes to one caller.
    ///
    /// # Safety
    /// `queue` is a [weak queue](ObjectKind::WeakQueue).
    pub unsafe fn pop_cleared(self, queue: Object) -> Option<Object> {
        // SAFETY: passed on to the caller.
        self.thread.barrier.dequeue(unsafe { Reference::head_of(queue) }).map(Reference::object)
    }

    /// An object that keeps `value` alive for as long as something else keeps `key` alive.
    #[inline]
    pub fn new_ephemeron(self, key: Object, value: SlotValue) -> Result<Object, Error> {
        // SAFETY: that is a weak reference's shape.
        unsafe { self.ephemeron_of(&EPHEMERON_SHAPE, key, value) }
    }

    /// The key and the value, unless the key has died.
    ///
    /// # Safety
    /// `ephemeron` is [one](ObjectKind::Ephemeron).
    #[inline]
    pub unsafe fn read_ephemeron(self, ephemeron: Object) -> Option<(Object, SlotValue)> {
        // SAFETY: passed on to the caller.
        let reference = unsafe { Reference::new(ephemeron) };
        let key = self.referent(self.thread.barrier.read_weak(reference))?;
        // The key is now strongly held, so the value is traced and is not cleared.
        Some((key, reference.value().load()))
    }

    /// Replaces the value, unless the key has died. Says whether it did.
    ///
    /// # Safety
    /// As for [`Context::read_ephemeron`].
    #[inline]
    pub unsafe fn write_ephemeron(self, ephemeron: Object, value: SlotValue) -> bool {
        // SAFETY: passed on to the caller.
        unsafe {
            self.read_ephemeron(ephemeron).map(|_| self.write(Reference::new(ephemeron).value(), value)).is_some()
        }
    }

    /// An empty queue for [`Context::register_finalizer`].
    pub fn new_finalization_queue(self) -> Result<Object, Error> {
        self.allocate_zeroed(const { &queue_shape::<FinalizationQueue>() }, 0)
    }

    /// Has `object` join `queue`, once for each call, when it becomes unreachable.
    ///
    /// # Safety
    /// `queue` is a [finalization queue](ObjectKind::FinalizationQueue).
    pub unsafe fn register_finalizer(self, queue: Object, object: Object) -> Result<(), Error> {
        let shape = const { &Reference::shape::<Finalizer>(Strength::Final) };
        // SAFETY: that is a final reference's shape, and the caller vouches for the queue.
        unsafe { self.new_record(shape, object, queue.into()) }.map(drop)
    }

    /// Takes an object that is due, in no particular order. Each goes to one caller, who may keep it. All that it
    /// refers to is intact, but weak references to it have been cleared.
    ///
    /// # Safety
    /// As for [`Context::register_finalizer`].
    pub unsafe fn pop_finalized(self, queue: Object) -> Option<Object> {
        // SAFETY: the caller vouches for the queue. A record joins it with its revived referent as its value.
        unsafe { self.pop_cleared(queue).map(|record| Reference::new(record).value().load().object()) }
    }

    /// # Safety
    /// `shape` is from [`Reference::shape`], and `queue`, if given, is as [`Reference::head_of`] needs.
    #[inline]
    pub(crate) unsafe fn weak_of(
        self,
        shape: &Shape,
        referent: Object,
        queue: Option<Object>,
        token: SlotValue,
    ) -> Result<Object, Error> {
        // SAFETY: passed on to the caller.
        let weak = unsafe { self.new_reference(shape, referent, queue.map_or(SlotValue::NULL, SlotValue::from)) }?;
        weak.token().store(token);
        Ok(weak.object())
    }

    /// # Safety
    /// `shape` is from [`Reference::shape`], and is weak.
    #[inline]
    pub(crate) unsafe fn ephemeron_of(self, shape: &Shape, key: Object, value: SlotValue) -> Result<Object, Error> {
        // SAFETY: the caller vouches for the shape, and there is no queue.
        let ephemeron = unsafe { self.new_reference(shape, key, SlotValue::NULL) }?;
        key.update_header(Header::as_ephemeron_key);
        ephemeron.value().store(value);
        Ok(ephemeron.object())
    }

    /// A reference object that joins `queue`, unless that is null, when it is cleared.
    ///
    /// # Safety
    /// `shape` is from [`Reference::shape`], and `queue` is null or as [`Reference::head_of`] needs.
    #[inline]
    unsafe fn new_reference(self, shape: &Shape, referent: Object, queue: SlotValue) -> Result<Reference, Error> {
        // SAFETY: the caller vouches for the shape, which has that many slots.
        let reference = unsafe { Reference::new(self.allocate_with(shape, &[0; Reference::SLOTS])?) };
        reference.referent().store(referent.into());
        reference.queue().store(queue);
        Ok(reference)
    }

    /// The same for a final or phantom reference, which stays alive until it has joined its queue.
    ///
    /// # Safety
    /// As for [`Context::new_reference`], and `queue` is not null.
    pub(crate) unsafe fn new_record(
        self,
        shape: &Shape,
        referent: Object,
        queue: SlotValue,
    ) -> Result<Reference, Error> {
        // SAFETY: passed on to the caller.
        let record = unsafe { self.new_reference(shape, referent, queue) }?;
        record.token().store(SlotValue::from_number(self.new_global(record.object().into())?.0));
        Ok(record)
    }
}
