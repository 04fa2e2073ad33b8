//! The layout of reference objects: weak and soft references, ephemerons, and the records behind finalization.

use std::any::{TypeId, type_name};

use super::{Object, Shape, ShapeName, Slot, SlotMap, Strength, Tail, Words};
use crate::sync::Ordering::Relaxed;

/// An object whose shape has a [`Strength`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference(Object);

impl Reference {
    /// The shape of reference objects that the Rust type `T` stands for.
    pub const fn shape<T: 'static>(strength: Strength) -> Shape {
        let slots = SlotMap::EMPTY.with_slot(0).with_slot(1).with_slot(2).with_slot(3);
        let has_anchor = matches!(strength, Strength::Final | Strength::Phantom);
        let size = Words(slots.count() + has_anchor as usize).bytes();
        Shape::new(size, slots, Tail::None, TypeId::of::<T>(), ShapeName::Type(type_name::<T>)).with_strength(strength)
    }

    /// # Safety
    /// `object` has a shape from [`Reference::shape`].
    pub unsafe fn new(object: Object) -> Reference {
        Reference(object)
    }

    pub fn object(self) -> Object {
        self.0
    }

    /// What it holds weakly. Null once cleared, and never set again.
    pub fn referent(self) -> Slot {
        self.0.slot(Words(1))
    }

    /// Strong while the referent is alive or null: an ephemeron's value, or a revived object in its queue.
    pub fn value(self) -> Slot {
        self.0.slot(Words(2))
    }

    /// Null, or the object whose first slot heads the list that this joins when cleared.
    pub fn queue(self) -> Slot {
        self.0.slot(Words(3))
    }

    /// Its successor in that list.
    pub fn next(self) -> Slot {
        self.0.slot(Words(4))
    }

    /// The slot that heads `queue`'s list.
    ///
    /// # Safety
    /// The first word after `queue`'s header is a slot that holds null or a reference object.
    pub unsafe fn head_of(queue: Object) -> Slot {
        queue.slot(Words(1))
    }

    fn anchor_word(&self) -> &crate::sync::AtomicUsize {
        debug_assert!(self.0.header().shape().fixed_size() > Words(5));
        // SAFETY: callers ask only final and phantom references, whose shape has this word.
        unsafe { (self.0.address() + Words(5)).word() }
    }

    /// For final and phantom references: the key of the root that keeps this record alive.
    pub fn anchor(self) -> usize {
        self.anchor_word().load(Relaxed)
    }

    pub fn set_anchor(self, key: usize) {
        self.anchor_word().store(key, Relaxed);
    }
}
