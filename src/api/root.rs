//! Roots: values that live across safepoints.

use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Arc;

use super::slot::encode;
use super::{Kind, Mutator, Slot, Value};
use crate::collector::{Core, Error};
use crate::object::{self, SlotValue};
use crate::threads::{GlobalKey, Globals, Locals, Thread};

/// Every pause scans a thread's own roots, so any more than this are kept as global ones.
const MOST_LOCAL_ROOTS: usize = 4096;

/// A value that survives safepoints, for the thread that made it. [`Mutator::root`] makes one.
///
/// Its methods panic if given any other mutator than the one that made it.
pub struct Root<K> {
    locals: Rc<Locals>,
    place: Place<K>,
}

enum Place<K> {
    Local(usize),
    Global(Global<K>),
}

impl Mutator {
    /// Keeps `value` alive, and up to date, until the result is dropped.
    #[inline]
    pub fn root<'m, V: Value<'m>>(&'m self, value: V) -> Root<V::Kind> {
        let locals = self.context().thread.locals.clone();
        // SAFETY: by fact 2 the thread is running.
        let is_crowded = unsafe { locals.would_exceed(MOST_LOCAL_ROOTS) };
        let place = match is_crowded.then(|| self.global(value)) {
            Some(Ok(global)) => Place::Global(global),
            // SAFETY: as above.
            _ => Place::Local(unsafe { locals.add_single(encode::<V::Kind>(value)) }),
        };
        Root { locals, place }
    }

    /// Keeps `value` alive, for every thread, until the result is dropped.
    pub fn global<'m, V: Value<'m>>(&'m self, value: V) -> Result<Global<V::Kind>, Error> {
        let key = self.context().new_global(encode::<V::Kind>(value))?;
        Ok(Global { globals: self.context().core.globals.clone(), key, kind: PhantomData })
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn check_owns(&self, locals: &Rc<Locals>) {
        assert!(Rc::ptr_eq(locals, &self.context().thread.locals), "this root belongs to another mutator");
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn check_heap(&self, globals: &Arc<Globals>) {
        assert!(Arc::ptr_eq(globals, &self.context().core.globals), "this belongs to another heap");
    }
}

impl<K: Kind> Root<K> {
    /// The value.
    #[inline(always)]
    #[track_caller]
    pub fn get<'m>(&self, mutator: &'m Mutator) -> K::Value<'m> {
        mutator.check_owns(&self.locals);
        match &self.place {
            // SAFETY: the mutator owns the root, is running, and stored only values of this kind.
            Place::Local(index) => unsafe { mutator.decode::<K>(self.locals.single(*index)) },
            Place::Global(global) => global.get(mutator),
        }
    }

    /// Replaces the value.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, mutator: &Mutator, value: K::Value<'_>) {
        mutator.check_owns(&self.locals);
        match &self.place {
            // SAFETY: the mutator owns the root, and is running.
            Place::Local(index) => unsafe { self.locals.set_single(*index, encode::<K>(value)) },
            Place::Global(global) => global.set(mutator, value),
        }
    }

    #[track_caller]
    pub(super) fn check_owner(&self, mutator: &Mutator) {
        mutator.check_owns(&self.locals);
    }

    /// Gives up the root at once, and returns what it held.
    ///
    /// # Safety
    /// `thread` owns the root, and leads a pause.
    pub(super) unsafe fn into_bits(self, core: &Core, thread: &Thread) -> SlotValue {
        match &self.place {
            // SAFETY: the thread owns the root, and is running.
            Place::Local(index) => unsafe { self.locals.single(*index) },
            // SAFETY: a thread's roots are in its own heap.
            Place::Global(global) => thread.barrier.swap(unsafe { core.globals.slot(global.key) }, SlotValue::NULL),
        }
    }
}

impl<K> Drop for Root<K> {
    #[inline]
    fn drop(&mut self) {
        if let Place::Local(index) = self.place {
            self.locals.release_single(index);
        }
    }
}

/// A value that survives safepoints, and that threads can share. [`Mutator::global`] makes one.
///
/// It can be dropped on any thread. While it is unchanged it adds next to nothing to a young pause. Its methods panic
/// if given a mutator of another heap.
pub struct Global<K> {
    globals: Arc<Globals>,
    key: GlobalKey,
    kind: PhantomData<fn(K) -> K>,
}

impl<K: Kind> Global<K> {
    /// The slot that holds the value, for [`Slot::swap`] and [`Slot::compare_exchange`].
    #[inline(always)]
    #[track_caller]
    pub fn slot<'a>(&'a self, mutator: &'a Mutator) -> &'a Slot<K> {
        mutator.check_heap(&self.globals);
        // SAFETY: the key is this heap's, and by fact 2 the thread is running.
        let slot: object::Slot = unsafe { self.globals.slot(self.key) };
        // SAFETY: it holds values of this kind while `self` is borrowed, and stays put while the mutator is.
        unsafe { &*slot.address().as_ptr() }
    }

    /// The value.
    #[inline(always)]
    #[track_caller]
    pub fn get<'m>(&self, mutator: &'m Mutator) -> K::Value<'m> {
        self.slot(mutator).get(mutator)
    }

    /// Replaces the value.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, mutator: &Mutator, value: K::Value<'_>) {
        self.slot(mutator).set(mutator, value);
    }
}

impl<K> Drop for Global<K> {
    fn drop(&mut self) {
        self.globals.release(self.key);
    }
}
