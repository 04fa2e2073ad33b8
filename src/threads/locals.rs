//! A thread's own roots: slots outside the heap, which every pause scans.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::ptr::NonNull;

use slab::Slab;

use crate::object::{Address, Slot, SlotValue};
use crate::sync::AtomicUsize;

/// A growable run of root slots. Only a running owner or a pause touches it.
#[derive(Default)]
pub struct Window(UnsafeCell<Vec<SlotValue>>);

impl Window {
    /// # Safety
    /// The caller is the owner and is running, or leads a pause. `action` does not reach this window again.
    #[inline(always)]
    pub unsafe fn with<R>(&self, action: impl FnOnce(&mut Vec<SlotValue>) -> R) -> R {
        // SAFETY: the caller has the window to itself.
        action(unsafe { &mut *self.0.get() })
    }

    fn for_each_slot(&self, visit: &mut dyn FnMut(Slot)) {
        // SAFETY: roots are scanned in a pause.
        let (start, length) = unsafe { self.with(|values| (values.as_mut_ptr().cast::<AtomicUsize>(), values.len())) };
        // SAFETY: each element is a slot, and the window does not change until the pause ends.
        (0..length).for_each(|index| visit(unsafe { Slot::at(Address(start.add(index).expose_provenance())) }));
    }
}

enum Released {
    Single(usize),
    Window(usize),
}

/// Handles share this with the thread, since they may outlive it or be dropped while it is in a blocking section.
#[derive(Default)]
pub struct Locals {
    /// Whether the thread may touch the heap: it is attached, and not in a blocking section.
    is_open: Cell<bool>,
    /// One slot for each single root. Free ones hold the number of the next free one, counting from 1.
    singles: Window,
    first_free: Cell<usize>,
    windows: RefCell<Slab<Box<Window>>>,
    /// What was released while closed. Pauses never read this.
    deferred: RefCell<Vec<Released>>,
}

impl Locals {
    pub fn close(&self) {
        self.is_open.set(false);
    }

    pub fn open(&self) {
        self.is_open.set(true);
        for released in self.deferred.take() {
            match released {
                Released::Single(index) => self.release_single(index),
                Released::Window(key) => self.release_window(key),
            }
        }
    }

    /// # Safety
    /// For this and the other accessors of single roots: the caller is the owner, and is running.
    #[inline(always)]
    pub unsafe fn add_single(&self, value: SlotValue) -> usize {
        let add = |slots: &mut Vec<SlotValue>| match self.first_free.get().checked_sub(1) {
            Some(index) => {
                self.first_free.set(std::mem::replace(&mut slots[index], value).number());
                index
            }
            None => {
                slots.push(value);
                slots.len() - 1
            }
        };
        // SAFETY: passed on to the caller.
        unsafe { self.singles.with(add) }
    }

    /// Whether another single root would make more than `limit` slots to scan.
    ///
    /// # Safety
    /// As for [`Locals::add_single`].
    #[inline(always)]
    pub unsafe fn would_exceed(&self, limit: usize) -> bool {
        // SAFETY: passed on to the caller.
        self.first_free.get() == 0 && unsafe { self.singles.with(|slots| slots.len() >= limit) }
    }

    /// # Safety
    /// As for [`Locals::add_single`].
    #[inline(always)]
    pub unsafe fn single(&self, index: usize) -> SlotValue {
        // SAFETY: passed on to the caller.
        unsafe { self.singles.with(|slots| slots[index]) }
    }

    /// # Safety
    /// As for [`Locals::add_single`].
    #[inline(always)]
    pub unsafe fn set_single(&self, index: usize, value: SlotValue) {
        // SAFETY: passed on to the caller.
        unsafe { self.singles.with(|slots| slots[index] = value) }
    }

    #[inline(always)]
    pub fn release_single(&self, index: usize) {
        if self.is_open.get() {
            // SAFETY: `Locals` cannot leave its thread, which is running while open.
            unsafe { self.set_single(index, SlotValue::from_number(self.first_free.replace(index + 1))) };
        } else {
            self.deferred.borrow_mut().push(Released::Single(index));
        }
    }

    /// A new window, which is valid until its key is released or `self` is dropped. The thread is running.
    pub fn add_window(&self) -> (usize, NonNull<Window>) {
        let mut windows = self.windows.borrow_mut();
        let key = windows.insert(Box::default());
        (key, NonNull::from(&*windows[key]))
    }

    pub fn release_window(&self, key: usize) {
        if self.is_open.get() {
            self.windows.borrow_mut().remove(key);
        } else {
            self.deferred.borrow_mut().push(Released::Window(key));
        }
    }

    pub(super) fn for_each_slot(&self, visit: &mut dyn FnMut(Slot)) {
        self.singles.for_each_slot(visit);
        self.windows.borrow().iter().for_each(|(_, window)| window.for_each_slot(visit));
    }
}
